"""The web app as a person handles it."""

import json
from contextlib import suppress

from tests.phone.driving import Remote

PAGE_TIME = "2025-06-02T09:00:00+09:00"
MONDAY_MORNING = {"part_of_day": "morning", "day": "weekday"}
# Stands in for the browser's own decision, which depends on how often the site has been visited.
AGREE_TO_PERSIST = "navigator.storage.persist = async () => (navigator.storage.persisted = async () => true)(); 0"


class Phone(Remote):
    def start(self, name, program, folder):
        """The page's clock stands at 09:00 on a Monday."""
        self.name, self.profile, self.downloads = name, folder / "profile", folder / "downloads"
        self.downloads.mkdir()
        options = {"executablePath": program, "timeZone": "Asia/Tokyo", "userDataDir": str(self.profile)}
        self.browser.launch(name, options | {"downloads": str(self.downloads)})
        self.browser.setTime(PAGE_TIME)

    def settle(self):
        self.page.waitForSelector("body[aria-busy=false] #list[aria-busy=false]")

    def open(self, origin):
        self.page.goto(origin)
        self.settle()

    def tap(self, selector):
        self.page.evaluate("document.getAnimations().forEach((animation) => animation.finish())")
        # To the middle of the screen, clear of any message at its foot.
        self.each(selector, "scrollIntoView({block: 'center'})")
        self.page.click(selector)
        self.settle()

    def tap_button(self, text):
        self.each("button", f"toggleAttribute('data-wanted', each.textContent === {json.dumps(text)})")
        self.tap("[data-wanted]")

    def choose(self, labels):
        for name, label in labels.items():
            self.page.select(f"select[aria-label='{name.replace('_', ' ')}']", label)
            self.settle()

    def each(self, selector, expression="textContent"):
        return self.page.evaluate(f"[...document.querySelectorAll({selector!r})].map((each) => each.{expression})")

    def text(self, selector):
        (text,) = self.each(selector)
        return text

    def wait_for_text(self, selector, text):
        self.page.waitForFunction(f"document.querySelector({selector!r})?.textContent.includes({text!r})")

    def is_on_screen(self, selector):
        (box,) = self.each(selector, "getBoundingClientRect().toJSON()")
        return box["height"] > 0 and box["top"] >= 0 and box["bottom"] <= self.page.evaluate("innerHeight") + 1

    def files_with(self, content):
        """Among those of the browser's databases."""
        found = []
        for path in self.profile.rglob("*"):
            with suppress(FileNotFoundError):
                if {"IndexedDB", "idb"} & set(path.parts) and path.is_file() and content in path.read_bytes():
                    found.append(path)
        return found

    def items(self):
        return self.each(".card", "dataset.item")

    def told(self):
        return self.each("#told .what")

    def sensed(self):
        return self.each("[data-from=sensed] .label")
