"""The web app in headless Chromium and Firefox, on a screen 360 px wide."""

import json
import shutil
import struct
import time
from contextlib import closing
from urllib.parse import urlsplit

import pytest

import runtime
from examples.phone.static_site import WORKER
from tests.phone.app_driving import AGREE_TO_PERSIST, MONDAY_MORNING, PAGE_TIME, Phone
from tests.phone.bundles import HOSTILE_TITLE, LONG_LABEL
from tests.phone.driving import hosted

SEAFRONT = {"latitude": 41.385123, "longitude": 2.196456, "accuracy": 20}
# Resolves to the state that a newly published worker ends in.
UPDATE = """navigator.serviceWorker.getRegistration().then(async (registration) => {
  await registration.update();
  const worker = registration.installing;
  while (worker?.state === "installing") await new Promise((resolve) => (worker.onstatechange = resolve));
  return worker?.state ?? "redundant";
})"""


@pytest.fixture(scope="module")
def origin(site_of):
    with hosted(site_of("sample")) as origin:
        yield origin


@pytest.fixture(scope="module")
def browser(browser_program, tmp_path_factory):
    with closing(Phone()) as phone:
        phone.start(*browser_program, tmp_path_factory.mktemp("browser"))
        yield phone


@pytest.fixture
def phone(browser):
    """Whatever a test does, the page must log no error and ask nothing of another origin."""
    browser.browser.requests()
    browser.browser.errors()
    yield browser
    hosts = {urlsplit(url.removeprefix("blob:")).netloc for url in browser.browser.requests()}
    assert hosts <= {urlsplit(browser.page.url()).netloc}
    assert browser.browser.errors() == []
    assert browser.text("#problem") == ""


@pytest.fixture
def app(phone, origin):
    """The sample's app for a newcomer. Loading is slow, so the page stays open from one test to the next."""
    if phone.page.url() == origin:
        phone.tap("#forget")
    else:
        phone.open(origin)
    return phone


@pytest.fixture
def located(app, origin):
    app.browser.allowPosition(origin.rstrip("/"))
    app.page.setGeolocation(SEAFRONT)
    assert "seafront" not in app.sensed()
    app.tap("#locate")
    assert "seafront" in app.sensed()
    return app


@pytest.fixture
def python_items(bundle_of, tmp_path):
    def items(chosen, feedback=()):
        sensed = chosen | {"time": PAGE_TIME}
        with runtime.load(bundle_of("sample"), tmp_path / "profiles.sqlite") as recommender:
            recommender.forget("me")
            for item, rating in feedback:
                recommender.feedback("me", item, sensed, rating)
            return [each.item for each in recommender.recommend("me", sensed)]

    return items


def test_it_loads_reads_the_clock_and_follows_the_conditions(app, python_items):
    assert app.sensed() == list(MONDAY_MORNING.values())
    assert app.items() == (at_first := python_items(MONDAY_MORNING))
    assert app.text("#speed").endswith(" msto rank 120 items")
    assert app.page.evaluate("[innerWidth, document.documentElement.scrollWidth <= innerWidth]") == [360, True]
    assert app.is_on_screen("#legend")  # the stars do not follow the order, and it says why
    if app.name == "chromium":
        assert app.browser.installProblems() == []

    app.choose(chosen := {"part_of_day": "night", "weather": "rain"})
    assert at_first != app.items() == python_items(MONDAY_MORNING | chosen)
    app.tap("#reset")
    assert app.items() == at_first


def test_ratings_and_chosen_conditions_outlive_a_reload(app, origin, python_items):
    app.choose(chosen := {"weather": "rain"})
    at_first = app.items()
    disliked, liked = at_first[0], at_first[5]
    app.tap(f"[data-item='{liked}'] .like")
    app.tap(f"[data-item='{disliked}'] .dislike")
    learnt = python_items(MONDAY_MORNING | chosen, [(liked, 5), (disliked, 1)])
    assert at_first != app.items() == learnt

    app.open(origin)
    assert (app.each("[data-from=chosen] .label"), app.items()) == (["rain"], learnt)
    assert app.text("#learnt") == "2 ratings kept on this device."
    app.tap("label:has(#new-only)")
    assert not {liked, disliked} & set(app.items())
    app.tap("label:has([name=show])")


def test_each_card_shows_its_leading_reason(app, bundle_of, load):
    liked, sensed, python = app.items()[2], {"time": PAGE_TIME}, load(bundle_of("sample"))
    app.tap(f"[data-item='{liked}'] .like")
    python.feedback("me", liked, sensed, 5)
    reasons = [python.explain("me", item, sensed).reasons for item in app.items()]
    assert app.each(".reason") == [each[0].text if each else "" for each in reasons]
    assert any(reasons)


