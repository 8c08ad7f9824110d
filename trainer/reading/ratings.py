"""Read ratings and counts, and work out the scale and what counts as liked."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from runtime.context.values import as_number
from runtime.errors import InputError
from runtime.personal.events import Scale
from trainer.phrases import counted, listed, quoted
from trainer.reading.base_table import Mask
from trainer.reading.cells.numbers import decimal_mark, is_numeral, read_numbers
from trainer.reading.names import name_key
from trainer.reading.options import ReadOptions
from trainer.reading.table import SourceTable, sampled_texts
from trainer.reading.vocabulary import words

THUMB_WORDS = {
    **dict.fromkeys(("up", "thumbs up", "thumbs_up", "like", "liked", "yes", "true", "👍"), 1.0),
    **dict.fromkeys(("down", "thumbs down", "thumbs_down", "dislike", "disliked", "no", "false", "👎"), 0.0),
}
LARGEST = 1e15  # its square is still a float32
FEWEST_ZEROS = 3

_RATING_WORDS = {"rating", "stars", "thumbs", "bewertung"}
# The crowd's mark, an age limit, or something about the rating.
_OTHER_WORDS = {"average", "avg", "mean", "imdb", "critic", "community", "global", "count", "num", "number", "total"}
_OTHER_WORDS |= {"content", "age", "mpaa", "maturity", "date", "time", "timestamp", "type", "id", "item", "seller"}
_VALUE_NAMES = ("eventvalue", "value")


def find_rating(table: SourceTable, free: Sequence[str], rated_rows: Mask | None) -> str | None:
    """A column of ratings under an unusual name. `rated_rows` are those whose type of event is a rating."""
    found = []
    for name in free:
        if not (parts := set(words(name))) & {*_RATING_WORDS, "value", *_VALUE_NAMES}:
            continue
        texts = sampled_texts(table.frame[name])
        if name_key(name) in _VALUE_NAMES and rated_rows is not None and rated_rows.any():
            is_rating = True
        elif name_key(name) == _VALUE_NAMES[0] and rated_rows is None:
            is_rating = bool(texts) and all(as_number(text[:40].replace(",", ".")) in range(11) for text in texts)
        else:
            marks = sum(text[0].isdecimal() or is_numeral(text) or text.lower() in THUMB_WORDS for text in texts)
            is_rating = bool(parts & _RATING_WORDS) and not parts & _OTHER_WORDS and 2 * marks > len(texts)
        if is_rating:
            found.append(name)
    if len(found) > 1:
        raise InputError(f"In {table.name}, the rating column could be any of {listed(found)}. Name it with --rating.")
    return next(iter(found), None)


def read_ratings(
    table: SourceTable,
    roles: dict[str, str],
    options: ReadOptions,
    weight: NDArray[np.float32],
    rated_rows: Mask | None,
) -> tuple[NDArray[np.float32], NDArray[np.float32], Scale | None]:
    """Return a Log's `rating`, `uses` and `scale`. `weight` multiplies the uses, and is negative for a dislike."""
    rating = read_marks(table, roles.get("rating"), options, THUMB_WORDS)
    if name_key(roles.get("rating", "")) in _VALUE_NAMES and rated_rows is not None and rated_rows.any():
        rating[~rated_rows] = np.nan  # there it is a price or a percentage
    if "thumbs" in words(roles.get("rating", "")) and np.fmax.reduce(rating) in (2, 3) and not options.scale:
        options = replace(options, scale=(1, 3), liked_from=options.liked_from or 2)  # down, up and two up
    if _zero_is_unrated(rating, roles.get("rating", ""), options):
        rating[rating == 0] = np.nan
        table.notes.append(f"Took 0 in {quoted(roles['rating'])} as not rated. If it is the worst mark, give --scale.")
    uses = read_marks(replace(table, points_may_group=True), roles.get("count"), options, {})
    scale = find_scale(rating, options)
    if scale and (outside := (rating < np.float32(scale.low)) | (rating > np.float32(scale.high))).any():
        table.refuse(roles["rating"], outside, f"is outside --scale {scale.low:g} {scale.high:g}.")
    if scale and not options.scale and scale.low == 0 and scale.high > 1 and (rating == 0).any():
        table.notes.append(f"Took 0 as the worst mark. If it means not rated, give --scale 1 {scale.high:g}.")
    is_dislike = ((uses == 0) | (weight < 0)) & np.isnan(rating)  # a count of 0 is offered and not used
    rating[is_dislike] = scale.low if scale else 0
    if scale and (unrated := np.isnan(rating)).any():
        rows = counted(int(unrated.sum()), "row")
        table.notes.append(f"Took {rows} without a rating as used, not rated (first: {table.where(unrated)}).")
    uses[~(uses > 0)] = 1
    return rating, uses * np.abs(weight), scale


def read_marks(
    table: SourceTable, column: str | None, options: ReadOptions, spelt: dict[str, float]
) -> NDArray[np.float32]:
    if column is None:
        return np.full(len(table), np.nan, np.float32)
    numbers = read_numbers(table, column, decimal_mark(table, [column], options.decimal), spelt)
    if (huge := np.abs(numbers) > LARGEST).any():
        table.refuse(column, huge, f"is too large; the limit is {LARGEST:g}.")
    return numbers.astype(np.float32)


def _zero_is_unrated(rating: NDArray[np.float32], name: str, options: ReadOptions) -> bool:
    """Marks thin out towards the bottom of a scale, so a heap of zeros under them is no mark."""
    zeros, highest = np.count_nonzero(rating == 0), np.fmax.reduce(rating)
    if options.scale is not None or not zeros:
        return bool(zeros and options.scale and options.scale[0] > 0)
    if highest < 3 or np.fmin.reduce(rating) < 0:
        return False
    if {"my", "your"}.intersection(words(name)):  # a shelf's export, which lists the unrated too
        return True
    just_above = np.count_nonzero(rating <= max(1, highest / 5)) - zeros
    return bool(zeros >= FEWEST_ZEROS and zeros > just_above + 2 * math.sqrt(just_above))


def find_scale(rating: NDArray[np.float32], options: ReadOptions) -> Scale | None:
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
    if not (rating > np.floor(rating)).any():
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
