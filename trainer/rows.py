"""Operations on matrices with a row per event or item, [B, rows, columns].

One user's matrices may come without the batch axis, which lets a request's graph do with fewer and quicker nodes.
"""

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import handle_torch_function, has_torch_function


def as_row(values: Tensor, beside: Tensor) -> Tensor:
    """[B, K] as one row, which broadcasts over those of `beside`."""
    return values.unsqueeze(1) if beside.dim() == 3 else values


def affine(start: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    return torch.addmm(start, rows, weights) if rows.dim() == 2 else start + rows @ weights


def add_rows(start: Tensor, slots: Tensor, rows: Tensor) -> Tensor:
    """`start` [B or 1, M, K] with each of `rows` [B, E, K] added at its place in `slots` [B, E, 1]."""
    if has_torch_function((start, slots, rows)):
        traced: Tensor = handle_torch_function(add_rows, (start, slots, rows), start, slots, rows)
        return traced
    if start.dim() == 2:
        return start.index_add(0, slots.squeeze(-1), rows)
    start = start.expand(len(slots), -1, -1)
    places = _places(start, slots.squeeze(-1)).flatten()
    return start.flatten(0, 1).index_add(0, places, rows.flatten(0, 1)).view(start.shape)


def pick_rows(table: Tensor, slots: Tensor) -> Tensor:
    """[B, E, K] the rows of `table` [B, M, K] at `slots` [B, E]."""
    if has_torch_function((table, slots)):
        traced: Tensor = handle_torch_function(pick_rows, (table, slots), table, slots)
        return traced
    return table.flatten(0, 1)[_places(table, slots)]


def _places(table: Tensor, slots: Tensor) -> Tensor:
    return slots + torch.arange(len(slots), device=slots.device)[:, None] * table.shape[1]


def sum_of_later(values: Tensor) -> Tensor:
    """For each event of [B, E], the sum over those after it. From the end, so that small sums lose no digits."""
    if has_torch_function((values,)):
        traced: Tensor = handle_torch_function(sum_of_later, (values,), values)
        return traced
    return functional.pad(values[..., 1:], (0, 1)).flip(-1).cumsum(-1).flip(-1)
