import subprocess
import sys

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from runtime.context import ContextReader
from runtime.errors import InputError
from runtime.personal.events import Scale
from tests.reading import CLEAN, read_text, rows_of, saved
from trainer.commands.options import data_options
from trainer.reading import ReadOptions, read_log


def with_column(name, values, **options):
    frame = pd.DataFrame({"user": "u", "item": "i", name: values})
    return read_log(frame, ReadOptions(**options)).log


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [
        ([1, 3, 5], (1, 5, 4)),
        ([0, 3, 5], (0, 5, 4)),
        ([2, 3, 4], (1, 5, 4)),
        ([0.5, 3.5, 5], (0.5, 5, 4)),
        ([1, 9], (1, 10, 8)),
        ([1, 7], (1, 7, 6)),
        ([1, 2, 3], (1, 3, 3)),
        ([20, 95], (0, 100, 80)),
        ([0, 1], (0, 1, 1)),
        ([-1, 1], (-1, 1, 1)),
        ([-9.5, 9.9], (-10, 10, 5)),
        (["up", "Down", "👍"], (0, 1, 1)),
        ([True, False], (0, 1, 1)),
        ([3, 3], (1, 3, 3)),
        ([3.5, 3.5], (1, 5, 3.5)),
        ([5, None], (1, 5, 4)),
    ],
)
def test_liked_follows_the_scale(ratings, scale):
    assert with_column("rating", ratings).scale == Scale(*scale)


def test_the_scale_and_the_threshold_can_be_given():
    assert with_column("rating", [2, 9], scale=(0, 20), liked_from=7).scale == Scale(0, 20, 7)
    with pytest.raises(InputError, match="row 2: '99' in column 'rating' is outside --scale 1 5"):
        with_column("rating", [2, 99], scale=(1, 5))
    with pytest.raises(InputError, match="--liked-from 6 is outside the scale"):
        with_column("rating", [1, 5], liked_from=6)


def test_zero_is_a_dislike_in_a_usage_log():
    counts, blanks = with_column("cnt", ["3", "0", ""]), with_column("rating", ["", "0", "NA"])
    assert counts.scale is blanks.scale is None
    assert counts.liked.tolist() == blanks.liked.tolist() == [True, False, True]
    assert counts.uses.tolist() == [3, 1, 1]


@pytest.mark.parametrize(
    ("counts", "options", "uses"),
    [
        (["1,234", "2"], {"decimal": "."}, [1234, 2]),
        (["1,250", "2"], {"decimal": ","}, [1.25, 2]),
        (["1,250", "2,5"], {}, [1.25, 2.5]),
        (["1,234", "1,234,567"], {}, [1234, 1234567]),
        (["1 234", "2"], {}, [1234, 2]),
    ],
)
def test_decimal_marks_and_thousands(counts, options, uses):
    assert with_column("count", counts, **options).uses.tolist() == uses


@pytest.mark.parametrize(
    ("count", "message"),
    [
        ("1,234", "--decimal"),
        ("1.234", "--decimal"),
        ("inf", "not a number"),
        ("1e30", "too large"),
    ],
)
def test_a_doubtful_count_is_refused(tmp_path, count, message):
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        read_text(tmp_path, f"user;item;count\n1;a;2\n1;b;{count}\n")


@pytest.mark.parametrize("minus", ["−{}", "({})", "{}-", "-{}"])
def test_a_spreadsheets_numbers_and_dates_give_the_same_context(tmp_path, minus):
    degrees = np.arange(-20, 20) + 0.5
    days = np.arange(40) * 0.25
    clean = pd.DataFrame({"user": 1, "item": 2, "degrees": degrees})
    saved_by_hand = clean.assign(
        degrees=[(minus.format(-value) if value < 0 else str(value)).replace(".", ",") for value in degrees],
        date=45_292 + days,
    )
    expected = read_log(clean.assign(date=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))).log
    log = read_text(tmp_path, saved_by_hand.to_csv(sep=";", decimal=",", index=False)).log
    assert rows_of(log) == rows_of(expected)
    assert log.time_s[1] == 1_704_067_200 + 6 * 3_600
    assert np.count_nonzero(log.conditions) == 3 * 40


def mixed_log(rows=600):
    rng = np.random.default_rng(0)
    user, item = rng.integers(30, size=rows), rng.integers(20, size=rows)
    return pd.DataFrame(
        {
            "n": np.arange(rows),
            "order_id": rng.permutation(rows) * 7 + 10**9,
            "user": user,
            "item": item,
            "comment": [f"visit number {number} was fine" for number in range(rows)],
            "genre": np.array(["jazz", "rock", "folk"])[item % 3],
            "age": 20 + user,
            "country": np.where((user == 0) & (item < 10), "FR", np.array(["ES", "US"])[user % 2]),
            "when": 1_700_000_000 + rng.permutation(rows) * 7919,
            "temperature": rng.normal(15, 8, rows),
            "fold": np.arange(rows) % 5,
        }
    )


@pytest.mark.parametrize("as_file", [False, True])
def test_columns_that_cannot_be_context_are_left_out_with_the_reason(tmp_path, as_file):
    data = saved(tmp_path, mixed_log().to_csv(index=False)) if as_file else mixed_log()
    reading = read_log(data, keep=["fold"])
    assert set(reading.log.context["left_out"]) == {"n", "order_id", "comment", "genre", "age", "fold"}
    assert {"country", "temperature"} < set(reading.log.dimensions)
    assert reading.log.time_s.tolist() == mixed_log()["when"].tolist()
    assert reading.kept["fold"][:6].tolist() == ["0", "1", "2", "3", "4", "0"]
    for line in (
        "'n': it numbers the rows",
        "'genre': it is a property of the item",
        "'age': it is a property of the user",
    ):
        assert f"Left out {line}." in reading.summary


