"""Recognise what points to a person, or is no label at all: addresses, phone numbers, URLs, IDs and free text."""

import re

from runtime.context.values import as_key
from trainer.conditions.bins import edges_of
from trainer.reading.cells.dates import is_date, is_time_of_day
from trainer.reading.vocabulary import PERSON_WORDS, SENSED_WORDS, says, words

ADDRESS, PHONE, URL, ID, TEXT, NAME = "an address", "a phone number", "a URL", "an ID", "free text", "someone's name"
LONGEST_LABEL_CHARS = 80
MOST_LABEL_WORDS = 6

_STREETS = "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|square|terrace|close"
_STREETS_BEFORE_THE_NUMBER = (
    r"stra(ß|ss)e|str\.|weg|gasse|platz|allee|straat|gatan|\b(calle|carrer|avenida|rua|via|ul\.)"
)
_PATTERNS = {
    URL: r"://|^www\.|\w\.(com|org|net|io)(/|$)|^/\w|^[a-z]+:[a-z]+:\w",
    ADDRESS: (
        r"[^\s@]@[^\s@]+\.\w\w"  # e-mail
        r"|\b\d{1,3}(\.\d{1,3}){3}\b|([0-9a-f]{1,4}[:-]){5}|[0-9a-f]{4}::|::[0-9a-f]"  # IP and MAC
        rf"|\b\d+[a-z]?,? (\S+ ){{1,3}}({_STREETS})\b|\b\d+,? rue |({_STREETS_BEFORE_THE_NUMBER}) \D*\d"
    ),
    PHONE: r"\+\d{7}|(?=.*\d[ ()./-]+\d)(\d[ ()./-]{0,2}){7}",
    ID: r"\d{7}|[a-z][-_#]?\d{4}|\b(?=([a-z]*\d){3})(?=\d*[a-z])[a-z0-9]{8}",
    TEXT: r"^\[?\{.*:",  # JSON
}
_KINDS = {kind: re.compile(pattern) for kind, pattern in _PATTERNS.items()}
_QUANTITY = re.compile(r"[-+]?(\d+[.,]\d+(e[-+]?\d+)?|\d{1,3}([.,])\d{3}(\3\d{3})?([.,]\d+)?)")

# By a name's last word, since phone_battery and note_count are neither.
_LAST_WORDS = {
    ADDRESS: "address addr street zip zipcode postcode email mail ip mac ssid bssid adresse",
    URL: "url uri link referrer referer",
    ID: "id ids uuid guid mbid token hash isbn imei serial iban agent",
    TEXT: "note notes comment comments review text message memo remark remarks description query search subject notiz",
    NAME: "surname firstname lastname fullname nickname cashier employee waiter clerk",
}
_KIND_OF_WORD = {word: kind for kind, text in _LAST_WORDS.items() for word in text.split()}
_NUMBERED = "user session order device store shop invoice receipt transaction ticket customer client account card"
_NUMBERED_THING = re.compile(rf"({_NUMBERED.replace(' ', '|')})(id|no|nr|num|number)$")
_NAME_OWNERS = PERSON_WORDS | {"first", "last", "full", "given", "family", "contact", "staff", "billing", "shipping"}


def named_kind(name: str) -> str | None:
    """What a column of this name holds."""
    parts = words(name)
    if not parts or says(name, SENSED_WORDS):
        return None
    if _NUMBERED_THING.search("".join(parts)):
        return ID
    if parts[-1] == "name" and _NAME_OWNERS.intersection(parts):
        return NAME
    if parts[-2:] in (["zip", "code"], ["postal", "code"], ["post", "code"], ["address", "line"]):
        return ADDRESS
    return _KIND_OF_WORD.get(parts[-1])


def kind_of_name(name: str) -> str | None:
    """A JSON key, or a row that was taken for the header, can itself point to someone."""
    return kind if (kind := kind_of(name)) in (ADDRESS, PHONE, URL) else None


def kind_of(value: object) -> str | None:
    """What one cell holds, or None for what can be a label, a quantity or a time."""
    key = as_key(value)
    if len(key) > LONGEST_LABEL_CHARS or len(key.split()) > MOST_LABEL_WORDS:
        return TEXT
    if key.isalpha() or _QUANTITY.fullmatch(key):
        return None
    kind = next((kind for kind, pattern in _KINDS.items() if pattern.search(key)), None)
    return None if kind is None or is_date(value) or is_time_of_day(value) or edges_of([key]) else kind
