import json
import shutil

import pytest
from click.testing import CliRunner

from runtime.commands.bench import main
from runtime.diagnostics.bench import _run_new_process

QUICK = ["--calls", "200", "--starts", "1"]


def bench(bundle, *words):
    return CliRunner().invoke(main, [str(bundle), *words])


@pytest.fixture
def bundle_alone(sample_bundle, tmp_path):
    return shutil.copytree(sample_bundle, tmp_path / "bundle")


def test_the_report_of_a_bundle_with_its_users(sample_bundle):
    report = json.loads(bench(sample_bundle, *QUICK, "--json").output)
    assert (report["histories"], report["users"], report["calls"]) == ("users file", 100, 200)
    assert report["bundle_bytes"] == sum(file.stat().st_size for file in sample_bundle.iterdir())
    for name in ("latency_us", "raw_readings_latency_us", "first_call_latency_us"):
        assert 0 < report[name]["p50"] <= report[name]["p95"] <= report[name]["p99"]
    assert report["memory_bytes"] > report["bare_onnxruntime_memory_bytes"] > 10**7


def test_without_a_users_file_histories_are_synthetic_and_the_real_profiles_stay_closed(bundle_alone, monkeypatch):
    real = bundle_alone.parent / "profiles.sqlite"
    real.write_text("opening this would be an error")
    monkeypatch.setenv("CARS_PROFILES", str(real))
    output = bench(bundle_alone, *QUICK).output
    assert "100 users with synthetic histories" in output and "p99" in output and "Users file" not in output
    assert real.read_text() == "opening this would be an error"
    assert set(bundle_alone.parent.iterdir()) == {bundle_alone, real}


def test_memory_is_the_new_processs_own():
    idle, busy = (_run_new_process(f"data = b'x' * {size}", [])[1] for size in (1, 50_000_000))
    assert busy - idle == pytest.approx(50_000_000, rel=0.05)


def test_verify_passes_a_sound_bundle_and_names_an_altered_file(bundle_alone):
    assert bench(bundle_alone, "--verify").exit_code == 0
    largest = max(bundle_alone.glob("*.onnx"), key=lambda file: file.stat().st_size)
    altered = bytearray(largest.read_bytes())
    altered[len(altered) // 2] ^= 1
    largest.write_bytes(altered)
    outcome = bench(bundle_alone, "--verify")
    assert outcome.exit_code == 1 and largest.name in outcome.output


def test_a_missing_bundle_gets_a_message(tmp_path):
    outcome = bench(tmp_path / "none")
    assert outcome.exit_code == 1 and "none" in outcome.output
