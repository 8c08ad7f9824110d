import os
from contextlib import closing
from functools import partial

import pytest

from runtime.bundle.paths import find_bundle
from tests.phone import bundles
from tests.phone.driving import CLIENT, NODE_MODULES, PAGE_MODULES, SERVE, VERSION_1, Remote, hosted, play
from tests.programs import require_tool, run

pytest.register_assert_rewrite("tests.phone.parity")

BROWSERS = {"chromium": "chromium", "firefox": "firefox-esr"}


@pytest.fixture(scope="session")
def client(built_once):
    require_tool("node")
    require_tool("npm")
    if not (CLIENT / "node_modules").is_dir():
        stop = pytest.fail if os.environ.get("CARS_REQUIRE_TOOLS") else pytest.skip
        stop("needs `npm ci --ignore-scripts` in clients/js")
    built_once("client", lambda _: run("npm", "run", "build", cwd=CLIENT))
    return CLIENT


@pytest.fixture(scope="module", params=BROWSERS)
def browser_program(request, client):
    """A browser's name and path. $CHROMIUM and $FIREFOX give other paths."""
    return request.param, require_tool(os.environ.get(request.param.upper(), BROWSERS[request.param]))


@pytest.fixture(scope="session")
def bundle_of(client, request, built_once):
    """Makes a bundle when it is first asked for, so that nothing is trained for a test that is skipped."""

    def make(name):
        if name == "sample":
            return request.getfixturevalue("sample_bundle")
        if name.startswith("v1/"):
            return next((VERSION_1 / name.removeprefix("v1/")).glob("*-int8"))
        return find_bundle(built_once(f"phone-{name}", getattr(bundles, name)))

    return make


@pytest.fixture(scope="session")
def remote(client):
    with closing(Remote()) as remote:
        yield remote


@pytest.fixture(scope="session")
def in_node(remote):
    return partial(play, remote.node, [(CLIENT / module).as_uri() for module in NODE_MODULES])


@pytest.fixture(scope="session")
def site_of(bundle_of, built_once):
    def make(name):
        return built_once(f"site-{name}", lambda folder: run(*SERVE, bundle_of(name), "--out", folder, "--personal"))

    return make


@pytest.fixture(scope="module")
def blank_page(browser_program, site_of):
    name, program = browser_program
    with hosted(site_of("sample")) as origin, closing(Remote()) as remote:
        remote.browser.launch(name, {"executablePath": program})
        remote.page.goto(f"{origin}lib/")
        yield remote


@pytest.fixture(scope="module")
def in_browser(blank_page):
    return partial(play, blank_page.browser, [blank_page.page.url() + module for module in PAGE_MODULES])
