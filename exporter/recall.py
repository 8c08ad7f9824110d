"""Where a shortlist ranks the items that belong in the final top 10."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from exporter.queries import Requests, varied
from exporter.scan_table import ScanTable
from runtime.bundle.plan import TOP
from trainer.contract import Request, State
from trainer.scoring import Scorer

TIE = 1e-4
DEPTH = 1_024  # items below this place by their first score are taken to have no chance
NEARNESS_WEIGHTS = (0.0, 0.3, 0.6, 1.0, 1.5, 2.2)


class Ranks(NamedTuple):
    """[requests, TOP]. A listed item needs no shortlist, so it has rank -1."""

    plain: Tensor
    new_only: Tensor
    in_advance: Tensor  # of the plain top 10 by a shortlist made before anything was sensed
    listed: Tensor  # [requests] how many items are listed; 0 where a position is sensed
    rows: Tensor  # of the best new items, in the bundle's order
    needs_scan: Tensor  # whether each of those is not listed
    queries: Tensor
    nearness: float  # the weight under which the ranks are best


def shortlist_ranks(scorer: Scorer, requests: Requests, table: ScanTable, order: Tensor, with_positions: bool) -> Ranks:
    weights = NEARNESS_WEIGHTS if scorer.tables.positions is not None and scorer.model.has_memory else (0.0,)
    batches = [
        _of_batch(scorer, *batch, table, order.argsort(), weights)
        for batch in varied(scorer, requests, with_positions=with_positions)
    ]
    ranks, rows, needs_scan, queries, listed = (torch.cat(parts) for parts in zip(*batches, strict=True))
    best = int(ranks[..., : 2 * TOP].clamp(min=0).float().sqrt().sum((0, 2)).argmin())
    plain, new_only, in_advance = ranks[:, best].split(TOP, 1)
    return Ranks(plain, new_only, in_advance, listed, rows, needs_scan, queries, weights[best])


def _of_batch(
    scorer: Scorer,
    state: State,
    request: Request,
    own: list[Tensor],
    table: ScanTable,
    row_of: Tensor,
    weights: tuple[float, ...],
) -> tuple[Tensor, ...]:
    queries, scores = scorer.model.query(state, request.conditions), scorer.final_scores(state, request, DEPTH)
    plain = scores.topk(TOP).indices
    for place, items in enumerate(own):
        scores[place, items] = -torch.inf
    new = scores.topk(TOP).indices

    def ranks(asked: Request, wanted: Tensor) -> Tensor:
        """[B, weights, wanted]; -1 for a listed item."""
        approximate = functional.pad(table.scores(scorer.model.query(state, asked.conditions))[:, row_of], (0, 1))
        if scorer.model.has_memory:
            approximate.scatter_(1, state["listed"], -torch.inf)
        places = []
        for weight in weights:
            shortlisted = approximate[:, :-1] + scorer.shortlist_bonus(state, asked, weight)
            leaders = shortlisted.topk(min(len(row_of), DEPTH)).values
            places.append(torch.searchsorted(-leaders, -shortlisted.gather(1, wanted) - TIE))
        return torch.where(approximate.gather(1, wanted).isfinite()[:, None], torch.stack(places, 1), -1)

    when_asked = ranks(request, torch.cat([plain, new], 1))
    in_advance = ranks(Request.unsensed(*request.conditions.shape), plain)
    listed = (state["listed"] < len(row_of)).sum(1) if scorer.model.has_memory else torch.zeros(len(plain))
    places, needs_scan = torch.cat([when_asked, in_advance], 2), when_asked[:, 0, TOP:] >= 0
    return places, row_of[new], needs_scan, queries, listed * request.position[:, 0].isnan()
