"""The items' IDs, titles, tags and positions, read in place from a memory-mapped file."""

import math
import mmap
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from runtime.context.places import EARTH_RADIUS_M, Position
from runtime.text import label_key

SEARCH_IDS_FROM = 8_192  # a smaller catalogue has no index: reading all of its IDs is quick
TAGS_PER_ITEM = 6  # that the graphs weigh
DEVICE_TAGS = 1_024  # that the graphs can number beside the catalogue's
REMEMBERED = 20_000
DEGREE_DIGITS = 9
REMEMBERED_MASK_BYTES = 4 * 2**20

Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]
Key = TypeVar("Key")
Found = TypeVar("Found")


class Remembered(dict[Key, Found]):
    """A bounded cache whose hits cost one dict lookup."""

    def __init__(self, find: Callable[[Key], Found], limit: int = REMEMBERED) -> None:
        self._find, self._limit = find, limit

    def __missing__(self, key: Key) -> Found:
        if len(self) >= self._limit:
            self.clear()
        found = self[key] = self._find(key)
        return found


class Texts(Sequence[str]):
    def __init__(self, text: NDArray[Any], starts: NDArray[Any]) -> None:
        self._text, self._starts = text.data, starts.data

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: Any) -> Any:
        return str(self._text[self._starts[row] : self._starts[row + 1]], "utf-8", "replace")


def unit_vector(position: Position) -> tuple[float, float, float]:
    latitude, longitude = math.radians(position[0]), math.radians(position[1])
    across = math.cos(latitude)
    return across * math.cos(longitude), across * math.sin(longitude), math.sin(latitude)


def degrees(x: float, y: float, z: float) -> Position | None:
    """The inverse of `unit_vector`, rounded to a tenth of a millimetre, which takes off what the round trip adds."""
    if math.isnan(x):
        return None
    latitude, longitude = math.atan2(z, math.hypot(x, y)), math.atan2(y, x)
    return round(math.degrees(latitude), DEGREE_DIGITS), round(math.degrees(longitude), DEGREE_DIGITS)


def tag_row(tags: Iterable[str], number: Callable[[str], int]) -> list[int]:
    """An item's tags as the graphs take them. `number` is given a tag's key."""
    numbers = list(map(number, dict.fromkeys(map(label_key, tags))))
    return (numbers + [0] * TAGS_PER_ITEM)[:TAGS_PER_ITEM]


class Catalogue:
    """Its caches call plain functions. Methods would make a cycle, which keeps the file mapped until a collection."""

    def __init__(self, source: Path | bytes, layout: dict[str, dict[str, Any]]) -> None:
        content = _mapped(source) if isinstance(source, Path) else source
        arrays = {name: np.frombuffer(content, at["type"], at["count"], at["offset"]) for name, at in layout.items()}
        self._arrays = arrays
        self.ids = Texts(arrays["id_text"], arrays["id_starts"])
        titles = Texts(arrays["title_text"], arrays["title_starts"]) if "title_text" in layout else None
        self.positions = arrays["positions"].reshape(3, -1) if "positions" in layout else None
        self.named = Remembered(partial(_name, self.ids, titles))  # row -> (ID, title)
        self.row = Remembered(partial(_search, arrays, self.ids) if "id_hashes" in layout else _lookup(arrays))
        self.tagged = Remembered(partial(_tag_mask, arrays), max(REMEMBERED_MASK_BYTES // (len(self.ids) + 1), 1))
        self.facts = Remembered(partial(_facts, arrays))  # row -> (tags, position)
        self.tag_keys = _tags(arrays)

    def rows(self, items: Iterable[str]) -> list[int]:
        """The rows of those items that this catalogue has."""
        return [row for row in map(self.row.__getitem__, items) if row >= 0]

    def tag_number(self, key: str) -> int:
        """From 1, or 0 for a tag that no row has."""
        return _tag_place(self._arrays, key) + 1


def are_within(positions: NDArray[Any], position: Position, within_m: float) -> Mask:
    """`positions` are [3, items] unit vectors, with NaN for an item that has none."""
    least_cosine = math.cos(min(within_m / EARTH_RADIUS_M, math.pi)) - 1e-15
    mask: Mask = np.dot(unit_vector(position), positions) >= least_cosine
    return mask


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _name(ids: Texts, titles: Texts | None, row: int) -> tuple[str, str | None]:
    return ids[row], (titles and titles[row]) or None


def _lookup(arrays: Arrays) -> Callable[[str], int]:
    @cache
    def rows() -> dict[bytes, int]:
        text, starts = arrays["id_text"].tobytes(), arrays["id_starts"].tolist()
        return dict(zip(map(text.__getitem__, map(slice, starts, starts[1:])), range(len(starts) - 1), strict=True))

    return lambda item: rows().get(item.encode(), -1)


def _search(arrays: Arrays, ids: Texts, item: str) -> int:
    hashes, rows, wanted = arrays["id_hashes"].data, arrays["id_hash_rows"].data, crc32(item.encode())
    place = bisect_left(hashes, wanted)
    while place < len(hashes) and hashes[place] == wanted:
        if ids[rows[place]] == item:
            return rows[place]
        place += 1
    return -1


def _tags(arrays: Arrays) -> Sequence[str]:
    return Texts(arrays["tag_text"], arrays["tag_starts"]) if "tag_text" in arrays else ()


def _tag_place(arrays: Arrays, key: str) -> int:
    tags = _tags(arrays)
    place = bisect_left(tags, key)
    return place if place < len(tags) and tags[place] == key else -1


def _tag_mask(arrays: Arrays, tag: str) -> Mask | None:
    if (place := _tag_place(arrays, label_key(tag))) < 0:
        return None
    start, end = arrays["tag_row_starts"][place : place + 2]
    mask = np.zeros(len(arrays["id_starts"]) - 1, bool)
    mask.put(arrays["tag_rows"][start:end], True, mode="clip")
    return mask


def _facts(arrays: Arrays, row: int) -> tuple[tuple[str, ...], Position | None]:
    texts, places = _tags(arrays), []
    if "row_spellings" in arrays:
        texts, starts = Texts(arrays["spelling_text"], arrays["spelling_starts"]), arrays["row_spelling_starts"].data
        places = arrays["row_spellings"][starts[row] : starts[row + 1]].tolist()
    elif texts:  # version 1 lists only each tag's rows
        mentions = np.flatnonzero(arrays["tag_rows"] == row)
        places = (arrays["tag_row_starts"].searchsorted(mentions, "right") - 1).tolist()
    position = degrees(*arrays["positions"].reshape(3, -1)[:, row].tolist()) if "positions" in arrays else None
    return tuple(texts[place] for place in places), position
