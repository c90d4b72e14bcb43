"""Array types, and the small operations on arrays that several layers need."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy's stubs misjudge many results (a weighted bincount is typed as integers), so these two only tell the reader.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]


def product(*factors: Floats | None) -> Floats | None:
    """The product of some arrays, in which None stands for ones."""
    present = [factor for factor in factors if factor is not None]
    return reduce(np.multiply, present) if present else None


def either(*marks: Bools | None) -> Bools | None:
    """The rows that any of these marks. None stands for no rows."""
    present = [each for each in marks if each is not None]
    return reduce(np.logical_or, present) if present else None


def outside(marks: Bools, gaps: Bools | None) -> Bools:
    """The marked rows that are not gaps."""
    return marks if gaps is None else marks & ~gaps


def or_ones(values: Floats | None, length: int) -> Floats:
    """An array for which None stands for ones, written out."""
    return np.ones(length) if values is None else values


def number_groups(columns: Iterable[tuple[Ints, int]]) -> tuple[Ints, Ints]:
    """Number the distinct rows of some (codes, number of categories) columns, in lexical order.

    Returns each row's group, and one row of each group.
    """
    key: Ints = np.zeros(0, np.intp)
    size = 0
    for codes, categories in columns:
        if size * categories >= 2**62:
            key, size = _renumber(key, size)
        span = max(size, 1) * categories
        narrowest = np.int16 if span < 2**15 else np.int32 if span < 2**31 else np.intp  # less memory to pass over
        if size:
            key = key.astype(narrowest, copy=False)
            key *= categories
            key += codes
        else:
            key = codes.astype(narrowest)
        size = span
    key, size = _renumber(key, size)
    example = np.empty(size, np.intp)
    example[key] = np.arange(len(key))
    return key, example


def number_values(values: Floats) -> tuple[Ints, int]:
    """A numeric column as (codes, number of distinct values), for `number_groups`."""
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, len(distinct)


def binned(values: Floats, width: float) -> tuple[Ints, int]:
    """Bins of one width as (codes, number of bins), for `number_groups`."""
    codes = ((values - values.min()) / width).astype(np.intp)
    return codes, int(codes.max()) + 1


def _renumber(key: Ints, size: int) -> tuple[NDArray[np.intp], int]:
    key = key.astype(np.intp, copy=False)
    if size > 8 * len(key) + 2**16:  # a table of all possible keys would cost more than a sort
        distinct, key = np.unique(key, return_inverse=True)
        return key, len(distinct)
    seen = np.zeros(size, bool)
    seen[key] = True
    rank = np.cumsum(seen) - 1
    return (key if rank[-1] == size - 1 else rank.take(key)), int(rank[-1]) + 1


def bounded_exp(values: Floats) -> Floats:
    """The exponential, which stops just short of overflowing: a table holds no infinity."""
    return np.asarray(np.exp(np.minimum(values, 700)))
