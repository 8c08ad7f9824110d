"""The item IDs, titles, tags and positions as flat arrays that the runtime maps into memory."""

from collections import defaultdict
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from runtime.bundle.catalogue import SEARCH_IDS_FROM, unit_vector
from runtime.text import label_key
from trainer.data.catalogue import FactsByItem, ItemFacts


def catalogue_arrays(items: list[str], catalogue: FactsByItem) -> dict[str, NDArray[Any]]:
    arrays = _texts("id", items)
    if len(items) >= SEARCH_IDS_FROM:
        hashes = np.array([crc32(item.encode()) for item in items], np.uint32)
        order = np.argsort(hashes, kind="stable")
        arrays |= {"id_hashes": hashes[order], "id_hash_rows": order.astype(np.uint32)}
    unknown = ItemFacts()
    facts = [catalogue.get(item, unknown) for item in items]
    if any(fact.title for fact in facts):
        arrays |= _texts("title", [fact.title or "" for fact in facts])
    if any(fact.tags for fact in facts):
        arrays |= _tags([fact.tags for fact in facts])
    if any(fact.position for fact in facts):
        arrays["positions"] = np.array(
            [unit_vector(fact.position) if fact.position else (np.nan,) * 3 for fact in facts]
        ).T
    return arrays


def _tags(of_rows: list[tuple[str, ...]]) -> dict[str, NDArray[Any]]:
    """Each tag's rows, to filter by, and each row's tags as they were spelt, to show."""
    spellings = {tag: place for place, tag in enumerate(dict.fromkeys(chain.from_iterable(of_rows)))}
    key_of, tagged = {tag: label_key(tag) for tag in spellings}, defaultdict(list)
    for row, tags in enumerate(of_rows):
        for tag in tags:
            tagged[key_of[tag]].append(row)
    keys = sorted(tagged)
    return {
        **_texts("tag", keys),
        "tag_rows": np.concatenate([tagged[key] for key in keys]).astype(np.uint32),
        "tag_row_starts": np.cumsum([0, *(len(tagged[key]) for key in keys)], dtype=np.uint32),
        **_texts("spelling", list(spellings)),
        "row_spellings": np.array([spellings[tag] for tags in of_rows for tag in tags], np.uint32),
        "row_spelling_starts": np.cumsum([0, *map(len, of_rows)], dtype=np.uint32),
    }


def _texts(name: str, texts: list[str]) -> dict[str, NDArray[Any]]:
    encoded = [text.encode() for text in texts]
    return {
        f"{name}_text": np.frombuffer(b"".join(encoded), np.uint8),
        f"{name}_starts": np.cumsum([0, *map(len, encoded)], dtype=np.uint32),
    }
