"""One thing a person did, as it is stored: by ID and label, so that it outlives a model."""

from collections.abc import Mapping
from typing import NamedTuple


class Event(NamedTuple):
    item: str
    conditions: Mapping[str, str]  # dimension name -> label; a missing condition is left out
    rating: float | None = None  # None: used, not rated
    uses: float = 1.0
    time_s: float | None = None  # Unix time
    id: int = 0  # positive and under 2**63 for feedback; 0 for a log row that never had an identity
