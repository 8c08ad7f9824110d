import io
import json
import shutil
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import runtime
from runtime.gateway.stream import FIELDS, Stream
from runtime.limits import MAX_JSON_LINE_BYTES

EVENING = {"time": "2025-06-07T19:00:00+02:00"}
CENTRE = [41.387, 2.170]


@pytest.fixture
def recommender(sample_bundle, tmp_path):
    with runtime.load(sample_bundle, tmp_path / "profiles") as recommender:
        yield recommender


@pytest.fixture
def stream(recommender):
    return Stream(recommender)


def tell(stream, user=None, **readings):
    assert stream.answer({"type": "readings", "user": user, "readings": readings}) == {"ok": True}


def ask(stream, user="ana", **context):
    return stream.answer({"type": "recommend", "user": user, "context": context})


def test_the_latest_readings_give_the_same_list_as_a_direct_call(stream, recommender):
    tell(stream, weather=0, activity=7)
    tell(stream, Weather=61)
    answer = stream.answer({"id": "r1", "type": "recommend", "user": "ana", "k": 3, "context": EVENING})
    direct = recommender.recommend("ana", {"weather": 61, "activity": 7, **EVENING}, k=3)
    assert answer == {
        "id": "r1",
        "ok": True,
        "items": [
            {"item": entry.item, "score": entry.score, "title": entry.title, "probability": entry.probability}
            | {"tags": list(entry.tags), "position": list(entry.position), "distance_m": None}
            for entry in direct
        ],
        "context": {"part_of_day": "evening", "day": "weekend", "weather": "rain", "activity": "walking"},
        "ignored": {},
    }


def test_the_gateways_clock_serves_unless_a_time_is_given(recommender):
    saturday_noon_utc = 1_749_297_600
    stream = Stream(recommender, clock=lambda: saturday_noon_utc)
    assert ask(stream)["context"] == recommender.recommend("ana", {"time": saturday_noon_utc}).context != {}
    assert ask(stream, time=None)["context"] == {}


def test_a_reading_goes_stale_from_its_arrival(recommender):
    clock_s = [time.time() - 1800]
    stream = Stream(recommender, clock=lambda: clock_s[0])
    tell(stream, weather=61, activity={"value": 7, "confidence": 90})
    clock_s[0] += 1800
    answer = ask(stream)
    assert answer["context"]["weather"] == "rain"
    assert "activity" not in answer["context"] and "stale" in answer["ignored"]["activity"]
    tell(stream, weather={"value": 61, "time": time.time() - 86_400})
    assert "stale" in ask(stream)["ignored"]["weather"]


def test_a_request_outranks_a_users_readings_which_outrank_shared_ones(stream):
    tell(stream, weather=0)
    tell(stream, "ana", weather=61, position=CENTRE)
    assert ask(stream, WEATHER=3)["context"]["weather"] == "cloudy"
    assert ask(stream)["context"].items() >= {"weather": "rain", "place": "centre"}.items()
    assert ask(stream, "bo")["context"]["weather"] == "clear" and "place" not in ask(stream, "bo")["context"]
    tell(stream, "ana", weather=None)
    assert ask(stream)["context"]["weather"] == "clear"
    assert stream.answer({"type": "forget", "user": "ana"})["ok"]
    assert "place" not in ask(stream)["context"]


def test_only_so_many_users_readings_are_kept(stream, monkeypatch):
    monkeypatch.setattr("runtime.gateway.stream.MAX_STREAM_USERS", 2)
    for user in "abac":
        tell(stream, user, weather=61)
    assert [user for user in "abc" if "weather" in ask(stream, user)["context"]] == ["a", "c"]


