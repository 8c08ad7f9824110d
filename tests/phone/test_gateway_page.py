"""cars-serve's own page, in a browser at a phone's width."""

from contextlib import closing

import pytest

from benchmarks.serving import serving
from tests.phone.driving import Remote, hosted

TOKEN = "a-token-for-the-tests"
MARKUP = "<img src=x onerror=document.title=1>" * 3


@pytest.fixture(scope="module")
def browser(browser_program):
    name, program = browser_program
    with closing(Remote()) as remote:
        remote.browser.launch(name, {"executablePath": program})
        yield remote


def text_of(page, selector):
    page.waitForFunction(f"!!document.querySelector('{selector}')")
    return page.evaluate(f"document.querySelector('{selector}').textContent")


def test_it_shows_the_context_and_reasons_and_undoes_a_use(browser, sample_bundle, tmp_path):
    page = browser.page
    with serving(sample_bundle, "--profiles", tmp_path / "profiles") as server:
        server.ask("readings", readings={"weather": 61, "temperature": 400})
        server.ask("feedback", user="ana", item=MARKUP)
        page.goto(server.url)
        page.type("#user", "ana")
        page.click("#who button")
        assert text_of(page, "#suggestions b") == server.ask("recommend", user="ana")["items"][0]["title"]
        assert "weather: rain" in text_of(page, "#context")
        assert "temperature" in text_of(page, "#ignored")
        assert text_of(page, "#suggestions small")
        assert text_of(page, "#history b") == MARKUP
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        page.click("#suggestions button")
        assert text_of(page, "#history li:nth-child(2) b") == MARKUP
        page.click("#history button")
        page.waitForFunction("document.querySelectorAll('#history li').length == 1")
        assert [event["item"] for event in server.ask("history", user="ana")["events"]] == [MARKUP]
        assert browser.browser.errors() == []
        assert all(url.startswith((server.url, "data:")) for url in browser.browser.requests())


def test_it_asks_for_the_token(browser, sample_bundle, tmp_path):
    with serving(sample_bundle, "--profiles", tmp_path / "profiles", CARS_TOKEN=TOKEN) as server:
        browser.page.goto(server.url)
        browser.page.waitForFunction("!document.querySelector('#token-field').hidden")
        browser.page.type("#token", TOKEN)
        browser.page.type("#user", "ana")
        browser.page.click("#who button")
        assert text_of(browser.page, "#suggestions b")


def test_a_page_of_another_origin_can_neither_write_nor_read(browser, sample_bundle, tmp_path):
    (tmp_path / "index.html").write_text("<title>Another origin</title>")
    with serving(sample_bundle, "--profiles", tmp_path / "profiles") as server, hosted(tmp_path) as other:
        browser.page.goto(other)
        tried = """async (url) => {
            const body = new Blob([JSON.stringify({ user: "ana", item: "amber-cafe" })]);
            await fetch(url + "v1/feedback", { method: "POST", mode: "no-cors", body }).catch(() => {});
            return fetch(url + "v1/status").then(() => "read", () => "refused");
        }"""
        assert browser.page.evaluate(f"({tried})('{server.url}')") == "refused"
        assert server.ask("history", user="ana")["events"] == []
        browser.page.goto(server.url)
        assert browser.page.evaluate(f"({tried})('{server.url}')") == "read"
        assert len(server.ask("history", user="ana")["events"]) == 1
