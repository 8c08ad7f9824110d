"""The client that docs/bundle.md points to gives the runtime's answer."""

import json
import sys

import pytest

import runtime
from tests.programs import ROOT, run


def test_the_minimal_client_answers_like_the_runtime(sample_bundle, tmp_path):
    scores = json.loads(run(sys.executable, ROOT / "examples" / "minimal_client.py", sample_bundle))
    with runtime.load(sample_bundle, profiles=tmp_path / "profiles.sqlite") as rec:
        rec.feedback("someone new", "olive-park", {"time": "2025-06-07T09:00+02:00"}, rating=5)
        rec.feedback("someone new", "my-balcony", {"time": "2025-06-07T09:40+02:00"})
        expected = rec.recommend("someone new", {"time": "2025-06-07T10:15+02:00"}, exact=True)
    assert list(scores) == [entry.item for entry in expected]
    assert list(scores.values()) == pytest.approx([entry.score for entry in expected], abs=1e-4)