def test_feedback_places_predictions_and_reasons(stream, recommender):
    item, here = recommender.bundle.items[3], [48.1, 11.5]
    tell(stream, weather=61, position=here)
    about = {"user": "ana", "context": EVENING}
    assert stream.answer({"type": "set_place", "user": "ana", "name": "home", "latitude": 48.1, "longitude": 11.5})[
        "ok"
    ]
    assert stream.answer({"type": "feedback", "item": item, "rating": 5, **about})["ok"]
    sensed = {"weather": 61, "position": here, **EVENING}
    ratings = stream.answer({"type": "predict", "items": [item], **about})["ratings"]
    assert ratings == recommender.predict("ana", [item], sensed)
    reasons = json.loads(json.dumps(stream.answer({"type": "explain", "item": item, **about})))
    assert reasons["score"] == recommender.explain("ana", item, sensed).score
    (event,) = reasons["events"]
    assert (event["item"], event["rating"], event["conditions"]["place"]) == (item, 5, "home")
    assert stream.answer({"type": "remove_place", "user": "ana", "name": "home"})["ok"]
    assert ask(stream)["context"].get("place") != "home"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{oops", "not JSON"),
        (b'{"user": "\xff"}', "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b" " * (2 * MAX_JSON_LINE_BYTES + 5) + b"{}", "longer than"),
        (b" " * (MAX_JSON_LINE_BYTES - 1) + b"{}", "longer than"),
        (b" " * (MAX_JSON_LINE_BYTES - 2) + b"{}", '"type"'),
        (b"[]", "JSON object"),
        (b'{"type": ["recommend"]}', '"type"'),
        (b'{"type": "recommend"}', "needs the field 'user'"),
        (b'{"type": "recommend", "user": "ana", "top": 3}', "Unknown field 'top'"),
        (b'{"type": "recommend", "user": "ana", "k": true}', "'k' must be an integer"),
        (b'{"type": "recommend", "user": "ana", "exclude": "tea"}', "'exclude' must be a list"),
        (b'{"type": "recommend", "user": "ana", "id": NaN}', "id must be text"),
        (b'{"type": "readings", "readings": {"weather": 0, "wether": 0}}', "Unknown context name 'wether'"),
        (b'{"type": "readings", "readings": {"weather": [["%b"]]}}' % (b"x" * 5000), "characters of JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_gets_one_error_line_and_changes_nothing(stream, line, cause):
    tell(stream, weather=61)
    sink = io.BytesIO()
    stream.serve(io.BytesIO(line + b'\n \r\n{"id": 2, "type": "recommend", "user": "ana"}'), sink)
    error, answer = map(json.loads, sink.getvalue().splitlines())
    assert error["ok"] is False and cause in error["error"]
    assert (answer["id"], answer["context"]["weather"], len(answer["items"])) == (2, "rain", 10)


def test_a_damaged_new_bundle_is_reported_while_the_old_one_serves(sample_bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("runtime.serving.deployment.LOOK_EVERY_S", 0)
    bundle = shutil.copytree(sample_bundle, tmp_path / "bundle")
    with runtime.load(bundle) as recommender:
        stream = Stream(recommender)
        before = ask(stream, **EVENING)
        (bundle / "manifest.json").write_text("{")
        after = ask(stream, **EVENING)
    assert "earlier bundle" in after.pop("warning") and after == before


def test_an_error_carries_the_request_id(stream):
    assert stream.answer({"id": 0, "type": "sing"}).items() >= {"id": 0, "ok": False}.items()


_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "home", "\ud800", 10**400])
_NAMES = st.sampled_from(["weather", "position", "time", "temperature", "value", "confidence", "latitude", "x"])
_VALUES = st.recursive(_SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_NAMES, inner, max_size=2))


@settings(derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(list(FIELDS)), st.data())
def test_any_value_in_any_field_gets_a_json_answer(stream, recommender, kind, data):
    item = recommender.bundle.items[0]
    valid = {
        "readings": {},
        "user": "ana",
        "item": item,
        "items": [item],
        "event_id": "tap-1",
        "events": [],
        "name": "home",
        "latitude": 1,
        "longitude": 1,
    }
    needed, optional = FIELDS[kind]
    message = {"type": kind, **{name: valid[name] for name in needed}}
    message[data.draw(st.sampled_from(needed + optional))] = data.draw(_VALUES)
    answer = stream.answer_line(json.dumps(message).encode())
    assert json.loads(json.dumps(answer, allow_nan=False))["ok"] is ("error" not in answer)
    assert ask(stream)["ok"]


def test_events_can_be_repeated_skipped_undone_and_moved(stream, recommender):
    item = recommender.bundle.items[0]
    feedback = {"type": "feedback", "user": "ana", "item": item, "event_id": "tap-1", "context": EVENING}
    assert [stream.answer(feedback) for _ in range(2)] == [{"ok": True, "event_id": "tap-1"}] * 2
    assert stream.answer({"type": "skip", "user": "ana", "items": [item]}) == {"ok": True}
    events = json.loads(json.dumps(stream.answer({"type": "history", "user": "ana"})))["events"]
    assert (events[0]["time"], [event.get("kind") for event in events]) == (EVENING["time"], [None, "skip"])
    assert stream.answer({"type": "add_history", "user": "bo", "events": events}) == {"ok": True, "added": 2}
    assert stream.answer({"type": "undo", "user": "bo", "event_id": "tap-1"}) == {"ok": True}
    assert recommender.history("bo") == events[1:]


def test_a_dislike_in_no_situation_applies_at_any_time(stream, recommender):
    best = ask(stream)["items"][0]["item"]
    stream.answer({"type": "feedback", "user": "ana", "item": best, "rating": 5})
    tell(stream, weather={"value": 61, "time": time.time() - 86_400})  # stale, so it is no situation
    stream.answer({"type": "feedback", "user": "ana", "item": best, "rating": 1})
    tell(stream, weather=61)
    stream.answer({"type": "feedback", "user": "ana", "item": best, "rating": 1})
    liked, disliked, in_the_rain = (set(event["labels"]) for event in recommender.history("ana"))
    assert (disliked, in_the_rain) == (set(), liked | {"weather"}) and "part_of_day" in liked
