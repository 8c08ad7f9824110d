"""cars-profiles: look after the personal data that lies beside a bundle."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from runtime.commands import clear_errors
from runtime.errors import InputError
from runtime.text import as_id, printable

if TYPE_CHECKING:
    from runtime.personal.profiles import Merged, Profiles
    from runtime.personal.users_file import UsersFile

_ELSEWHERE = "If they are kept elsewhere, name them with --profiles."


@click.group()
@click.version_option(package_name="cars-edge")
def main() -> None:
    """List, export, import, back up, restore, extract, erase and check what a device knows about its users.

    SOURCE is a bundle, which stands for its profiles and its users file, or a profiles file by itself.
    """


def _takes_source(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "--profiles",
        "profiles_file",
        type=click.Path(path_type=Path),
        help="The bundle's profiles.  [default: $CARS_PROFILES, else beside the bundle]",
    )(command)
    return click.argument("source", type=click.Path(exists=True, path_type=Path))(command)


@main.command("list")
@_takes_source
@click.option("--trained", is_flag=True, help="Add the users whom only the users file knows.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON list.")
def list_users(source: Path, profiles_file: Path | None, trained: bool, as_json: bool) -> None:
    """List the users who have feedback or places."""
    with _opened(source, profiles_file) as (profiles, users_file):
        trained_events = users_file.event_counts() if users_file else {}
        rows: list[dict[str, Any]] = []
        stored = set(profiles.users())
        for user in sorted(stored.union(trained_events if trained else ())):
            events, places, forgotten_order, _ = profiles.read(user)
            if forgotten_order is None or user in stored:
                rows.append(
                    {
                        "user": user,
                        "events": len(events),
                        "trained_events": trained_events.get(user, 0) if forgotten_order is None else 0,
                        "places": [place.name for place in places],
                    }
                )
        if as_json:
            click.echo(json.dumps(rows))
        elif not rows:
            _say(f"No users in {profiles.path}.")
        else:
            _say("  Events   Trained  User (places)")
            for row in rows:
                names = f" ({', '.join(row['places'])})" if row["places"] else ""
                _say(f"{row['events']:>8,}  {row['trained_events']:>8,}  {row['user']}{names}")


@main.command()
@_takes_source
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--user", "users", multiple=True, help="Export this user alone. Repeatable.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def export(source: Path, profiles_file: Path | None, file: Path, users: tuple[str, ...], force: bool) -> None:
    """Write the feedback to FILE, as a CSV log that cars-train reads. Places are left out."""
    from runtime.personal.profiles_csv import write_csv

    with _opened(source, profiles_file) as (profiles, users_file):
        _require_profiles(profiles, "there is nothing to export")
        _require_free(file, force, profiles, users_file)
        histories = {user: profiles.read(as_id(user, "user")).events for user in users or profiles.users()}
        for user in users:
            if not histories[user]:
                raise InputError(f"{profiles.path} has no feedback from the user {user!r}.")
        write_csv(file, histories)
        _say(f"Wrote {sum(map(len, histories.values())):,} events to {file}.")


@main.command("import")
@_takes_source
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def import_events(source: Path, profiles_file: Path | None, file: Path) -> None:
    """Add the events of an exported FILE that the profiles do not have yet."""
    from runtime.personal.profiles import Profile
    from runtime.personal.profiles_csv import read_csv

    with _opened(source, profiles_file, may_make=True) as (profiles, _):
        _report(profiles.merge({user: Profile(events) for user, events in read_csv(file).items()}), profiles)


@main.command()
@_takes_source
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
def backup(source: Path, profiles_file: Path | None, file: Path, force: bool) -> None:
    """Copy everything in the profiles to FILE: events, places, items, what was undone and who was forgotten."""
    with _opened(source, profiles_file) as (profiles, users_file):
        _require_profiles(profiles, "there is nothing to back up")
        _require_free(file, force, profiles, users_file)
        profiles.backup(file)
        _say(f"Wrote a backup of {profiles.path} to {file}.")


@main.command()
@_takes_source
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(source: Path, profiles_file: Path | None, file: Path) -> None:
    """Add what the backup FILE holds. Newer events stay, and nothing forgotten or undone comes back."""
    from runtime.personal.profiles import Profiles

    with _opened(source, profiles_file, may_make=True) as (profiles, _), closing(Profiles(file)) as saved:
        if profiles.path.exists() and file.samefile(profiles.path):
            raise InputError(f"{file} is where the users are stored. Name a backup.")
        if not file.stat().st_size:
            raise InputError(f"{file} is empty, so it is no backup.")
        _report(profiles.restore(saved), profiles)


@main.command()
@_takes_source
@click.argument("users", nargs=-1, required=True, metavar="USER...")
@click.option("--to", "folder", required=True, type=click.Path(file_okay=False, path_type=Path), help="Where to write.")
@click.option("--places", "with_places", is_flag=True, help="Include the coordinates of their personal places.")
def extract(source: Path, profiles_file: Path | None, users: tuple[str, ...], folder: Path, with_places: bool) -> None:
    """Write profiles and a users file that hold these users alone, to put beside the bundle on their device."""
    from runtime.personal.profiles import Profiles

    with _opened(source, profiles_file) as (profiles, users_file):
        chosen = {user: profiles.read(as_id(user, "user")) for user in users}
        trained = [user for user in chosen if users_file and users_file.read(user, limit=0)]
        for user, profile in chosen.items():
            if not any(profile) and user not in trained:
                raise InputError(f"Nothing is stored about the user {user!r}.")
        if not with_places:
            chosen = {user: profile._replace(places=()) for user, profile in chosen.items()}
        paths = [folder / "profiles.sqlite", *([folder / users_file.path.name] if users_file else [])]
        for path in paths:
            if path.exists():
                raise InputError(f"{path} exists. Extract to another folder.")
        with closing(Profiles(paths[0])) as target:
            target.merge(chosen)
        if users_file:
            users_file.extract(paths[1], [user for user in trained if chosen[user].forgotten_order is None])
        _say(f"Wrote {' and '.join(map(str, paths))}.")


@main.command()
@_takes_source
@click.argument("users", nargs=-1, required=True, metavar="USER...")
@click.option("--create", is_flag=True, help="Make the profiles if there are none yet, to hold the request.")
def forget(source: Path, profiles_file: Path | None, users: tuple[str, ...], create: bool) -> None:
    """Erase these users' feedback and places, and ignore their entries in any users file from now on."""
    with _opened(source, profiles_file, may_make=create) as (profiles, users_file):
        users = tuple(as_id(user, "user") for user in users)
        if not create:
            _require_profiles(profiles, "nothing was erased", " If the application has none yet, add --create.")
        for user in users:
            erased = profiles.forget(user)
            _say(f"Forgot {user}: erased {len(erased.events):,} events and {len(erased.places):,} places.")
            if users_file and users_file.read(user, limit=0):
                _say(f"Their entry in {users_file.path} is ignored now. To erase it, run cars-retrain.")


