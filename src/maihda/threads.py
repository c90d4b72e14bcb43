"""Keep the linear algebra on one thread.

The matrices here are too small to gain from more, NumPy's and SciPy's thread pools slow each other down, and results
then do not depend on the number of cores.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  its BLAS must be loaded before the controller looks for it
from threadpoolctl import ThreadpoolController

from maihda.errors import MaihdaError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Once it has freed a block this large, glibc's allocator keeps smaller ones for reuse. Otherwise each temporary array
# of a megabyte or so is mapped afresh, and the page faults can cost more than the arithmetic.
np.empty(32_000_000, np.uint8)


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def numerical(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """One BLAS thread, no warnings from the overflows that a search meets and discards, and one kind of error."""

    @wraps(function)
    def limited(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        threaded = [(library, count) for library in _libraries() if (count := library.num_threads) > 1]
        for library, _ in threaded:
            library.set_num_threads(1)
        try:
            with np.errstate(all="ignore"):
                return function(*args, **keywords)
        except np.linalg.LinAlgError as error:
            raise MaihdaError(
                "These data are too sparse or too extreme for the computation: the columns predict the outcome "
                "perfectly or nearly so, or some values or counts are enormous. Check for those, merge categories, or "
                "use fewer covariates."
            ) from error
        finally:
            for library, count in threaded:
                library.set_num_threads(count)

    return limited
