"""Read logs and item files, as people have them, into a Log and the facts about its items."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from trainer.reading.options import ReadOptions

if TYPE_CHECKING:
    from trainer.reading.items import read_catalogue
    from trainer.reading.logs import Reading, join_logs, read_log

__all__ = ["ReadOptions", "Reading", "join_logs", "read_catalogue", "read_log"]

# These need pandas, which a command's --help must not wait for.
_MODULE_OF = {"Reading": "logs", "join_logs": "logs", "read_log": "logs", "read_catalogue": "items"}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