def test_every_tap_can_be_taken_back(app):
    at_first, title = app.items(), app.each(".title")[0]
    heart, cross = (f"[data-item='{at_first[0]}'] .{name}" for name in ("like", "dislike"))
    app.tap(heart)
    assert (app.told(), app.each(heart, "ariaPressed")) == ([f"Liked {title}"], ["true"])
    app.tap(heart)
    assert (app.told(), app.items()) == ([], at_first)

    app.tap(heart)
    app.tap(cross)
    assert app.told() == [f"Disliked {title}"]
    assert at_first[0] not in app.items()
    app.tap("#undo")
    assert (app.told(), app.items()) == ([], at_first)

    app.tap(cross)
    app.tap("#told-events button")
    assert (app.told(), app.items()) == ([], at_first)


def test_a_double_tap_rates_one_card(app):
    title = app.each(".title")[0]
    app.page.evaluate("scrollTo(0, 0)")
    # Each tap goes to whatever is at that spot, and the second one comes once the list has changed.
    app.page.evaluate("""(async () => {
      const { x, y } = document.querySelector(".dislike svg").getBoundingClientRect();
      const tap = () => document.elementFromPoint(x, y).closest("button").click();
      const moved = new Promise((resolve) => new MutationObserver(resolve).observe(list, { childList: true }));
      tap();
      await moved;
      document.getAnimations().forEach((animation) => animation.finish());
      tap();
    })()""")
    app.settle()
    assert app.told() == [f"Disliked {title}"]


def test_a_spot_has_its_latest_name_and_a_place_can_be_removed(located):
    for name in ("home", "work", "home"):
        located.tap_button(f"Set as {name}")
        assert name in located.sensed()
    assert located.told() == ["Your place: home"]
    located.tap_button("Remove")
    assert "seafront" in located.sensed()
    located.tap("#locate")
    assert "seafront" not in located.sensed()


def test_a_lost_position_is_no_longer_sensed(located):
    located.page.evaluate("""
      navigator.geolocation.getCurrentPosition = (_, fail) => fail({ code: 2, message: "no signal" });
      document.dispatchEvent(new Event("visibilitychange"));
      delete navigator.geolocation.getCurrentPosition;
    """)
    located.settle()
    assert located.sensed() == list(MONDAY_MORNING.values())
    assert "no signal" in located.text("#problem")
    assert located.is_on_screen("#problem")
    located.tap("#locate")


def test_forgetting_erases_the_settings_and_the_browsers_files(phone, site_of):
    """On an origin of its own, since Chromium's first erasing takes another course than later ones."""
    with hosted(site_of("sample")) as origin:
        phone.open(origin)
        phone.browser.allowPosition(origin.rstrip("/"))
        phone.page.setGeolocation(SEAFRONT)
        home = struct.pack("<d", SEAFRONT["latitude"])
        for _ in range(3):
            phone.tap("#locate")
            phone.choose({"weather": "rain"})
            phone.tap_button("Set as home")
            assert phone.files_with(home)
            phone.tap("#forget")
            assert (phone.told(), phone.sensed()) == ([], list(MONDAY_MORNING.values()))
            assert phone.each("#locate", "ariaPressed") == ["false"]
            assert phone.page.evaluate("localStorage.length") == 0
            deadline = time.monotonic() + 10  # the browser tidies its files in the background
            while (left := phone.files_with(home)) and time.monotonic() < deadline:
                time.sleep(0.05)
            assert left == []


def test_it_asks_for_persistence_and_restores_a_saved_history(app, bundle_of, load, tmp_path):
    assert "seven days" in app.text("#persistence")
    app.page.evaluate(AGREE_TO_PERSIST)
    app.tap(".card:nth-child(4) .like")
    assert "agreed to keep" in app.text("#persistence")
    told, items = app.told(), app.items()

    app.tap("#save")
    saved, deadline = app.downloads / "cars-edge-history.json", time.monotonic() + 30
    while not (saved.exists() and saved.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.05)
    app.tap("#forget")
    (tmp_path / "notes.json").write_text("a shopping list")
    app.browser.upload("#restore", str(tmp_path / "notes.json"))
    app.wait_for_text("#problem", "notes.json is not a saved history")
    for added in ("1 rating", "0 ratings"):
        app.browser.upload("#restore", str(saved))
        app.wait_for_text("#notice", f"Restored {added}")
        app.settle()
        assert (app.told(), app.items()) == (told, items)

    server = load(bundle_of("sample"))
    server.add_history("me", json.loads(saved.read_text()))
    assert [each.item for each in server.recommend("me", MONDAY_MORNING | {"time": PAGE_TIME})] == items


