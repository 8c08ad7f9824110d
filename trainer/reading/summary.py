"""Say what was understood, before any time is spent on training."""

import numpy as np

from runtime.text import printable
from trainer.data.log import Log
from trainer.phrases import counted, quoted
from trainer.reading.context.personal import kind_of_name
from trainer.reading.part import LogPart

LABELS_SHOWN = 7
FEW_LIKED = 0.05


def summarise(log: Log, whole: LogPart) -> str:
    roles = whole.roles
    sizes = (counted(len(log), "row"), counted(len(log.users), "user"), counted(len(log.items), "item"))
    lines = [
        f"{log.source}: {', '.join(sizes)}",
        *([f"Columns: {', '.join(f'{role} = {quoted(column)}' for role, column in roles.items())}"] if roles else []),
        *_outcomes(log, roles),
        f"Context: {counted(len(log.dimensions), 'dimension')}",
    ]
    for at, dimension in enumerate(log.context["dimensions"]):
        labels = dimension["labels"]
        shown = ", ".join(labels[:LABELS_SHOWN]) + (f", ... ({len(labels):,} in all)" if labels[LABELS_SHOWN:] else "")
        missing = len(log) - int(np.count_nonzero(log.conditions[:, at]))
        lines.append(
            f"  {dimension['name']}: {shown or 'no labels'}"
            + (f"; missing in {counted(missing, 'row')}" if missing else "")
        )
    lines += [f"Left out {_shown(column)}: {reason}." for column, reason in whole.left_out.items()]
    return "\n".join(map(printable, lines + whole.notes))


def _shown(column: str) -> str:
    """The summary stands in reports."""
    return f"a column whose name is {kind}" if (kind := kind_of_name(column)) else quoted(column)


def _outcomes(log: Log, roles: dict[str, str]) -> list[str]:
    liked = int(log.liked.sum())
    if log.scale is None:
        dislikes = f", {counted(len(log) - liked, 'dislike')}" if liked < len(log) else ""
        if "count" in roles or (log.uses != 1).any():
            return [f"Usage log with counts{dislikes}"]
        if "rating" in roles:
            return [f"Usage log{dislikes}: no rating is above 0"]
        advice = ": each row is one use. If a column holds ratings or counts, name it with --rating or --count."
        return [f"Usage log{dislikes}" if dislikes or not roles else f"Usage log{advice}"]
    scale, share = log.scale, liked / len(log)
    lines = [f"Ratings: {scale.low:g} to {scale.high:g}; {scale.liked_from:g} or more is liked ({share:.0%} of rows)"]
    if share < FEW_LIKED:
        lines.append("Few rows are liked. Look for a stray rating, or set --scale or --liked-from.")
    return lines
