import json
import random

import click
import numpy as np
import pytest
import torch
from click.testing import CliRunner

from benchmarks import commands, device, latency_plot, timing
from benchmarks.stock import RowPerItem
from benchmarks.synthetic import synthetic_log
from benchmarks.workload import in_use, real_requests
from trainer import checkpoint
from trainer.scoring import Scorer


@pytest.fixture(autouse=True)
def _short_turns(monkeypatch):
    monkeypatch.setattr(timing, "TURN_CALLS", 10)


def test_a_synthetic_log_is_seeded_and_uses_every_item():
    log = synthetic_log(1_000, 10_000)
    assert (len(log), log["item"].nunique()) == (10_000, 1_000)
    assert log.equals(synthetic_log(1_000, 10_000))
    assert not log.equals(synthetic_log(1_000, 10_000, seed=1))


def test_routes_take_turns_and_warm_up_untimed():
    calls = []
    times = timing.interleaved({name: timing.Route(calls.append, [(name,)]) for name in "ab"}, rounds=2)
    turns = [name for name, after in zip(calls, [*calls[1:], ""], strict=True) if name != after]
    assert turns == list("ababab")
    assert 2 <= len(times["a"]) <= calls.count("a") - 3


def test_a_percentile_needs_enough_calls():
    assert timing.percentiles([1.0, 2.0, 9.0]) == {"Calls": 3, "p50, µs": 2.0}
    assert timing.percentiles(range(201))["p99, µs"] == 198


def test_requests_are_situations_that_their_users_were_in(sample_bundle):
    log = checkpoint.load(sample_bundle.parent, "aenn").log
    # The clock's labels are left out, since a request comes after its user's last event.
    others = [at for at, name in enumerate(log.dimensions) if name not in ("part_of_day", "day")]
    happened = {(log.users[user], *row[others]) for user, row in zip(log.user, log.conditions, strict=True)}
    with in_use(sample_bundle) as (recommender, _):
        requests, _ = real_requests(sample_bundle, random.Random(0))
        read = recommender.bundle.context.read
        asked = {(user, *np.take(read(sensed).conditions, others)) for user, sensed in requests}
    assert len(asked) > 500
    assert asked <= happened


@pytest.mark.parametrize("shared_query", [False, True])
def test_the_stock_route_scores_with_the_same_network(sample_bundle, shared_query):
    trained = checkpoint.load(sample_bundle.parent, "aenn")
    scorer = Scorer(trained, trained.log)
    network, items = RowPerItem(scorer, shared_query), torch.arange(len(trained.log.items))
    state, (conditions,) = scorer.fold(np.array([3]))[1], scorer.histories.tensors(trained.log.conditions[5:6])
    rows = 1 if shared_query else len(items)
    scores = network(network.user_vector(state).expand(rows, -1), items, conditions.expand(rows, -1))
    assert scores.allclose(scorer.model.score(scorer.model.query(state, conditions), scorer.ranking)[0], atol=1e-4)


def test_the_device_benchmark_finds_the_samples_rules_tags_and_places(sample_bundle, tmp_path):
    parts = [f"--part={part}" for part in ("raw", "filters", "size")]
    done = CliRunner().invoke(device.main, [str(sample_bundle.parent), *parts, "--json", str(tmp_path / "out.json")])
    assert done.exit_code == 0, done.output
    tables = json.loads((tmp_path / "out.json").read_text())["tables"]
    assert [row["Call"] for row in tables["Raw readings against labels"]] == ["labels", "raw readings"]
    filters = [row["Call"] for row in tables["Filters"]]
    assert filters[-4:] == ["tags, one", "any_tags, three", "a sensed position", "within_m, 1,000"]
    assert tables["Size"][0]["Bytes"] == sum(file.stat().st_size for file in sample_bundle.iterdir())


def test_a_command_that_fails_is_reported_and_not_timed(tmp_path):
    with pytest.raises(click.ClickException, match=r"status 1\.\n.*no bundle"):
        commands.run(["cars-recommend", tmp_path, "1"])


def test_the_plot_takes_the_fastest_faiss_index_that_reaches_the_recall(tmp_path):
    indexes = [("Flat", 9, 1), ("IVF8", 5, 0.98), ("IVF64", 7, 0.97), ("HNSW16", 2, 0.9)]
    rows = [{"Route": f"faiss {name}", "p50, µs": time, "Recall@10": recall} for name, time, recall in indexes]
    (tmp_path / "in.json").write_text(json.dumps({"model": "aenn", "items": 100, "tables": {"Top 10": rows}}))
    lines = latency_plot.read_lines([tmp_path / "in.json"])["aenn"]
    assert lines == {"faiss Flat": {100: 9}, latency_plot.BEST_INDEX: {100: 5}}
