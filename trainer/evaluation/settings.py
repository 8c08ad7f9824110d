"""What to measure, and how much of a large log to spend on it."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

from runtime.errors import InputError

REPLAYED_PROTOCOLS = ("live", "install")
QUERIED_PROTOCOLS = ("repeat", "discover", "new-users", "time")
PROTOCOLS = REPLAYED_PROTOCOLS + QUERIED_PROTOCOLS
FOLDED_PROTOCOLS = ("install", "repeat", "discover", "new-users")
TIMED_PROTOCOLS = (*REPLAYED_PROTOCOLS, "time")
RANDOM_ROW_PROTOCOLS = ("repeat", "discover")
DEFAULT_FOLDS, MAX_FOLDS = 5, 100
DEFAULT_K, MAX_K = 10, 1_000

ROWS_OVER_FOLDS = 100_000  # one fold of a log this long measures as precisely as five of a fifth its length
FEWEST_QUERIES, MOST_QUERIES = 200, 20_000
SCORES_PER_FOLD = {"default": 10**9, "paper": 10**8}  # the paper recipe runs a whole network for every score


@dataclass(frozen=True)
class EvaluationSettings:
    protocols: tuple[str, ...] = ()  # none: those that suit the log
    folds: int = DEFAULT_FOLDS
    fold_columns: dict[str, str] = field(default_factory=dict)
    k: int = DEFAULT_K
    max_folds: int | None = None
    max_queries: int | None = None  # per fold

    def __post_init__(self) -> None:
        for protocol in self.protocols:
            if protocol not in PROTOCOLS:
                raise InputError(f"Unknown protocol {protocol!r}. Choose from: {', '.join(PROTOCOLS)}.")
        for protocol in self.fold_columns:
            if protocol not in FOLDED_PROTOCOLS:
                raise InputError(f"A fold column is for one of {', '.join(FOLDED_PROTOCOLS)}, not {protocol!r}.")
            if self.protocols and protocol not in self.protocols:
                raise InputError(
                    f"The fold column is for {protocol}, which is not among the chosen protocols. "
                    "Name its protocol: --fold-column PROTOCOL=COL."
                )
        for option, value, low, high in (("--folds", self.folds, 2, MAX_FOLDS), ("--k", self.k, 1, MAX_K)):
            if not low <= value <= high:
                raise InputError(f"{option} must be between {low} and {high:,}, not {value}.")
        for option, cap in (("--max-folds", self.max_folds), ("--max-queries", self.max_queries)):
            if cap is not None and cap < 1:
                raise InputError(f"{option} must be at least 1, not {cap}.")

    def protocols_for(self, *, is_timed: bool, has_ratings: bool) -> list[str]:
        """Held-out random rows would show a model that ranks in time its future, so a timed log is replayed.

        Only `time` then measures predicted ratings. A fold column for random rows asks for them all the same.
        """
        if self.protocols:
            chosen = self.protocols
        elif is_timed and set(self.fold_columns).isdisjoint(QUERIED_PROTOCOLS):
            chosen = TIMED_PROTOCOLS if has_ratings else REPLAYED_PROTOCOLS
        else:
            chosen = (*QUERIED_PROTOCOLS, *self.fold_columns)
        return [name for name in PROTOCOLS if name in chosen]

    def sized_for(self, rows: int, items: int, recipe: str) -> Self:
        """Fill in the caps that were not given."""
        affordable = min(max(SCORES_PER_FOLD[recipe] // items, FEWEST_QUERIES), MOST_QUERIES)
        return replace(
            self,
            max_folds=self.max_folds or min(math.ceil(ROWS_OVER_FOLDS / rows), MAX_FOLDS),
            max_queries=self.max_queries or affordable,
        )
