"""What the tests of the readers share."""

import math

import numpy as np

from trainer.conditions import Rules
from trainer.reading import ReadOptions, read_log
from trainer.reading.cells.column import Column
from trainer.reading.context.build import build_conditions
from trainer.reading.context.clock import choose_time, read_clock
from trainer.reading.context.design import ContextDesign

CLEAN = """\
user,item,rating,weather,company
007,NA,4.5,sunny,alone
7,café,2,rainy,
007,12345678901234567890,5,,family
ann,NA,1,rainy,alone
"""
CLEAN_ROWS = [
    ("007", "NA", 4.5, {"weather": "sunny", "company": "alone"}),
    ("7", "café", 2.0, {"weather": "rainy"}),
    ("007", "12345678901234567890", 5.0, {"company": "family"}),
    ("ann", "NA", 1.0, {"weather": "rainy", "company": "alone"}),
]


def rows_of(log):
    """Spell a Log out again as (user, item, rating or None, conditions)."""
    labels = [None, *(label for dimension in log.context["dimensions"] for label in dimension["labels"])]
    return [
        (
            log.users[user],
            log.items[item],
            None if math.isnan(rating) else float(rating),
            {name: labels[number] for name, number in zip(log.dimensions, conditions, strict=True) if number},
        )
        for user, item, rating, conditions in zip(log.user, log.item, log.rating, log.conditions, strict=True)
    ]


def saved(folder, content, name="log.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_text(folder, content, name="log.csv", **options):
    return read_log(saved(folder, content, name), ReadOptions(**options))


def conditions_of(frame, rules=None, user=None, decimal=".", day_first=None):
    """A frame's spec, conditions, times, offsets and notes, with no column screened out."""
    rules = rules or Rules()
    columns = {name: Column(name, cells, decimal, day_first) for name, cells in frame.items()}
    free = [column for name, column in columns.items() if name not in rules.columns]
    time = columns.get("time") if rules.reads_the_clock else choose_time(free, rules.zone)
    clock = time and read_clock(time, rules.zone, None, None)
    design = ContextDesign([column for column in columns.values() if column is not time], clock, rules)
    user = np.asarray(np.zeros(len(frame)) if user is None else user, np.int32)
    return *build_conditions(design, user), design.notes
