"""Several logs, exports and histories in one Log."""

import json

import numpy as np
import pandas as pd
import pytest

from runtime.context import ContextReader
from runtime.errors import InputError
from runtime.personal.events import SKIP, THUMBS, Event, Scale
from runtime.personal.events_json import event_as_json
from runtime.personal.profiles_csv import write_csv
from tests.reading import read_text, rows_of, saved
from trainer.data.catalogue import ItemFacts
from trainer.reading import ReadOptions, join_logs, read_log

STARS, TEN = Scale(1, 5, 4), Scale(1, 10, 8)
NOON_S = 1_749_211_200  # a Friday


def visits(rows=60, seed=0, top=5, warmth=15):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "user": rng.choice(["ana", "bo", "cy"], rows),
            "item": rng.choice(list("abcdef"), rows),
            "rating": np.arange(rows) % top + 1,
            "when": [f"{pd.Timestamp(NOON_S - second, unit='s')}+02:00" for second in rng.integers(10**7, size=rows)],
            "heat": rng.normal(warmth, 8, rows).round(1),
        }
    )


def event(number, rating=None, scale=None, labels=None, **fields):
    fields = {"time_s": NOON_S + number, "offset_s": 7200, "order": number, "id": f"e{number:016x}"} | fields
    return Event("a", labels or {}, rating, scale, **fields)


def exported(folder, histories, name="feedback.csv"):
    write_csv(folder / name, histories)
    return folder / name


def test_feedback_keeps_its_id_order_kind_and_scale_and_skips_are_left_out(tmp_path):
    own = [event(1, 1.0, STARS, id="=mine"), event(2, 5.0, STARS, order=-7), event(3, kind="log", uses=3)]
    path = exported(tmp_path, {"dee": [*own, event(4, kind=SKIP), event(5, 0.0, THUMBS, id="x")]})
    log = read_log([visits(top=10), path]).log
    assert log.scale == Scale(1, 10, 8)
    rows = np.flatnonzero(log.event_id)
    assert [log.feedback[place - 1] for place in log.event_id[rows]] == [own[1], own[0], own[2], log.feedback[3]]
    np.testing.assert_array_equal(log.rating[rows], [10, 1, np.nan, 1])
    assert log.uses[rows].tolist() == [1, 1, 3, 1]


def test_an_export_alone_has_its_own_scale(tmp_path):
    log = read_log(exported(tmp_path, {"dee": [event(1, 1.0, STARS)]})).log
    assert (log.scale, log.liked.tolist()) == (Scale(1, 5, 4), [False])
    assert read_log(exported(tmp_path, {"dee": [event(1, 0.0, THUMBS), event(2)]})).log.scale is None


def test_a_version_1_export_takes_the_applications_scale_or_asks(tmp_path):
    path = saved(tmp_path, "user,item,rating,event_id,event_time\ndee,a,1.0,e0000000000000001,\n")
    with pytest.raises(InputError, match="--scale LOW HIGH"):
        read_log(path)
    for reading in (read_log(path, ReadOptions(scale=(1, 5))), read_log(path, replacing=read_log(visits()).log)):
        assert (reading.log.liked.tolist(), reading.log.feedback[0].scale) == ([False], STARS)


def test_a_phones_history_is_a_log_and_an_event_counts_once(tmp_path):
    own = [event(1, 4.0, STARS, {"sky": "grey"}), event(2)]
    history = saved(tmp_path, json.dumps(list(map(event_as_json, own))), "dee.json")
    alone = read_log(history)
    assert (rows_of(alone.log), alone.log.feedback) == ([("dee", "a", 4, {"sky": "grey"}), ("dee", "a", None, {})], own)
    assert "named 'dee'" in alone.summary
    together = read_log([exported(tmp_path, {"dee": [own[0], event(3)]}), history, history]).log
    assert sorted(each.id for each in together.feedback) == [event(number).id for number in (1, 2, 3)]


def test_callers_own_ids_are_per_user(tmp_path):
    assert len(read_log(exported(tmp_path, {"ana": [event(1, id="1")], "bo": [event(1, id="1")]})).log) == 2


def test_a_version_1_history(tmp_path):
    records = [{"item": "a", "conditions": {"sky": "grey"}, "rating": rating, "timeS": NOON_S} for rating in (5, None)]
    log = read_text(tmp_path, json.dumps(records), "history.json", person="dee").log
    assert rows_of(log) == [("dee", "a", 5, {"sky": "grey"}), ("dee", "a", None, {"sky": "grey"})]
    assert [each.id for each in log.feedback] == [f"e0{NOON_S * 1000:011x}000{place}" for place in (0, 1)]
    with pytest.raises(InputError, match="record 2: An event needs an id and an item"):
        read_text(tmp_path, json.dumps([records[0], {}]), "history.json")


