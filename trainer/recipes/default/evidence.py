"""What a history says about each of its items, and about its user, before any parameter is applied."""

from typing import NamedTuple

import torch
from torch import Tensor

from trainer.contract import History, Items
from trainer.data.log import Scale
from trainer.recipes.default.timeline import Timeline
from trainer.recipes.signals import Signals, signals
from trainer.row_sums import add_rows

ITEM_FIGURES, TIMED_ITEM_FIGURES, USER_FIGURES = 9, 4, 5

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
    demotion: Tensor  # [B, M]


def own_evidence(
    history: History, own: Items, taste: Tensor, scale: Scale | None, timeline: Timeline | None
) -> OwnEvidence:
    event = signals(history.ratings, history.uses, scale)
    count, liked, _, uses = Totals.of(history, event)
    met = (count > 0).float()
    level = history.per_item(event.level) / history.per_item(event.rated).clamp(min=1) if scale else count * 0
    items, events = (values.sum(-1, keepdim=True).clamp(min=1) for values in (met, count))
    affinity = (own.vector @ taste.unsqueeze(-1)).squeeze(-1).clamp(min=0) * met
    figures = [met, level, liked / count.clamp(min=1), (count > 1).float(), count / events]
    figures_of_items = [torch.stack(figures, -1), _damped(torch.stack([count, liked, uses, affinity], -1))]

    order = event.present.cumsum(-1)
    if timeline:
        figures_of_items.append(_since_last_use(history, order * event.present, items, timeline))
    # New items' scores rise with the strength of the taste, and the user's own must keep up with them.
    sizes = torch.cat([items, events, taste.square().sum(-1, keepdim=True)], -1)
    user = torch.cat([_damped(sizes), level.sum(-1, keepdim=True) / items, items / events], -1)

    is_demoted = _latest(history, order * event.disliked * history.told) > _latest(history, order * event.liked)
    demotion = is_demoted.float() * torch.where(liked > 0, DEMOTION, DEMOTION_IF_NEVER_LIKED)
    return OwnEvidence(torch.cat(figures_of_items, -1), user, demotion)


def _damped(counts: Tensor) -> Tensor:
    return (counts + 1).log() * 0.5


def _latest(history: History, order: Tensor) -> Tensor:
    """[B, M] the greatest of each item's events' values."""
    return torch.zeros_like(history.items, dtype=torch.float32).scatter_reduce(-1, history.slots, order, "amax")


def _since_last_use(history: History, order: Tensor, items: Tensor, timeline: Timeline) -> Tensor:
    """[B, M, TIMED_ITEM_FIGURES]: whether it is the last item, and the events, items and minutes since."""
    is_latest = (order == _latest(history, order).gather(-1, history.slots)).float() * timeline.present
    since = torch.stack([timeline.events_ago, items - is_latest.cumsum(-1), timeline.age_s * (1 / 600)], -1)
    is_last = (timeline.events_ago < 0.5).float().unsqueeze(-1)
    of_events = torch.cat([is_last, since], -1) * is_latest.unsqueeze(-1)
    none = torch.zeros_like(history.items, dtype=torch.float32).unsqueeze(-1) @ items.new_zeros(1, TIMED_ITEM_FIGURES)
    return _damped(add_rows(none, history.slots, of_events)) * items.new_tensor([3.0, 0.6, 0.6, 0.4])
