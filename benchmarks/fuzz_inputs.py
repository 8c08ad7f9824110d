"""What the fuzzer starts from, all synthetic, and how it damages that."""

import gzip
import io
import json
import random
import re
import zipfile
from typing import Any

import pandas as pd

LOG = "user,item,rating,count,time,code,temperature,temperature_unit,activity,activity_confidence,lat,lon,company\n"
LOG += "".join(
    f"u{n % 7},i{n % 9},{n % 5 + 1},{n % 3 + 1},2025-06-{n % 28 + 1:02}T{n % 24:02}:30:00+02:00,{(0, 61, 3)[n % 3]},"
    f"{n * 1.3:.1f},{'CF'[n % 2]},{(3, 7)[n % 2]},{40 + 2 * n},41.38{n:02},2.14{n:02},{('alone', 'kin')[n % 4 // 3]}\n"
    for n in range(30)
)
RULES = """timezone = "Europe/Madrid"
daytime = { preset = "part_of_day", starts = { day = "06:30", night = 21 } }
weekend = { preset = "weekend", days = ["friday", "saturday"] }
season = { preset = "season", hemisphere = "north" }
light = { preset = "daylight", position = [41.39, 2.17] }
sky = { preset = "wmo", source = "code", rename = { clear = "sunny" } }
temperature = { preset = "temperature", unit = "C", edges = [10, 20], min = -40, max = 60 }
activity = { preset = "android_activity", min_confidence = 50, max_age_s = 60 }
company = { values = { alone = "solo", kin = "family" } }
place = { personal = ["home"], places.station = { latitude = 41.381, longitude = 2.141, radius_m = 300 } }
"""
SAMPLE_READINGS = {
    "time": "2025-06-07T08:30:00+02:00",
    "position": {"latitude": 41.381, "longitude": 2.141, "accuracy_m": 20},
    "temperature": {"value": 57, "unit": "F", "time": 1749277800},
    "activity": {"value": [7, 3], "confidence": 80},
}
READINGS = {**SAMPLE_READINGS, "code": 61, "company": "alone", "place": "station"}
_ABOUT = {"id": 1, "user": "ana", "context": SAMPLE_READINGS}
_EVENT = {"time": "2025-06-07T08:30:00+02:00", "item": "amber-cafe", "labels": {"weather": "rain"}, "rating": 1}
_EVENT |= {"scale": {"low": 1, "high": 5, "liked_from": 4}}
MESSAGES: list[dict[str, Any]] = [
    {"type": "readings", "user": "ana", "readings": SAMPLE_READINGS},
    {"type": "recommend", **_ABOUT, "k": 3, "exclude": ["a"], "tags": ["outdoor"], "within_m": 900, "new_only": True},
    {"type": "predict", **_ABOUT, "items": ["amber-cafe", 7]},
    {"type": "explain", **_ABOUT, "item": "amber-cafe"},
    {"type": "feedback", **_ABOUT, "item": "amber-cafe", "rating": 4},
    {"type": "skip", **_ABOUT, "items": ["amber-cafe", 7]},
    {"type": "undo", "user": "ana", "event_id": "tap-1"},
    {"type": "history", "user": "ana"},
    {"type": "add_history", "user": "ana", "events": [_EVENT | {"id": "tap-2", "order": 7, "uses": 2, "kind": "log"}]},
    {"type": "set_place", "user": "ana", "name": "home", "latitude": 41.4, "longitude": 2.1, "radius_m": 90},
    {"type": "forget", "user": "bo"},
]
EXPORT = """user,item,rating,event_id,event_time,weekday,temperature
ana,'=tea,4.5,e00000000000000a1,2025-06-07T08:30:00.000000+00:00,monday,below 10
ana,jazz,,e00000000000000a2,,friday,10 to 20
bo,jazz,1,e00000000000000a3,2025-06-08T08:30:00.000000+00:00,,20 or more
"""

_NUMBERS = "0 -1 007 12 255 1e5 1e38 -1e308 1e999 5e-324 45000.5 20250631 1749277800 99999999999999999999 nan inf"
_WORDS = "NA true Total user item rating time position latitude event_id dimension condition x:y ² ٣ İ ß é 41.38,2.17"
_SPELLINGS = "0001-01-01 9999-12-31T23:59:59-23:59 2025-02-30 13/06/25 06/13/2025 24:00 8:30 1,234 1.234,5 (3)"
_TEXTS = ["", " ", "\0", "\ufeff", "9" * 400, "9" * 5_000, "1 to 0", *f"{_NUMBERS} {_WORDS} {_SPELLINGS}".split()]
_PIECES = [*_TEXTS, *"\",;\t|\r\n'[]{}=.-\\", "::", "[]", "{}", '""', "null", "\\ud800"]
_VALUES = [*_TEXTS, *map(float, _NUMBERS.split()), "\ud800", None, True, 0, -1, 1, 2**31, 2**64, 10**400]
_VALUES += [[], {}, [[]], [1, 2]]
_TOKEN = re.compile(rb"[^\s,;|\"={}\[\]]+")
_BINARY = (".xlsx", ".parquet", ".zip", ".gz", ".users")


