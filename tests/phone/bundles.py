"""Small synthetic bundles that, with the sample's, take every path through the client."""

import pandas as pd

import exporter
import trainer
from trainer.sample import SAMPLE_RULES, sample_events, sample_items

HOSTILE_TITLE = '<img src="x" onerror="document.title = 1"><script>document.title = 2</script>'
ODD_IDS = ["__proto__", "constructor", "toString", "007", "caf\u00e9 \U0001f375"]
LONG_LABEL = "a label that is far too long for one line"
EXTRA_ITEMS = 9_000  # enough for the ID index and for more than one chunk


def _events(*columns):
    events = sample_events().head(700)[["user", "item", "place", *columns]]
    events["item"] = events["item"].replace(dict(zip(events["item"].value_counts().index, ODD_IDS, strict=False)))
    return events.assign(**{"__proto__": [("constructor", LONG_LABEL)[row % 2] for row in range(len(events))]})


def _export(folder, events, model, items, recipe="default"):
    trainer.train(events, model, recipe=recipe, options=trainer.ReadOptions(as_context=["__proto__"]), dir=folder)
    return exporter.export(folder, model, items=items)


def odd(folder):
    """CAW-NeuMF on ratings, with names that JavaScript objects inherit, markup for titles and retired items."""
    events = _events("rating")
    items = pd.DataFrame({"item": events["item"].value_counts().index, "title": HOSTILE_TITLE})
    return _export(folder, events, "caw-neumf", items.assign(retired=items.index.isin([5, 6])))


def usage(folder):
    """AE+NN on a usage log with times, with a large catalogue."""
    numbers = range(EXTRA_ITEMS)
    items = pd.DataFrame({"item": [f"extra-{n}" for n in numbers], "tags": [f"shelf-{n % 3}" for n in numbers]})
    return _export(folder, _events("time"), "aenn", items)


def paper(folder):
    """A model without memory."""
    return _export(folder, _events("rating"), "caw-neumf", None, recipe="paper")


def no_log(folder):
    """The sample's items and rules, and two dimensions that are open to any label."""
    sample_items().to_csv(folder / "items.csv", index=False)
    (folder / "context.toml").write_text(f"{SAMPLE_RULES.read_text()}\n[room]\n\n[company]\n")
    return exporter.init(folder, items=folder / "items.csv", context=folder / "context.toml")


def bare(folder):
    """No log, no items and no rules."""
    return exporter.init(folder)
