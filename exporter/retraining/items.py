"""All that an application knows about its items."""

from collections.abc import Collection, Iterable

from runtime.bundle.catalogue import DEGREE_DIGITS
from runtime.bundle.opened import Bundle
from runtime.personal.item_changes import ItemChange
from runtime.text import label_key
from trainer.data.catalogue import FactsByItem, ItemFacts


def facts_in(bundle: Bundle, trained_items: Collection[str]) -> FactsByItem:
    """A checkpoint lacks what `cars-export --items` gave. A trained item without facts comes with its events."""
    catalogue, retired, found = bundle.catalogue, set(bundle.manifest["retired"]), {}
    for row in range(bundle.unknown):
        item, title = catalogue.named[row]
        facts = ItemFacts(title, *catalogue.facts[row], row in retired)
        if any(facts) or item not in trained_items:
            found[item] = facts
    return found


def with_changes(catalogue: FactsByItem, changes: Iterable[ItemChange]) -> FactsByItem:
    changed = dict(catalogue)
    for item, title, tags, position, retired, _ in changes:
        facts = catalogue.get(item, ItemFacts())
        changed[item] = ItemFacts(
            facts.title if title is None else title or None,
            facts.tags if tags is None else tags,
            facts.position if position is None else (position[0], position[1]) if position else None,
            facts.retired if retired is None else retired,
        )
    return changed


def as_published(catalogue: FactsByItem, trained_items: list[str]) -> dict[str, object]:
    """What a bundle keeps of the facts."""
    every = dict.fromkeys(trained_items, ItemFacts()) | catalogue
    return {
        item: (
            title,
            set(map(label_key, tags)),
            position and [round(each, DEGREE_DIGITS) for each in position],
            retired,
        )
        for item, (title, tags, position, retired) in every.items()
    }
