"""One replicate, wherever it runs."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from maihda.errors import MaihdaError
from maihda.runner.watching import ignore, watch

Function = Callable[[int], Any]
Attempt = tuple[int, Any]  # a seed, and its result or Failure

in_replicate = ContextVar("in_replicate", default=False)


@dataclass(frozen=True)
class Failure:
    seed: int
    reason: str


def attempt(function: Function, seed: int) -> Attempt:
    token = in_replicate.set(True)
    try:
        with watch(ignore):
            return seed, function(seed)
    except Exception as error:  # one odd sample must not cost all the others
        return seed, Failure(seed, reason_for(error))
    finally:
        in_replicate.reset(token)


def reason_for(error: Exception) -> str:
    return str(error) if isinstance(error, MaihdaError) else f"{type(error).__name__}: {error}"