def test_the_pieces_of_a_log_read_like_the_whole_even_if_they_overlap():
    whole = visits(90)
    later = whole[40:].rename(columns={"when": "ts", "heat": "Heat", "user": "customer_id"})
    log, wanted = read_log([whole[:50], later]).log, read_log(whole).log
    assert (rows_of(log), log.time_s.tolist()) == (rows_of(wanted), wanted.time_s.tolist())


def test_untimed_rows_count_once_only_where_a_log_comes_twice():
    june, july = (pd.DataFrame({"user": "u", "item": list(items)}) for items in ("aab", "ac"))
    assert [len(read_log(logs).log) for logs in ([june, july], [june, june])] == [5, 3]


def test_an_option_applies_to_the_logs_that_have_its_column(tmp_path):
    logs = [visits().rename(columns={"item": "dish"}), exported(tmp_path, {"dee": [event(1)]})]
    assert len(read_log(logs, ReadOptions(item="dish", ignore=["heat"])).log) == 61
    with pytest.raises(InputError, match="no column 'hat' for --ignore"):
        read_log(logs, ReadOptions(item="dish", ignore=["hat"]))


def test_logs_on_other_scales_are_converted():
    log = read_log([visits(40, top=5), visits(40, seed=1, top=10)]).log
    assert (log.scale, log.rating[:5].round(1).tolist()) == (Scale(1, 10, 8), pytest.approx([1, 3.3, 5.7, 8, 10]))
    assert read_log([visits(), visits(3, seed=1)]).log.rating[-3:].tolist() == [1, 2, 3]


def test_utc_beside_local_time_needs_a_timezone():
    logs = [visits(), visits(seed=1).assign(when=NOON_S + np.arange(60) * 9_999)]
    with pytest.raises(InputError, match="--timezone"):
        read_log(logs)
    assert read_log(logs, ReadOptions(timezone="Europe/Madrid")).log.offset_s[-1] == 7200


def heat_rule(log):
    return next(each["rule"] for each in log.context["dimensions"] if each["name"] == "heat")


def test_automatic_bins_stay_where_the_application_has_them(tmp_path):
    first, warmer = read_log(visits()).log, visits(seed=1, warmth=22)
    assert heat_rule(read_log(warmer).log) != heat_rule(first)
    assert heat_rule(read_log(warmer, replacing=first).log) == heat_rule(first)

    stored = heat_rule(first)["outputs"][1:3]
    path = exported(tmp_path, {"dee": [event(at, labels={"heat": label}) for at, label in enumerate(stored, 1)]})
    assert [row[3]["heat"] for row in rows_of(read_log([warmer, path]).log)[-2:]] == stored


def test_joining_keeps_the_applications_rules_scale_and_items(tmp_path):
    rules = saved(tmp_path, 'timezone = "Asia/Tokyo"\nday = { preset = "weekend", source = "when" }', "context.toml")
    first, catalogue = read_log(visits(), ReadOptions(context=rules)).log, {"z": ItemFacts("Zoo")}
    histories = {"dee": [event(1, 10.0, TEN, {"day": "weekday"})], "bo": [event(2)]}
    later = visits(30, seed=1, top=10, warmth=25)
    reading = join_logs(first, catalogue, [visits(), later], histories, without={"bo"})
    log = reading.log
    assert (log.scale, log.context, reading.catalogue) == (first.scale, first.context, catalogue)
    kept = [row for row in rows_of(first) if row[0] != "bo"]
    assert rows_of(log)[: len(kept)] == kept
    assert len(log) == len(kept) + (later.user != "bo").sum() + 2
    assert rows_of(log)[-2:] == [("dee", "a", 5, {"day": "weekday"}), ("bo", "a", None, {"day": "weekday"})]

    again = join_logs(log, catalogue, [later], histories, without={"cy"}).log
    assert (again.users, again.feedback) == (["ana", "bo", "dee"], log.feedback)


def test_an_application_without_events_keeps_every_rule_and_label():
    first = read_log(visits()).log
    log = join_logs(first.take(slice(0)), {}, histories={"dee": [event(1)]}).log
    assert (log.context, log.scale, log.users) == (first.context, first.scale, ["dee"])
    assert ContextReader(log.context).read({"when": "2025-06-06T14:00+02:00"}).conditions == log.conditions[0].tolist()
