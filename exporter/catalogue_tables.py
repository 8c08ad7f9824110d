"""The item IDs, titles, tags and positions as flat arrays that the runtime maps into memory."""

from collections import defaultdict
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
    tagged = defaultdict(list)
    for row, fact in enumerate(facts):
        for tag in fact.tags:
            tagged[label_key(tag)].append(row)
    if tagged:
        tags = sorted(tagged)
        arrays |= _texts("tag", tags)
        arrays["tag_rows"] = np.concatenate([tagged[tag] for tag in tags]).astype(np.uint32)
        arrays["tag_row_starts"] = np.cumsum([0, *(len(tagged[tag]) for tag in tags)], dtype=np.uint32)
    if any(fact.position for fact in facts):
        arrays["positions"] = np.array(
            [unit_vector(fact.position) if fact.position else (np.nan,) * 3 for fact in facts]
        ).T
    return arrays


def _texts(name: str, texts: list[str]) -> dict[str, NDArray[Any]]:
    encoded = [text.encode() for text in texts]
    return {
        f"{name}_text": np.frombuffer(b"".join(encoded), np.uint8),
        f"{name}_starts": np.cumsum([0, *map(len, encoded)], dtype=np.uint32),
    }
