"""Read what came of each row: its type of event, a skip, a return or a play that was cut short."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.context.values import as_key, as_number
from runtime.errors import InputError
from trainer.phrases import listed, quoted
from trainer.reading.base_table import Mask
from trainer.reading.cells.spelling import is_missing, tidy_numeral
from trainer.reading.names import name_key, named_column
from trainer.reading.options import ReadOptions
from trainer.reading.table import Cells, SourceTable, distinct, rows_where, sampled_texts
from trainer.reading.vocabulary import SITUATION_WORDS, says, words

NO_USE, DISLIKE = 0.0, -1.0
_WEIGHT_OF = {"skip": NO_USE, "dislike": DISLIKE}
_WORD_OF = {weight: word for word, weight in _WEIGHT_OF.items()}
# A type of event counts as this many uses. The first pattern that fits a word decides: remove_from_cart is no cart.
WEIGHTS = {
    r"dislike|down ?vote|thumbs? ?down|hide|hidden|block|report|not interested": DISLIKE,
    r"not?|skip|skipped|next|impression|shown|view item list|view promotion|remove|removefromcart|delete|dismiss"
    r"|un(like|love|save|follow|subscribe|favou?rite)|refund|return|cancel|cancelled|void|fail|pause|stop": NO_USE,
    r"purchase|buy|bought|order|transaction|sale|sold|paid|subscribe": 5.0,
    r"like|love|fav|favou?rite|up ?vote|thumbs? ?up": 4.0,
    r"(addto)?cart|basket|checkout|shipping|payment|wish ?list|watch ?list|save|bookmark|share|follow|comment": 3.0,
    r"(page|detail)?view|pv|click|tap|select|open|launch|visit|play|watch|listen|stream|read|use|start|complete|finish"
    r"|download|install|check ?in|search|scrobble|rate|rating|review": 1.0,
}
_TYPE_NAME = re.compile(
    r"(event|action|interaction|behaviou?r|feedback|engagement|reaction|verb)(type|name|kind)?|transactiontype"
)
_SURE_TYPE = re.compile(r"\b(view|click|cart|purchase|buy|like|dislike|skip|refund|return|cancel)")
_RATED = re.compile(r"\b(rat(e|ed|ing)|review)", re.IGNORECASE)
_MOST_TYPES = 50
_MOST_WORDS = 3
_FLAGS = {
    **dict.fromkeys(("skip", "skipped", "returned", "refunded", "cancelled", "canceled"), NO_USE),
    **dict.fromkeys(("dislike", "disliked"), DISLIKE),
}
_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")
_QUANTITY_WORDS = frozenset(["quantity", "qty", "menge", "cantidad"])
_PLAY_WORDS = frozenset(["played", "watched", "listened", "play", "watch", "listen"])
_UNITS_S = dict.fromkeys(("ms", "millis", "milliseconds"), 1e-3) | dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0)
_UNITS_S |= dict.fromkeys(("min", "minutes"), 60.0)
_SHORTEST_PLAY_S = 30  # where streaming services start to count one
_SHORT_SHARE = 0.2  # of a usual play, so that a log of short clips keeps them


class Outcomes:
    """The columns of one table that say how much each row counts."""

    def __init__(self, table: SourceTable, free: Sequence[str], options: ReadOptions) -> None:
        self._table = table
        self._given = _given_weights(options.event)
        named = [named_column(table, options.event_type, "--event-type")] if options.event_type else []
        self._types = named or [name for name in free if self._holds_types(name)]
        if self._given and not self._types:
            raise InputError(f"{table.name} has no column of event types for --event. Name it with --event-type.")
        self.columns = list(self._types)
        self.weight: NDArray[np.float32] = np.ones(len(table), np.float32)  # NO_USE, DISLIKE or a count of uses
        self._no_choices: dict[str, Mask] = {}  # reason -> rows
        for name, weight, reason in self._weights(free):
            self.columns.append(name)
            self._no_choices[reason] = (weight == NO_USE) & (self.weight != NO_USE)
            size = np.abs(weight * self.weight)
            self.weight = np.where((size > 0) & (np.minimum(weight, self.weight) < 0), DISLIKE, size).astype(np.float32)
        self.rated_rows: Mask | None = None  # those whose type says that they are ratings
        if self._types:
            self.rated_rows = rows_where(table.frame[self._types[0]], lambda text: _RATED.search(_spelt(text)))

    def choices(self, count_column: str | None) -> Mask:
        """The rows that are kept. The table's notes are told of the others."""
        is_choice: Mask = self.weight != NO_USE
        skipped = dict(self._no_choices)
        if count_column:
            skipped[_returns(count_column)] = is_choice & _is_negative(self._table, count_column)
        for reason, rows in skipped.items():
            self._table.skip(rows, reason)
            is_choice &= ~rows
        if not is_choice.any():
            raise InputError(f"{self._table.name} has no row that is a choice: all are skips, returns or the like.")
        return is_choice

    def _weights(self, free: Sequence[str]) -> Iterator[tuple[str, NDArray[np.floating], str]]:
        for name in self._types:
            yield name, self._type_weights(name), f"whose {quoted(name)} is no choice"
        for name in free:
            cells, parts = self._table.frame[name], words(name)
            if parts and parts[-1] in _FLAGS and set(map(as_key, sampled_texts(cells))) <= {*_YES, *_NO}:
                is_set = rows_where(cells, lambda text: as_key(text) in _YES)
                yield name, np.where(is_set, _FLAGS[parts[-1]], 1.0), f"marked {quoted(name)}"
            elif says(name, _QUANTITY_WORDS):
                yield (
                    name,
                    np.where(_is_negative(self._table, name), NO_USE, 1.0),
                    _returns(name),
                )
            elif (played_s := _played_s(name, cells)) is not None:
                is_short = played_s < min(_SHORTEST_PLAY_S, _SHORT_SHARE * np.nanquantile(played_s, 0.9))
                yield name, np.where(is_short, NO_USE, 1.0), f"that {quoted(name)} shows to be skips"

    def _holds_types(self, name: str) -> bool:
        texts = set(map(_spelt, set(sampled_texts(self._table.frame[name]))))
        if not 0 < len(texts) <= _MOST_TYPES or 2 * sum(len(text.split()) > _MOST_WORDS for text in texts) > len(texts):
            return False
        if _TYPE_NAME.fullmatch(name_key(name)) or self._given.keys() & texts:
            return True
        known = [text for text in texts if self._weight_of(text) is not None]
        return 2 * len(known) > len(texts) and any(map(_SURE_TYPE.search, known)) and not says(name, SITUATION_WORDS)

    def _weight_of(self, text: str) -> float | None:
        spelt = _spelt(text)
        if spelt in self._given or is_missing(text):
            return self._given.get(spelt, 1.0)
        return next((size for stems, size in WEIGHTS.items() if re.search(rf"\b({stems})(e?d|e?s)?\b", spelt)), None)

    def _type_weights(self, name: str) -> NDArray[np.floating]:
        codes, texts = distinct(self._table.frame[name])
        used = {texts[code].strip(): self._weight_of(texts[code]) for code in pd.unique(codes)}
        unknown = [text for text, weight in used.items() if weight is None]
        if unknown and len(used) > 1:
            raise InputError(
                f"In {self._table.name}, the column {quoted(name)} has types of event that are not known: "
                f"{listed(unknown)}. Give each a number of uses, skip or dislike, as in "
                f"--event {quoted(f'{unknown[0]}=2')}. If it holds no types of event, give --ignore or --as-context."
            )
        weights = {text: 1.0 if weight is None else weight for text, weight in used.items()}
        if len(sizes := {weight for weight in weights.values() if weight > 0}) == 1 and not self._given:
            weights = {text: weight / max(sizes) if weight > 0 else weight for text, weight in weights.items()}
        shown = [f"{text} = {_WORD_OF.get(weight, f'{weight:g}')}" for text, weight in sorted(weights.items()) if text]
        if len(shown) > 1:
            self._table.notes.append(f"Uses for each {quoted(name)}: {', '.join(shown)}. --event changes them.")
        return np.array([weights.get(text.strip(), 1.0) for text in texts]).take(codes)


