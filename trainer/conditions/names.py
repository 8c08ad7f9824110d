"""The names of the columns that rules read besides their sources."""

from runtime.context.places import POSITION
from runtime.text import label_key

LATITUDE = ("latitude", "lat", "latitud", "breite", "breitengrad")
LONGITUDE = ("longitude", "lon", "lng", "long", "longitud", "länge", "längengrad")
POSITION_COLUMNS = (POSITION, *LATITUDE, *LONGITUDE)

_DETAILS = {
    "time": ("time", "timestamp"),
    "accuracy_m": ("accuracy_m", "accuracy"),
    "confidence": ("confidence",),
    "unit": ("unit",),
}


def detail_columns(source: str) -> dict[str, list[str]]:
    """The columns that may hold each field of a source's readings, such as activity_confidence."""
    key = label_key(source)
    columns = {field: [f"{key}_{suffix}" for suffix in suffixes] for field, suffixes in _DETAILS.items()}
    if key == POSITION:
        columns["accuracy_m"] += _DETAILS["accuracy_m"]
    return columns
