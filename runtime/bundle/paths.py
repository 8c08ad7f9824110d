"""Where a bundle, and the personal files that go with it, are."""

import os
from pathlib import Path

from runtime.errors import StorageError

CURRENT = "current"


def users_path(folder: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(folder) + ".users" if Path(folder).name in ("", "..") else f"{Path(folder)}.users")  # noqa: PTH100


def profiles_path(folder: str | os.PathLike[str], profiles: str | os.PathLike[str] | None = None) -> Path:
    return Path(profiles or os.environ.get("CARS_PROFILES") or users_path(folder).with_name("profiles.sqlite"))


def find_bundle(path: Path) -> Path:
    """`path` is a bundle, or an application's folder that names its current one."""
    if not (path / CURRENT).is_file():
        return path
    with (path / CURRENT).open(errors="replace") as file:
        name = file.read(256).strip()
    if not name.replace("-", "").isalnum():
        raise StorageError(f"{path / CURRENT} should hold the name of a bundle beside it. Run cars-export.")
    return path / name
