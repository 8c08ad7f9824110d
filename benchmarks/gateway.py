"""cars-serve on Linux: requests a second, idle CPU, memory, and events lost or doubled by kills under load.

python -m benchmarks.gateway models/aenn-int8
"""

import asyncio
import json
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import click

from benchmarks.serving import Client, Server, serving
from benchmarks.workload import real_requests
from runtime.bundle.paths import find_bundle
from runtime.diagnostics.bench import hardware_name

CONNECTIONS = 8
WRITERS = 3
LONGEST_LIFE_S = 0.1


def cpu_s(server: Server) -> float:
    """Of all its threads, to the nanosecond."""
    tasks = Path(f"/proc/{server.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def peak_mb(server: Server) -> float:
    return int(Path(f"/proc/{server.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


async def keep_asking(port: int, requests: list[bytes], seconds: float) -> int:
    """A bare client, so that the server is the slower side. Each request waits for the answer before it."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    end, answered = time.monotonic() + seconds, 0
    for body in cycle(requests):
        if time.monotonic() > end:
            break
        writer.write(
            b"POST /v1/recommend HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
        )
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"Content-Length: (\d+)", head)[1]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(answer.decode())
        answered += 1
    writer.close()
    return answered


def under_load(bundle: Path, seconds: float) -> dict[str, float]:
    pairs, _ = real_requests(find_bundle(bundle), random.Random(0))
    bodies = [json.dumps({"user": user, "context": sensed}).encode() for user, sensed in pairs]

    cores = os.sched_getaffinity(0)

    async def load(port: int, seconds: float) -> int:
        shares = (bodies[start::CONNECTIONS] for start in range(CONNECTIONS))
        os.sched_setaffinity(0, {min(cores)})  # off the server's core, where there is another
        try:
            return sum(await asyncio.gather(*(keep_asking(port, share, seconds) for share in shares)))
        finally:
            os.sched_setaffinity(0, cores)

    with tempfile.TemporaryDirectory() as folder, serving(bundle, "--profiles", Path(folder, "profiles")) as server:
        os.sched_setaffinity(server.process.pid, {max(cores)})
        server.ask("feedback", user="someone", item="something")  # a gateway in use has profiles to look at
        asyncio.run(load(server.port, seconds / 5))
        started_s, before_s = time.monotonic(), cpu_s(server)
        answered = asyncio.run(load(server.port, seconds))
        wall_s, busy_s = time.monotonic() - started_s, cpu_s(server) - before_s
        time.sleep(0.2)  # the connections close
        before_s = cpu_s(server)
        time.sleep(seconds)
        return {
            "Top-10 requests a second": round(answered / wall_s),
            "Per second of the server's CPU": round(answered / busy_s),
            "Idle CPU, ms a second": round((cpu_s(server) - before_s) / seconds * 1000, 3),
            "Peak resident memory, MB": round(peak_mb(server), 1),
        }


class Kills(NamedTuple):
    acknowledged: int
    lost: int
    doubled: int


class Writer:
    """A client that sends a feedback again, under the same event_id, until it is acknowledged."""

    def __init__(self, user: str) -> None:
        self.user, self.acknowledged = user, 0

    def event(self, number: int) -> dict[str, Any]:
        return {"user": self.user, "item": f"item-{number}", "event_id": f"event-{number}"}

    def write(self, port: int, most: int = sys.maxsize) -> None:
        client = Client(port)
        with suppress(OSError, HTTPException):  # the kill
            for _ in range(most):
                if not (answer := client.ask("feedback", **self.event(self.acknowledged)))["ok"]:
                    raise RuntimeError(answer["error"])
                self.acknowledged += 1
                client.ask("recommend", user=self.user)


def kill_under_load(bundle: Path, kills: int, seed: int = 0) -> Kills:
    """Every server uses the same profiles, so each but the first starts from what a kill left behind."""
    rng, writers = random.Random(seed), [Writer(f"writer-{number}") for number in range(WRITERS)]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(WRITERS) as pool:
        arguments = bundle, "--profiles", Path(folder, "profiles")
        for _ in range(kills):
            with serving(*arguments) as server:
                before = sum(writer.acknowledged for writer in writers)
                running = [pool.submit(writer.write, server.port) for writer in writers]
                while sum(writer.acknowledged for writer in writers) == before and not running[0].done():
                    time.sleep(0.001)
                time.sleep(rng.uniform(0, LONGEST_LIFE_S))
            for each in running:
                each.result()
        stored, wanted = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        with serving(*arguments) as server:
            for writer in writers:
                writer.write(server.port, most=1)
                wanted.update((writer.user, writer.event(number)["item"]) for number in range(writer.acknowledged))
                stored.update(
                    (writer.user, event["item"]) for event in server.ask("history", user=writer.user)["events"]
                )
    return Kills(wanted.total(), (wanted - stored).total(), (stored - wanted).total())


@click.command(help=__doc__)
@click.argument("bundle", type=click.Path(exists=True, path_type=Path))
@click.option("--seconds", type=click.FloatRange(0), default=10, show_default=True, help="Of load, then of rest.")
@click.option("--kills", type=click.IntRange(0), default=200, show_default=True)
def main(bundle: Path, seconds: float, kills: int) -> None:
    click.echo(hardware_name())
    for name, figure in under_load(bundle, seconds).items() if seconds else ():
        click.echo(f"{name}: {figure:,}")
    if kills:
        outcome = kill_under_load(bundle, kills)
        click.echo(
            f"{kills} kills: {outcome.acknowledged:,} events acknowledged, {outcome.lost} lost, "
            f"{outcome.doubled} stored twice."
        )
        sys.exit(1 if outcome.lost or outcome.doubled else 0)


if __name__ == "__main__":
    main()