def test_the_user_has_the_last_word_on_context():
    log = read_log(mixed_log(), ReadOptions(ignore=["Country"], as_context=["genre"])).log
    assert "genre" in log.dimensions
    assert "country" in log.context["left_out"]


@pytest.mark.parametrize("copies", [1, 3])
def test_a_sparse_log_keeps_its_context(copies):
    # 400 users with one row, and 20 whose two rows happen to share their weather.
    user = np.concatenate([np.arange(420), np.arange(20)])
    frame = pd.DataFrame({"user": user, "item": np.arange(440), "weather": np.array(["sun", "rain", "fog"])[user % 3]})
    assert read_log(pd.concat([frame] * copies)).log.dimensions == ["weather"]


def test_the_summary_accounts_for_every_row_and_column(tmp_path):
    text = "My ratings\n" + CLEAN + "ann,NA,,sunny,alone\n,x,3,,\n"
    assert read_text(tmp_path, text, ignore=["company"]).summary.splitlines() == [
        "log.csv: 5 rows, 3 users, 3 items",
        "Columns: user = 'user', item = 'item', rating = 'rating'",
        "Ratings: 1 to 5; 4 or more is liked (60% of rows)",
        "Context: 1 dimension",
        "  weather: rainy, sunny; missing in 1 row",
        "Left out 'company': it is ignored.",
        "Skipped 1 row above the table.",
        "Skipped 1 row without a user or an item (first: line 8).",
        "Took 1 row without a rating as used, not rated (first: line 7).",
    ]


def test_the_summary_cannot_drive_a_terminal(tmp_path):
    summary = read_text(tmp_path, "user,item,sky\n1,a,\x1b[2Jx\n1,a,y\n").summary
    assert "\x1b" not in summary
    assert "\\x1b[2" in summary


def test_odd_but_legal_logs(tmp_path):
    assert rows_of(read_text(tmp_path, "user,item\n1,a").log) == [("1", "a", None, {})]
    assert rows_of(read_text(tmp_path, "user,item,rating,sky\n" + "1,a,3,NA\n" * 30).log) == [("1", "a", 3, {})] * 30
    rng = np.random.default_rng(0)
    wide = pd.DataFrame({f"d{number}": rng.choice(["x", "y"], 40) for number in range(50)}).assign(user=1, item=2)
    assert [row[3] for row in rows_of(read_log(wide).log)] == wide.iloc[:, :50].to_dict("records")


def test_exported_profiles_come_back_once_and_unguarded(tmp_path):
    first = "'=ann, a,,e00000000000000ff,2024-05-31T18:30:00Z,'-ish\n"
    text = f"user,item,rating,event_id,event_time,heat\n{first}{first}'b,c,0,,,warm\n'b,c,0,,,warm\n"
    log = read_text(tmp_path, text).log
    assert rows_of(log) == [*[("'b", "c", 0, {"heat": "warm"})] * 2, ("=ann", " a", None, {"heat": "-ish"})]
    assert (log.event_id.tolist(), log.feedback[0].id) == ([0, 0, 1], "e00000000000000ff")
    np.testing.assert_array_equal(log.time_s, [np.nan, np.nan, 1717180200])
    assert log.scale is None


@pytest.mark.parametrize(("prefix", "source"), [("", "time"), ("seen_", "seen")])
def test_an_export_alone_keeps_the_automatic_clock_rules(tmp_path, prefix, source):
    text = f"user,item,event_id,{prefix}part_of_day,{prefix}weekday\na,b,e00000000000000ff,evening,friday\n"
    reading = read_text(tmp_path, text)
    situation = ContextReader(reading.log.context).read({source: "2025-06-13T19:00:00+02:00"})
    assert situation.conditions == reading.log.conditions[0].tolist() == [1, 2]
    assert f"the device takes the raw {source!r}" in reading.summary


@pytest.mark.parametrize(
    "text",
    [
        "user,item,weekday\na,b,friday\n",
        "user,item,event_id,weekday\na,b,e00000000000000ff,yes\n",
        "user,item,event_id,weekday,time\na,b,e00000000000000ff,friday,late\n",
    ],
)
def test_other_weekday_columns_stay_labels(tmp_path, text):
    assert "rule" not in read_text(tmp_path, text).log.context["dimensions"][0]


def test_another_programs_event_id_is_an_ordinary_column(tmp_path):
    log = read_text(tmp_path, "event_id,user,item\n1,'a,x\n2,'a,x\n").log
    assert (log.users, log.event_id.tolist(), log.context["left_out"]) == (["'a"], [0, 0], ["event_id"])


def test_the_sample_says_that_it_is_synthetic():
    reading = read_log(None)
    assert reading.log.synthetic
    assert "synthetic sample" in reading.summary.splitlines()[0]
    assert set(reading.log.items) <= set(reading.catalogue)


def test_data_options_reach_the_command():
    received = []

    @click.command()
    @click.argument("data", required=False)
    @data_options
    @click.option("--seed", default=0)
    def command(data, options, seed):
        received.append((data, options, seed))

    CliRunner().invoke(command, ["a.csv", "--ignore", "x", "--scale", "-1", "1", "--month-first", "--seed", "3"])
    CliRunner().invoke(command, [])
    assert received == [
        ("a.csv", ReadOptions(ignore=("x",), scale=(-1, 1), day_first=False), 3),
        (None, ReadOptions(), 0),
    ]


def test_the_options_import_without_pandas():
    check = "import sys, trainer.commands.options; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"
