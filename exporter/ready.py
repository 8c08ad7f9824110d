"""Decides for whom a shortlist that the fold makes without the context will do."""

from typing import NamedTuple

from torch import Tensor

from exporter.recall import Ranks
from runtime.bundle.plan import READY_DEPTH, TOP
from trainer.scoring import Scorer

WHOLE_UP_TO = 200  # items: so few cost little more than a shortlist, and then no context can be missed
SIZES = (16, 24, 32, 48, 64)
# With that shortlist, and with none. With times each list follows a feedback, so speed counts for more.
TIMED_RECALLS, UNTIMED_RECALLS = (0.99, 0.98), (0.995, 0.995)
GROUP, SLACK = 48, 0.005  # the shortest histories, and how far their recall may fall short
COST_PER_ITEM = 0.004  # of a shortlist, as a share of the requests that it must serve to be worthwhile
NEVER = 2**30


class Ready(NamedTuple):
    size: int  # 0: every item
    least_listed: int  # with fewer listed items, a list needs a shortlist that knows the context
    enough_listed: int  # with so many, it needs none


def whole_ready(scorer: Scorer) -> Ready | None:
    fits = scorer.model.has_memory and READY_DEPTH <= len(scorer.ranking.bias) <= WHOLE_UP_TO
    return Ready(0, 0, NEVER) if fits else None


def choose_ready(scorer: Scorer, found: Ranks) -> Ready | None:
    if len(scorer.ranking.bias) <= WHOLE_UP_TO or not scorer.model.has_memory:
        return whole_ready(scorer)
    recall, listed_recall = TIMED_RECALLS if scorer.model.longest_pause_s else UNTIMED_RECALLS
    least_of = {size: _least_listed(found.listed, found.in_advance < size, recall) for size in SIZES}
    worth = {
        size: float((found.listed >= least).float().mean()) - COST_PER_ITEM * size for size, least in least_of.items()
    }
    size = max(worth, key=worth.__getitem__)
    if worth[size] <= 0:
        return None
    return Ready(size, least_of[size], _least_listed(found.listed, found.in_advance < 0, listed_recall))


def _least_listed(listed: Tensor, is_found: Tensor, recall: float) -> int:
    """From how many listed items on the recall holds. It must nearly hold for the shortest of those histories too."""
    order = listed.argsort(stable=True)
    counts, recalls = listed[order], is_found[order].float().mean(1)
    for count in counts[:-GROUP].unique().tolist():
        served = recalls[counts >= count]
        if count >= 2 * TOP and served.mean() >= recall and served[:GROUP].mean() >= recall - SLACK:
            return int(count)
    return NEVER
