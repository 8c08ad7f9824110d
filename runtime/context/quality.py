"""What a reading says about its own age, accuracy and confidence, and the limits that it must meet."""

import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from runtime.context.clock import Zone, read_time
from runtime.context.values import Unusable, as_key, as_number, check_size, unusable

FIELDS = frozenset(["value", "time", "accuracy_m", "confidence", "unit", "latitude", "longitude"])
CONFIDENCE_WORDS = {"low": 0.0, "medium": 1.0, "high": 2.0}  # Core Motion's levels

Quality = tuple[float, float, float]  # age_s, accuracy_m, confidence; NaN where the reading does not say


class Limits(NamedTuple):
    """The defaults serve a dimension without a rule, and the position that distance filters use."""

    max_age_s: float = 3600
    max_accuracy_m: float = 1000
    min_confidence: float = 0.5

    def faults(self, age_s: Any, accuracy_m: Any, confidence: Any) -> tuple[Any, Any, Any]:
        """Stale, inaccurate, unsure: for floats or arrays. NaN compares false, so what is not stated passes."""
        return (
            age_s > self.max_age_s,
            (accuracy_m < 0) | (accuracy_m > self.max_accuracy_m),
            confidence < self.min_confidence,
        )

    def check(self, quality: Quality) -> None:
        age_s, accuracy_m, confidence = quality
        stale, inaccurate, unsure = self.faults(age_s, accuracy_m, confidence)
        if not (stale or inaccurate or unsure):
            return
        if stale:
            raise Unusable(f"stale: taken {age_s:,.0f} s from now; the limit is {self.max_age_s:,.0f} s")
        if accuracy_m < 0:
            raise Unusable("invalid: its accuracy is negative")
        if inaccurate:
            raise Unusable(f"inaccurate: good to {accuracy_m:g} m; the limit is {self.max_accuracy_m:g} m")
        raise Unusable(f"low confidence: {confidence:g}; the minimum is {self.min_confidence:g}")


def as_confidence(value: object) -> float:
    if type(value) is int and 0 <= value <= 100:
        return value
    number = as_number(value)
    return CONFIDENCE_WORDS.get(as_key(value), number) if math.isnan(number) else number


def unwrap(
    reading: Mapping[str, object], zone: Zone | None, now_s: float | None, sensed_s: float
) -> tuple[object, Quality, str]:
    """Split a reading into value, quality and unit.

    Its age is counted from the nearer of `now_s` (None: the device's clock) and `sensed_s` (the time in the request,
    or infinity), so that a replayed request and a request about later both keep their readings.
    """
    if not FIELDS.issuperset(reading):
        check_size(reading)
        raise Unusable(f"has a field other than {', '.join(sorted(FIELDS))}")
    get = reading.get
    age_s = accuracy_m = confidence = math.nan
    if (stated := get("time")) is not None:
        taken_s = read_time(stated, zone)[0]
        age_s = min(abs((time.time() if now_s is None else now_s) - taken_s), abs(sensed_s - taken_s))
    if (stated := get("accuracy_m")) is not None and math.isnan(accuracy_m := as_number(stated)):
        raise unusable(stated, "an accuracy in metres")
    if (stated := get("confidence")) is not None and math.isnan(confidence := as_confidence(stated)):
        raise unusable(stated, "a confidence")
    value = (get("latitude"), get("longitude")) if "latitude" in reading else get("value")
    return value, (age_s, accuracy_m, confidence), "" if (stated := get("unit")) is None else as_key(stated)
