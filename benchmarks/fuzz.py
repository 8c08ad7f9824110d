"""Feed damaged copies of valid input to each parser, and report any exception that is not a CarsError.

python -m benchmarks.fuzz models/aenn-int8

BUNDLE must be of the built-in sample. It is only read. The same --seed gives the same inputs in the same order.
"""

import json
import random
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import click

import runtime
from benchmarks import fuzz_inputs as inputs
from benchmarks.report import SHOW_DEFAULTS
from runtime.bundle.manifest import MANIFEST, encode_manifest, read_manifest
from runtime.bundle.paths import find_bundle, users_path
from runtime.context import ContextReader
from runtime.context.reference import reference_cases
from runtime.errors import CarsError
from runtime.gateway.stream import Stream
from runtime.personal.profiles import Profile, Profiles
from runtime.personal.profiles_csv import read_csv, write_csv
from runtime.personal.users_file import UsersFile
from runtime.recommender import Recommender
from trainer.reading import ReadOptions, read_catalogue, read_log


class Target(NamedTuple):
    seeds: dict[str, bytes]  # by file name
    parse: Callable[[Path], object]


def targets(bundle: Path, scratch: Path, recommender: Recommender) -> dict[str, Target]:
    log, rules = scratch / "valid.csv", scratch / "valid.toml"
    log.write_text(inputs.LOG, "utf-8")
    rules.write_text(inputs.RULES, "utf-8")
    application = read_log(log, ReadOptions(context=rules)).log
    reader, stream = ContextReader(application.context), Stream(recommender)
    copy = Path(shutil.copytree(bundle, scratch / "bundle"))

    def train_with_rules(path: Path) -> None:
        reference_cases(read_log(log, ReadOptions(context=path)).log.context)

    def read_readings(path: Path) -> None:
        json.dumps(reader.read(json.loads(path.read_bytes())), allow_nan=False)

    def answer(path: Path) -> None:
        reply = stream.answer_line(path.read_bytes())
        json.dumps(reply, allow_nan=False)
        if not reply["ok"]:
            raise CarsError(reply["error"])

    def import_and_export(path: Path) -> None:
        (scratch / "imported.sqlite").unlink(missing_ok=True)
        with closing(Profiles(scratch / "imported.sqlite")) as profiles:
            profiles.merge({user: Profile(events) for user, events in read_csv(path).items()})
            write_csv(scratch / "exported.csv", {user: profiles.read(user).events for user in profiles.users()})

    def read_users(path: Path) -> None:
        with closing(UsersFile(path)) as users:
            for user in ("1", "nobody", *users.names(5)):
                users.read(user, limit=10)
            users.check()

    def load(path: Path) -> None:
        """With a fresh checksum, since otherwise no input would get past it."""
        if isinstance(manifest := json.loads(path.read_bytes()), dict):
            (copy / MANIFEST).write_bytes(encode_manifest(manifest))
            with runtime.load(copy, scratch / "profiles.sqlite") as loaded:
                loaded.recommend("ana", inputs.SAMPLE_READINGS, tags=["outdoor"], within_m=5_000)
                loaded.explain("ana", loaded.recommend("ana", new_only=True)[0].item, inputs.SAMPLE_READINGS)
                loaded.predict("ana", ["amber-cafe"], inputs.SAMPLE_READINGS)

    def as_json(value: Any) -> bytes:
        return json.dumps(value).encode()

    return {
        "log": Target(inputs.text_logs(), read_log),
        "real-shapes": Target(inputs.real_shapes(), read_log),
        "joined-logs": Target(inputs.real_shapes(), lambda path: read_log([application, path])),
        "packed-log": Target(inputs.packed_logs(), read_log),
        "log-with-rules": Target(
            {"log.csv": log.read_bytes()}, lambda path: read_log(path, ReadOptions(context=rules))
        ),
        "items": Target(inputs.item_files(), read_catalogue),
        "rules": Target({"context.toml": rules.read_bytes()}, train_with_rules),
        "readings": Target({"readings.json": as_json(inputs.READINGS)}, read_readings),
        "stream": Target({f"{message['type']}.line": as_json(message) for message in inputs.MESSAGES}, answer),
        "import": Target({"export.csv": inputs.EXPORT.encode()}, import_and_export),
        "users-file": Target({"bundle.users": users_path(bundle).read_bytes()}, read_users),
        "manifest": Target({"manifest.json": as_json(read_manifest(bundle))}, load),
    }


def fuzz(name: str, target: Target, seconds: float, seed: int, scratch: Path, found: Path) -> int:
    """Keep one input for each line of ours that lets an exception out, and return their number."""
    rng, faults, outcomes = random.Random(f"{seed} {name}"), set(), Counter[str]()
    end_s = time.monotonic() + seconds
    while time.monotonic() < end_s:
        file_name, content = rng.choice(list(target.seeds.items()))
        path = scratch / file_name
        path.write_bytes(inputs.mutated(file_name, content, rng))
        try:
            target.parse(path)
            outcomes["read"] += 1
        except CarsError:
            outcomes["refused"] += 1
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a panic in a Rust library is no Exception
            outcomes["crashed"] += 1
            frame = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_ours(frame.filename)][-1]
            if (fault := (type(error), frame.filename, frame.lineno)) not in faults:
                faults.add(fault)
                found.mkdir(parents=True, exist_ok=True)
                kept = shutil.copy(path, found / f"{name}-{len(faults)}-{file_name}")
                click.echo(f"{kept}: {frame.filename}:{frame.lineno}: {error!r:.200}")
    click.echo(f"{name}: " + ", ".join(f"{outcomes[kind]:,} {kind}" for kind in ("read", "refused", "crashed")))
    return len(faults)


def _is_ours(file_name: str) -> bool:
    return Path(file_name).parent.name == "benchmarks" or bool({"runtime", "trainer"} & set(Path(file_name).parts))


@click.command(help=__doc__, context_settings=SHOW_DEFAULTS)
@click.argument("bundle", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--target", "chosen", multiple=True, help="Fuzz this parser alone. Repeatable.")
@click.option("--seconds", default=20.0, help="For each parser.")
@click.option("--seed", default=0)
@click.option("--found", type=click.Path(path_type=Path), default="build/fuzz", help="Where failing inputs are kept.")
def main(bundle: Path, chosen: tuple[str, ...], seconds: float, seed: int, found: Path) -> None:
    bundle = find_bundle(bundle)
    with tempfile.TemporaryDirectory() as folder, runtime.load(bundle, Path(folder, "profiles.sqlite")) as recommender:
        known = targets(bundle, Path(folder), recommender)
        if unknown := set(chosen) - set(known):
            raise click.UsageError(f"There is no target {min(unknown)!r}. Choose from: {', '.join(known)}.")
        warnings.simplefilter("error", RuntimeWarning)  # an overflow in numpy is a fault too
        faults = sum(fuzz(name, known[name], seconds, seed, Path(folder), found) for name in chosen or known)
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
