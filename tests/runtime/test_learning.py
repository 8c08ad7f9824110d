"""What feedback teaches outlives the process, the export and the model, until the user is forgotten."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from click.testing import CliRunner

import exporter
import runtime
import trainer
from runtime.bundle.paths import users_path
from runtime.commands.profiles import main as cars_profiles
from runtime.limits import STATE_EVENTS
from runtime.personal.profiles import Profiles
from tests.bundles import contents, copy_of, ids
from tests.programs import run_python
from tests.synthetic import KNOWN, NEW, RAINY, SUNNY, planted_log

EVENTS = [("place-1", SUNNY, 5), ("museum", RAINY | {"company": "alone"}, 2), ("place-90", {}, None)]


@pytest.fixture
def bundle(planted_bundle, tmp_path):
    return copy_of(planted_bundle(), tmp_path / "app")


def tell(rec, user, events=EVENTS):
    for event in events:
        rec.feedback(user, *event)


def scores(rec, user):
    return {entry.item: entry.score for entry in rec.recommend(user, SUNNY, k=1_000)}


def exported_feedback(folder):
    outcome = CliRunner().invoke(
        cars_profiles, ["export", str(folder / "profiles.sqlite"), str(folder / "feedback.csv")]
    )
    assert outcome.exit_code == 0, outcome.output
    return folder / "feedback.csv"


def test_recommending_writes_nothing_and_feedback_goes_beside_the_bundle(bundle):
    before = contents(bundle.parent)
    with runtime.load(bundle) as rec:
        rec.explain(KNOWN, rec.recommend(KNOWN, SUNNY)[0].item, SUNNY)
        assert contents(bundle.parent) == before
        tell(rec, NEW)
    assert contents(bundle.parent).keys() - before.keys() == {"profiles.sqlite"}


@pytest.mark.parametrize("user", [KNOWN, NEW])
def test_a_restart_and_a_new_export_give_the_same_list(bundle, load, user):
    rec = load(bundle)
    before = scores(rec, user)
    tell(rec, user)
    after = scores(rec, user)
    assert after != before
    assert scores(load(bundle), user) == pytest.approx(after, abs=1e-4)
    assert scores(load(exporter.export(bundle.parent)), user) == pytest.approx(after, abs=1e-4)


def test_another_processs_feedback_counts_from_the_next_call(bundle, load, tmp_path):
    rec = load(bundle)
    best = rec.recommend(NEW, SUNNY, new_only=True)[0].item
    code = "import runtime, sys; runtime.load(*sys.argv[1:3]).feedback(*sys.argv[3:])"
    run_python(code, bundle, tmp_path / "profiles.sqlite", NEW, best)
    assert best not in ids(rec.recommend(NEW, SUNNY, new_only=True))


def test_events_outlive_a_model_with_other_items_and_conditions(bundle, load, tmp_path):
    first = load(bundle)
    tell(first, NEW, [*EVENTS, ("lido", {"weather": "snowy"}, 5)])
    before = scores(first, NEW)
    other = planted_log(users=8, events_each=10, others=6).drop(columns="company")
    trainer.train(other.replace({"beach": "lido", "sunny": "snowy"}), "caw-neumf", dir=tmp_path / "other")
    rec = load(exporter.export(tmp_path / "other", "caw-neumf"))
    assert {event.item: event[1:3] for event in rec.explain(NEW, "lido").events} == {
        "place-1": ({}, 5),
        "museum": (RAINY, 2),
        "lido": ({"weather": "snowy"}, 5),
        "place-90": ({}, None),
    }
    assert scores(load(bundle), NEW) == pytest.approx(before, abs=1e-4)


def test_an_event_that_comes_back_through_retraining_counts_once(bundle, load, tmp_path):
    tell(load(bundle), NEW)
    feedback = pd.read_csv(exported_feedback(tmp_path))
    pd.concat([planted_log(users=8, events_each=10, others=6), feedback]).to_csv(tmp_path / "all.csv", index=False)
    trainer.train(tmp_path / "all.csv", dir=bundle.parent)
    rec = load(exporter.export(bundle.parent))
    assert sorted(event[:3] for event in rec.explain(NEW, "place-1").events) == sorted(EVENTS)
    in_both_files = scores(rec, NEW)
    with runtime.load(bundle, tmp_path / "no-profiles") as users_file_alone:
        assert scores(users_file_alone, NEW) == pytest.approx(in_both_files, abs=1e-4)
    users_path(bundle).unlink()
    assert scores(load(bundle), NEW) == pytest.approx(in_both_files, abs=1e-4)


def test_a_model_retrained_on_feedback_alone_still_takes_the_raw_time_and_temperature(load, tmp_path):
    log = planted_log(users=8, events_each=10, others=6)[["user", "item", "rating"]]
    readings = [
        {"time": f"2025-06-{2 + n % 7:02}T{n * 5 % 24:02}:30:00+02:00", "celsius": n * 37 % 80 / 2} for n in log.index
    ]
    trainer.train(log.join(pd.DataFrame(readings)), recipe="paper", dir=tmp_path / "first")
    first = load(exporter.export(tmp_path / "first"))
    for row, sensed in zip(log.itertuples(), readings, strict=True):
        first.feedback(row.user, row.item, sensed, row.rating)
    trainer.train(exported_feedback(tmp_path), recipe="paper", dir=tmp_path / "second")
    second = load(exporter.export(tmp_path / "second"))
    for sensed in readings:
        assert second.recommend(NEW, sensed).context == first.recommend(NEW, sensed).context
    assert second.recommend(NEW, readings[2]).context.keys() == {"part_of_day", "weekday", "celsius"}


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_forgotten_user_is_new_again_everywhere_and_after_a_new_export(planted_bundle, load, recipe, tmp_path):
    bundle = copy_of(planted_bundle(recipe=recipe), tmp_path / "app")
    rec, other = load(bundle), load(bundle)
    tell(rec, KNOWN)
    tell(rec, "person-1", EVENTS[:1])
    newcomer, bystander = scores(rec, NEW), scores(rec, "person-1")
    assert scores(rec, KNOWN) == scores(other, KNOWN) != newcomer
    rec.forget(KNOWN)
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("profiles.sqlite*"))
    assert (KNOWN.encode() in stored, b"place-90" in stored, b"person-1" in stored) == (False, False, True)
    for each in (rec, other, load(exporter.export(bundle.parent))):
        assert scores(each, KNOWN) == newcomer
        assert len(each.recommend(KNOWN, SUNNY, k=1_000, new_only=True)) == len(newcomer)
        assert scores(each, "person-1") == pytest.approx(bystander, abs=1e-4)
    rec.feedback(KNOWN, "beach")
    assert len(rec.recommend(KNOWN, SUNNY, k=1_000, new_only=True)) == len(newcomer) - 1


def test_new_only_covers_a_history_longer_than_the_state(bundle, load, tmp_path):
    rec = load(bundle)
    rec.feedback(NEW, "beach", SUNNY, rating=5)
    rows = "".join(f"{NEW},place-1,,e{number + 1:016x},2200-01-01T00:00:00+00:00\n" for number in range(STATE_EVENTS))
    (tmp_path / "many.csv").write_text(f"user,item,rating,event_id,event_time\n{rows}")
    CliRunner().invoke(cars_profiles, ["import", str(tmp_path / "profiles.sqlite"), str(tmp_path / "many.csv")])
    rec.recommend(NEW, SUNNY, new_only=True)
    rec.feedback(NEW, "museum", SUNNY)
    for each in (rec, load(bundle)):
        new = ids(each.recommend(NEW, SUNNY, k=1_000, new_only=True))
        assert set(scores(each, NEW)) - set(new) == {"beach", "place-1", "museum"}


def test_a_personal_place_is_its_users_alone_and_events_keep_no_coordinates(sample_bundle, load, tmp_path):
    rec, at_home = load(sample_bundle), {"position": (41.41234, 2.15)}
    rec.set_place("ana", "home", 41.412, 2.15)
    assert [rec.recommend(user, at_home).context["place"] for user in ("ana", "bo")] == ["home", "elsewhere"]
    rec.feedback("ana", "amber-cafe", at_home)
    assert rec.explain("ana", "amber-cafe").events[0].conditions == {"place": "home"}
    assert b"41.41234" not in (tmp_path / "profiles.sqlite").read_bytes()
    rec.remove_place("ana", "home")
    assert rec.recommend("ana", at_home).context["place"] == "elsewhere"


def test_threads_get_the_answers_that_one_thread_gets(bundle, load, tmp_path):
    def work(rec, number):
        user, answers = f"person-{number}", []
        for turn in range(10):
            answers.append(rec.recommend(user, RAINY, new_only=True))
            answers += [rec.recommend("person-30", SUNNY, k, exclude=[f"place-{k}"]) for k in range(number, 20, 4)]
            rec.feedback(user, f"place-{turn}", RAINY, rating=1 + turn % 5)
        return answers

    with runtime.load(bundle, tmp_path / "alone.sqlite") as alone:
        wanted = [work(alone, number) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [load(bundle)] * 4, range(4))) == wanted
    assert Profiles(tmp_path / "profiles.sqlite").check()[:2] == (4, 40)
