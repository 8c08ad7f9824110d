"""Says which step a long job is at. A step announces itself, and the job decides whether anyone is told."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from runtime.text import printable

Listener = Callable[[str], object]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def announce(step: str) -> None:
    if listener := _listener.get():
        listener(printable(step))


def print_step(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


@contextmanager
def reporting(listener: Listener | None = print_step) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
