"""Adding rows into slots, and picking them out: the operations of the models that torch has no quick word for."""

import torch
from torch import Tensor
from torch.overrides import handle_torch_function, has_torch_function


def add_rows(start: Tensor, slots: Tensor, rows: Tensor) -> Tensor:
    """`start` [B or 1, M, K] with each of `rows` [B, E, K] added at its place in `slots` [B, E]."""
    if has_torch_function((start, slots, rows)):
        traced: Tensor = handle_torch_function(add_rows, (start, slots, rows), start, slots, rows)
        return traced
    start = start.expand(len(slots), -1, -1)
    return start.flatten(0, 1).index_add(0, _places(start, slots).flatten(), rows.flatten(0, 1)).view(start.shape)


def pick_rows(table: Tensor, slots: Tensor) -> Tensor:
    """[B, E, K] the rows of `table` [B, M, K] at `slots` [B, E]."""
    if has_torch_function((table, slots)):
        traced: Tensor = handle_torch_function(pick_rows, (table, slots), table, slots)
        return traced
    return table.flatten(0, 1)[_places(table, slots)]


def _places(table: Tensor, slots: Tensor) -> Tensor:
    return slots + torch.arange(len(slots), device=slots.device)[:, None] * table.shape[1]
