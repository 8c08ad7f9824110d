"""What a recommender returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, overload

Position = tuple[float, float]  # latitude, longitude
Named = list[tuple[str, str | None]]  # IDs and titles
Details = tuple[float | None, tuple[str, ...], Position | None, float | None]  # in the order of an entry's properties


class _Entry(NamedTuple):
    item: str
    score: float  # higher is better; comparable within one user and context
    title: str | None


class Recommendation(_Entry):
    _origin: tuple["Result", int] | None = None  # its list and its place there

    def _replace(self, **fields: Any) -> Self:
        changed = super()._replace(**fields)
        changed._origin = self._origin if changed.item == self.item else None
        return changed

    @property
    def probability(self) -> float | None:
        """The chance that this is the item used next. None where the model cannot tell."""
        return self._details[0]

    @property
    def tags(self) -> tuple[str, ...]:
        return self._details[1]

    @property
    def position(self) -> Position | None:
        return self._details[2]

    @property
    def distance_m(self) -> float | None:
        """From the sensed position. In a list of similar items, from the item that they are like."""
        return self._details[3]

    @property
    def _details(self) -> Details:
        if self._origin is None:
            return None, (), None, None
        result, place = self._origin
        return result.details()[place]


class Result(Sequence[Recommendation]):
    """Recommendations, best first."""

    __slots__ = ("__weakref__", "_details", "context", "ignored", "named", "scores")

    def __init__(
        self,
        named: Named,
        scores: list[float],
        context: dict[str, str],
        ignored: dict[str, str],
        details: list[Details] | Callable[[Named, list[float]], list[Details]],
    ) -> None:
        self.named, self.scores, self._details = named, scores, details
        self.context = context  # the conditions used
        self.ignored = ignored  # the readings dropped, each with its reason

    def details(self) -> list[Details]:
        if callable(details := self._details):
            details = self._details = details(self.named, self.scores)
        return details

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self.named, self.scores, self.context, self.ignored, self.details())

    def __len__(self) -> int:
        return len(self.named)

    def __iter__(self) -> Iterator[Recommendation]:
        for place, (item, title) in enumerate(self.named):
            entry = tuple.__new__(Recommendation, (item, self.scores[place], title))
            entry._origin = self, place
            yield entry

    @overload
    def __getitem__(self, index: int) -> Recommendation: ...
    @overload
    def __getitem__(self, index: slice) -> list[Recommendation]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        item, title = self.named[index]
        entry = Recommendation(item, self.scores[index], title)
        entry._origin = self, index
        return entry

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        entries = ", ".join(f"{entry.item!r}: {entry.score:.2f}" for entry in self)
        return f"Result({{{entries}}}, context={self.context}, ignored={self.ignored})"


class ConditionEffect(NamedTuple):
    name: str
    label: str
    effect: float  # the score, less the score with this condition missing


class EventEffect(NamedTuple):
    item: str
    conditions: Mapping[str, str]
    rating: float | None
    effect: float  # the score, less the score had this event never happened


class Reason(NamedTuple):
    kind: str  # docs/runtime.md lists them, for an app that words them itself
    text: str
    effect: float  # what its cause adds to the item's lead over the best other items


class Explanation(NamedTuple):
    """Each list has the largest effect first."""

    item: str
    score: float
    conditions: list[ConditionEffect]
    events: list[EventEffect]
    reasons: list[Reason]
