"""Synthetic rows in the shapes of real exports, read for what they mean."""

import gzip
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from runtime.context import ContextReader
from runtime.errors import InputError
from runtime.personal.events import Scale
from runtime.text import printable
from tests.reading import CLEAN_ROWS, read_text, rows_of, saved
from tests.trainer.test_reading_formats import GRID, workbook
from trainer.conditions.presets import WMO
from trainer.data.catalogue import ItemFacts
from trainer.reading import ReadOptions, read_catalogue, read_log

CLOCK = ["part_of_day", "weekday"]


def read(columns, **options):
    return read_log(pd.DataFrame(columns), ReadOptions(**options))


def one_each(name, cells, **options):
    """A log whose row n is about the item n."""
    return read({"user": "u", "item": [f"{n:03}" for n in range(len(cells))], name: cells}, **options).log


def times(rows, seed=0):
    return pd.to_datetime(1_740_000_000 + np.random.default_rng(seed).integers(10**7, size=rows), unit="s")


@pytest.mark.parametrize("name", ["event_type", "Action", "what"])
def test_event_types_become_uses_dislikes_and_skips(name):
    kinds = ["view", "add_to_cart", "Purchased", "like", "skip", "DISLIKE", "remove_from_cart", "viewItemList", ""]
    log = one_each(name, kinds)
    assert log.items == ["000", "001", "002", "003", "005", "008"]
    assert log.uses.tolist() == [1, 3, 5, 4, 1, 1]
    assert log.liked.tolist() == [True] * 4 + [False, True]
    assert (log.dimensions, log.scale) == ([], None)


def test_other_types_of_event_are_asked_about():
    kinds = ["view", "kudos", "meh", "yawn"]
    with pytest.raises(InputError, match=r"column 'event' .* 'kudos', 'meh', 'yawn'.* --event 'kudos=2'"):
        one_each("event", kinds)
    log = one_each("how", kinds, event=["Kudos=2.5", "meh=skip", "yawn=dislike"])
    assert (log.uses.tolist(), log.liked.tolist()) == ([1, 2.5, 1], [True, True, False])
    assert one_each("event", kinds, as_context=["event"]).dimensions == ["event"]
    assert one_each("x", [1, 4], event_type="x", event=["1=1", "4=9"]).uses.tolist() == [1, 9]
    with pytest.raises(InputError, match="--event needs WORD=USES"):
        one_each("event", kinds, event=["kudos=-1"])


def test_a_situation_that_sounds_like_events_stays_context():
    assert one_each("activity", ["read", "watch", "view"]).dimensions == ["activity"]
    assert one_each("window", ["open", "shut", "open"]).dimensions == ["window"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("skipped", [False, True, None]),
        ("is_refunded", ["no", "Yes", "no"]),
        ("ms_played", [200_000, 1_200, 95_000]),
        ("Duration", ["00:44:50", "00:00:07", "00:03:10"]),
        ("Quantity", ["6", "-2", "1"]),
        ("count", ["6", "(2)", "1"]),
    ],
)
def test_skips_and_returns_are_no_choices(name, cells):
    reading = read({"user": "u", "item": ["a", "b", "c"], name: cells})
    assert (reading.log.items, reading.log.dimensions) == (["a", "c"], [])
    assert "Skipped 1 row" in reading.summary


def test_short_clips_are_not_skips():
    assert len(one_each("seconds_watched", [8, 12, 20, 9])) == 4


@pytest.mark.parametrize("name", ["UnitPrice", "reason_end", "watch_time", "Gross Sales", "Average Rating", "dwell"])
def test_an_outcome_is_not_context(name):
    assert one_each(name, [1, 2, 1]).context["left_out"] == [name]


@pytest.mark.parametrize("name", ["Your Rating", "My Rating", "EVENT_VALUE", "rating_score", "review.stars"])
def test_ratings_under_other_names(name):
    log = read({"user": "u", "item": ["a", "b"], "IMDb Rating": [7.1, 8.4], name: [1, 9]}).log
    assert (log.rating.tolist(), log.scale, log.dimensions) == ([1, 9], Scale(1, 10, 8), [])


