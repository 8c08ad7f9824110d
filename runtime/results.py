"""What a recommender returns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, overload


class Recommendation(NamedTuple):
    item: str
    score: float  # higher is better; comparable within one user and context
    title: str | None


class Result(Sequence[Recommendation]):
    """Recommendations, best first."""

    __slots__ = ("_named", "_scores", "context", "ignored")

    def __init__(
        self, named: list[tuple[str, str | None]], scores: list[float], context: dict[str, str], ignored: dict[str, str]
    ) -> None:
        self._named, self._scores = named, scores
        self.context = context  # the conditions used
        self.ignored = ignored  # the readings dropped, each with its reason

    def __len__(self) -> int:
        return len(self._named)

    def __iter__(self) -> Iterator[Recommendation]:
        for (item, title), score in zip(self._named, self._scores, strict=False):
            yield tuple.__new__(Recommendation, (item, score, title))

    @overload
    def __getitem__(self, index: int) -> Recommendation: ...
    @overload
    def __getitem__(self, index: slice) -> list[Recommendation]: ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        item, title = self._named[index]
        return Recommendation(item, self._scores[index], title)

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
