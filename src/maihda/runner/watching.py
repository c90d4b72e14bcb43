"""Long work tells a listener how far it has come, and the listener can cancel it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from operator import length_hint
from typing import TypeVar

from maihda.errors import Cancelled

Item = TypeVar("Item")


@dataclass(eq=False)
class Progress:
    """How far one stage of the work has come. A stage keeps one such object to its end, and may lie within another."""

    label: str
    total: int | None  # its steps, if their number is known
    done: int = 0
    is_over: bool = False


Listener = Callable[[Progress], object]


def ignore(_: Progress) -> None:
    """The listener when nobody is watching."""


current_listener: ContextVar[Listener] = ContextVar("listener", default=ignore)


@contextmanager
def watch(listener: Listener) -> Iterator[None]:
    """Within this context, `listener` gets the `Progress` of each stage of long work as it starts, advances and ends.

    It is called in the thread that entered the context. To stop the work, it raises `Cancelled` for a stage that is
    not yet over.
    """
    token = current_listener.set(listener)
    try:
        yield
    finally:
        current_listener.reset(token)


@contextmanager
def stage(label: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """A stage for as long as the context lasts, and the function that records one step of it."""
    listener, current = current_listener.get(), Progress(label, total)

    def advance() -> None:
        current.done += 1
        listener(current)

    try:
        listener(current)
        yield advance
    finally:
        current.is_over = True
        with suppress(Cancelled):  # which must not replace an error that is on its way out
            listener(current)


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    with stage(label, total or length_hint(items) or None) as advance:
        for item in items:
            yield item
            advance()
