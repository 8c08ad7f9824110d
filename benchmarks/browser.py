"""Time the JavaScript client in headless Chromium, against the stock ONNX route in the same page.

python -m benchmarks.browser DIR --model aenn

DIR holds a trained model and its int8 export, and gives the users.
It needs Node.js and Chromium (`chromium` on the PATH, or $CHROMIUM).
"""

import json
import os
import random
import shutil
import subprocess
import tempfile
import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

import click
import numpy as np

import runtime
from benchmarks.report import SHOW_DEFAULTS, Row, json_option, report
from benchmarks.stock import write_stock_model
from benchmarks.workload import REQUESTS_PER_USER, bundle_in, describe, directory_argument, real_requests
from examples.phone.server import make_server
from examples.phone.static_site import write_site
from runtime.bundle.opened import Bundle
from runtime.bundle.paths import find_bundle
from runtime.commands import clear_errors
from runtime.errors import InputError
from trainer.commands.shared import model_option

SLOWDOWN = 4
ROWS = {
    "ours": "A repeated list",
    "stock": "That list by the stock route",
    "after": "The list after a feedback",
    "feedback": "The feedback with its fold, not stored",
    "first": "A user's first list, with the fold of their history",
    "position": "A list with a sensed position",
    "tags": "A list with `tags`",
    "within": "A list with `withinM`",
    "similar": "`similar`",
    "explain": "`explain` of the top item",
}
REPLAYED = 10  # each user's latest events


def sample_users(trained: Bundle, timed: Bundle, count: int) -> list[dict[str, Any]]:
    """The first `count` users of the workload, each with their history and their requests."""

    def accepted(sensed: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in sensed.items() if value and name in timed.context.names}

    contexts = defaultdict(list)
    for user, sensed in real_requests(trained.folder, random.Random(0))[0]:
        contexts[user].append(sensed)
    sampled = []
    with tempfile.TemporaryDirectory() as scratch, runtime.load(trained.folder, Path(scratch, "profiles")) as server:
        for user, own in list(contexts.items())[:count]:
            events, own = server.history(user)[-trained.window :], own[:REQUESTS_PER_USER]
            replayed = [
                event | {"sensed": accepted({"time": event["time"]} | event["labels"])} for event in events[-REPLAYED:]
            ]
            sampled.append(
                {
                    "events": events[:-REPLAYED],
                    "replayed": replayed,
                    "contexts": list(map(accepted, own)),
                    "conditions": list(map(trained.context.encode, own)),
                }
            )
    return sampled


def measure(directory: Path, trained: Bundle, timed: Bundle, users: list[dict[str, Any]]) -> dict[str, Any]:
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if chromium is None:
        raise InputError("Chromium was not found. Install it, or give its path in CHROMIUM.")
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder)
        write_site(timed.folder, site, personal=True)
        stock_rows = write_stock_model(directory, trained.manifest["model"], site / "stock.onnx")
        job = {"users": users, "stockItems": trained.unknown, "stockRows": stock_rows}
        (site / "job.json").write_text(json.dumps(job))
        (site / "blank.html").write_text("<!doctype html>")
        shutil.copy(Path(__file__).with_name("browser_page.mjs"), site / "page.js")
        with make_server(site, "127.0.0.1", 0) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}/blank.html"
            command = ["node", str(Path(__file__).with_suffix(".mjs")), chromium, url, str(SLOWDOWN)]
            try:
                return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))
            finally:
                server.shutdown()


def summarise(times_ms: dict[str, list[float]]) -> list[Row]:
    """The mean is shown because a throttle pauses in bursts, which a short request may slip between."""
    return [
        {
            "Call": label,
            "Calls": len(times_ms[key]),
            "p50, ms": float(np.median(times_ms[key])),
            "p95, ms": float(np.percentile(times_ms[key], 95)),
            "Mean, ms": float(np.mean(times_ms[key])),
            "p50 over a repeated list": float(np.median(times_ms[key]) / np.median(times_ms["ours"])),
        }
        for key, label in ROWS.items()
        if times_ms.get(key)
    ]


@click.command(help=__doc__, context_settings=SHOW_DEFAULTS)
@directory_argument
@model_option
@click.option("--users", type=click.IntRange(1), default=50, help="At most this many of the workload's users.")
@click.option("--bundle", type=click.Path(path_type=Path), help="Time this one on those users, such as cars-init's.")
@json_option
def main(directory: Path, model: str, users: int, bundle: Path | None, json_file: Path | None) -> None:
    with clear_errors():
        trained = Bundle(bundle_in(directory, model))
        timed = Bundle(find_bundle(bundle)) if bundle else trained
        sampled = sample_users(trained, timed, users)
        found = measure(directory, trained, timed, sampled)
    times_ms, throttled_ms = found["times"], found["throttled"]
    heading = (
        f"{describe(timed)} Chromium {found['chromium']}, onnxruntime-web {found['onnxruntime']}, "
        f"a clock of {1000 * found['tick_ms']:.0f} µs steps. {len(sampled)} users, "
        f"with a median history of {np.median([len(user['events']) + REPLAYED for user in sampled]):,.0f} events."
    )
    if np.median(throttled_ms["ours"]) < 0.75 * SLOWDOWN * np.median(times_ms["ours"]):
        heading += "\nDo not trust the throttled rows: the throttle slowed too little. It needs an idle core."
    tables = {"In a browser": summarise(times_ms), f"With the CPU throttled {SLOWDOWN}x": summarise(throttled_ms)}
    report(heading, tables, json_file)


if __name__ == "__main__":
    main()
