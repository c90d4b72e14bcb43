"""Progress bars for long work. They are off unless the caller asks, and appear only after a second."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeVar

Item = TypeVar("Item")
PATIENCE = 1.0  # seconds

_showing = ContextVar("showing", default=False)
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def show_progress(shown: bool = True) -> Iterator[None]:
    """Within this context, long work shows its progress on standard error, if that is a terminal."""
    token = _showing.set(shown)
    try:
        yield
    finally:
        _showing.reset(token)


def unwatched(job: Callable[[], Item], abandoned: Event) -> Item:
    """For another thread, which Ctrl-C does not reach. The job ends at its next step once it is `abandoned`."""
    _showing.set(False)
    _abandoned.set(abandoned)
    return job()


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    remaining, started = iter(items), time.monotonic()
    for done, item in enumerate(remaining, 1):
        yield item
        if (abandoned := _abandoned.get()) and abandoned.is_set():
            raise InterruptedError
        if _showing.get() and time.monotonic() - started > PATIENCE:
            from rich.console import Console
            from rich.progress import track

            console = Console(stderr=True)
            yield from track(
                remaining, label, total, done, console=console, transient=True, disable=not console.is_terminal
            )
