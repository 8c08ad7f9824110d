"""Read ratings and counts, and work out the scale and what counts as liked."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from runtime.errors import InputError
from trainer.data.log import Scale
from trainer.phrases import counted
from trainer.reading.cells.numbers import decimal_mark, read_numbers
from trainer.reading.options import ReadOptions
from trainer.reading.table import SourceTable

THUMBS = {
    **dict.fromkeys(("up", "thumbs up", "thumbs_up", "like", "liked", "yes", "true", "👍"), 1.0),
    **dict.fromkeys(("down", "thumbs down", "thumbs_down", "dislike", "disliked", "no", "false", "👎"), 0.0),
}
LARGEST = 1e15  # its square is still a float32


def read_outcomes(
    table: SourceTable, roles: dict[str, str], options: ReadOptions
) -> tuple[NDArray[np.float32], NDArray[np.float32], Scale | None]:
    """Return a Log's `rating`, `uses` and `scale`."""
    rating = _read(table, roles.get("rating"), options, THUMBS)
    uses = _read(replace(table, points_may_group=True), roles.get("count"), options, {})
    scale = _scale(rating, options)
    if scale and (outside := (rating < np.float32(scale.low)) | (rating > np.float32(scale.high))).any():
        table.refuse(roles["rating"], outside, f"is outside --scale {scale.low:g} {scale.high:g}.")
    if scale and (unrated := np.isnan(rating)).any():
        rows = counted(int(unrated.sum()), "row")
        table.notes.append(f"Took {rows} without a rating as used, not rated (first: {table.where(unrated)}).")
    if (uses < 0).any():
        table.refuse(roles["count"], uses < 0, "is negative, so it is not a count.")
    rating[(uses == 0) & np.isnan(rating)] = scale.low if scale else 0  # offered and not used: a dislike
    uses[~(uses > 0)] = 1
    return rating, uses, scale


def _read(table: SourceTable, column: str | None, options: ReadOptions, words: dict[str, float]) -> NDArray[np.float32]:
    if column is None:
        return np.full(len(table.frame), np.nan, np.float32)
    numbers = read_numbers(table, column, decimal_mark(table, [column], options.decimal), words)
    if (huge := np.abs(numbers) > LARGEST).any():
        table.refuse(column, huge, f"is too large; the limit is {LARGEST:g}.")
    return numbers.astype(np.float32)


def _scale(rating: NDArray[np.float32], options: ReadOptions) -> Scale | None:
    # Through str, so that a float32's 4.1 does not become 4.0999999.
    lowest, highest = (float(str(extreme.reduce(rating))) for extreme in (np.fmin, np.fmax))
    if math.isnan(highest) or (lowest == highest == 0 and options.scale is None):
        if options.scale is not None or options.liked_from is not None:
            raise InputError("--scale and --liked-from need ratings, and this log has none.")
        return None
    low, high = options.scale or _usual_range(lowest, highest)
    if not -LARGEST <= low < high <= LARGEST:
        raise InputError(f"--scale needs a lowest and then a higher rating, not {low:g} {high:g}.")
    if options.liked_from is not None:
        if not low <= options.liked_from <= high:
            raise InputError(f"--liked-from {options.liked_from:g} is outside the scale, {low:g} to {high:g}.")
        return Scale(float(low), float(high), float(options.liked_from))
    # Four fifths of the top mark where marks count up from about zero; otherwise the top quarter of the range.
    liked_from = high * 4 / 5 if 0 <= low <= high / 2 else high - (high - low) / 4
    if (np.fmod(rating, 1) != 0).sum() == np.isnan(rating).sum():
        liked_from = math.ceil(liked_from)
    if max(low, 0) < highest < liked_from:
        liked_from = highest  # a log in which nothing is liked has nothing to rank
    return Scale(float(low), float(high), float(min(liked_from, high)))


def _usual_range(lowest: float, highest: float) -> tuple[float, float]:
    """Widen the ratings seen to the scale they were probably given on: 2 to 4 were on 1 to 5."""
    high = max(1, math.ceil(highest))
    high = next((top for top in (5, 10, 100) if top * 4 / 5 <= high <= top), high)
    if lowest >= 1 and 1 < high < 100:
        return 1, high
    return (0.5 if lowest == 0.5 and high > 1 else min(0, math.floor(lowest))), high