def test_an_events_value_is_a_rating_only_where_the_event_is_one():
    columns = {"user": "u", "item": list("abcd"), "EVENT_VALUE": [2, 5, 0.8, 19.99]}
    log = read(columns | {"EVENT_TYPE": ["RATING", "RATING", "watch", "purchase"]}).log
    assert [row[2] for row in rows_of(log)] == [2, 5, None, None]
    assert read(columns | {"EVENT_TYPE": "purchase"}).log.scale is None
    with pytest.raises(InputError, match="'about 2' in column 'EVENT_VALUE' is not a number"):
        read(columns | {"EVENT_TYPE": "RATING", "EVENT_VALUE": ["about 2", "5", "1", "3"]})


@pytest.mark.parametrize(
    ("name", "ratings", "options", "scale"),
    [
        ("Book-Rating", [0, 0, 0, 0, 7, 8, 10], {}, (1, 10, 8)),
        ("My Rating", [0, 1, 1, 4, 5], {}, (1, 5, 4)),
        ("Thumbs Value", [0, 1, 2, 2], {}, (1, 3, 2)),
        ("rating", [0, 1, 5], {"scale": (1, 5)}, (1, 5, 4)),
        ("rating", [0, 0, 0, 1, 1, 1, 2, 5], {}, (0, 5, 4)),
        ("rating", [0, 0, 0, 0, 4, 5], {"scale": (0, 5)}, (0, 5, 4)),
        ("rating", [0, 0, 0, 0, 1], {}, (0, 1, 1)),
    ],
)
def test_zero_is_either_not_rated_or_on_the_scale(name, ratings, options, scale):
    log = one_each(name, ratings, **options)
    assert log.scale == Scale(*scale)
    assert np.isnan(log.rating[0]) == (scale[0] > 0)


@pytest.mark.parametrize("users", [1, 30])
def test_properties_are_not_context_though_a_few_rows_disagree(users):
    rng = np.random.default_rng(0)
    user, item = rng.integers(users, size=300), rng.integers(40, size=300)
    columns = {"user": user, "item": item, "time": times(300), "label": item % 7, "tier": user % 3}
    frame = pd.DataFrame(columns | {"mood": rng.integers(3, size=300)})
    frame.loc[[5, 50, 150], ["label", "tier"]] = 9
    reading = read_log(frame)
    assert reading.log.dimensions == [*CLOCK, "mood"]
    assert "'label': it is a property of the item" in reading.summary


def test_one_persons_habits_stay_context():
    hours = ["early", "late"] * 20
    assert read({"item": ["coffee", "lamp"] * 20, "time_of_day": hours}).log.dimensions == ["time_of_day"]


def test_a_shelf_on_which_no_item_comes_twice():
    books = {"Book Id": range(30), "Author": list("abc") * 10, "Binding": ["hard", "soft"] * 15}
    assert read(books | {"weather": ["sun", "rain"] * 15}).log.dimensions == ["weather"]


@pytest.mark.parametrize(
    ("happened", "other"),
    [
        ("Watched Date", "Date"),
        ("Date Read", "Date Added"),
        ("timestamp", "uploaded_at"),
        ("event_time", "created_at"),
        ("client_time", "server_time"),
        ("created_at", "release_date"),
    ],
)
def test_the_time_is_when_it_happened(happened, other):
    columns = {"user": "u", "item": range(30), other: times(30, 1), happened: times(30)}
    assert read(columns).log.time_s.tolist() == times(30).as_unit("s").astype(int).tolist()
    assert read(columns, time=other).log.time_s.tolist() == times(30, 1).as_unit("s").astype(int).tolist()


def test_two_times_that_could_both_be_meant_are_asked_about():
    with pytest.raises(InputError, match=r"any of 'date a', 'date b'.* --time COL"):
        read({"user": "u", "item": range(30), "date a": times(30), "date b": times(30, 1)})
    with pytest.raises(InputError, match="'mood' for --time holds no dates"):
        one_each("mood", ["glad", "sad"], time="mood")


def test_a_timestamp_is_preferred_to_its_own_date():
    log = read({"user": "u", "item": range(30), "event_date": times(30).date, "ts": times(30)}).log
    assert log.dimensions == CLOCK


