"""cars-train and cars-export, as a user meets them."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from exporter.command import main as cars_export
from runtime.commands.recommend import main as cars_recommend
from runtime.limits import MAX_DIMENSIONS
from tests.synthetic import planted_log
from trainer.commands.train import main as cars_train

TOO_WIDE = ",".join(["user,item", *(f"d{n}" for n in range(MAX_DIMENSIONS + 1))]) + "\nana,tea"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, words, status=0):
    outcome = CliRunner().invoke(command, words, catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


@pytest.mark.parametrize(
    ("command", "words", "log", "causes"),
    [
        (cars_train, "absent.csv", "", ["absent.csv"]),
        (cars_train, "log.csv", "user,rating\nana,5\n", ["item", "--item"]),
        (cars_train, "log.csv --rating marks", "user,item,rating\nana,tea,5\n", ["marks"]),
        (cars_train, "log.csv", "user,item,rating\nana,tea,5\nbo,tea,great\n", ["line 3", "'great'", "not a number"]),
        (cars_train, "log.csv --items absent.csv", "user,item\nana,tea\n", ["absent.csv"]),
        (cars_train, "log.csv --context absent.toml", "user,item\nana,tea\n", ["absent.toml"]),
        (cars_train, "log.csv", TOO_WIDE + ",on" * (MAX_DIMENSIONS + 1), [f"limit is {MAX_DIMENSIONS}"]),
        (cars_export, "--model caw-neumf", "", ["no trained caw-neumf model", "cars-train --model caw-neumf"]),
        (cars_recommend, "models ana", "", ["no bundle", "cars-export"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(command, words, log, causes):
    Path("log.csv").write_text(log)
    (line,) = run(command, words, status=1).splitlines()
    assert [cause for cause in causes if cause not in line] == [], line
    assert list(Path().iterdir()) == [Path("log.csv")]


def title_of(item):
    return json.loads(run(cars_recommend, f"app ana --only {item} --json"))["items"][0]["title"]


@pytest.mark.parametrize("items_encoding", ["cp1252", "utf-8"])
def test_from_a_log_and_item_files_to_a_list(items_encoding):
    log = planted_log(users=8, events_each=10, others=6).rename(columns={"item": "sight"}).replace("beach", "café")
    log.to_csv("log.csv", index=False, encoding="cp1252")
    Path("items.csv").write_text("sight,title,price\ncafé,Le Café,3\n", items_encoding)
    said = run(cars_train, "log.csv --item sight --encoding cp1252 --items items.csv --recipe paper --dir app")
    assert "80 rows, 8 users, 8 items" in said
    assert "items.csv: 1 item, from 'sight', 'title'. Not used: 'price'." in said
    assert "The item file lacks 7 items of the log" in said
    assert "Next: cars-export --model aenn --dir app" in said
    assert "Writing the checkpoint" in said

    Path("more.csv").write_text("sight,title\nlido,Piscine d'été\n", items_encoding)
    said = run(cars_export, f"--items more.csv --item sight --encoding {items_encoding} --quantize none --dir app")
    assert "more.csv: 1 item, from 'sight', 'title'." in said
    assert "top-10 overlap    1.000" in said
    assert "Published app/aenn-fp32" in said
    assert (title_of("café"), title_of("lido")) == ("Le Café", "Piscine d'été")
