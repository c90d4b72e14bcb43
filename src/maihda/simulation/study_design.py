"""Designs: recipes for a simulated study whose true stratum means are known."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol, runtime_checkable

import numpy as np
import polars as pl

from maihda.arrays import Ints
from maihda.errors import MaihdaError


@dataclass(frozen=True)
class Replicate:
    """One simulated study."""

    table: pl.DataFrame
    keywords: dict[str, Any]  # of `maihda.fit`
    truth: pl.DataFrame  # the dimensions, `truth` (the mean outcome) and `interacts` (it departs from additivity)
    interactions: tuple[tuple[str, ...], ...] = ()  # for the "regression" method


@runtime_checkable
class StudyDesign(Protocol):
    """A frozen, picklable dataclass. Its repr identifies it in a checkpoint, so it must show every setting."""

    def simulate(self, rng: np.random.Generator) -> Replicate: ...


def check_whole(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        raise MaihdaError(f"`{name}` must be a whole number from {low:,} to {high:,}, not {value!r}.")


def check_dimension_names(names: Container[str]) -> None:
    for name in ("truth", "interacts"):
        if name in names:
            raise MaihdaError(f"A simulation has its own column {name!r}. Give that dimension another name.")


def labelled(codes: Ints, labels: Sequence[str], name: str = "") -> pl.Series:
    """A column of categories, which keep the order of their labels."""
    return pl.Series(name, labels, pl.Enum(labels)).gather(codes)


def free_name(name: str, taken: Container[str]) -> str:
    """A name for a column of ours that none of the user's has."""
    while name in taken:
        name += "_"
    return name