def _spelt(event_type: str) -> str:
    """addToCart and ADD_TO_CART are one type."""
    return " ".join(words(event_type)) or event_type.strip()


def _returns(column: str) -> str:
    return f"of returns, with a negative {quoted(column)}"


def _is_negative(table: SourceTable, column: str) -> Mask:
    if (numbers := table.typed_numbers(column)) is not None:
        return numbers < 0
    return rows_where(table.frame[column], lambda text: re.match(r"-[0.,]*[1-9]", tidy_numeral(text)))


def _given_weights(pairs: Sequence[str]) -> dict[str, float]:
    weights = {}
    for pair in pairs:
        word, _, meaning = pair.rpartition("=")
        weight = _WEIGHT_OF.get(as_key(meaning), abs(as_number(meaning)))
        if not word.strip() or not weight <= 1e6 or meaning.strip().startswith("-"):
            raise InputError(f"--event needs WORD=USES, WORD=skip or WORD=dislike, not {quoted(pair)}.")
        weights[_spelt(word)] = weight
    return weights


def _played_s(name: str, cells: Cells) -> NDArray[np.float64] | None:
    """How long each row played, if the column says so in a known unit."""
    unit_s = next((_UNITS_S[word] for word in words(name) if word in _UNITS_S), None)
    if not (says(name, _PLAY_WORDS) and unit_s) and words(name)[-1:] != ["duration"]:
        return None
    codes, texts = distinct(cells)
    if unit_s:
        seconds = unit_s * np.array([as_number(text[:40]) for text in texts])
    else:
        spans = (re.fullmatch(r"(\d+):(\d\d):(\d\d)", text.strip()) for text in texts)
        seconds = np.array(
            [3600 * int(span[1]) + 60 * int(span[2]) + int(span[3]) if span else math.nan for span in spans]
        )
    return None if np.isnan(played_s := seconds.take(codes)).all() else played_s
