"""Turn a checkpoint into a bundle for the device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exporter.exporting import export
    from exporter.retraining.job import retrain
    from exporter.retraining.versions import go_back
    from exporter.starting.application import init

__all__ = ["export", "go_back", "init", "retrain"]

_MODULE_OF = {
    "export": "exporting",
    "go_back": "retraining.versions",
    "init": "starting.application",
    "retrain": "retraining.job",
}


def __getattr__(name: str) -> Any:
    """Importing torch takes seconds, which `cars-export --help` must not wait for."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
