"""Put the ratings of several sources on one scale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from runtime.errors import InputError
from runtime.personal.events import THUMBS, Scale, history_order
from trainer.data.log import Log
from trainer.reading.options import ReadOptions
from trainer.reading.part import LogPart
from trainer.reading.ratings import find_scale

USUAL_TOPS = (1, 5, 10, 100)
FEWEST_RATINGS = 20  # fewer may miss the top of their scale by chance
LOWEST_TELLING_RATING = 4


def choose_scale(parts: Sequence[LogPart], options: ReadOptions, application: Log | None) -> Scale | None:
    """The owner's word, else the application's scale, else the logs' widest, else that of the latest feedback."""
    ratings = np.concatenate([part.rating for part in parts]) if len(parts) > 1 else parts[0].rating
    if options.scale:
        return find_scale(np.array(options.scale, np.float32), options)
    rated = [event for part in parts for event in part.events.values() if event.rating is not None]
    stated = [event for event in rated if event.scale not in (None, THUMBS)]
    guessed = [part.scale for part in parts if part.scale]
    if application is not None:
        scale = application.scale
    elif guessed:
        return max(guessed, key=lambda scale: (scale.high, -scale.low))
    elif stated:
        scale = max(stated, key=history_order).scale
    elif not all(part.is_stored for part in parts):
        scale = None
    elif any(event.scale is None and event.rating for event in rated) and np.nanmax(ratings) < LOWEST_TELLING_RATING:
        raise InputError(f"{parts[0].source} does not say on which scale its ratings are. Give --scale LOW HIGH.")
    else:
        return find_scale(ratings, options)
    if options.liked_from is not None:
        return find_scale(np.array([scale.low, scale.high] if scale else [0], np.float32), options)
    return scale


def on_scale(part: LogPart, scale: Scale | None) -> LogPart:
    """The events keep their own ratings and scales. Only the rows, which training reads, are converted."""
    target = scale or THUMBS
    rating, notes = part.rating.copy(), part.notes
    if part.scale != scale:
        own = part.scale or THUMBS
        if part.scale and scale and not part.is_stored and not _is_another_scale(part.rating, part.scale, scale):
            own = target
        elif part.scale:
            notes = [*notes, f"Converted its ratings from {own.low:g} to {own.high:g} to the others' scale."]
        marks, which = np.unique(rating, return_inverse=True)
        converted = [mark if np.isnan(mark) else own.convert(mark, target) for mark in marks.tolist()]
        rating = np.clip(np.array(converted, np.float32), target.low, target.high)[which]
    scaled = {row: event.with_scale(target) for row, event in part.events.items()}
    rating[list(scaled)] = np.array([event.rating_on(target) for event in scaled.values()], np.float32)
    if scale is None:  # a usage log's only rating is 0
        rating = np.where(rating < target.liked_from, 0, np.nan).astype(np.float32)
    return replace(part, rating=rating, scale=scale, events=scaled, notes=notes)


def _is_another_scale(rating: NDArray[np.float32], guessed: Scale, scale: Scale) -> bool:
    """A short log that never reaches the top mark is still on the same scale."""
    is_telling = guessed.high in USUAL_TOPS and int(np.count_nonzero(~np.isnan(rating))) >= FEWEST_RATINGS
    return guessed.high > scale.high or (guessed.high < scale.high and (is_telling or guessed.low < scale.low))