def test_unmarked_times_can_be_utc():
    log = one_each("Start Time", ["2025-01-07 01:30:00"], utc=True, timezone="America/New_York")
    assert (rows_of(log)[0][3], log.offset_s[0]) == ({"part_of_day": "evening", "weekday": "monday"}, -18_000)
    assert ContextReader(log.context).read({"Start Time": "2025-01-06T20:30"}).conditions == log.conditions[0].tolist()
    assert "If it is UTC, give --utc" in read({"item": ["a"], "when": ["2025-01-07 01:30:00"]}).summary


@pytest.mark.parametrize(
    "offsets",
    [
        [-300, 330],
        [-5, 5.5],
        [-18_000, 19_800],
        ["-05:00", "+05:30"],
        ["UTC-0500", "UTC+0530"],
        ["America/New_York", "Asia/Kolkata"],
    ],
)
@pytest.mark.parametrize("instant", ["Tue Mar 04 18:00:00 +0000 2025", "2025-03-04T18:00:00Z", 1_741_111_200])
def test_a_column_of_offsets_gives_the_local_time(instant, offsets):
    log = read({"user": "u", "item": ["a", "b"], "timezoneOffset": offsets, "timestamp": instant}).log
    assert (log.time_s.tolist(), log.offset_s.tolist()) == ([1_741_111_200] * 2, [-18_000, 19_800])
    assert [row[3]["part_of_day"] for row in rows_of(log)] == ["afternoon", "night"]
    assert (log.dimensions, log.context["timezone"]) == (CLOCK, None)


def test_unmarked_times_beside_offsets_are_asked_about():
    columns = {"user": "u", "item": ["a"], "start": "2025-03-04 18:00", "time_offset": "+02:00"}
    with pytest.raises(InputError, match=r"'start' could be UTC.* --utc or --local-time"):
        read(columns)
    assert [read(columns, utc=utc).log.time_s[0] for utc in (True, False)] == [1_741_111_200, 1_741_104_000]


def test_a_row_whose_values_sound_like_names_is_no_header(tmp_path):
    assert len(read_text(tmp_path, "item,cabin,kind,n\na,Economy,x,1\nb,Business,Rating,2\n").log) == 2


def test_a_log_without_a_user_is_one_persons():
    columns = {"endTime": times(12), "artistName": ["a", "b"] * 6, "item": ["x", "y"] * 6, "ip_addr": "192.0.2.1"}
    reading = read(columns)
    assert (reading.log.users, reading.log.dimensions) == (["me"], CLOCK)
    assert "one person's, named 'me'" in reading.summary


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Profile Name", ["Pat", "Sam", "Kit"]),
        ("receipt_no", [17, 18, 19]),
        ("contact", ["a@example.org", "b@example.org", "c@example.org"]),
        ("k", ["u1", "u2", "u3"]),
    ],
)
def test_a_column_that_looks_like_the_user_is_asked_about(name, cells):
    columns = {"item": list("abcd") * 9, name: cells * 12}
    with pytest.raises(InputError, match=f"unless it is '{name}'. Name it with --user, or give --person"):
        read(columns)
    assert read(columns, person="ana").log.users == ["ana"]


HOME = """\
entity_id,state,last_changed
light.hall,on,2025-09-01T00:00:00.000Z
light.hall,off,2025-09-01T01:00:00.000Z
light.hall,on,2025-09-01T07:00:00.000Z
light.hall,unavailable,2025-09-01T07:10:00.000Z
light.hall,on,2025-09-01T07:11:00.000Z
automation.dusk,on,2025-09-01T08:00:00.000Z
media_player.tv,on,2025-09-01T19:00:00.000Z
media_player.tv,playing,2025-09-01T19:01:00.000Z
scene.bed,2025-09-01T21:00:00.000Z,2025-09-01T21:00:00.000Z
sensor.phone_address,"12 Elm Street, Springfield",2025-09-01T00:00:00.000Z
weather.home,sunny,2025-09-01T00:00:00.000Z
weather.home,rainy,2025-09-01T07:00:01.000Z
weather.home,unavailable,2025-09-01T20:00:00.000Z
"""


