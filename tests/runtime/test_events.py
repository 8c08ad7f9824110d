import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.errors import InputError
from runtime.personal.events import THUMBS, Event, Scale, history_order, in_arrival_order
from runtime.personal.events_json import event_as_json, event_from_json
from runtime.personal.profiles_csv import read_csv, write_csv

STARS, TENS = Scale(1, 5, 4), Scale(1, 10, 8)
PLAIN = {
    "id": "e0123456789abcdef",
    "time": "2025-06-07T22:30:00+02:00",
    "item": "amber-cafe",
    "labels": {"weather": "rain"},
    "rating": 5,
    "scale": {"low": 1, "high": 5, "liked_from": 4},
}


def test_the_json_form_leaves_out_defaults():
    event = event_from_json(PLAIN)
    assert (event.time_s, event.offset_s, event.order) == (1_749_328_200, 7200, 1_749_328_200_000_000)
    assert event_as_json(event) == PLAIN


@pytest.mark.parametrize(
    ("source", "rating", "target", "wanted"),
    [
        (STARS, 5, TENS, 10),
        (STARS, 4, TENS, 8),
        (STARS, 4.5, TENS, 9),
        (STARS, 2.5, TENS, 4.5),
        (STARS, 1, TENS, 1),
        (STARS, 4, THUMBS, 1),
        (THUMBS, 0, STARS, 1),
        (THUMBS, 1, STARS, 5),
    ],
)
def test_a_rating_keeps_its_meaning_on_another_scale(source, rating, target, wanted):
    assert Event("tea", {}, rating, source).rating_on(target) == wanted


def test_arrival_order_outlasts_a_clock_set_back():
    arrived = [Event("tea", {}, time_s=time_s, id=name) for name, time_s in zip("dcba", (9, 9, 2, None), strict=True)]
    assert [event.id for event in sorted(in_arrival_order(arrived), key=history_order)] == list("dcba")


_TEXT = st.text("a7 =,\"'\né", min_size=1).filter(str.strip)
_EVENTS = st.builds(
    Event,
    item=_TEXT,
    labels=st.dictionaries(_TEXT, _TEXT, max_size=2),
    rating=st.floats(1, 5),
    scale=st.just(STARS),
    time_s=st.integers(0, 4 * 10**15).map(lambda count: count / 1e6),
    offset_s=st.sampled_from([None, 0, -34_200, 7200]),
    kind=st.sampled_from(["feedback", "log"]),
    uses=st.sampled_from([1.0, 2.5]),
    order=st.integers(-5, 2**53),
    id=_TEXT,
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(event=_EVENTS)
def test_json_and_csv_carry_everything(event, tmp_path_factory):
    events = [event, event._replace(kind="skip", rating=None, scale=None, time_s=None, offset_s=None)]
    assert [event_from_json(json.loads(json.dumps(event_as_json(each)))) for each in events] == events
    path = tmp_path_factory.getbasetemp() / "events.csv"
    write_csv(path, {"ana": events})
    assert read_csv(path) == {"ana": events}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": None}, "needs an id"),
        ({"id": " "}, "cannot be empty"),
        ({"when": 1}, "no field 'when'"),
        ({"time": "2025-06-07T22:30"}, "offset"),
        ({"time": 5}, "ISO 8601"),
        ({"scale": None}, "needs a scale"),
        ({"rating": 6}, "from 1 to 5"),
        ({"rating": float("nan")}, "from 1 to 5"),
        ({"kind": "tap"}, "kind"),
        ({"kind": "skip"}, "no rating"),
        ({"order": 1.5}, "order"),
        ({"labels": ["rain"]}, "labels"),
    ],
)
def test_a_malformed_event_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        event_from_json(PLAIN | change)
