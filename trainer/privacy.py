"""Whether what is made from a log can be shared."""

import numpy as np
from numpy.typing import NDArray

from runtime.context.rules import KINDS
from runtime.context.values import as_key
from trainer.data.log import Log
from trainer.phrases import counted, quoted
from trainer.reading.context.personal import kind_of

FEWEST_USERS = 20  # among fewer, the items, their popularity and what follows what are somebody's habits
FEWEST_USERS_PER_LABEL = 3
_SAMPLE_ROWS = 20_000


def why_personal(log: Log) -> str | None:
    """Say why a bundle or a report of this log would give someone away, or return None if it can be shared."""
    events = np.bincount(log.user)
    if (users := int(np.count_nonzero(events))) < FEWEST_USERS:
        return f"the log has {counted(users, 'user')}, and it takes {FEWEST_USERS} to hide anyone"
    if events.max() > len(log) / 2:
        return "most of the log's events are one user's"
    # Reading drops such labels, but release 0.1 kept some.
    for at, dimension in enumerate(log.context["dimensions"]):
        rule, labels = dimension.get("rule"), dimension["labels"]
        declared = set(map(as_key, KINDS[rule["kind"]](rule).outputs)) if rule else set()
        rare = has_few_users(log.label_numbers(at), log.user, len(labels))
        if any(as_key(labels[place]) not in declared for place in np.flatnonzero(rare)):
            return f"a label of {quoted(dimension['name'])} comes from fewer than {FEWEST_USERS_PER_LABEL} users"
        kinds = (kind_of(label) for label in labels if as_key(label) not in declared and not dimension.get("asked"))
        if kind := next(filter(None, kinds), None):
            return f"a label of {quoted(dimension['name'])} is {kind}"
    return None


def has_few_users(label: NDArray[np.integer], user: NDArray[np.int32], labels: int) -> NDArray[np.bool_]:
    """Which labels too few users have; -1 is none. A sample of the rows clears most, and the others need every row."""
    step = len(user) // _SAMPLE_ROWS + 1
    rare = _none_left(label[::step], user[::step], labels)
    if step > 1 and rare.any():
        rows = np.append(rare, False)[label]
        rare &= _none_left(label[rows], user[rows], labels)
    return rare


def _none_left(label: NDArray[np.integer], user: NDArray[np.int32], labels: int) -> NDArray[np.bool_]:
    """Take away one user of each label, again and again, and see which labels have no rows left."""
    for _ in range(FEWEST_USERS_PER_LABEL - 1):
        chosen = np.empty(labels + 1, user.dtype)
        chosen[label] = user
        others = user != chosen[label]
        label, user = label[others], user[others]
    return np.asarray(np.bincount(label[label >= 0], minlength=labels) == 0)
