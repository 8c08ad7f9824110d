"""What `evaluate` returns: the findings, with the ways to show them."""

import json
from dataclasses import asdict
from pathlib import Path

from trainer.evaluation.report import save_report
from trainer.evaluation.results import Findings
from trainer.evaluation.text import as_text


class Evaluation(Findings):
    def __str__(self) -> str:
        return as_text(self)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, allow_nan=False)

    def save_report(self, path: str | Path) -> None:
        """Write one HTML file that needs nothing else to be read."""
        save_report(self, Path(path))
