"""Read an item file in any format, or a DataFrame."""

from pathlib import Path

import pandas as pd

from trainer.data.catalogue import FactsByItem
from trainer.reading.formats.sources import open_table
from trainer.reading.item_facts import item_schema, read_facts
from trainer.reading.options import DEFAULTS, ReadOptions


def read_catalogue(
    data: str | Path | pd.DataFrame, options: ReadOptions = DEFAULTS, *, notes: list[str] | None = None
) -> FactsByItem:
    """Of the log's `options`, the encoding and the item column's name apply. `notes` gains what was understood."""
    schema = item_schema(options.item)
    return read_facts(lambda encoding: open_table(data, schema, encoding=encoding), schema, options.encoding, notes)
