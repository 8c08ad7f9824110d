"""How near each item is to the sensed position, or else to the last item."""

import torch
from torch import Tensor

from runtime.context.places import EARTH_RADIUS_M
from trainer.contract import Request
from trainer.rows import as_row

NEAR, FAR = 200 / EARTH_RADIUS_M, 100_000 / EARTH_RADIUS_M  # distances stop mattering below and above these
SENSED_PULL = 0.5  # a log does not record where people stood, so what a sensed position adds is fixed
NOWHERE = 9.0  # a coordinate that is far from every item, those without a position included


def origin_of(position: Tensor) -> Tensor:
    return torch.where(position.square().sum(-1, keepdim=True) > 0.5, position, NOWHERE)


def nearness_of_rows(origin: Tensor, request: Request, positions: Tensor) -> Tensor:
    """[B, N, 1] from [B, N, 3] positions: about log(FAR / distance), and 0 for what is far or has no position."""
    return nearness_between(_here(origin, request), positions)


def nearness_between(here: Tensor, positions: Tensor) -> Tensor:
    return _of_squares((positions - as_row(here, positions)).square() @ here.new_full((3, 1), FAR**-2))


def nearness(origin: Tensor, request: Request, positions: Tensor) -> Tensor:
    """The same as [B, N], from [B or 1, 3, N] positions, which is the quicker layout for many."""
    offsets = positions - _here(origin, request).unsqueeze(-1)
    return _of_squares(origin.new_full((3,), FAR**-2) @ offsets.square())


def sensed_pull(request: Request) -> Tensor:
    """[B, 1] the weight of nearness, on top of what was learned."""
    return torch.where(request.position.isnan()[..., :1], 0.0, SENSED_PULL)


def _here(origin: Tensor, request: Request) -> Tensor:
    return torch.where(request.position.isnan(), origin, request.position)


def _of_squares(squares: Tensor) -> Tensor:
    return squares.clamp(min=(NEAR / FAR) ** 2, max=1).log() * -0.5
