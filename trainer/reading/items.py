"""Read an item file in any format, or a DataFrame."""

from pathlib import Path

import pandas as pd

from trainer.data.catalogue import FactsByItem
from trainer.phrases import counted, listed
from trainer.reading.formats.sources import open_table
from trainer.reading.item_facts import item_schema, read_facts
from trainer.reading.options import DEFAULTS, ReadOptions

UNLISTED_SHOWN = 10


def read_catalogue(
    data: str | Path | pd.DataFrame, options: ReadOptions = DEFAULTS, *, notes: list[str] | None = None
) -> FactsByItem:
    """Of the log's `options`, the encoding and the item column's name apply. `notes` gains what was understood."""
    schema = item_schema(options.item)
    return read_facts(lambda encoding: open_table(data, schema, encoding=encoding), schema, options.encoding, notes)


def unlisted_note(items: list[str], catalogue: FactsByItem) -> list[str]:
    """Deleting an item's row does not take it out of the lists, which its owner may have meant."""
    if not (unlisted := [item for item in items if item not in catalogue]):
        return []
    return [
        f"The item file lacks {counted(len(unlisted), 'item')} of the log: {listed(unlisted, UNLISTED_SHOWN)}. "
        "Such an item is still recommended, until a row says yes in a column 'retired'."
    ]