@pytest.mark.parametrize("from_the_api", [False, True])
def test_home_assistants_history_becomes_actions_with_the_sensors_states(tmp_path, from_the_api):
    path = saved(tmp_path, HOME)
    if from_the_api:
        entities = [states.to_dict("records") for _, states in pd.read_csv(path).groupby("entity_id")]
        path = saved(tmp_path, json.dumps(entities), "history.json")
    log = read_log(path, ReadOptions(timezone="Europe/Berlin")).log
    assert [(item, labels["part_of_day"], labels.get("weather.home")) for _, item, _, labels in rows_of(log)] == [
        ("light.hall", "morning", "sunny"),
        ("media_player.tv", "evening", "rainy"),
        ("scene.bed", "night", None),
    ]
    assert log.dimensions == [*CLOCK, "weather.home"]


def test_an_item_inside_a_list_gives_a_row_each(tmp_path):
    records = [
        {"user_pseudo_id": "1.5", "items": [{"item_id": "a"}, {"item_id": "b"}]},
        {"user_pseudo_id": "2.5", "items": []},
        {"user_pseudo_id": "3.5", "items": [{"item_id": "a"}]},
    ]
    files = {
        "a.jsonl": "\n".join(map(json.dumps, records)),
        "a.json": json.dumps({"rows": records}, indent=1),
        "a.parquet": pd.DataFrame(records).to_parquet(),
    }
    for data in (pd.DataFrame(records), *(saved(tmp_path, content, name) for name, content in files.items())):
        log = read_log(data, ReadOptions(item="items.item_id")).log
        assert [row[:2] for row in rows_of(log)] == [("1.5", "a"), ("1.5", "b"), ("3.5", "a")]
        with pytest.raises(InputError, match=r"--item 'items\.item_id'"):
            read_log(data, ReadOptions(item="items"))


def test_what_tools_do_to_ids_is_undone(tmp_path):
    log = read_text(tmp_path, "user,item\n15001.0,red\xa0mug\n15001,red mug\n15002.0,#VALUE!\n").log
    assert (log.users, log.items) == (["15001"], ["red mug"])
    assert read_text(tmp_path, "user,item\nu,2.0\nu,2.1\n").log.items == ["2.0", "2.1"]


def test_one_missing_coordinate_costs_one_position(tmp_path):
    notes = []
    catalogue = read_catalogue(saved(tmp_path, "item,lat,lon\n1,,5\n2,4,5\n"), notes=notes)
    assert catalogue == {"1": ItemFacts(), "2": ItemFacts(position=(4, 5))}
    assert "1 item with only one coordinate (first: line 2)" in notes[1]


def test_a_workbook_may_be_named_csv(tmp_path):
    assert rows_of(read_text(tmp_path, workbook(S=GRID), "log.csv").log) == CLEAN_ROWS


def test_a_spreadsheets_error_is_no_label():
    assert [row[3] for row in rows_of(one_each("sky", ["#VALUE!", "#REF!", "grey"]))] == [{}, {}, {"sky": "grey"}]


def test_every_wmo_code_from_40_has_a_label_but_percentages_are_still_numbers():
    assert all(str(code) in WMO for code in range(40, 100))
    assert "rule" in one_each("humidity", [*range(40, 100)] * 2).context["dimensions"][0]


def test_a_full_width_space_is_printed_as_it_is():
    assert printable("山\u3000田\x1b") == "山\u3000田\\x1b"
    assert "'名\u3000前'" in read({"名\u3000前": ["a"], "item": "b"}, user="名\u3000前").summary


def test_a_packed_bomb_is_refused_without_being_held(tmp_path):
    path = saved(tmp_path, gzip.compress(b"1,2\n" * 2**22) * 9, "log.csv.gz")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="unpacks to over 134,217,728 bytes"):
            read_log(path)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_a_log_that_packs_unusually_well_is_read_whole(tmp_path):
    assert len(read_text(tmp_path, gzip.compress(b"user,item\n" + b"1,2\n" * 10**5), "log.csv.gz").log) == 10**5
