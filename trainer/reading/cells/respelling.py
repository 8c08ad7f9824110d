"""Undo what spreadsheets and databases do to the numbers and times in a context column."""

import re
from collections import Counter
from collections.abc import Callable

import pandas as pd

from runtime.context.clock import EARLIEST_S, LATEST_S
from runtime.context.values import as_number
from runtime.limits import MAX_TEXT_CHARS
from trainer.phrases import quoted
from trainer.reading.cells.numbers import decimal_mark, is_numeral, read_numbers
from trainer.reading.cells.spelling import NO_BREAK_SPACE, tidy_numeral
from trainer.reading.options import ReadOptions
from trainer.reading.table import Cells, SourceTable, is_ascii, is_text, map_text, rows_where, sampled_texts, texts_with
from trainer.reading.vocabulary import TIME_WORDS, says

UNTIDY = "[−(]|[0-9]-$|[0-9][^-0-9.,][0-9]{3}"
SERIAL_EPOCH = pd.Timestamp("1899-12-30")
SERIAL_DAYS = (32_874, 73_051)  # 1990 to 2100
RUN_TOGETHER = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:[T _-]?(\d\d)(\d\d)(\d\d)?(Z|[+-]\d{4})?)?")
# As C and Twitter write it: Tue Mar 04 18:00:00 +0000 2025.
YEAR_LAST = re.compile(r"[A-Za-z]{3} ([A-Za-z]{3}) +(\d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})")
GROUPED_TIME = re.compile(r"\d{1,3}([.,])\d{3}(\1\d{3}){1,3}")
ROUNDED_TIME = re.compile(r"\d[.,]\d{1,5}E\+(09|1\d)")  # six digits of a Unix time leave it hours out


def respelt(table: SourceTable, name: str, options: ReadOptions) -> Cells:
    cells = table.frame[name]
    texts = sampled_texts(cells)
    if _mostly(YEAR_LAST.fullmatch, texts):
        stripped = cells.astype("string[pyarrow]").str.strip()
        return stripped.str.replace(f"^{YEAR_LAST.pattern}$", r"\1 \2 \4 \3", regex=True)
    if texts and says(name, TIME_WORDS):
        if all(map(_is_serial_date, texts)):
            return _from_serial_dates(table, name, options)
        if is_text(cells) and _mostly(ROUNDED_TIME.fullmatch, texts):
            table.refuse(
                name,
                rows_where(cells, lambda text: ROUNDED_TIME.fullmatch(text.strip())),
                "is a rounded number, so the time has lost digits. Export it again in full, or --ignore the column.",
            )
        if _mostly(_usual_time, texts):
            table.notes.append(
                f"Read the digits in {quoted(name)} as times. The device takes ISO 8601, Unix seconds or milliseconds."
            )
            return map_text(cells, lambda text: _usual_time(text.strip()) or text)
    if is_text(cells) and _mostly(is_numeral, texts) and texts_with(cells, UNTIDY):
        return map_text(cells, lambda text: tidy_numeral(text) if is_numeral(text) else text)
    if is_text(cells) and not is_ascii(cells) and texts_with(cells, NO_BREAK_SPACE):
        return map_text(cells, lambda text: re.sub(NO_BREAK_SPACE, " ", text))
    return cells


def _mostly(holds: Callable[[str], object], texts: list[str]) -> bool:
    return sum(count for text, count in Counter(texts).items() if holds(text)) > len(texts) / 2


def _usual_time(text: str) -> str | None:
    """ISO 8601 for 20240531183000, and seconds for a Unix time in micro- or nanoseconds or with thousands marks."""
    if match := RUN_TOGETHER.fullmatch(text):
        year, month, day, hour, minute, seconds, zone = match.groups("")
        return f"{year}-{month}-{day}" + (f"T{hour}:{minute}:{seconds or '00'}{zone}" if hour else "")
    if GROUPED_TIME.fullmatch(text):
        digits = re.sub(r"\D", "", text)
        return digits if any(EARLIEST_S <= int(digits) / per_s < LATEST_S for per_s in (1, 1e3)) else None
    number = as_number(text[:MAX_TEXT_CHARS])
    return next((repr(number / per_s) for per_s in (1e6, 1e9) if EARLIEST_S <= number / per_s < LATEST_S), None)


def _is_serial_date(text: str) -> bool:
    day = text.replace(",", ".").partition(".")[0]
    return len(day) == 5 and day.isdecimal() and SERIAL_DAYS[0] <= int(day) <= SERIAL_DAYS[1]


def _from_serial_dates(table: SourceTable, name: str, options: ReadOptions) -> Cells:
    days = read_numbers(table, name, decimal_mark(table, [name], options.decimal))
    if (outside := (days < SERIAL_DAYS[0]) | (days > SERIAL_DAYS[1])).any():
        table.refuse(name, outside, "is not a spreadsheet's serial date, as the others are.")
    table.notes.append(f"Read the numbers in {quoted(name)} as a spreadsheet's serial dates.")
    times = pd.Series(SERIAL_EPOCH + pd.to_timedelta(days, "D").round("s"), index=table.frame.index)
    return times.dt.strftime("%Y-%m-%dT%H:%M:%S" if (days % 1 > 0).any() else "%Y-%m-%d")
