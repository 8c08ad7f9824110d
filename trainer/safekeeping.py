"""Before a checkpoint is replaced: keep the events that the new one lacks, but not the people who were taken out."""

import shutil
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from runtime.files import replacing
from trainer import checkpoint
from trainer.data.log import Log
from trainer.data.matching import repeated_rows
from trainer.phrases import counted
from trainer.progress import announce
from trainer.reading import join_logs

FOLDER = "replaced"
MOST_REMOVED_SHARE = 0.1  # of the users. More go missing by mistake, not by request


def set_aside(path: Path, new: Log) -> list[str]:
    """`path` is the checkpoint that `new` is about to replace. Return what its owner must know."""
    old, _ = checkpoint.load_log(path)
    if old.synthetic:
        return []
    notes, absent = [], set(old.users) - set(new.users)
    is_lost, is_absent = rows_lacking(old, new), _rows_of(old, absent)
    removed = absent if absent and _is_a_removal(old, new, absent, is_absent) else set()
    if removed:
        for earlier in path.parent.glob(f"{FOLDER}/*.safetensors"):
            _rewrite(earlier, checkpoint.load_log(earlier)[0], absent)
        notes.append(f"Removed {counted(len(absent), 'user')} whom the new log no longer has, and kept no copy.")
        is_lost &= ~is_absent
    if not is_lost.any():
        return notes

    (path.parent / FOLDER).mkdir(exist_ok=True)
    kept = path.parent / FOLDER / f"{checkpoint.checked_header(path)['sha256'][:12]}.safetensors"
    if removed:
        _rewrite(kept, old.take(is_lost), removed)
    elif 2 * is_lost.sum() > len(old):  # with its model, so that it can simply be put back
        with replacing(kept, personal=True) as draft:
            shutil.copyfile(path, draft)
    else:
        checkpoint.save_log(old.take(is_lost), kept)
    among = f", with all of {counted(len(absent), 'user')}" if absent and not removed else ""
    return [
        *notes,
        f"The new log lacks {is_lost.sum():,} of the earlier model's {counted(len(old), 'event')}{among}. They are "
        f"kept in {kept}: give that file to cars-train as one more log, or delete it to be rid of them.",
    ]


def _is_a_removal(old: Log, new: Log, absent: set[str], is_absent: NDArray[np.bool_]) -> bool:
    """A few users are gone, and the others are still there with most of their events."""
    before, now = np.count_nonzero(~is_absent), np.count_nonzero(_rows_of(new, set(old.users)))
    is_only_feedback = new.event_id.all() and not old.event_id[is_absent].all()
    is_few = len(absent) <= max(1, MOST_REMOVED_SHARE * len(old.users))
    return bool(is_few and 0 < before <= 2 * now and not is_only_feedback)


def rows_lacking(old: Log, new: Log) -> NDArray[np.bool_]:
    """The rows of the first log that the second lacks."""
    announce("Comparing the events with the earlier ones")

    def rows(log: Log) -> pd.DataFrame:
        users, items = (np.array(ids, object) for ids in (log.users, log.items))
        return pd.DataFrame({"user": users[log.user], "item": items[log.item], "time": log.time_s, "mark": log.rating})

    is_old = np.repeat([0, 1], [len(new), len(old)])
    return ~repeated_rows(pd.concat([rows(new), rows(old)]), is_old)[len(new) :]


def _rows_of(log: Log, users: Collection[str]) -> NDArray[np.bool_]:
    return np.array([user in users for user in log.users], bool).take(log.user)


def _rewrite(path: Path, log: Log, without: set[str]) -> None:
    """Reading the events anew drops those users' IDs, and the labels and items that were theirs alone."""
    if _rows_of(log, without).all():
        path.unlink()
    elif not without.isdisjoint(log.users):
        checkpoint.save_log(join_logs(log, {}, without=without).log, path)
