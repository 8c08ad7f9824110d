"""What a list's entries carry beside their scores. It is worked out when first read."""

from collections import deque
from collections.abc import Sequence
from math import exp, fsum, log
from typing import Any
from weakref import ref

from runtime.bundle.manifest import LOG_PROBABILITIES
from runtime.bundle.plan import TOP
from runtime.context.places import Position, distance_m
from runtime.graphs import Moment
from runtime.results import Details, Named, Result
from runtime.serving.device_items import DeviceItems
from runtime.serving.ranking import Ranker

MOST_UNREAD = 64
TIE = 1e-4  # two graphs may give one item scores this far apart


class UnreadDetails:
    """Until they are read, a list's details hold a user's state and a bundle. Lists that are kept must let those go."""

    def __init__(self) -> None:
        self._results = deque[ref[Result]]()

    def add(self, result: Result) -> Result:
        self._results.append(ref(result))
        self.read(keep=MOST_UNREAD)
        return result

    def read(self, keep: int = 0) -> None:
        while len(self._results) > keep:
            try:
                result = self._results.popleft()()
            except IndexError:  # another thread took the last
                return
            if result is not None:
                result.details()


def ranked_details(
    ranker: Ranker, moment: Moment, here: Position | None, best: list[float] | None, named: Named, scores: list[float]
) -> list[Details]:
    """`best` has the scores of the plain list at that moment, where the request has made it anyway."""
    chances: Sequence[float | None] = [None] * len(scores)
    if scores and (calibration := ranker.bundle.manifest["calibration"]):
        chances = probabilities(scores, (best or ranker.top(moment, TOP)[1])[:TOP], calibration)
    return _with_facts(ranker.items, here, named, chances)


def similar_details(items: DeviceItems, here: Position | None, named: Named, scores: list[float]) -> list[Details]:
    return _with_facts(items, here, named, [None] * len(scores))


def probabilities(scores: list[float], best: list[float], calibration: Any) -> list[float]:
    """The `best` ten share the chance that one of them is next. The others share at most the rest, in proportion."""
    lowest = best[-1] - best[0]
    odds_of_best = fsum([exp(score - best[0]) for score in best])
    if calibration == LOG_PROBABILITIES:
        chance_of_best = min(odds_of_best * exp(min(best[0], 0)), 1)
    else:
        log_odds = calibration["intercept"] + calibration["slope"] * (log(odds_of_best) - lowest)
        chance_of_best = 1 / (1 + exp(min(-log_odds, 50)))
    chances = [exp(min(score - best[0], 0)) * chance_of_best / odds_of_best for score in scores]

    # Any number of items may tie with the last of the best, so the place counts too.
    are_others = [place >= len(best) or score < best[-1] - TIE for place, score in enumerate(scores)]
    of_others = fsum([chance for chance, is_other in zip(chances, are_others, strict=True) if is_other])
    if of_others <= 1 - chance_of_best:
        return chances
    share = (1 - chance_of_best) / of_others
    return [chance * share if is_other else chance for chance, is_other in zip(chances, are_others, strict=True)]


def _with_facts(
    items: DeviceItems, here: Position | None, named: Named, chances: Sequence[float | None]
) -> list[Details]:
    details = []
    for (item, _), chance in zip(named, chances, strict=True):
        tags, position = items.facts(item)
        details.append((chance, tags, position, distance_m(here, position) if here and position else None))
    return details