def real_shapes() -> dict[str, bytes]:
    """Logs in the shapes of other programs' exports."""
    frame = pd.read_csv(io.StringIO(LOG))[["user", "item", "time"]]
    kinds = ["view", "purchase", "rating", "skip", "dislike"] * 6
    entities = ["light.hall", "scene.bed", "sensor.heat"] * 10
    old_event = {"item": "a", "conditions": {"sky": "grey"}, "rating": 5, "timeS": 1749277800}
    tables = {
        "types.csv": frame.assign(event_type=kinds, event_value=[*range(1, 6)] * 6, qty=[1, 2, -1] * 10),
        "plays.csv": frame.drop(columns="user").assign(ms_played=[900, 200_000, 90_000] * 10, skipped=False),
        "zones.csv": frame.assign(time="Tue Mar 04 18:00:00 +0000 2025", added=frame["time"], tz=[-300, 60] * 15),
        "home.csv": pd.DataFrame({"entity_id": entities, "state": ["on", "off"] * 15, "last_changed": frame["time"]}),
    }
    texts = {name: table.to_csv(index=False) for name, table in tables.items()}
    texts |= {"history.json": json.dumps([_EVENT | {"id": "tap-1"}]), "old.json": json.dumps([old_event] * 2)}
    return {name: text.encode() for name, text in (texts | {"export.csv": EXPORT, "log.csv": LOG}).items()}


def text_logs() -> dict[str, bytes]:
    frame = pd.read_csv(io.StringIO(LOG))[["user", "item", "rating", "time", "temperature"]]
    when = pd.to_datetime(frame["time"])
    apart = frame.assign(date=when.dt.strftime("%d/%m/%Y"), time=when.dt.strftime("%H:%M"))
    texts = {
        "log.csv": LOG,
        "sheet.csv": "Visits\n\n" + apart.to_csv(sep=";", decimal=",", index=False) + "Total;;90\n",
        "serial.tsv": frame.assign(time=45_000 + frame["temperature"]).to_csv(sep="\t"),
        "ratings.dat": "".join(f"{n % 3}::{n % 4}::{n % 5 + 1}::{978300760 + 9_999 * n}\n" for n in range(12)),
        "log.jsonl": frame.head(8).to_json(orient="records", lines=True),
        "binary.csv": "user,item,rating,time:day,time:night\n1,a,5,1,0\n2,a,3,0,1\n",
        "loose.csv": "user,item,rating,dimension,condition\n1,a,5,time,day\n1,a,5,place,home\n2,a,3,time,day\n",
        "log.inter": "user_id:token\titem_id:token\tlabel:float\ttime:token\n1\ta\t1\tday\n2\ta\t0\tnight\n",
        "export.csv": EXPORT,
    }
    return {name: text.encode() for name, text in texts.items()}


def packed_logs() -> dict[str, bytes]:
    frame, book, archive = pd.read_csv(io.StringIO(LOG), nrows=5), io.BytesIO(), io.BytesIO()
    frame.to_excel(book, index=False)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr(zipfile.ZipInfo("data/ratings.csv"), EXPORT, zipfile.ZIP_DEFLATED)
    return {
        "log.xlsx": book.getvalue(),
        "log.parquet": frame.to_parquet(),
        "log.zip": archive.getvalue(),
        "log.csv.gz": gzip.compress(EXPORT.encode(), mtime=0),
    }


def item_files() -> dict[str, bytes]:
    return {
        "items.csv": b'id,name,tags,lat,lon\n007,"Tea, green",food|indoor,48.137,11.575\nb,Park,outdoor,,\n',
        "movies.dat": b"1::First (1995)::Comedy|Drama\n2::Second (1996)::Drama\n",
        "films.item": b"item_id:token\tclass:token_seq\n1\tComedy Drama\n2\tDrama\n",
        "items.jsonl": b'{"id": 1, "title": "Tea", "tags": ["a", "b"], "lat": 1.5, "lon": 2}\n{"id": "b"}\n',
    }


def mutated(file_name: str, content: bytes, rng: random.Random) -> bytes:
    """One to four changes. A .json file stays JSON, and a line of the stream mostly does."""
    keeps_json = file_name.endswith(".json") or (file_name.endswith(".line") and rng.random() < 0.8)
    for _ in range(rng.choice((1, 1, 2, 4))):
        if keeps_json:
            content = json.dumps(_changed_value(json.loads(content), rng)).encode()
        else:
            content = _changed_byte(content, rng) if file_name.endswith(_BINARY) else _changed_text(content, rng)
    return content


def _changed_byte(content: bytes, rng: random.Random) -> bytes:
    at = rng.randrange(len(content) + 1) >> rng.choice((0, 0, 4, 8))  # headers are at the start
    return content[:at] if rng.random() < 0.05 else content[:at] + rng.randbytes(1) + content[at + 1 :]


def _changed_text(content: bytes, rng: random.Random) -> bytes:
    piece, at = rng.choice(_PIECES).encode(), rng.randrange(len(content) + 1)
    token = rng.choice(list(_TOKEN.finditer(content)) or [None])
    match rng.randrange(8):
        case 0 | 1 | 2 if token:
            return content[: token.start()] + piece + content[token.end() :]
        case 3 if token:
            return content.replace(token[0], piece[:400])
        case 4:
            return content[:at] + content[at + rng.choice((1, 8, 80, len(content))) :]
        case 5:
            return _changed_byte(content, rng)
    return content[:at] + piece + content[at:]


def _changed_value(value: Any, rng: random.Random) -> Any:
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return json.loads(json.dumps(rng.choice(_VALUES)))
    key: Any = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() > 0.15:
        value[key] = _changed_value(value[key], rng)
    elif isinstance(value, dict) and rng.random() < 0.5:
        value[rng.choice([*_TEXTS, "\ud800"])] = value.pop(key)
    else:
        del value[key]
    return value