@main.command()
@_takes_source
def check(source: Path, profiles_file: Path | None) -> None:
    """Verify every page and every checksum of the profiles and the users file."""
    with _opened(source, profiles_file) as (profiles, users_file):
        users, events, forgotten = profiles.check()
        state = f"sound, {users:,} users, {events:,} events, {forgotten:,} forgotten"
        _say(f"{profiles.path}: {state if profiles.path.exists() else 'not made yet'}.")
        if users_file:
            users, events = users_file.check()
            _say(f"{users_file.path}: sound, {users:,} users, {events:,} events.")


@contextmanager
def _opened(
    source: Path, profiles_file: Path | None, *, may_make: bool = False
) -> Iterator[tuple["Profiles", "UsersFile | None"]]:
    """Profiles that were named must exist, unless the command `may_make` them."""
    from runtime.bundle.manifest import MANIFEST, first_scale, read_manifest
    from runtime.bundle.paths import find_bundle, profiles_path, users_path
    from runtime.personal.profiles import Profiles
    from runtime.personal.users_file import UsersFile

    with clear_errors(), ExitStack() as stack:
        users_file, scale, source = None, None, find_bundle(source)
        if not source.is_dir():
            if profiles_file:
                raise InputError(f"--profiles goes with a bundle, and {source} is a file.")
            path = source
        elif not (source / MANIFEST).exists():
            # The profiles of some other folder would be the wrong ones, and forget would erase nothing.
            raise InputError(f"{source} is not a bundle: it has no {MANIFEST}.")
        else:
            path, scale = profiles_path(source, profiles_file), first_scale(read_manifest(source))
            if (profiles_file or os.environ.get("CARS_PROFILES")) and not (may_make or path.exists()):
                named_by = "--profiles" if profiles_file else "$CARS_PROFILES"
                raise InputError(f"There are no profiles at {path}, which {named_by} names. Nothing was changed.")
            if users_path(source).exists():
                users_file = stack.enter_context(closing(UsersFile(users_path(source), scale=scale)))
        existed = path.exists()
        yield stack.enter_context(closing(Profiles(path, scale))), users_file
        if may_make and not existed:
            _say(f"{path} is new. If the application keeps its profiles elsewhere, run this again with --profiles.")


def _require_profiles(profiles: "Profiles", consequence: str, advice: str = "") -> None:
    if not profiles.path.exists():
        raise InputError(f"There are no profiles at {profiles.path}, so {consequence}. {_ELSEWHERE}{advice}")


def _require_free(file: Path, force: bool, *stores: "Profiles | UsersFile | None") -> None:
    for store in filter(None, stores):
        if file.exists() and store.path.exists() and file.samefile(store.path):
            raise InputError(f"{file} is where the users are stored. Write to another file.")
    if file.exists() and not force:
        raise InputError(f"{file} exists. Choose another name, or replace it with --force.")


def _report(merged: "Merged", profiles: "Profiles") -> None:
    _say(f"Added {merged.added:,} events to {profiles.path}; {merged.known:,} were there already, or undone.")
    if merged.erased:
        _say(f"Left out {merged.erased:,} events from before their user was forgotten.")


def _say(line: str) -> None:
    click.echo(printable(line))
