"""Operations on matrices with a row per event or item, [B, rows, columns].

One user's matrices may come without the batch axis, which lets a request's graph do with fewer and quicker nodes.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import handle_torch_function, has_torch_function


def as_row(values: Tensor, beside: Tensor) -> Tensor:
    """[B, K] as one row, which broadcasts over those of `beside`."""
    return values.unsqueeze(1) if beside.dim() == 3 else values


def as_column(values: Tensor, beside: Tensor) -> Tensor:
    """[B, rows] as one column of `beside`."""
    return values.unsqueeze(-1) if beside.dim() == 3 else values.transpose(0, 1)


def from_column(column: Tensor) -> Tensor:
    """[B, rows]"""
    return column.squeeze(-1) if column.dim() == 3 else column.transpose(0, 1)


def for_each(batch: Tensor, row: Tensor) -> Tensor:
    """A [K] row as [B, K]. A graph's batch is one user."""
    return row.unsqueeze(0) if has_torch_function((batch,)) else row.expand(len(batch), -1)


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


def between(values: Tensor, start: Tensor, stop: Tensor, axis: int) -> Tensor:
    """A slice whose bounds, [1] each, are not known until a graph runs."""
    if has_torch_function((values, start, stop)):
        traced: Tensor = handle_torch_function(between, (values, start, stop), values, start, stop, axis)
        return traced
    return values.movedim(axis, 0)[int(start) : int(stop)].movedim(0, axis)


def only_if(condition: Tensor, change: Callable[[], Tensor], unchanged: Tensor) -> Tensor:
    """`change()` if the condition holds anywhere in the batch, else `unchanged`. A graph skips the other's work."""
    if has_torch_function((condition,)):
        traced: Tensor = handle_torch_function(only_if, (condition,), condition, change, unchanged)
        return traced
    return change() if condition.any() else unchanged


def stepping(steps: Tensor, step: Callable[[Tensor, Tensor], Tensor], start: Tensor) -> Tensor:
    """A loop that a graph can hold. `step` takes the turn, from 0, and the value so far."""
    if has_torch_function((steps,)):
        traced: Tensor = handle_torch_function(stepping, (steps,), steps, step, start)
        return traced
    for turn in torch.arange(int(steps)):
        start = step(turn, start)
    return start
