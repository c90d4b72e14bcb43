"""People grouped by their inputs, which is all that a tree needs to know of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from maihda.arrays import Floats, Ints, number_groups, number_values
from maihda.data.sample import Factor, Numeric


@dataclass(frozen=True)
class Variable:
    name: str
    values: Floats  # what each code stands for, in rising order: a number, or in a factor the code itself
    labels: tuple[str, ...]  # none for a number
    is_ordered: bool


@dataclass(frozen=True)
class Tallies:
    """A cell holds the people with the same inputs; a tally, those of a cell who also have the same outcome."""

    variables: list[Variable]
    codes: Ints  # (variables, cells)
    is_binary: bool
    cell: Ints  # of each tally
    y: Floats  # of each tally
    count: Ints  # of each tally

    @classmethod
    def of(cls, inputs: list[Factor | Numeric], y: Floats, weights: Floats | None, is_binary: bool) -> Self:
        count = np.ones(len(y), np.int64) if weights is None else np.rint(weights).astype(np.int64)
        kept = slice(None) if count.all() else count > 0
        y, count = np.asarray(y[kept], float), count[kept]
        variables, columns = [], []
        for column in inputs:
            if isinstance(column, Factor):
                codes = column.codes[kept]
                variables.append(
                    Variable(column.name, np.arange(len(column.labels)), column.labels, bool(column.edges))
                )
            else:
                values, codes = np.unique(column.values[kept], return_inverse=True)
                variables.append(Variable(column.name, values, (), True))
            columns.append(codes)
        return cls.collapsed(variables, columns, y, count, is_binary)

    @classmethod
    def collapsed(cls, variables: list[Variable], columns: list[Ints], y: Floats, count: Ints, is_binary: bool) -> Self:
        """Tally rows of codes, each with an outcome and a number of people."""
        cell, example = number_groups(zip(columns, (len(variable.values) for variable in variables), strict=True))
        by_cell = np.array([codes[example] for codes in columns], np.intp)
        tally, row = number_groups([(cell, len(example)), (y.astype(np.int8), 2) if is_binary else number_values(y)])
        return cls(variables, by_cell, is_binary, cell[row], y[row], np.bincount(tally, count).astype(np.int64))

    def counting(self, count: Ints) -> Self:
        """The same cells with other numbers of people in their tallies, as in a fold or a bootstrap sample."""
        return replace(self, count=count)

    @property
    def size(self) -> int:
        return int(self.codes.shape[1])

    @cached_property
    def n(self) -> Floats:
        return np.bincount(self.cell, self.count, self.size)

    @cached_property
    def total(self) -> Floats:
        return np.bincount(self.cell, self.count * self.y, self.size)

    @cached_property
    def mean(self) -> Floats:
        return self.total / np.where(self.n > 0, self.n, 1)

    @cached_property
    def within(self) -> Floats:
        """Each cell's sum of squares about its mean."""
        return np.bincount(self.cell, self.count * (self.y - self.mean[self.cell]) ** 2, self.size)

    def columns(self) -> list[Floats]:
        return [variable.values[codes] for variable, codes in zip(self.variables, self.codes, strict=True)]


class NodeTallies:
    """The cells of one node."""

    def __init__(self, cells: Tallies, rows: Ints) -> None:
        self.cells, self.rows = cells, rows
        self.codes = cells.codes.take(rows, axis=1)
        self.n = cells.n[rows]
        self.people = float(self.n.sum())
        self.mean = float(cells.total[rows].sum()) / self.people
        self.residual = cells.mean[rows] - self.mean
        self.excess = self.n * self.residual
        self.between = float(self.excess @ self.residual)
        self.squares = self.between + float(cells.within[rows].sum())

    @property
    def is_flat(self) -> bool:
        """Whether the cells' means are equal but for rounding."""
        return self.between <= self.people * (1e-12 * self.mean) ** 2

    def levels(self, variable: int) -> tuple[Ints, Floats, Floats]:
        """The codes that occur, with the people in each and the sum of their departures from the node's mean."""
        n = np.bincount(self.codes[variable], self.n)
        present = np.flatnonzero(n)
        return present, n[present], np.bincount(self.codes[variable], self.excess)[present]
