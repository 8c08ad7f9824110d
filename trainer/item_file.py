"""Read an item file in the base install, which has no pandas."""

from pathlib import Path

from trainer.data.catalogue import FactsByItem
from trainer.phrases import counted, listed
from trainer.reading.formats.delimited_text import DelimitedText, TextTable
from trainer.reading.formats.files import as_utf8, format_of, read_file
from trainer.reading.item_facts import item_schema, read_facts
from trainer.reading.options import DEFAULTS, ReadOptions

UNLISTED_SHOWN = 10


def read_items(path: Path, *, encoding: str = DEFAULTS.encoding, notes: list[str] | None = None) -> FactsByItem:
    """What `read_catalogue` gives. Only workbooks, Parquet and JSON need the train extra."""
    schema = item_schema()
    name, content, _ = read_file(path, schema)
    if format_of(name, content) != "delimited":
        from trainer.reading.items import read_catalogue

        return read_catalogue(path, ReadOptions(encoding=encoding), notes=notes)

    def open_as(encoding: str) -> TextTable:
        return TextTable.of(DelimitedText(as_utf8(content, name, encoding), name, schema))

    return read_facts(open_as, schema, encoding, notes)


def unlisted_note(items: list[str], catalogue: FactsByItem, source: str = "the log") -> list[str]:
    """Deleting an item's row does not take it out of the lists, which its owner may have meant."""
    if not (unlisted := [item for item in items if item not in catalogue]):
        return []
    return [
        f"The item file lacks {counted(len(unlisted), 'item')} of {source}: {listed(unlisted, UNLISTED_SHOWN)}. "
        "Such an item is still recommended, until a row says yes in a column 'retired'."
    ]
