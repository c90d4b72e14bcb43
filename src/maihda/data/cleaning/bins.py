"""Cutting a numeric column into groups. Each group includes its lower limit."""

from itertools import pairwise

import numpy as np

from maihda.data.cleaning.columns import Coded, Measured, Rows
from maihda.data.cleaning.labels import number_label


def cut_points(column: Measured, bins: tuple[float, ...] | int, rows: Rows) -> tuple[float, ...]:
    """The given cut points, or those that make `bins` groups of people as equal as ties allow."""
    if isinstance(bins, tuple):
        return bins
    distinct, codes = np.unique(column.values, return_inverse=True)
    people = np.cumsum(np.bincount(codes, rows.weights))
    if len(distinct) == 1:
        return (float(distinct[0]),)
    targets = people[-1] * np.arange(1, bins) / bins
    above = np.searchsorted(people, targets).clip(0, len(distinct) - 2)
    below = (above - 1).clip(0)
    last = np.unique(np.where(targets - people[below] < people[above] - targets, below, above))
    if len(last) + 1 < bins:
        rows.notes.append(f"{column.name!r} has so many tied values that it makes {len(last) + 1} groups, not {bins}.")
    return tuple(float(str(edge)) for edge in distinct[last + 1])  # str keeps a 32-bit 1.3 from becoming 1.29999995


def cut(column: Measured, edges: tuple[float, ...]) -> Coded:
    values = column.values
    limits = np.array(edges, values.dtype if values.dtype.kind == "f" else np.float64)
    return Coded(column.name, np.searchsorted(limits, values, side="right"), bin_labels(edges), declared=True)


def bin_labels(edges: tuple[float, ...]) -> list[str]:
    limits = [number_label(float(f"{edge:.6g}")) for edge in edges]
    if len(set(limits)) < len(edges) or all(len(number_label(edge)) <= 10 for edge in edges):
        limits = [number_label(edge) for edge in edges]
    return [f"<{limits[0]}", *(f"{low} to <{high}" for low, high in pairwise(limits)), f"{limits[-1]}+"]