def test_a_failed_check_replaces_an_earlier_success(app):
    app.tap("#verify")
    assert "give the right answer" in app.text("#verified")
    app.page.evaluate("window.realFetch = fetch; fetch = async () => new Response('', { status: 503 }); 0")
    app.tap("#verify")
    app.page.evaluate("fetch = realFetch; 0")
    assert app.text("#verified").startswith("The check failed. Cannot read")
    assert app.is_on_screen("#verified")


def test_a_release_works_offline_and_until_the_next_is_whole(phone, site_of, tmp_path):
    site, release = shutil.copytree(site_of("odd"), tmp_path / "site"), site_of("sample")
    with hosted(site) as origin:
        phone.page.goto(origin)
        phone.wait_for_text("#offline", "Works offline")
    phone.open(origin)  # the server has stopped
    phone.tap(".like")

    # Long texts wrap, markup stays text, and this bundle has no use for a position.
    phone.choose({"__proto__": LONG_LABEL})
    assert phone.each(".title") == [HOSTILE_TITLE] * 10
    assert not any(phone.each(".title, .label, .name, .what", "scrollWidth > each.clientWidth"))
    assert phone.each("main img, main script") == []
    assert phone.page.evaluate("[document.title, document.documentElement.scrollWidth <= 360]") == ["cars-edge", True]
    assert phone.each("#locate", "hidden") == [True]

    with hosted(site, urlsplit(origin).port):
        (tables,) = (path.relative_to(release) for path in release.glob("bundle/tables-*"))
        whole = (release / tables).read_bytes()
        old_manifest = (site / "bundle/manifest.json").read_bytes()
        for name, content in ((tables, whole[: len(whole) // 2]), ("bundle/manifest.json", old_manifest)):
            shutil.copytree(release, site, dirs_exist_ok=True, ignore=shutil.ignore_patterns(WORKER))
            (site / name).write_bytes(content)
            shutil.copy(release / WORKER, site)
            assert phone.page.evaluate(UPDATE) == "redundant"
        phone.open(origin)
        assert "caw-neumf" in phone.text("#about")

        shutil.copy(release / "bundle/manifest.json", site / "bundle")
        phone.page.evaluate("setInterval(() => navigator.serviceWorker.ready.then((each) => each.update()), 1000)")
        phone.wait_for_text("#about", "aenn")
        phone.settle()
        assert phone.text("#learnt") == "1 rating kept on this device."

        # Should the browser's copy still be damaged, there is a way out that keeps the history.
        phone.page.evaluate(f"""caches.keys().then(async ([name]) =>
          (await caches.open(name)).put({tables.as_posix()!r}, new Response("damaged")))""")
        phone.page.goto(origin)
        phone.wait_for_text("#problem", "damaged")
        phone.tap("#download-again")
        assert phone.text("#learnt") == "1 rating kept on this device."
        assert [error for error in phone.browser.errors() if "damaged" not in error] == []


def test_an_application_with_no_log_learns_from_taps_and_typed_labels(phone, site_of, bundle_of, load):
    python, sensed = load(bundle_of("no_log")), {"time": PAGE_TIME, "room": "Kitchen"}
    with hosted(site_of("no_log")) as origin:
        phone.open(origin)
        assert "no log" in phone.text("#about")
        phone.page.evaluate("prompt = () => ' Kitchen '; 0")
        phone.choose({"room": "Another…"})
        liked = phone.items()[6]
        phone.tap(f"[data-item='{liked}'] .like")
        python.feedback("me", liked, sensed)

        phone.open(origin)
        assert phone.each("[data-from=chosen] .label") == ["Kitchen"]
        assert phone.items() == [each.item for each in python.recommend("me", sensed)]
        assert (phone.items()[0], phone.each(".reason")[0]) == (liked, "You have used it once")

        assert not any(phone.each(".distance"))
        phone.browser.allowPosition(origin.rstrip("/"))
        phone.page.setGeolocation(SEAFRONT)
        phone.tap("#locate")
        here = {"position": [SEAFRONT["latitude"], SEAFRONT["longitude"]]}
        distances_m = {each.item: each.distance_m for each in python.recommend("me", sensed | here)}
        shown_m = [float(text.replace(" km", "e3").removesuffix(" m")) for text in phone.each(".distance")]
        assert dict(zip(phone.items(), shown_m, strict=True)) == pytest.approx(distances_m, abs=50)

        phone.tap("#forget")
        assert phone.each("select[aria-label=room] option") == ["Not set", "Another…"]
        assert phone.page.evaluate("localStorage.length") == 0


def test_the_items_positions_alone_are_a_use_for_the_position(app):
    names = app.page.evaluate("""(async () => {
      const { Sensors } = await import("./sensors.js");
      const manifest = { ...(await (await fetch("bundle/manifest.json")).json()), context: { dimensions: [] } };
      return [manifest, { ...manifest, catalogue: {} }].map((each) => new Sensors(each).positionNames);
    })()""")
    assert names == [["position"], []]
