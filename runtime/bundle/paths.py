"""Where a bundle, and the personal files that go with it, are."""

import os
from collections.abc import Callable
from pathlib import Path

from runtime.errors import StorageError

CURRENT = "current"


def users_path(folder: str | os.PathLike[str]) -> Path:
    return _beside(Path(folder), lambda bundle: Path(f"{bundle}.users"))


def profiles_path(folder: str | os.PathLike[str], profiles: str | os.PathLike[str] | None = None) -> Path:
    chosen = profiles or os.environ.get("CARS_PROFILES")
    return Path(chosen) if chosen else _beside(Path(folder), lambda bundle: bundle.parent / "profiles.sqlite")


def _beside(folder: Path, file_of: Callable[[Path], Path]) -> Path:
    """A link leads to the real bundle's personal files, unless such a file already lies beside the link."""
    if folder.name in ("", "..") or (os.path.islink(folder) and not os.path.exists(file_of(folder))):  # noqa: PTH110, PTH114
        folder = Path(os.path.realpath(folder))
    return file_of(folder)


def find_bundle(path: Path) -> Path:
    """`path` is a bundle, or an application's folder that names its current one."""
    if not (path / CURRENT).is_file():
        return path
    with (path / CURRENT).open(errors="replace") as file:
        name = file.read(256).strip()
    if not name.replace("-", "").isalnum():
        raise StorageError(f"{path / CURRENT} should hold the name of a bundle beside it. Run cars-export.")
    return path / name
