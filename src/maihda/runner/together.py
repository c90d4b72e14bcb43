"""Two long jobs on two cores. Threads will do, since NumPy releases the interpreter while it works on large arrays."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from threading import Event
from typing import TypeVar

from maihda.runner.attempts import in_replicate
from maihda.runner.bars import unwatched

Result = TypeVar("Result")


def has_spare_core() -> bool:
    return (os.cpu_count() or 1) > 1 and not in_replicate.get()


def finished(future: Future[Result]) -> Future[Result]:
    """Waits in short spells, since Ctrl-C does not end an open-ended wait once Polars has set its signal handler."""
    while not future.done():
        wait([future], 0.1)
    return future


def together(first: Callable[[], Result], second: Callable[[], Result]) -> tuple[Result, Result | None]:
    """Only the first shows progress. The second's result is None if it failed, which is for its own caller to find."""
    abandoned = Event()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(copy_context().run, unwatched, second, abandoned)
        try:
            return first(), None if finished(other).exception() else other.result()
        finally:
            abandoned.set()
