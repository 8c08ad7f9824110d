"""What a history says about each of its items, and about its user, before any parameter is applied."""

from typing import NamedTuple

import torch
from torch import Tensor

from runtime.personal.events import Scale
from trainer.contract import History, Items
from trainer.recipes.default.timeline import Timeline
from trainer.recipes.signals import Signals, signals

ITEM_FIGURES, TIMED_ITEM_FIGURES, USER_FIGURES = 9, 4, 5
MET_FIGURE, LIKES_FIGURE = 0, 6  # the places among an item's figures of whether it has events, and of log(1 + likes)
COUNT_UNITS = (0.5, 0.5, 0.5, 0.5, 1.5, 0.3, 0.3, 0.2)  # of their logarithms, so that each varies by about 1

# A low rating given to the device must demote, whatever the log taught. In units of the score, a log probability:
DEMOTION, DEMOTION_IF_NEVER_LIKED = 3.0, 30.0


class Totals(NamedTuple):
    """[B, M] sums over each own item's events."""

    events: Tensor
    liked: Tensor
    disliked: Tensor
    uses: Tensor

    @classmethod
    def of(cls, history: History, event: Signals) -> "Totals":
        return cls(*map(history.per_item, (event.present, event.liked, event.disliked, event.uses)))


class OwnEvidence(NamedTuple):
    items: Tensor  # [B, M, figures]
    user: Tensor  # [B, USER_FIGURES]
    offsets: Tensor  # [B, M] the demotions


def own_evidence(
    history: History, own: Items, taste: Tensor, scale: Scale | None, timeline: Timeline | None
) -> OwnEvidence:
    event = signals(history.ratings, history.uses, scale)
    count, liked, _, uses = Totals.of(history, event)
    met = (count > 0).float()
    level = history.per_item(event.level) / history.per_item(event.rated).clamp(min=1) if scale else count * 0
    items, events = (values.sum(-1, keepdim=True).clamp(min=1) for values in (met, count))
    affinity = (own.vector @ taste.unsqueeze(-1)).squeeze(-1).clamp(min=0) * met
    shares = [met, level, liked / count.clamp(min=1), (count > 1).float(), count / events]
    order = event.present.cumsum(-1)
    counts = [count, liked, uses, affinity, *(_since_last_use(history, order, items, timeline) if timeline else ())]
    units = items.new_tensor(COUNT_UNITS[: len(counts)])[:, None]
    figures = torch.cat([torch.stack(shares, 1), (torch.stack(counts, 1) + 1).log() * units], 1).transpose(1, 2)

    # New items' scores rise with the strength of the taste, and the user's own must keep up with them.
    sizes = torch.cat([items, events, taste.square().sum(-1, keepdim=True)], -1)
    user = torch.cat([(sizes + 1).log() * 0.5, level.sum(-1, keepdim=True) / items, items / events], -1)

    is_demoted = _latest(history, order * event.disliked * history.told) > _latest(history, order * event.liked)
    offsets = torch.where(is_demoted, torch.where(liked > 0, -DEMOTION, -DEMOTION_IF_NEVER_LIKED), 0.0)
    return OwnEvidence(figures, user, offsets)


def _latest(history: History, order: Tensor) -> Tensor:
    """[B, M] the greatest of each item's events' values."""
    return torch.zeros_like(history.items, dtype=torch.float32).scatter_reduce(-1, history.slots, order, "amax")


def _since_last_use(history: History, order: Tensor, items: Tensor, timeline: Timeline) -> list[Tensor]:
    """Whether each item is the last, and the events, the other items and the tens of minutes since."""
    is_latest = (order == _latest(history, order).gather(-1, history.slots)).float() * timeline.present
    is_last = (timeline.events_ago < 0.5).float()
    since = (is_last, timeline.events_ago, items - is_latest.cumsum(-1), timeline.age_s * (1 / 600))
    return [history.per_item(values * is_latest) for values in since]
