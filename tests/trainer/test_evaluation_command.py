"""cars-eval's table, JSON and report."""

import json
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from click.testing import CliRunner

from tests.evaluation import planted_log, use_counting_model
from trainer.commands.evaluate import main

MARKUP = "<script>$\\x{$ & 天気"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def cars_eval(tmp_path, monkeypatch):
    use_counting_model(monkeypatch)
    monkeypatch.chdir(tmp_path)

    def run(frame, *arguments):
        frame.to_csv("log.csv", index=False)
        return CliRunner().invoke(main, ["log.csv", *arguments], catch_exceptions=False)

    return run


def test_the_table_and_the_json_hold_the_same_figures(cars_eval):
    frame = planted_log()
    frame = frame.assign(half=frame.index % 2, team=frame["user"].str[-1])
    arguments = ["--fold-column", "half", "--fold-column", "new-users=team", "--max-folds", "6"]
    printed, as_json = cars_eval(frame, *arguments), cars_eval(frame, *arguments, "--json")
    results = json.loads(as_json.stdout)["results"]
    assert [results[name]["folds"] for name in ("repeat", "discover", "new-users-0")] == [2, 5, 6]
    assert all(text in as_json.stderr for text in ("960 rows, 40 users, 40 items", "Fold 1 of"))
    for task in results.values():
        for metrics in task["metrics"].values():
            assert "{mean:.3f} ±{standard_error:.3f}".format(**metrics["MAP@10"]) in printed.stdout


@pytest.mark.filterwarnings("error")
def test_the_report_stands_alone_and_shows_users_text_as_text(cars_eval, tmp_path):
    frame = planted_log().rename(columns={"weather": MARKUP}).replace({"a": "<b>a</b>", "b": "\x1b[2J"})
    result = cars_eval(frame, "--protocol", "discover", "--report", "report.html")
    page = Page(tmp_path / "report.html")
    assert not set(page.tags) & {"script", "b"}
    assert all(text in page.text for text in (MARKUP, "<b>a</b>", "The context earns its keep"))
    assert "\x1b" not in page.text + result.output
    assert page.links == []
    assert page.tags.count("svg") == 4 + 2  # a bar for each system and each dimension


def test_the_report_lists_every_dimension_by_its_whole_name(cars_eval, tmp_path):
    frame, rng = planted_log(), np.random.default_rng(1)
    names = [f"the living room's left window sensor {letter}" for letter in "abcdefghijklmnopqrst"]
    frame = frame.rename(columns={"weather": names[0]}).assign(
        **{name: rng.choice(["x", "y"], 960) for name in names[1:]}
    )
    cars_eval(frame, "--protocol", "discover", "--max-folds", "1", "--report", "r.html")
    text = " ".join(Page(tmp_path / "r.html").text.split())
    findings = dict(re.findall(r"(the living room's left window sensor \w) \S+ ±\S+ (matters|changes nothing)", text))
    assert findings == dict.fromkeys(names, "changes nothing") | {names[0]: "matters"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("columns", "why"), [(["user", "item"], "has no context"), (["user", "item", "rating", "weather"], "not tested")]
)
def test_one_user_gets_a_report(cars_eval, tmp_path, columns, why):
    frame = planted_log(users=1, events=80)[columns]
    assert cars_eval(frame.assign(part=frame.index % 2), "--fold-column", "part", "--report", "r.html").exit_code == 0
    page = Page(tmp_path / "r.html")
    assert "There is no telling" in page.text
    findings = page.text.partition("Which context matters")[2].partition("All figures")[0]
    assert why in findings and "within noise" not in findings


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--report", "log.csv"], "ends in .html"),
        (["--report", "missing/report.html"], "not a folder"),
        (["--fold-column", "noise", "--fold-column", "weather"], "two fold columns for repeat"),
    ],
)
def test_bad_options_get_one_message(cars_eval, arguments, message):
    result = cars_eval(planted_log(), *arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_help_does_not_wait_for_the_training_stack():
    code = "import sys, trainer.commands.evaluate; print(sorted({'pandas', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
