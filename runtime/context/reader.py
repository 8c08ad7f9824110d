"""Turning a request's readings into conditions."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from runtime.context.clock import find_zone
from runtime.context.dimension import Dimension
from runtime.context.numbering import first_conditions
from runtime.context.places import POSITION, Place, Position
from runtime.context.quality import unwrap
from runtime.context.rules import ClockRule, Rule, Scene
from runtime.context.spec import check_spec
from runtime.context.values import Unusable, as_key, check_size, unusable
from runtime.errors import InputError
from runtime.limits import MAX_READINGS, MAX_TEXT_CHARS
from runtime.text import label_key, printable

if TYPE_CHECKING:
    import random

_Found = tuple[list[int], dict[str, str], dict[str, str], dict[str, str]]  # conditions, labels, ignored, unseen
_new = tuple.__new__  # makes a named tuple without a Python-level call


class Situation(NamedTuple):
    conditions: list[int]  # one per dimension; 0 is missing
    labels: dict[str, str]  # dimension -> the label used
    ignored: dict[str, str]  # reading -> why it was not used
    position: Position | None
    unseen: dict[str, str]  # dimension -> a well-formed label that this model was not trained on


class ContextReader:
    """Applies a compiled spec. It keeps nothing between calls, so threads may share it."""

    def __init__(self, spec: dict[str, Any], retired: Iterable[str] = ()) -> None:
        check_spec(spec)
        self.dimensions = [
            Dimension(spec["dimensions"][index], index, first) for index, first in enumerate(first_conditions(spec))
        ]
        self._zone = find_zone(spec["timezone"], spec.get("offsets", "all")) if spec.get("timezone") else None
        self._dimension = {dimension.name: dimension for dimension in self.dimensions}

        spelling = {label_key(name): name for name in (POSITION, *self._dimension)}
        self._position = spelling[POSITION]
        self._clock: str | None = None
        self._needs_position = False
        rules: dict[str, list[tuple[Dimension, Rule]]] = {}
        for dimension in self.dimensions:
            if rule := dimension.rule:
                source = spelling.setdefault(label_key(rule.source), rule.source)
                rules.setdefault(source, []).append((dimension, rule))
                if isinstance(rule, ClockRule):
                    self._clock = self._clock or source
                    self._needs_position |= rule.needs_position
        left_out = [name for name in spec.get("left_out", ()) if label_key(name) not in spelling]
        self._unused = dict.fromkeys(left_out, "left out in training")
        spelling |= {label_key(name): name for name in left_out}
        self.names = frozenset(spelling.values())
        for name in retired:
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
        conditions = self._nothing.copy()
        labels: dict[str, str] = {}
        raw = {}
        if sensed_context is not None:
            if type(sensed_context) is not dict and not isinstance(sensed_context, Mapping):
                raise InputError(f"The context must map names to readings, not be {type(sensed_context).__name__}.")
            if len(sensed_context) > MAX_READINGS:
                raise InputError(f"The context has {len(sensed_context):,} readings; the limit is {MAX_READINGS:,}.")
            exact = self._exact
            for name, value in sensed_context.items():
                if name not in exact:
                    raw[self._accepted(name)] = value
                elif type(value) is str and (known := exact[name].get(value)):
                    conditions[known[0]] = known[1]
                    labels[name] = value
                else:
                    raw[name] = value
        found: _Found = (conditions, labels, {}, {})
        position = self._read_raw(raw, Scene(self._zone, places), now_s, found) if raw else None
        return _new(Situation, (conditions, labels, found[2], position, found[3]))

    def recordable(self, sensed_context: Mapping[str, Any] | None, places: Sequence[Place] = ()) -> dict[str, str]:
        """The labels to store with feedback. Those new to this model are kept for the next one."""
        situation = self.read(sensed_context, places)
        return situation.unseen | situation.labels

    def encode(self, labels: Mapping[str, str]) -> list[int]:
        """Number stored labels. They may come from another model, so what is unknown is missing."""
        conditions = self._nothing.copy()
        for name, label in labels.items():
            dimension = self._dimension.get(name) or self._dimension.get(self._spelling.get(label_key(name), name))
            if dimension and len(label) <= MAX_TEXT_CHARS:
                known = dimension.by_key.get(label) or dimension.by_key.get(as_key(label))
                conditions[dimension.index] = known[0] if known else 0
        return conditions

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

    def _read_raw(self, raw: dict[str, Any], scene: Scene, now_s: float | None, found: _Found) -> Position | None:
        """Fill `found`. A label outranks a rule for the same dimension, in whichever order the two come."""
        conditions, labels, ignored, unseen = found
        sensed_s = math.inf
        if self._clock in raw:
            try:
                sensed_s = scene.when(raw[self._clock])[0]
            except Unusable:  # its rules report it
                sensed_s = math.inf
        if self._needs_position and self._position in raw:
            raw = {self._position: None} | raw  # first, for the rules that use it
        position = None
        for name, value in raw.items():
            dimension, rules = self._uses[name]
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
                        raise _unseen(dimension, known[1], unseen)
                    conditions[dimension.index], labels[dimension.name] = known
                elif name == self._position:
                    position = scene.locate(value, quality)
                elif not rules:
                    raise Unusable(self._unused.get(name) or unusable(value, "a known label"))
            except Unusable as reason:
                ignored[name] = str(reason)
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
                        raise _unseen(target, known[1], unseen)
                    if not conditions[target.index]:
                        conditions[target.index], labels[target.name] = known
                except Unusable as reason:
                    if not is_label:
                        ignored.setdefault(name, str(reason))
        return position


def _unseen(dimension: Dimension, label: str, unseen: dict[str, str]) -> Unusable:
    unseen[dimension.name] = label
    return Unusable(f"the model has not learnt {label!r} for {dimension.name}")
