"""Adam that steps only the table rows that a batch used, so that a step's cost does not grow with the tables."""

import torch
from torch import Tensor, nn

MOMENTUM, SQUARES, EPSILON = 0.9, 0.99, 1e-8
MAX_CATCH_UP = 1_000


class LazyAdam:
    """`penalties` maps a prefix of parameter names to its L2 strength; the longest prefix wins.

    A row that sat out some steps pays their penalty when it is next used.
    """

    def __init__(self, module: nn.Module, penalties: dict[str, float]) -> None:
        self.parameters = dict(module.named_parameters())
        self.penalty = {
            name: penalties[max((prefix for prefix in penalties if name.startswith(prefix)), key=len)]
            for name in self.parameters
        }
        self.state: dict[str, Tensor] = {}

    def _kept(self, name: str, like: Tensor) -> Tensor:
        if name not in self.state:
            self.state[name] = torch.zeros_like(like)
        return self.state[name]

    @torch.no_grad()
    def step(self, number: int, learning_rate: float) -> None:
        size = learning_rate * (1 - SQUARES**number) ** 0.5 / (1 - MOMENTUM**number)
        for name, parameter in self.parameters.items():
            gradient, parameter.grad = parameter.grad, None
            if gradient is None:
                continue
            mean = self._kept(f"{name}:mean", parameter)
            if not gradient.is_sparse:
                square = self._kept(f"{name}:square", parameter)
                gradient = gradient.add(parameter, alpha=self.penalty[name])
                mean.lerp_(gradient, 1 - MOMENTUM)
                square.lerp_(gradient.square_(), 1 - SQUARES)
                parameter.addcdiv_(mean, square.sqrt().add_(EPSILON), value=-size)
                continue
            # One second moment per row: half the memory, and a row keeps its gradient's direction.
            square, last_used = (self._kept(f"{name}:{part}", parameter[:, :1]) for part in ("square", "used"))
            gradient = gradient.coalesce()
            rows = gradient.indices()[0]
            values = parameter.index_select(0, rows)
            waited = (number - last_used.index_select(0, rows)).clamp_(max=MAX_CATCH_UP)
            gradient = gradient.values().addcmul_(values, waited, value=self.penalty[name])
            row_mean = mean.index_select(0, rows).lerp_(gradient, 1 - MOMENTUM)
            row_square = square.index_select(0, rows).lerp_(gradient.square_().mean(1, keepdim=True), 1 - SQUARES)
            parameter.index_copy_(0, rows, values.addcmul_(row_mean, 1 / (row_square.sqrt() + EPSILON), value=-size))
            mean.index_copy_(0, rows, row_mean)
            square.index_copy_(0, rows, row_square)
            last_used.index_fill_(0, rows, number)
