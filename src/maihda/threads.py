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

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def numerical(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """One BLAS thread, and no warnings from the overflows that a search meets and discards on its way."""

    @wraps(function)
    def limited(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        threaded = [(library, count) for library in _libraries() if (count := library.num_threads) > 1]
        for library, _ in threaded:
            library.set_num_threads(1)
        try:
            with np.errstate(all="ignore"):
                return function(*args, **keywords)
        finally:
            for library, count in threaded:
                library.set_num_threads(count)

    return limited
