"""One dimension's labels: taken from a column or a rule, and merged across spellings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from runtime.context.values import as_key
from trainer.reading.cells.column import Column, count_codes
from trainer.reading.cells.spelling import BLANKS


@dataclass
class Labelled:
    """Row r has `labels[codes[r]]`, where None is missing. The last label, code -1, is None."""

    codes: NDArray[np.integer]
    labels: list[str | None]
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, codes: NDArray[np.integer], labels: list[str | None]) -> "Labelled":
        return cls(codes, labels, count_codes(codes, len(labels)))

    def present(self) -> NDArray[np.bool_]:
        return np.array([label is not None for label in self.labels], np.bool_).take(self.codes)

    def over(self, other: "Labelled") -> "Labelled":
        """These labels, and the other's in the rows that have none."""
        shifted = np.where(self.present(), self.codes.astype(np.int64) + len(other.labels), other.codes)
        return Labelled.of(shifted, other.labels + self.labels)


def column_labels(column: Column, outputs: list[str], *, only_outputs: bool) -> Labelled:
    """A column's cells as labels. A rule's own label is one even where it is spelt like a missing value."""
    own = {as_key(label) for label in outputs}
    labels = [
        (value.strip() if isinstance(value, str) else key)
        if key in own or not (only_outputs or key in BLANKS)
        else None
        for value, key in zip(column.plain, column.keys, strict=True)
    ]
    return Labelled(column.codes, labels, column.counts)


def merge_spellings(
    labelled: Labelled, outputs: list[str], earlier: Sequence[str]
) -> tuple[list[str], NDArray[np.int32]]:
    """Return the distinct labels, and for each code its label's place among them, or -1.

    A rule's labels keep its order and spelling. Others are sorted, and take their most frequent spelling.
    Those of its `earlier` labels that the rule gives stay, even without rows.
    """
    spellings: Counter[str] = Counter()
    for label, count in zip(labelled.labels, labelled.counts.tolist(), strict=True):
        if label is not None and count:
            spellings[label] += count
    seen: dict[str, str] = {}
    for label in sorted(spellings, key=lambda label: (-spellings[label], label)):
        seen.setdefault(as_key(label), label)
    seen |= {as_key(label): label for label in earlier if label in outputs}
    kept: dict[str, str] = {}
    for label in [*outputs, *(seen[key] for key in sorted(seen))]:
        if as_key(label) in seen:
            kept.setdefault(as_key(label), label)
    place = {key: index for index, key in enumerate(kept)}
    return list(kept.values()), np.array([place.get(as_key(label), -1) for label in labelled.labels], np.int32)
