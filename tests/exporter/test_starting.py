"""cars-init, and retraining what it made."""

import onnx
import pytest
from click.testing import CliRunner

import exporter
import runtime
from benchmarks import simulated_home as home
from exporter.starting.application import TEMPLATES
from exporter.starting.command import main
from exporter.starting.graph_templates import template_files
from runtime.diagnostics.verify import verify
from tests.bundles import contents, file_of, ids, stored_bundle
from tests.programs import ROOT

RULES = ROOT / "examples" / "gateway" / "context.toml"


def cars_init(*words, status=0):
    outcome = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def test_the_shipped_graphs_are_what_the_code_traces():
    traced = template_files()
    assert {path.name for path in TEMPLATES.iterdir()} == traced.keys()
    for name, content in traced.items():
        if not name.endswith(".onnx"):
            assert (TEMPLATES / name).read_bytes() == content
            continue
        shipped, fresh = (onnx.load_from_string(each).graph for each in ((TEMPLATES / name).read_bytes(), content))
        assert shipped.node == fresh.node
        for one, other in zip(shipped.initializer, fresh.initializer, strict=True):  # a cosine's last bit may differ
            assert onnx.numpy_helper.to_array(one) == pytest.approx(onnx.numpy_helper.to_array(other), abs=1e-6)


@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 9_000])
def test_any_number_of_items_gives_a_valid_bundle_that_lists_them_in_order(tmp_path, count):
    items = [f"thing-{number}" for number in range(count)]
    (tmp_path / "items.csv").write_text("\n".join(["item", *items]))
    cars_init(tmp_path / "app", *(["--items", tmp_path / "items.csv"] if items else []))
    assert verify(tmp_path / "app")
    for role in ("fold", "exact", "ready", "similar"):
        onnx.checker.check_model(file_of(tmp_path / "app" / "no-log", role))
    with runtime.load(tmp_path / "app") as rec:
        assert ids(rec.recommend("ana")) == items[:10]
        rec.feedback("ana", used := items[-1] if items else "kettle")
        assert ids(rec.recommend("ana")) == [used, *items[:-1]][:10]
        assert len(rec.recommend("ana", k=10_000)) == max(count, 1)


def test_running_it_again_keeps_the_items_the_rules_and_what_was_learned(tmp_path):
    app, items = tmp_path / "app", tmp_path / "items.csv"
    items.write_text("item,title,tags,retired\nkettle,Kettle,Kitchen,\nfax,Fax,,yes\n")
    assert "weather" in cars_init(app, "--items", items, "--context", RULES)
    with runtime.load(app) as rec:
        rec.feedback("ana", "radio", {"weather": "rainy"})
    items.write_text("item,title\nlamp,Lamp\n")
    output = cars_init(app, "--items", items)
    assert "3 items" in output and "lacks 1 item of the application: 'kettle'." in output
    with runtime.load(app) as rec:
        result = rec.recommend("ana", {"weather": "pouring", "temperature": 3})
        assert [(entry.item, entry.tags) for entry in result] == [("radio", ()), ("kettle", ("Kitchen",)), ("lamp", ())]
        assert result.context == {"weather": "rain", "temperature": "below 10 C"}


def test_a_mistake_is_named_and_changes_nothing(tmp_path):
    trained = stored_bundle(tmp_path / "trained").parent
    (tmp_path / "bad.toml").write_text('[weather]\npreset = "wet"\n')
    before = contents(tmp_path)
    assert "already holds a trained model" in cars_init(trained, status=1)
    assert "unknown preset 'wet'" in cars_init(tmp_path / "app", "--context", tmp_path / "bad.toml", status=1)
    assert "absent.toml" in cars_init(tmp_path / "app", "--context", tmp_path / "absent.toml", status=1)
    assert "is a file" in cars_init(tmp_path / "bad.toml", status=1)
    assert contents(tmp_path) == before and not (tmp_path / "app").exists()


def test_retraining_compares_with_the_no_log_model_and_can_go_back(tmp_path):
    app, uses = home.application(tmp_path).parent, list(home.uses(0))[:300]
    with pytest.raises(runtime.InputError, match="no events to learn from"):
        exporter.retrain(app)
    with runtime.load(app) as rec:
        rec.set_item("lamp", "Desk lamp", ["study"])
        for use in uses[:10]:
            rec.feedback("ana", use.item, use.sensed)
        assert exporter.retrain(app) == (False, None)
        for use in uses[10:]:
            rec.feedback("ana", use.item, use.sensed)
        before = rec.recommend("ana", uses[-1].sensed)

    published, comparison = exporter.retrain(app, force=True)
    assert comparison._replace(new=comparison.old - comparison.noise / 2).is_worse
    assert published and comparison.events == 150 and comparison.old > 0.5
    with runtime.load(app) as rec:
        assert (rec.bundle.manifest["model"], rec.bundle.manifest["precision"]) == ("aenn", "int8")
        assert rec.bundle.manifest["personal"] and len(rec.history("ana")) == 300
        assert rec.recommend("ana", {"weather": "rain"}, tags=["study"])[0].title == "Desk lamp"
    exporter.go_back(app)
    with runtime.load(app) as rec:
        assert ids(rec.recommend("ana", uses[-1].sensed)) == ids(before)
