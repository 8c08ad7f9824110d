"""The graph behind `similar`: items are related by their vectors, their tags and being used together."""

import torch
from torch import Tensor

from exporter.graph_inputs import count, integers, strangers_in
from exporter.onnx_graph import GraphDraft
from exporter.shortlisting import Shortlister
from exporter.tracing import expose
from trainer.contract import ItemTables
from trainer.relatedness import tag_overlap, with_nearness

MATES = 24  # of each tag, the items that are candidates for that alone
OVER_THE_BIAS = 1_000.0  # a query this long leaves popularity out of the scan
TAG_WEIGHT, FOLLOWER_WEIGHT = 1.5, 1.0  # beside the cosine


def similar_graph(tables: ItemTables, appeal: Tensor, shortlister: Shortlister | None) -> GraphDraft:
    """`appeal` is each row's bias. The graph gives candidates in no order, some of them twice."""
    graph, unknown = GraphDraft(), torch.tensor(tables.unknown)
    tables, item = tables.with_strangers(strangers_in(graph)), integers(graph, "item", 1)
    assert tables.facts.tags
    row, tags = torch.minimum(item, unknown), tables.facts.tags
    vector = _unit(tables.at(row).vector)

    candidates = [integers(graph, "candidates", "n")]
    if shortlister is None:
        candidates.append(torch.arange(tables.unknown))
    else:
        query, banned = vector * OVER_THE_BIAS, torch.minimum(row, unknown - 1)
        candidates.append(shortlister.anywhere(query, None, banned, count(graph, "shortlist")))
        if tags.numbers is not None:
            candidates.append(
                _mates(tags.numbers, len(tags.rarities), appeal)[tables.facts.tags_of(item, row)].flatten(0).long()
            )
        if tables.followers:
            candidates.append(tables.followers.rows[row].flatten(0).long())
    items = torch.cat(candidates, 0)
    rows = torch.minimum(items, unknown)

    scores = (_unit(tables.at(rows).vector) @ vector.transpose(0, 1)).squeeze(-1).clamp(min=0)
    scores = scores + TAG_WEIGHT * tag_overlap(
        tables.facts.tags_of(item, row), tables.facts.tags_of(items, rows), tags.rarities
    )
    if tables.followers:
        is_follower = (rows.unsqueeze(1) == tables.followers.rows[row].long()).float()
        nearby = tables.followers.strengths[row].float().select(-1, 1).transpose(0, 1)
        scores = scores + (is_follower @ nearby).squeeze(-1) * (FOLLOWER_WEIGHT / 255)
    if tables.positions is not None:
        scores = with_nearness(scores, tables.facts.positions_of(item, row), tables.facts.positions_of(items, rows))
    expose(graph, "rows", items)
    expose(graph, "scores", scores)
    return graph


def _unit(vectors: Tensor) -> Tensor:
    return vectors * (vectors.square().sum(-1, keepdim=True) + 1e-12) ** -0.5


def _mates(table: Tensor, tags: int, appeal: Tensor) -> Tensor:
    """[tags, MATES] each tag's likeliest rows, padded with the unknown one."""
    by_appeal = appeal.argsort(descending=True, stable=True)
    numbers, order = table[by_appeal].flatten().long().sort(stable=True)
    rank = torch.arange(len(numbers)) - torch.searchsorted(numbers, numbers)
    kept = (numbers > 0) & (rank < MATES)
    mates = torch.full((tags, MATES), len(appeal), dtype=torch.int32)
    mates[numbers[kept], rank[kept]] = by_appeal[order[kept] // table.shape[1]].int()
    return mates
