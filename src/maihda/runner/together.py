"""Two long jobs on two cores. Threads will do, since NumPy releases the interpreter while it works on large arrays."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from threading import Event
from typing import TypeVar

from maihda.errors import Cancelled
from maihda.runner.attempts import in_replicate
from maihda.runner.watching import Progress, stage, watch

Result = TypeVar("Result")
_SPELL = 0.1  # seconds, which is too short for a person to notice


def has_spare_core() -> bool:
    return (os.cpu_count() or 1) > 1 and not in_replicate.get()


def finished(future: Future[Result], meanwhile: Callable[[], None] = lambda: None) -> Future[Result]:
    """Wait in short spells, since Ctrl-C does not end an open-ended wait once Polars has set its signal handler."""
    while not wait([future], _SPELL).done:
        meanwhile()
    return future


def together(first: Callable[[], Result], second: Callable[[], Result]) -> tuple[Result, Result | None]:
    """Both jobs' results. The second's is None if it failed, which is for its own caller to find.

    Neither Ctrl-C nor a listener reaches the other thread, so its job ends at its next step once this one has left.
    """
    has_left = Event()

    def stop_if_left(_: Progress) -> None:
        if has_left.is_set():
            raise Cancelled

    with ThreadPoolExecutor(1) as pool:
        with watch(stop_if_left):
            other = pool.submit(copy_context().run, second)
        try:
            own = first()
            with stage("Waiting for the other core") as advance:
                return own, None if finished(other, advance).exception() else other.result()
        finally:
            has_left.set()
