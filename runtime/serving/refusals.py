"""The two ways of saying no. A dislike stands until it is taken back, and a skip fades."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from runtime.context.values import as_key
from runtime.limits import LIVE_SKIPS
from runtime.personal.events import SKIP, Event
from runtime.text import label_key

SKIP_PENALTY = 2.0  # it halves with every hour, and with every later event that is no skip
MAX_PENALTY = 6.0
FADED_BELOW = 0.05
HOUR_S = 3600
REFUSAL_BYTES = 1_000

LabelKeys = dict[str, str]


class Skip(NamedTuple):
    item: str
    labels: LabelKeys
    time_s: float | None
    strength: float  # the penalty before any time has passed


class Refusals(NamedTuple):
    dislikes: Mapping[str, tuple[LabelKeys, ...]] = {}  # item -> the situations in which it is disliked
    skips: tuple[Skip, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.dislikes or self.skips)

    @property
    def bytes(self) -> int:
        return REFUSAL_BYTES * (len(self.dislikes) + len(self.skips))

    def after(self, events: list[Event]) -> "Refusals":
        return Refusals(dislikes_after(events, self.dislikes), skips_after(events, self.skips))

    def disliked_items(self, situation: LabelKeys) -> list[str]:
        return [item for item, where in self.dislikes.items() if any(_agree(each, situation) for each in where)]

    def penalties(self, situation: LabelKeys, now_s: float) -> dict[str, float]:
        """Item -> what skips take from its score."""
        penalties: dict[str, float] = {}
        for item, labels, time_s, strength in self.skips:
            hours = 0 if time_s is None else max(now_s - time_s, 0) / HOUR_S
            if (penalty := strength * 0.5**hours) >= FADED_BELOW and _agree(labels, situation):
                penalties[item] = min(penalties.get(item, 0) + penalty, MAX_PENALTY)
        return penalties


def dislikes_after(
    events: Iterable[Event], dislikes: Mapping[str, tuple[LabelKeys, ...]]
) -> Mapping[str, tuple[LabelKeys, ...]]:
    changed: dict[str, tuple[LabelKeys, ...]] = {}
    for event in events:
        standing = changed.get(event.item, dislikes.get(event.item, ()))
        if event.is_dislike:
            if (labels := label_keys(event.labels)) not in standing:
                changed[event.item] = (*standing, labels)
        elif standing and event.is_liked:
            labels = label_keys(event.labels)
            changed[event.item] = tuple(each for each in standing if not _agree(each, labels))
    return {item: where for item, where in {**dislikes, **changed}.items() if where} if changed else dislikes


def skips_after(events: Iterable[Event], skips: tuple[Skip, ...]) -> tuple[Skip, ...]:
    live = list(skips)
    for event in events:
        if event.kind == SKIP:
            live.append(Skip(event.item, label_keys(event.labels), event.time_s, SKIP_PENALTY))
        elif live:
            live = [Skip(*skip[:-1], skip.strength / 2) for skip in live if skip.strength / 2 >= FADED_BELOW]
    return tuple(live[-LIVE_SKIPS:])


def label_keys(labels: Mapping[str, str]) -> LabelKeys:
    return {label_key(name): as_key(label) for name, label in labels.items()}


def _agree(labels: LabelKeys, others: LabelKeys) -> bool:
    """Whether no dimension that both have differs."""
    return all(others.get(name, label) == label for name, label in labels.items())
