"""Carry out on the desktop's files what the profiles ask for: forgotten people and undone events go."""

import secrets
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from exporter.exporting import write_users
from runtime.bundle.manifest import read_manifest
from runtime.bundle.paths import users_path
from runtime.personal.events import LOG_ROW_ID, Event
from runtime.personal.histories import row_content, with_ids
from runtime.personal.profiles import Profiles
from runtime.personal.users_file import UsersFile
from trainer import checkpoint as checkpoints
from trainer import safekeeping
from trainer.config import MODELS
from trainer.data.events import events_of, rows_by_user
from trainer.data.log import Log
from trainer.reading import join_logs


class Erasures:
    def __init__(self, profiles: Profiles, undone: dict[str, set[str]]) -> None:
        """`undone` has the IDs of each user's undone events."""
        self._profiles, self._undone = profiles, undone

    def applied(self, log: Log) -> Log:
        """The log itself if nothing is to go. Everything keeps its number, so that a trained model still fits."""
        forgotten = self._profiles.forgotten_among(log.users)
        is_kept = ~np.array([user in forgotten for user in log.users], bool)[log.user]
        for user, rows in rows_by_user(log, np.flatnonzero([user in self._undone for user in log.users])):
            is_kept[rows[_are_undone(user, events_of(log, rows), self._undone[user])]] = False
        if is_kept.all() and not forgotten:
            return log
        log = log.take(is_kept)
        is_feedback = log.event_id > 0
        return replace(
            log,
            users=[f"erased-{secrets.token_hex(8)}" if user in forgotten else user for user in log.users],
            feedback=[log.feedback[place - 1] for place in log.event_id[is_feedback].tolist()],
            event_id=np.where(is_feedback, np.cumsum(is_feedback, dtype=np.int64), 0),
        )

    def apply_in(self, directory: Path) -> None:
        """To the checkpoint, users files and set-aside events of every model in an application's folder."""
        for model in MODELS:
            path = checkpoints.path_in(directory, model)
            if path.exists() and (kept := self._changed(path)) is not None:
                for bundle in directory.glob(f"{model}-*/"):
                    _rewrite_users(bundle, kept)
                checkpoints.replace_log(path, kept)
            for aside in path.parent.glob(f"{safekeeping.FOLDER}/*.safetensors"):
                if kept := self._changed(aside):
                    checkpoints.save_log(join_logs(kept, {}).log, aside)
                elif kept is not None:
                    aside.unlink()

    def _changed(self, path: Path) -> Log | None:
        kept = self.applied(log := checkpoints.load_log(path)[0])
        return None if kept is log else kept


def _are_undone(user: str, events: list[Event], undone: Collection[str]) -> NDArray[np.bool_]:
    """Equal log rows are told apart by counting them, so one goes only if the later ones do.

    Otherwise the next would take over its ID, and be undone too.
    """
    log_rows = [event for event in events if event.id == LOG_ROW_ID]
    derived_ids = [event.id for event in with_ids(user, log_rows)]
    goes, stays = [], set[bytes]()
    for event in reversed(events):
        if event.id != LOG_ROW_ID:
            goes.append(event.id in undone)
            continue
        content = row_content(user, event)
        if derived_ids.pop() not in undone:
            stays.add(content)
        goes.append(content not in stays)
    return np.array(goes[::-1], bool)


def _rewrite_users(bundle: Path, log: Log) -> None:
    if not (path := users_path(bundle)).exists():
        return
    with closing(UsersFile(path)) as users:
        stamp, entries = users.stamp, [users.read(user, limit=0) for user in log.users]
    rows = None
    if any(entry and entry.row is not None for entry in entries):
        mean_row = read_manifest(bundle)["mean_user_row"]
        rows = np.array([mean_row if entry is None or entry.row is None else entry.row for entry in entries], "f4")
    write_users(path, log, stamp, rows)
