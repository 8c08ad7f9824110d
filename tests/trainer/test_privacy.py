"""What can be shared holds nothing of any one person, and what cannot says so."""

import base64
import json
import random
import re
import uuid
from dataclasses import replace

import pandas as pd
import pytest
from click.testing import CliRunner

import trainer
from exporter import command
from runtime.bundle.manifest import read_manifest
from runtime.context.reference import reference_cases
from tests.phone.conftest import client  # noqa: F401
from tests.phone.driving import SERVE
from tests.programs import run
from tests.synthetic import planted_log
from trainer.privacy import FEWEST_USERS, why_personal
from trainer.reading import ReadOptions, join_logs, read_log

SYLLABLES = ["zor", "quil", "vex", "thra", "plom", "xen", "grul", "wib"]


def word(rng):
    return "".join(rng.choices(SYLLABLES, k=4))


KINDS = {
    "e-mail": lambda rng: f"{word(rng)}@example.org",
    "IPv4": lambda rng: f"198.51.{rng.randrange(256)}.{rng.randrange(256)}",
    "IPv6": lambda rng: f"2001:db8::{rng.getrandbits(16):x}",
    "MAC": lambda rng: ":".join(f"{rng.getrandbits(8):02x}" for _ in range(6)),
    "phone": lambda rng: rng.choice(["+1 202 555 {}", "(202) 555-{}", "0202555{}"]).format(rng.randrange(1000, 9999)),
    "URL": lambda rng: f"https://example.org/~{word(rng)}",
    "street": lambda rng: f"{rng.randrange(1, 99)} {word(rng).title()} Street",
    "UUID": lambda rng: str(uuid.UUID(int=rng.getrandbits(128))),
    "ID": lambda rng: f"cust_{rng.randrange(10**5, 10**6)}",
    "note": lambda rng: f"told {word(rng)} about the results of the scan today",
}


def planted(seed, users, rows_each=8):
    """A log with personal strings under names that do not give them away, and those strings."""
    rng = random.Random(seed)
    log, secrets = planted_log(users, rows_each, others=12, seed=seed), []
    for number, make in enumerate(KINDS.values()):
        pool = [make(rng) for _ in range(rng.choice([1, 2, 5, users, len(log)]))]
        filler = rng.choice([[], [""], ["plain", "usual"]]) * rng.choice([1, 3 * len(pool)])
        log[f"field {chr(97 + number)}"] = rng.choices(pool + filler, k=len(log))
        secrets += pool
    if users >= FEWEST_USERS:  # no pattern tells a clinic's name from any other label
        for column, owners in (("weather", 1), ("company", 2)):
            secrets.append(f"{word(rng)} clinic")
            log.loc[[owner * rows_each + row for owner in range(owners) for row in (0, 1)], column] = secrets[-1]
        log["user"] = log["user"].map({user: f"{word(rng)}-{user}" for user in log["user"].unique()})
        secrets += log["user"].unique().tolist()
    if rng.random() < 0.5:  # rows of a device's export
        exported = rng.choice([1, len(log)])
        log["event_id"] = [f"e{row + 1:016x}" if row < exported else "" for row in range(len(log))]
    return log, secrets


def leaked(secrets, text):
    return [secret for secret in secrets if secret.lower() in text.lower()]


@pytest.mark.parametrize("seed", range(24))
def test_no_planted_string_reaches_the_spec_or_the_summary(seed):
    log, secrets = planted(seed, users=[1, 3, FEWEST_USERS, 61][seed % 4])
    reading = read_log(log)
    assert {"weather", "company"} <= set(reading.log.dimensions)
    spec = reading.log.context
    assert leaked(secrets, json.dumps([spec, reference_cases(spec), reading.summary])) == []


def text_of(path):
    """With the report's plots decoded."""
    text = path.read_bytes().decode("latin-1")
    return text + "".join(base64.b64decode(plot).decode() for plot in re.findall(r"svg\+xml;base64,([\w+/=]+)", text))


def published(log, folder):
    trainer.train(log, recipe="paper", dir=folder)
    return folder / "aenn-int8", CliRunner().invoke(command.main, ["--dir", str(folder)]).output


def report_of(log, path):
    trainer.evaluate(log, recipe="paper", protocols=["repeat"], max_folds=1, max_queries=20).save_report(path)
    return path


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    log, secrets = planted(seed=3, users=24)
    return *published(log, tmp_path_factory.mktemp("shared")), log, secrets


def test_no_planted_string_reaches_a_bundle_or_a_report(shared, tmp_path):
    bundle, said, log, secrets = shared
    assert "It can ship in an app" in said
    everything = "".join(map(text_of, [*bundle.iterdir(), report_of(log, tmp_path / "report.html")]))
    assert leaked([*secrets, "friends", "place-3"], everything) == ["friends", "place-3"]


def test_no_planted_string_reaches_a_site(shared, client, tmp_path):  # noqa: F811
    bundle, _, _, secrets = shared
    run(*SERVE, bundle, "--out", tmp_path)
    everything = "".join(text_of(path) for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".wasm")
    assert leaked([*secrets, "place-3"], everything) == ["place-3"]


def test_a_bundle_of_a_few_people_is_personal(tmp_path):
    log = planted_log(users=3, events_each=20, others=6)
    bundle, said = published(log, tmp_path)
    assert "It is personal, because the log has 3 users" in said
    assert "can ship" not in said
    assert read_manifest(bundle)["personal"]
    report = report_of(log, tmp_path / "report.html")
    assert "This report is personal" in report.read_text()
    assert {path.stat().st_mode & 0o77 for path in (*bundle.iterdir(), report)} == {0}
    assert "give --personal" in run(*SERVE, bundle, "--out", tmp_path / "site", status=1)
    assert not (tmp_path / "site").exists()


def test_a_crowd_must_really_hide_someone():
    crowd = planted_log(users=FEWEST_USERS, events_each=4)
    log = read_log(crowd).log
    assert why_personal(log) is None
    assert "one user's" in why_personal(read_log(pd.concat([crowd, planted_log(1, 100)])).log)
    conditions = log.conditions.copy()  # as release 0.1 could leave them
    conditions[(conditions[:, 0] == 1) & (log.user > 1), 0] = 0
    assert "a label of 'weather'" in why_personal(replace(log, conditions=conditions))
    log.context["dimensions"][0]["labels"][0] = "198.51.100.7"
    assert "a label of 'weather' is an address" in why_personal(log)


def test_the_owner_can_ask_for_a_column_and_declare_a_rare_label(tmp_path):
    log = planted_log(users=FEWEST_USERS, events_each=4).assign(store_id=["S-10001", "S-10002"] * 40)
    log.loc[0, "weather"] = "hail"
    (rules := tmp_path / "context.toml").write_text('weather.values = { hail = "hail", sunny = "sunny" }')
    assert "store_id" not in read_log(log).log.dimensions
    read = read_log(log, ReadOptions(as_context=["store_id"], context=rules)).log
    labels = {each["name"]: each["labels"] for each in read.context["dimensions"]}
    assert (labels["store_id"], labels["weather"][0], why_personal(read)) == (["S-10001", "S-10002"], "hail", None)
    assert join_logs(read, {}).log.context == read.context
