import os
from contextlib import closing
from functools import partial

import pytest

from runtime.bundle.paths import find_bundle
from tests.phone import bundles
from tests.phone.driving import CLIENT, NODE_MODULES, PAGE_MODULES, Remote, play, served
from tests.programs import require_tool, run


@pytest.fixture(scope="session")
def client(built_once):
    require_tool("node")
    require_tool("npm")
    if not (CLIENT / "node_modules").is_dir():
        stop = pytest.fail if os.environ.get("CARS_REQUIRE_TOOLS") else pytest.skip
        stop("needs `npm ci --ignore-scripts` in clients/js")
    built_once("client", lambda _: run("npm", "run", "build", cwd=CLIENT))
    return CLIENT


@pytest.fixture(scope="session")
def chromium(client):
    return require_tool(os.environ.get("CHROMIUM", "chromium"))


@pytest.fixture(scope="session")
def bundle_of(client, request, built_once):
    """Makes a bundle when it is first asked for, so that nothing is trained for a test that is skipped."""

    def make(name):
        if name == "sample":
            return request.getfixturevalue("sample_bundle")
        return find_bundle(built_once(f"phone-{name}", getattr(bundles, name)))

    return make


@pytest.fixture(scope="session")
def remote(client):
    with closing(Remote()) as remote:
        yield remote


@pytest.fixture(scope="session")
def in_node(remote):
    return partial(play, remote.node, [(CLIENT / module).as_uri() for module in NODE_MODULES])


@pytest.fixture(scope="module")
def in_chromium(chromium, bundle_of):
    with served(bundle_of("sample")) as origin, closing(Remote()) as remote:
        remote.browser.launch({"executablePath": chromium})
        remote.page.goto(f"{origin}lib/")
        yield partial(play, remote.browser, [f"{origin}lib/{module}" for module in PAGE_MODULES])
