"""Why an item is suggested, in words that an app can show.

A reason is given only where its words are true of the history and its cause adds to the item's lead.
"""

from collections.abc import Iterator

import numpy as np

from runtime.bundle.catalogue import Mask
from runtime.bundle.timing import WEEK_SLOT_S, WEEK_SLOTS
from runtime.context.clock import DAY_S
from runtime.context.places import distance_m
from runtime.results import ConditionEffect, EventEffect, Explanation, Reason
from runtime.serving.explaining import Change, Effects
from runtime.serving.window import RATING, TIME_S, WEEK_SLOT

LEAST_EFFECT = 0.05
OFTEN = 2
DAY_SLOTS = DAY_S // WEEK_SLOT_S
SAME_TIME_SLOTS = 9  # an hour and a half either way
RECENT_S = 2 * DAY_S
NEAR_M = 5_000

Cause = tuple[str, str, Change]  # its kind, its words and its effect


def explain(effects: Effects, item: str) -> Explanation:
    conditions, events = effects.conditions(), effects.events()
    found = [*_of_own_use(effects), *_of_last_item(effects), *_of_position(effects), *_of_related_item(effects, events)]
    for (name, label), change in conditions.items():
        found.append(("condition", f"Suits {name.replace('_', ' ')}: {label}", change))
    reasons = [Reason(kind, text, change.lead) for kind, text, change in found if change.lead >= LEAST_EFFECT]
    of_conditions = [ConditionEffect(*labelled, change.score) for labelled, change in conditions.items()]
    of_events = [effect for effect, _ in events]
    for some in (of_conditions, of_events, reasons):
        some.sort(key=lambda each: -abs(each.effect))
    return Explanation(item, effects.score, of_conditions, of_events, reasons)


def _are_uses(effects: Effects) -> Mask:
    """For each event. Whoever rated an item has used it, but a dislike on a model of a usage log is no use."""
    bundle, ratings = effects.ranker.bundle, effects.ranker.history.table[RATING]
    return np.ones(len(ratings), bool) if bundle.manifest["scale"] else ~(ratings < bundle.scale.liked_from)


def _of_own_use(effects: Effects) -> Iterator[Cause]:
    bundle, moment = effects.ranker.bundle, effects.moment
    own = effects.on_item[_are_uses(effects)[effects.on_item]]
    table = effects.ranker.history.table[:, own]
    if not len(own) or not bundle.manifest["memory"] or (table[RATING] < bundle.scale.liked_from).all():
        return
    times = "once" if len(own) == 1 else f"{len(own):,} times"
    yield ("habit", f"You have used it {times}", effects.without_events(*effects.on_item.tolist()))
    if not moment.week_slot:
        return
    age_s = moment.pause_s + effects.ranker.history.table[TIME_S, -1] - table[TIME_S, -1]
    if len(own) > 1 and 0 <= age_s < RECENT_S:
        yield ("recent", f"You last used it {_ago(age_s)}", effects.without_events(own[-1].item()))
    apart = (table[WEEK_SLOT] - moment.week_slot + SAME_TIME_SLOTS) % DAY_SLOTS
    if np.count_nonzero((apart <= 2 * SAME_TIME_SLOTS) & (table[WEEK_SLOT] > 0)) >= OFTEN:
        opposite = moment._replace(week_slot=(moment.week_slot - 1 + DAY_SLOTS // 2) % WEEK_SLOTS + 1)
        yield ("time", "You often use it at about this time", effects.against(opposite))


def _of_last_item(effects: Effects) -> Iterator[Cause]:
    rows, are_uses = effects.ranker.history.rows, _are_uses(effects)
    if not effects.moment.week_slot or rows[-1] == effects.row or not are_uses[-1]:
        return
    name = _name(effects, rows[-1].item())
    if np.count_nonzero((rows[:-1] == rows[-1]) & (rows[1:] == effects.row) & are_uses[:-1] & are_uses[1:]) >= OFTEN:
        yield ("sequence", f"You often use it after {name}", effects.without_events(len(rows) - 1))
    elif not len(effects.on_item) and effects.row in effects.ranker.listed_rows:
        yield ("crowd", f"People use it along with your latest, such as {name}", effects.without_events(len(rows) - 1))


def _of_position(effects: Effects) -> Iterator[Cause]:
    ranker, here = effects.ranker, effects.situation.position
    ((item, _),) = ranker.named([effects.row])
    if here is None or (position := ranker.items.facts(item)[1]) is None or effects.row in ranker.items.moved_rows:
        return
    away_m = distance_m(here, position)
    if away_m < NEAR_M:
        away = f"{round(away_m, -1):.0f} m" if away_m < 995 else f"{away_m / 1000:.1f} km"
        yield ("near", f"It is {away} away", effects.against(effects.moment._replace(position=None)))


def _of_related_item(effects: Effects, events: list[tuple[EventEffect, Change]]) -> Iterator[Cause]:
    liked_from = effects.ranker.bundle.scale.liked_from
    liked = [(event, change) for event, change in events if event.rating is None or event.rating >= liked_from]
    if liked and not len(effects.on_item):
        event, change = max(liked, key=lambda pair: pair[1].lead)
        yield "related", f"Because you used {_name(effects, effects.ranker.row(event.item))}", change


def _name(effects: Effects, row: int) -> str:
    ((item, title),) = effects.ranker.named([row])
    return title or item


def _ago(age_s: float) -> str:
    for unit, length_s in (("hour", 3_600), ("minute", 60)):
        if count := int(age_s // length_s):
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "just now"
