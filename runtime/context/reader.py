"""Turning a request's readings into conditions."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from runtime.context.clock import EARLIEST_S, LATEST_S, TIME, find_zone, zone_offset_s
from runtime.context.dimension import Dimension
from runtime.context.numbering import first_conditions
from runtime.context.places import POSITION, Place, Position
from runtime.context.quality import Limits, unwrap
from runtime.context.rules import ClockRule, Rule, Scene
from runtime.context.spec import check_spec
from runtime.context.values import Unusable, check_size, unusable
from runtime.errors import InputError
from runtime.limits import MAX_READINGS, MAX_TEXT_CHARS
from runtime.text import label_key, printable

if TYPE_CHECKING:
    import random

_Readers = list[tuple[Dimension, Rule]]


@dataclass(slots=True)
class Situation:
    conditions: list[int]  # one per dimension; 0 is missing
    labels: dict[str, str]  # dimension -> the label used
    ignored: dict[str, str]  # reading -> why it was not used
    unseen: dict[str, str]  # dimension -> a well-formed label that this model was not trained on
    position: Position | None = None
    time_s: float | None = None  # the call's Unix time; None without a usable time reading
    offset_s: int | None = None  # the local clock's lead over UTC at that time

    @property
    def recordable(self) -> dict[str, str]:
        """The labels to store with an event. Those new to this model are kept for the next one."""
        return self.unseen | self.labels


class ContextReader:
    """Applies a compiled spec. It keeps nothing between calls, so threads may share it."""

    def __init__(self, spec: dict[str, Any], earlier_names: Iterable[str] = ()) -> None:
        check_spec(spec)
        self.dimensions = [
            Dimension(spec["dimensions"][index], index, first) for index, first in enumerate(first_conditions(spec))
        ]
        self._zone = find_zone(spec["timezone"], spec.get("offsets", "all")) if spec.get("timezone") else None
        self._dimension = {dimension.name: dimension for dimension in self.dimensions}

        spelling = {label_key(name): name for name in (POSITION, *self._dimension)}
        self._position = spelling[POSITION]
        self.clock_source: str | None = None  # the reading of the first clock rule
        self._needs_position = False
        rules: dict[str, _Readers] = {}
        for dimension in self.dimensions:
            if rule := dimension.rule:
                source = spelling.setdefault(label_key(rule.source), rule.source)
                rules.setdefault(source, []).append((dimension, rule))
                if isinstance(rule, ClockRule):
                    self.clock_source = self.clock_source or source
                    self._needs_position |= rule.needs_position
        left_out = [name for name in spec.get("left_out", ()) if label_key(name) not in spelling]
        self._unused = dict.fromkeys(left_out, "left out in training")
        spelling |= {label_key(name): name for name in left_out}
        self._time = spelling.setdefault(TIME, TIME)
        self._unused.pop(self._time, None)
        clock_rules = {name: [pair for pair in rules[name] if isinstance(pair[1], ClockRule)] for name in rules}
        if clock_rules.get(self._time):
            self.clock_source = self._time
        self._clock_rules = clock_rules[self.clock_source] if self.clock_source else []
        self.names = frozenset(spelling.values())
        for name in earlier_names:
            if label_key(name) not in spelling:
                spelling[label_key(name)] = name
                self._unused[name] = "only an earlier model used it"
        self._spelling = spelling | {name: name for name in spelling.values()}
        self._uses = {name: (self._dimension.get(name), rules.get(name, [])) for name in spelling.values()}

        # The fast path: a label spelt as in the spec, under a name that no other dimension reads.
        self._exact: dict[str, dict[Any, tuple[int, int]]] = {name: {} for name in spelling.values()}
        for name, dimension in self._dimension.items():
            if all(other is dimension for other, _ in rules.get(name, ())):
                pairs = dimension.by_key.values()
                self._exact[name] = {label: (dimension.index, condition) for condition, label in pairs if condition}
        self._nothing = [0] * len(self.dimensions)

    def read(
        self, sensed_context: Mapping[str, Any] | None, places: Sequence[Place] = (), *, now_s: float | None = None
    ) -> Situation:
        """`places` are the user's own. `now_s` stands in for the device's clock."""
        situation, raw = Situation(self._nothing.copy(), {}, {}, {}), {}
        if sensed_context is not None:
            if type(sensed_context) is not dict and not isinstance(sensed_context, Mapping):
                raise InputError(f"The context must map names to readings, not be {type(sensed_context).__name__}.")
            if len(sensed_context) > MAX_READINGS:
                raise InputError(f"The context has {len(sensed_context):,} readings; the limit is {MAX_READINGS:,}.")
            exact, conditions, labels = self._exact, situation.conditions, situation.labels
            for name, value in sensed_context.items():
                if name not in exact:
                    raw[self._accepted(name)] = value
                elif type(value) is str and (known := exact[name].get(value)):
                    index, condition = known
                    conditions[index] = condition
                    labels[name] = value
                else:
                    raw[name] = value
        if raw:
            self._read_raw(raw, Scene(self._zone, places), now_s, situation)
        return situation

    def clock(self, situation: Situation) -> tuple[float, int | None] | tuple[None, None]:
        """The call's Unix time and UTC offset: its reading's, else the device's, unless that clock is not set."""
        if situation.time_s is not None:
            return situation.time_s, situation.offset_s
        if not EARLIEST_S <= (now_s := round(time.time() * 1e6) / 1e6) < LATEST_S:
            return None, None
        return now_s, self.offset_s(now_s)

    def offset_s(self, time_s: float) -> int:
        """The local clock's lead over UTC, for an instant that does not state one."""
        return round(zone_offset_s(time_s, self._zone))

    def encode(self, labels: Mapping[str, str]) -> list[int]:
        """Number stored labels. They may come from another model, so what is unknown is missing."""
        conditions = self._nothing.copy()
        for name, label in labels.items():
            dimension = self._dimension.get(name) or self._dimension.get(self._spelling.get(label_key(name), name))
            if dimension and len(label) <= MAX_TEXT_CHARS:
                known = dimension.by_key.get(label) or dimension.find(label)
                conditions[dimension.index] = known[0] if known else 0
        return conditions

    def labels(self, conditions: Iterable[int]) -> dict[str, str]:
        """Dimension -> label, from a condition for each dimension. The missing ones are left out."""
        pairs = zip(self.dimensions, conditions, strict=True)
        return {each.name: label for each, condition in pairs if (label := each.label(condition)) is not None}

    def example(self, rng: "random.Random", raw: bool) -> dict[str, Any]:
        """A random valid context: labels, or raw readings wherever there is a rule."""
        from runtime.context.example import random_context

        return random_context(self.dimensions, rng, raw)

    def _accepted(self, name: object) -> str:
        if isinstance(name, str):
            check_size(name)
            if label_key(name) in self._spelling:
                return self._spelling[label_key(name)]
        shown = repr(name) if isinstance(name, str) else f"of type {type(name).__name__}"
        raise InputError(f"Unknown context name {shown}. This model takes: {printable(', '.join(sorted(self.names)))}.")

    def _read_raw(self, raw: dict[str, Any], scene: Scene, now_s: float | None, situation: Situation) -> None:
        """Fill `situation`. A label outranks a rule for the same dimension, in whichever order the two come."""
        conditions, labels, ignored = situation.conditions, situation.labels, situation.ignored
        clock = self._read_clock(raw, scene, now_s, situation)
        sensed_s = situation.time_s if clock and situation.time_s and not isinstance(raw[clock], dict) else math.inf
        if self._needs_position and self._position in raw:
            raw = {self._position: None} | raw  # first, for the rules that use it
        for name, value in raw.items():
            dimension, rules = self._uses[name]
            if (is_clock := name == clock) and name != self.clock_source:
                dimension, rules = None, [] if self.clock_source in raw else self._clock_rules
            quality, unit, is_label = None, "", False
            try:
                if isinstance(value, dict):
                    value, quality, unit = unwrap(value, self._zone, now_s, sensed_s)
                known = dimension.find(value) if dimension else None
                if dimension and known:
                    if quality:
                        dimension.limits.check(quality)
                    is_label = True
                    if not known[0]:
                        raise _unseen(dimension, known[1], situation.unseen)
                    conditions[dimension.index], labels[dimension.name] = known
                elif name == self._position:
                    situation.position = scene.locate(value, quality)
                elif not rules and not is_clock:
                    raise Unusable(self._unused.get(name) or unusable(value, "a known label"))
            except Unusable as reason:
                ignored.setdefault(name, str(reason))
                if isinstance(value, dict):
                    continue
            for target, rule in rules:
                try:
                    if is_label and target is dimension:
                        continue
                    if quality:
                        rule.limits.check(quality)
                    known = target.by_output[rule.label(value, unit, scene)]
                    if not known[0]:
                        raise _unseen(target, known[1], situation.unseen)
                    if not conditions[target.index]:
                        conditions[target.index], labels[target.name] = known
                except Unusable as reason:
                    if not is_label:
                        ignored.setdefault(name, str(reason))

    def _read_clock(self, raw: dict[str, Any], scene: Scene, now_s: float | None, situation: Situation) -> str | None:
        """Set the call's time from `time`, else from the clock rules' own reading. Returns that name."""
        for name in (self._time, self.clock_source):
            if name is None or name not in raw:
                continue
            value, (dimension, rules) = raw[name], self._uses[name]
            try:
                if isinstance(value, dict):
                    value, quality, _ = unwrap(value, self._zone, now_s, math.inf)
                    Limits().check(quality)
                if dimension and dimension.find(value):
                    continue
                unix_s, local_s, _ = scene.when(value)
            except Unusable as reason:
                if not (dimension or rules):  # they give their own reasons
                    situation.ignored[name] = str(reason)
                continue
            situation.time_s, situation.offset_s = round(unix_s * 1e6) / 1e6, round(local_s - unix_s)
            return name
        return None


def _unseen(dimension: Dimension, label: str, unseen: dict[str, str]) -> Unusable:
    unseen[dimension.name] = label
    return Unusable(f"the model has not learnt {label!r} for {dimension.name}")
