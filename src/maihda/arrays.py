"""Array types, and the numbering of groups that several layers need."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def number_groups(columns: Iterable[tuple[Ints, int]]) -> tuple[Ints, Ints]:
    """Number the distinct rows of some (codes, number of categories) columns, in lexical order.

    Returns each row's group, and one row of each group.
    """
    key, size = np.zeros(0, np.intp), 0
    for codes, categories in columns:
        if not size:
            key, size = codes.astype(np.intp), categories
            continue
        if size * categories >= 2**62:
            key, size = _renumber(key, size)
        key *= categories
        key += codes
        size *= categories
    key, size = _renumber(key, size)
    example = np.empty(size, np.intp)
    example[key] = np.arange(len(key))
    return key, example


def number_values(values: Floats) -> tuple[Ints, int]:
    """A numeric column as (codes, number of distinct values), for `number_groups`."""
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, len(distinct)


def _renumber(key: NDArray[np.intp], size: int) -> tuple[NDArray[np.intp], int]:
    if size > 8 * len(key) + 2**16:  # a table of all possible keys would cost more than a sort
        distinct, key = np.unique(key, return_inverse=True)
        return key, len(distinct)
    seen = np.zeros(size, bool)
    seen[key] = True
    rank = np.cumsum(seen) - 1
    return (key if rank[-1] == size - 1 else rank[key]), int(rank[-1]) + 1
