"""Which column plays which role, by the names that people usually give them."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from runtime.errors import InputError
from runtime.text import label_key
from trainer.phrases import listed, quoted
from trainer.reading.base_table import BaseTable

RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")


def _ids(nouns: str) -> str:
    return " ".join(f"{noun}id" for noun in nouns.split())


_PEOPLE = "customer client visitor member reviewer person account"
_THINGS = "movie film product track song app book game video article business restaurant hotel venue poi recipe"

# For each role, groups of names from the surest down. Two columns in one group are ambiguous.
USUAL_NAMES = {
    "user": ("userid", "user", f"uid userpseudoid {_ids(_PEOPLE)}", "username", f"{_PEOPLE} usuario"),
    "item": ("itemid", "item", f"iid {_ids(_THINGS)}", "asin isbn sku", "itemname", f"{_THINGS} restaurante"),
    "rating": (
        "yourrating myrating myscore yourscore",
        "rating",
        "ratings userrating bookrating userscore reviewscore starrating",
        "stars score overall liked thumbs vote",
        "clicked",
    ),
    "count": ("count cnt", "counts playcount plays uses clicks"),
    "title": ("title", f"name itemname itemtitle {' '.join(f'{noun}title {noun}name' for noun in _THINGS.split())}"),
    "retired": ("retired",),
    "latitude": ("latitude lat",),
    "longitude": ("longitude lon lng long",),
}
# What may stand over a plain list of items.
LIST_HEADERS = ("item", "items", "itemid", "id", "ids", "name", "names", "title", "action", "actions", "entityid")


@functools.lru_cache(maxsize=4_096)  # finding a header asks for each cell once per role
def name_key(name: str) -> str:
    """`User ID`, `user_id:token` and `userId (text)` are one name."""
    bare = re.sub(r"\([^()]*\)$", "", RECBOLE_TYPE.sub("", unicodedata.normalize("NFKC", name).strip()))
    return "".join(filter(str.isalnum, bare.lower()))


def columns_named(name: str, columns: Sequence[str]) -> list[str]:
    """Match what a user typed, as strictly as finds something."""
    for fold in (str, label_key, name_key):
        if fold(name) and (found := [column for column in columns if fold(column) == fold(name)]):
            return found
    return []


def named_column(table: BaseTable, name: str, option: str) -> str:
    found = columns_named(name, table.columns)
    if not found:
        raise InputError(
            f"{table.name} has no column {quoted(name)} for {option}. Its columns are {listed(table.columns)}."
        )
    if len(found) > 1:
        raise InputError(f"In {table.name}, {quoted(name)} for {option} could be any of {listed(found)}.")
    return found[0]


@dataclass(frozen=True)
class Schema:
    """What a kind of file is expected to hold. It lets a reader find the header, the sheet and the archive member."""

    usual: Mapping[str, Sequence[str]]  # role -> groups of usual names
    given: Mapping[str, str | None]  # role -> the name that the user gave
    required: tuple[str, ...]
    name_headerless: Callable[[list[str]], list[str] | None]  # a first row -> column names, if the row is data
    file_names: str  # a pattern for what such a file is called in an archive
    optional: tuple[str, ...] = ()  # required roles that a file can do without after all
    may_be_a_list: bool = False  # whether one column is enough

    def candidates(self, role: str, columns: Sequence[str]) -> list[str]:
        if given := self.given.get(role):
            return columns_named(given, columns)
        keys = [name_key(column) for column in columns]
        for group in map(str.split, self.usual[role]):
            if found := [column for column, key in zip(columns, keys, strict=True) if key in group]:
                return found
        return []

    def roles_among(self, cells: Iterable[str]) -> set[str]:
        names = [cell.strip() for cell in cells if cell]
        return {role for role in self.usual if self.candidates(role, names)}

    def assign(self, table: BaseTable, taken: Iterable[str] = ()) -> dict[str, str]:
        """Return role -> column. Columns in `taken` get a role only if the user gave them one."""
        roles = {role: named_column(table, name, f"--{role}") for role, name in self.given.items() if name}
        if len(set(roles.values())) < len(roles):
            raise InputError(f"{', '.join(f'--{role}' for role in roles)} must name different columns.")
        free = [column for column in table.columns if column not in {*taken, *roles.values()}]
        for role in (role for role in self.usual if role not in roles):
            found = self.candidates(role, free)
            fix = f"Name it with --{role}." if role in self.given else f"Call it {role!r}."
            if len(found) > 1:
                raise InputError(f"In {table.name}, the {role} column could be any of {listed(found)}. {fix}")
            if found:
                roles[role] = found[0]
            elif role in self.required and role not in self.optional:
                raise InputError(f"{table.name} has no {role} column among {listed(table.columns)}. {fix}")
        return roles
