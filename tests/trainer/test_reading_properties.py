import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.errors import InputError
from tests.reading import CLEAN, rows_of, saved
from trainer.reading import read_catalogue, read_log

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)
COLUMNS = ["user", "item", "rating"]
ids = st.one_of(
    st.sampled_from(["007", "7", "7.5", "NA", "null", "1e5", "true", "=1+1", "12345678901234567890"]),
    st.text("ab7é中,;|:'\" \t\n", min_size=1, max_size=6).map(str.strip).filter(bool),
)
logs = st.lists(st.tuples(ids, ids, st.integers(1, 10).map(lambda halves: halves / 2)), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reading")


@quick
@given(logs, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.sampled_from(".,"))
def test_what_was_written_is_what_is_read_in_every_format(folder, rows, delimiter, quoting, mark):
    text = io.StringIO()
    spelled = [(user, item, str(rating).replace(".", mark)) for user, item, rating in rows]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([COLUMNS, *spelled])
    frame = pd.DataFrame(rows, columns=COLUMNS)
    lines = "\n".join(map(json.dumps, frame.to_dict("records")))
    files = {"a.csv": text.getvalue(), "a.jsonl": lines, "a.parquet": frame.to_parquet()}
    for data in (frame, *(saved(folder, content, name) for name, content in files.items())):
        log = read_log(data).log
        assert [row[:3] for row in rows_of(log)] == rows
        assert log.users == sorted({user for user, _, _ in rows})


@quick
@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1, max_size=5).filter(any))
def test_the_scale_holds_every_rating_and_its_threshold(ratings):
    log = read_log(pd.DataFrame({"user": 1, "item": 1, "rating": ratings})).log
    assert log.scale.low <= min(ratings) <= max(ratings) <= log.scale.high
    assert log.scale.low < log.scale.liked_from <= log.scale.high


@quick
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.text(',;"\n\r\t x1', max_size=3)), max_size=4))
def test_a_damaged_file_is_refused_or_read_from_its_own_text(folder, edits):
    text = CLEAN
    for at, insert in edits:
        text = text[:at] + insert + text[at + 1 :]
    path = saved(folder, text)
    for read_ids in (lambda: read_log(path).log.items, lambda: read_catalogue(path)):
        try:
            items = read_ids()
        except InputError as error:
            assert str(error).startswith(("log.csv", "In log.csv"))
        else:
            assert all(item.replace('"', "") in text.replace('"', "") for item in items)
