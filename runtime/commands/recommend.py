"""cars-recommend: one list, or a stream of JSON lines."""

import json
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import runtime
from runtime.commands import clear_errors
from runtime.errors import InputError
from runtime.gateway.answers import explanation_as_json, result_as_json
from runtime.text import printable


@click.command()
@click.version_option(package_name="cars-edge")
@click.argument("bundle", type=click.Path(path_type=Path))
@click.argument("user", required=False)
@click.argument("readings", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("-k", "--k", type=int, default=10, show_default=True, help="How many items.")
@click.option("--exclude", multiple=True, metavar="ITEM", help="Leave this item out. Repeatable.")
@click.option("--only", multiple=True, metavar="ITEM", help="Choose among these items alone. Repeatable.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Items must carry this tag. Repeatable.")
@click.option("--any-tag", "any_tags", multiple=True, metavar="TAG", help="Items must carry one of these. Repeatable.")
@click.option("--within-m", type=float, metavar="METRES", help="Items must be this near to position=LAT,LON.")
@click.option("--new-only", is_flag=True, help="Leave out everything in the user's history.")
@click.option("--min-new", type=int, default=0, metavar="N", help="Keep N places for items outside that history.")
@click.option("--exact", is_flag=True, help="Score every item with the full network.")
@click.option("--explain", is_flag=True, help="Show what moved each item's score.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--stream", is_flag=True, help="Answer JSON lines from standard input until it ends.")
@click.option("--profiles", type=click.Path(path_type=Path), help="[default: $CARS_PROFILES, else beside BUNDLE]")
def main(
    bundle: Path,
    user: str | None,
    readings: tuple[str, ...],
    k: int,
    exclude: tuple[str, ...],
    only: tuple[str, ...],
    tags: tuple[str, ...],
    any_tags: tuple[str, ...],
    within_m: float | None,
    new_only: bool,
    min_new: int,
    exact: bool,
    explain: bool,
    as_json: bool,
    stream: bool,
    profiles: Path | None,
) -> None:
    """Recommend items from BUNDLE to USER in the context NAME=VALUE...

    A VALUE is a label or a raw reading: weather=rain, weather=61, position=41.39,2.17. One that starts with {
    is JSON: activity='{"value": 7, "confidence": 80}'.
    """
    if stream:
        _refuse_request_options()
    elif user is None:
        raise click.UsageError("Give a USER, or --stream.")
    with clear_errors(), runtime.load(bundle, profiles) as recommender:
        if user is None:
            from runtime.gateway.stream import Stream

            Stream(recommender).serve(sys.stdin.buffer, sys.stdout.buffer)
            return
        if user.partition("=")[0] in recommender.bundle.context.names and "=" in user:
            raise click.UsageError(f"{user!r} is a reading. Give the USER before it.")
        sensed = _parse_readings(readings)
        filters: dict[str, Any] = {"tags": tags or None, "any_tags": any_tags or None, "within_m": within_m}
        result = recommender.recommend(
            user, sensed, k, exclude, only or None, new_only, exact, min_new=min_new, **filters
        )
        answer = result_as_json(result)
        if explain:
            for entry in answer["items"]:
                entry["reasons"] = explanation_as_json(recommender.explain(user, entry["item"], sensed))
        click.echo(json.dumps(answer) if as_json else "\n".join(map(printable, _describe(answer))))


def _refuse_request_options() -> None:
    context = click.get_current_context()
    for name in context.params.keys() - {"bundle", "profiles", "stream", "as_json"}:
        if context.params[name] != () and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError("With --stream, the user, the readings and the filters go in the JSON lines.")


def _parse_readings(arguments: tuple[str, ...]) -> dict[str, Any]:
    sensed: dict[str, Any] = {}
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if not equals:
            raise InputError(f"Write a reading as NAME=VALUE, not {argument!r}.")
        if name in sensed:
            raise InputError(f"The reading {name!r} is given twice.")
        try:
            sensed[name] = json.loads(value) if value.startswith("{") else value
        except (ValueError, RecursionError) as error:
            raise InputError(f"The reading {name!r} starts with {{ but is not JSON: {error}.") from None
    return sensed


def _describe(answer: dict[str, Any]) -> list[str]:
    lines = [f"Context: {_pairs(answer['context'])}"]
    lines += [f"Ignored {name}: {reason}" for name, reason in answer["ignored"].items()]
    for rank, entry in enumerate(answer["items"], 1):
        title = f"  {entry['title']}" if entry["title"] and entry["title"] != entry["item"] else ""
        lines.append(f"{rank:>3}. {entry['score']:>7.3f}  {entry['item']}{title}")
        if reasons := entry.get("reasons"):
            worded = (each for each in reasons["reasons"] if each["kind"] != "condition")
            lines += [f"{each['effect']:>+20.3f}  {each['text']}" for each in worded]
            lines += [f"{c['effect']:>+20.3f}  {c['name']}={c['label']}" for c in reasons["conditions"]]
            for event in reasons["events"]:
                action = "used" if event["rating"] is None else f"gave {event['rating']:g} to"
                lines.append(f"{event['effect']:>+20.3f}  {action} {event['item']} ({_pairs(event['conditions'])})")
    return lines if answer["items"] else [*lines, "No item qualifies."]


def _pairs(labels: dict[str, str]) -> str:
    return ", ".join(f"{name}={label}" for name, label in labels.items()) or "none"
