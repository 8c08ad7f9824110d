"""The part of a graph that picks candidates: an integer matrix product over all items, or over the best blocks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from exporter.clusters import BLOCK
from exporter.plan import Plan
from exporter.scan_table import ScanTable
from exporter.tracing import example_of, operator
from trainer.rows import only_if

BANNED_PER_EXTRA_PROBE = 4


class Bonus(NamedTuple):
    """What is added to the first scores."""

    of_positions: Callable[[Tensor], Tensor]  # of those laid out as [n, 3, m]
    of_tags: Callable[[Tensor], Tensor] | None  # of [1, n] rows
    tags_matter: Tensor


def top(scores: Tensor, count: Tensor, *, ordered: bool = False) -> list[Tensor]:
    """The values and places of the best `count` along the last axis."""
    examples = example_of(scores).topk(min(int(example_of(count)), example_of(scores).shape[-1]))
    return operator("TopK", [scores, count], *examples, sorted=int(ordered))


def _product(query: Tensor, table: ScanTable, *, true_scale: bool = False) -> Tensor:
    """[n] from a [1, width] query and values laid out as [..., width, n]. Only the query is quantised at run time."""
    query = functional.linear(query, *table.basis)
    if table.scale is None:
        return (query @ table.values).flatten(0)
    as_bytes = example_of(query).to(torch.uint8)
    levels, step, _ = operator("DynamicQuantizeLinear", [query], as_bytes, torch.ones(()), as_bytes[0, 0])
    result = (example_of(query) @ example_of(table.values).float()).int()
    (product,) = operator("MatMulInteger", [levels, table.values], result)
    scores = (product.float() * table.scale).flatten(0)
    return scores * step if true_scale else scores


class Shortlister:
    """`positions` is [items, 3] or None."""

    def __init__(self, plan: Plan, positions: Tensor | None) -> None:
        assert plan.shortlist
        self.plan = plan
        self.table = _in_blocks(plan.shortlist) if plan.router else _as_columns(plan.shortlist)
        self.positions = None
        if positions is not None:
            self.positions = _blocks(positions) if plan.router else positions.T[None].contiguous()

    def among(self, query: Tensor, bonus: Bonus | None, candidates: Tensor, size: Tensor) -> Tensor:
        """The best `size` of the [n] candidates."""
        return candidates.gather(0, top(self._scores(query, bonus).gather(0, candidates), size)[1])

    def _scores(self, query: Tensor, bonus: Bonus | None, blocks: Tensor | None = None) -> Tensor:
        def chosen(part: Any) -> Any:
            return part if blocks is None or part is None else part[blocks]

        table = ScanTable(self.table.basis, chosen(self.table.values), chosen(self.table.scale))
        if bonus is None:
            return _product(query, table)

        def with_nearness(*, true_scale: bool) -> Tensor:
            if self.positions is None:
                return _product(query, table, true_scale=true_scale)
            return _product(query, table, true_scale=True) + bonus.of_positions(chosen(self.positions)).flatten(0)

        scores, of_tags = with_nearness(true_scale=False), bonus.of_tags
        if of_tags is None:
            return scores
        return only_if(
            bonus.tags_matter, lambda: with_nearness(true_scale=True) + of_tags(self._rows(blocks)).flatten(0), scores
        )

    def _rows(self, blocks: Tensor | None) -> Tensor:
        """[1, n] those that are scanned. The last block is padded with the unknown row."""
        count = len(self.plan.order)
        if blocks is None:
            return torch.arange(len(self.table.values) * BLOCK if self.plan.router else count).clamp(max=count)[None]
        rows = blocks.unsqueeze(1) * torch.tensor(BLOCK) + torch.arange(BLOCK)
        return torch.minimum(rows, torch.tensor(count)).flatten(0).unsqueeze(0)

    def anywhere(self, query: Tensor, bonus: Bonus | None, banned: Tensor, size: Tensor) -> Tensor:
        """The best `size` rows that are not among the [n] banned."""
        if self.plan.router is None:
            return top(_without(self._scores(query, bonus), banned), size)[1]

        # Banned rows are mostly among the user's best, so the search goes deeper with their number.
        values = self.table.values
        extra = _integers("Div", _integers("Shape", banned), torch.tensor(BANNED_PER_EXTRA_PROBE))
        probes = _integers("Min", extra + torch.tensor(self.plan.probes), torch.tensor(len(values)))
        blocks = top(_product(query, _as_columns(self.plan.router)), probes)[1]
        scores = self._scores(query, bonus, blocks)

        # The last block's padding is banned too. A banned row outside the scanned blocks lands in a spare first block.
        block, place = _divide(torch.cat([banned, torch.arange(len(self.plan.order), len(values) * BLOCK)], 0))
        starts = torch.zeros(len(values), dtype=torch.int64)
        starts = starts.scatter(0, blocks, torch.tensor(BLOCK).expand_as(blocks).cumsum(0))
        scores = _without(torch.cat([torch.full((BLOCK,), -torch.inf), scores], 0), starts.gather(0, block) + place)
        block, place = _divide(top(scores, size)[1])
        return blocks.gather(0, block - torch.tensor(1)) * torch.tensor(BLOCK) + place


def _integers(name: str, *inputs: Tensor) -> Tensor:
    """An operator that gives one whole number."""
    return operator(name, inputs, torch.tensor([2]))[0]


def _without(scores: Tensor, places: Tensor) -> Tensor:
    return scores.scatter(0, places, torch.tensor(-torch.inf).expand_as(places))


def _divide(rows: Tensor) -> list[Tensor]:
    return [operator(name, [rows, torch.tensor(BLOCK)], example_of(rows) * 0 + 1)[0] for name in ("Div", "Mod")]


def _as_columns(table: ScanTable) -> ScanTable:
    return table._replace(values=table.values.T.contiguous())


def _in_blocks(table: ScanTable) -> ScanTable:
    """With scales as [blocks, 1, BLOCK]."""
    return ScanTable(table.basis, _blocks(table.values), None if table.scale is None else _blocks(table.scale[:, None]))


def _blocks(rows: Tensor) -> Tensor:
    """[items, width] to [blocks, width, BLOCK]."""
    padded = functional.pad(rows, (0, 0, 0, -len(rows) % BLOCK))
    return padded.reshape(-1, BLOCK, rows.shape[1]).transpose(1, 2).contiguous()
