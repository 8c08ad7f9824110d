"""Starts Home Assistant on loopback, under its own Python: launch.py FOLDER PORT.

Its usual start-up would add integrations that search the network and install packages. This sets up only those of
FOLDER/configuration.yaml, and writes its accounts' tokens to FOLDER/tokens.json.
"""

import asyncio
import json
import logging
import sys
from datetime import timedelta
from pathlib import Path

from homeassistant import auth, bootstrap, config, config_entries, core, core_config, loader, setup
from homeassistant.components import person
from homeassistant.components.http import config as http_config
from homeassistant.components.network import util as network
from homeassistant.helpers import area_registry, entity_registry

GROUPS = {"gateway": "system-admin", "ana": "system-admin", "bo": "system-users", "tablet": "system-users"}


async def move_in(hass):
    tokens = {}
    for name, group in GROUPS.items():
        user = await hass.auth.async_create_user(name, group_ids=[group])
        lasting = await hass.auth.async_create_refresh_token(
            user, client_name=name, token_type="long_lived_access_token", access_token_expiration=timedelta(days=1)
        )
        tokens[name] = hass.auth.async_create_access_token(lasting)
        if name in ("ana", "bo"):
            await person.async_create_person(hass, name, user_id=user.id, device_trackers=[f"device_tracker.{name}"])
    study = area_registry.async_get(hass).async_get_or_create("Study")
    entity_registry.async_get(hass).async_update_entity("input_boolean.desk_lamp", area_id=study.id)
    return tokens


async def main(folder, port):
    network.async_get_source_ip = lambda target: "127.0.0.1"  # it would ask for the route to a public address
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass) | {"http": {"server_host": "127.0.0.1", "server_port": port}}
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    await core_config.async_process_ha_core_config(hass, settings["homeassistant"])
    for domain in (key.split()[0] for key in settings):
        assert await setup.async_setup_component(hass, domain, settings), domain
    if not (tokens := folder / "tokens.json").exists():
        await (await http_config.async_get_and_load_store(hass)).async_promote_pending()
        tokens.write_text(json.dumps(await move_in(hass)))
    await hass.async_run()


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
