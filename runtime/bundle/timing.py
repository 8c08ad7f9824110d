"""Times as the graphs take them. Unix seconds do not fit a float32, so a graph sees only gaps and places in the week.

The formulas take floats or arrays, so that the trainer runs them on a whole log.
"""

from typing import Any

from runtime.context.clock import DAY_S

WEEK_SLOT_S = 600
WEEK_SLOTS = 7 * DAY_S // WEEK_SLOT_S
CLOCK_SLACK_S = 3_600  # a request may be dated this long before the last event: clocks get corrected


def week_slot(local_s: Any) -> Any:
    """From 1, for the first ten minutes of Monday. 0 stands for an unknown time."""
    return (local_s + 3 * DAY_S) % (7 * DAY_S) // WEEK_SLOT_S + 1


def follows_on(pause_s: Any, longest_pause_s: float) -> Any:
    """False after a long absence, or where the clock is wrong or unknown (NaN). Only habits count then."""
    return (pause_s >= -CLOCK_SLACK_S) & (pause_s <= longest_pause_s)


def steadied(pause_s: float) -> float:
    """A pause on the device's own clock, in whole minutes and ten seconds, so that asking again gives the same list."""
    return pause_s // 60 * 60 + 10
