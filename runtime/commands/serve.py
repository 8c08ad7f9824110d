"""cars-serve: the stream over HTTP and MQTT, and the link to Home Assistant."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from runtime.commands import clear_errors
from runtime.errors import InputError
from runtime.gateway.access import TOKEN_VARIABLE, check_exposure

if TYPE_CHECKING:
    from runtime.gateway.links import Link
    from runtime.gateway.stream import Stream
    from runtime.recommender import Recommender


@click.command(context_settings={"show_default": True})
@click.version_option(package_name="cars-edge")
@click.argument("bundle", type=click.Path(path_type=Path))
@click.option("--host", default="127.0.0.1", help="Any address but loopback needs a token in $CARS_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65535), default=8377, help="0 takes a free one.")
@click.option("--profiles", type=click.Path(path_type=Path), help="[default: $CARS_PROFILES, else beside BUNDLE]")
@click.option("--cache-mb", type=click.IntRange(1), default=9, help="Memory for the states of recent users.")
@click.option("--home-assistant", metavar="URL", help="Learn from it and publish suggestions, with $HASS_TOKEN.")
@click.option(
    "--sensor", "sensors", multiple=True, metavar="READING=ENTITY[:ATTRIBUTE]", help="Feed a reading. Repeatable."
)
@click.option("--person", "people", multiple=True, metavar="USER=ENTITY", help="Follow only these people. Repeatable.")
@click.option("--suggestions", type=click.IntRange(1, 20), default=3, help="How many each person gets there.")
@click.option("--mqtt", metavar="URL", help="Also answer on mqtt[s]://[USER@]HOST[:PORT], with $MQTT_PASSWORD.")
@click.option("--mqtt-topic", default="cars", metavar="TOPIC", help="The start of its topics.")
def main(
    bundle: Path,
    host: str,
    port: int,
    profiles: Path | None,
    cache_mb: int,
    home_assistant: str | None,
    sensors: tuple[str, ...],
    people: tuple[str, ...],
    suggestions: int,
    mqtt: str | None,
    mqtt_topic: str,
) -> None:
    """Serve BUNDLE, or an application's folder, over HTTP: POST /v1/TYPE for each message of the stream.

    / is a page that shows a user's suggestions, and /openapi.json describes every call.
    """
    if (sensors or people) and not home_assistant:
        raise click.UsageError("--sensor and --person go with --home-assistant.")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    with clear_errors(extra="gateway"):
        check_exposure(host, token := os.environ.get(TOKEN_VARIABLE) or None)

        import asyncio

        from runtime.bundle.paths import find_bundle, profiles_path
        from runtime.gateway.server import serve
        from runtime.gateway.stream import Stream
        from runtime.recommender import Recommender

        with Recommender(bundle, profiles, cache_bytes=cache_mb * 10**6) as recommender:
            stream, links = Stream(recommender), dict[str, "Link"]()
            if home_assistant:
                links["home_assistant"] = _home_assistant(
                    recommender, stream, home_assistant, sensors, people, suggestions
                )
            if mqtt:
                from runtime.gateway.mqtt import PASSWORD_VARIABLE, Broker, MqttLink

                record = Path(f"{profiles_path(find_bundle(bundle), profiles)}.mqtt")
                password = os.environ.get(PASSWORD_VARIABLE)
                links["mqtt"] = MqttLink(recommender, stream, Broker.at(mqtt), password, mqtt_topic.rstrip("/"), record)
            asyncio.run(serve(recommender, stream, links, host=host, port=port, token=token, announce=_announce))


def _announce(url: str) -> None:
    click.echo(f"Serving on {url}")


def _home_assistant(
    recommender: "Recommender",
    stream: "Stream",
    url: str,
    sensors: tuple[str, ...],
    people: tuple[str, ...],
    count: int,
) -> "Link":
    from runtime.gateway.home_assistant.connection import TOKEN_VARIABLE, checked_url
    from runtime.gateway.home_assistant.link import HomeAssistantLink
    from runtime.gateway.home_assistant.readings import Sensor

    url = checked_url(url)
    if not (token := os.environ.get(TOKEN_VARIABLE, "").strip()):
        raise InputError(f"--home-assistant needs an administrator's long-lived access token in ${TOKEN_VARIABLE}.")
    parsed = list(map(Sensor.parse, sensors))
    recommender.bundle.context.read({sensor.reading: None for sensor in parsed})  # refuses a wrong name now
    named = {}
    for option in people:
        user, _, entity = option.rpartition("=")
        if not user or not entity.startswith("person."):
            raise InputError(f"Write {option!r} as USER=ENTITY, such as ana=person.ana.")
        named[user] = entity
    return HomeAssistantLink(stream, url, token, sensors=parsed, people=named, count=count)
