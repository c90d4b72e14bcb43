"""Progress bars for long work. They are off unless the caller asks, and each appears only after a second."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from operator import length_hint
from threading import Event
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")
PATIENCE = 1.0  # seconds

_bars: ContextVar["Progress | None"] = ContextVar("bars", default=None)
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def show_progress(shown: bool = True) -> Iterator[None]:
    """Within this context, long work shows its progress on standard error, if that is a terminal."""
    token = _bars.set(_bars.get() or _on_terminal() if shown else None)
    try:
        yield
    finally:
        _bars.reset(token)


def unwatched(job: Callable[[], Item], abandoned: Event) -> Item:
    """For another thread, which Ctrl-C does not reach. The job ends at its next step once it is `abandoned`."""
    _bars.set(None)
    _abandoned.set(abandoned)
    return job()


@contextmanager
def stage(label: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """A bar for as long as the context lasts, and the function that advances it. Without a `total` it only pulses."""
    if (bars := _bars.get()) is None:
        yield lambda: None
        return
    task = bars.add_task(label, total=total)
    try:
        bars.start()
        yield partial(bars.advance, task)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    with stage(label, total or length_hint(items) or None) as advance:
        for item in items:
            yield item
            if (abandoned := _abandoned.get()) and abandoned.is_set():
                raise InterruptedError
            advance()


def _on_terminal() -> "Progress | None":
    if not (sys.stderr and sys.stderr.isatty()):
        return None
    from rich import progress as parts
    from rich.console import Console, RenderableType

    class Patient(parts.Progress):
        def get_renderables(self) -> Iterable[RenderableType]:
            yield self.make_tasks_table(task for task in self.tasks if (task.elapsed or 0) > PATIENCE)

        def refresh(self) -> None:
            """Left to the display's own thread, or each of many short stages would pay for a redrawing."""

    label = parts.TextColumn("{task.description}", markup=False)
    columns = label, parts.BarColumn(), parts.TaskProgressColumn(), parts.TimeElapsedColumn()
    return Patient(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=5)
