"""Reading context.toml."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from runtime.context.clock import Zone, find_zone
from runtime.context.places import POSITION
from runtime.context.spec import check_dimension_count
from runtime.errors import InputError
from runtime.limits import MAX_MANIFEST_BYTES
from runtime.text import label_key
from trainer.conditions.compiler import RuleSpec, compile_rule
from trainer.conditions.names import POSITION_COLUMNS, detail_columns


class ColumnNames(frozenset[str]):
    """Names that match in any letter case."""

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and super().__contains__(label_key(name))


@dataclass(frozen=True)
class Rules:
    dimensions: dict[str, RuleSpec] = field(default_factory=dict)
    timezone: str | None = None
    offsets: str = "nonzero"  # with a timezone, +00:00 is another spelling of Z
    labels_only: tuple[str, ...] = ()  # an application's dimensions that have no rule

    def in_zone(self, timezone: str) -> "Rules":
        find_zone(timezone)
        return replace(self, timezone=timezone)

    def over(self, spec: dict[str, Any]) -> "Rules":
        """These rules, and an application's compiled ones for what these do not mention."""
        own = set(map(label_key, self.dimensions))
        others = [each for each in spec["dimensions"] if label_key(each["name"]) not in own]
        rules = replace(
            self,
            dimensions={each["name"]: each["rule"] for each in others if each.get("rule")} | self.dimensions,
            labels_only=tuple(each["name"] for each in others if not each.get("rule")),
        )
        if self.timezone or not spec.get("timezone"):
            return rules
        # Release 0.1 wrote no offsets, and UTC where it had assumed that.
        offsets = spec.get("offsets", "none" if spec["timezone"] == "UTC" else self.offsets)
        return replace(rules, timezone=spec["timezone"], offsets=offsets)

    @property
    def reads_the_clock(self) -> bool:
        return any(rule["kind"] == "clock" for rule in self.dimensions.values())

    @property
    def zone(self) -> Zone:
        """The zone to read a log in."""
        return find_zone(self.timezone, self.offsets) if self.timezone else find_zone("UTC")

    @property
    def zone_spec(self) -> dict[str, Any]:
        """The spec's entries that say what a time means."""
        return {"timezone": self.timezone, "offsets": self.offsets} if self.timezone else {"timezone": None}

    @property
    def columns(self) -> ColumnNames:
        """Every column that the rules would use, whether or not a log has it."""
        sources = {rule["source"] for rule in self.dimensions.values()}
        names = {*self.dimensions, *self.labels_only, *sources}
        if any(rule["kind"] == "places" or rule.get("of") in ("month", "sun") for rule in self.dimensions.values()):
            sources.add(POSITION)
            names.update(POSITION_COLUMNS)
        names.update(name for source in sources for names in detail_columns(source).values() for name in names)
        return ColumnNames(map(label_key, names))


def load_rules(path: str | Path) -> Rules:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_MANIFEST_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_MANIFEST_BYTES:,} bytes.")
        return compile_rules(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def compile_rules(document: dict[str, Any]) -> Rules:
    tables = {name: table for name, table in document.items() if isinstance(table, dict)}
    check_dimension_count(len(tables))
    keys = {label_key(name) for name in tables}
    if len(keys) < len(tables) or "" in keys:
        raise InputError("every table needs a name of its own, whatever the letter case.")
    timezone = None
    for name in document.keys() - tables.keys():
        if label_key(name) != "timezone" or not isinstance(document[name], str):
            raise InputError(f'{name!r} is outside any [table]. Only timezone = "Area/City" may stand there.')
        timezone = document[name].strip()
        find_zone(timezone)
    return Rules({name.strip(): compile_rule(name.strip(), table) for name, table in tables.items()}, timezone)
