"""The one tree grower, and the tree that it makes. The methods differ only in how they choose a node's split."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from maihda.analysis.comparison.trees.tallies import NodeTallies, Tallies, Variable
from maihda.arrays import Floats, Ints
from maihda.errors import MaihdaError

SMALLEST_PARENT = 20  # people; minsplit in R
SMALLEST_LEAF = 7  # people; minbucket in R
ALPHA = 0.05


@dataclass(frozen=True)
class Cuts:
    """A split of an ordered variable. A value equal to a cut goes to the lower branch."""

    variable: int
    cuts: Floats

    def branches(self, column: Floats) -> Ints:
        return np.searchsorted(self.cuts, column)


@dataclass(frozen=True)
class Branches:
    """A split of a nominal variable."""

    variable: int
    branch: Ints  # of each code; -1 if nobody in the node had it

    @classmethod
    def of(cls, part: NodeTallies, variable: int, present: Ints, branch: Ints) -> Self:
        branches = np.full(len(part.cells.variables[variable].values), -1)
        branches[present] = branch
        return cls(variable, branches)

    def branches(self, column: Ints) -> Ints:
        return self.branch[column.astype(np.intp, copy=False)]


Split = Cuts | Branches


@dataclass
class Node:
    n: float
    estimate: float
    split: Split | None = None
    children: list["Node"] = field(default_factory=list)


def grow(cells: Tallies, choose: Callable[[NodeTallies, int], Split | None]) -> Node:
    """Split until `choose`, given a node's cells and its depth, declines."""
    columns = cells.columns()
    whole = NodeTallies(cells, np.flatnonzero(cells.n))
    root = Node(whole.people, whole.mean)
    waiting = [(root, whole, 0)]
    while waiting:
        node, part, depth = waiting.pop()
        if part.people < SMALLEST_PARENT or part.is_flat or (split := choose(part, depth)) is None:
            continue
        node.split = split
        branches = split.branches(columns[split.variable][part.rows])
        for branch in range(branches.max() + 1):
            child = NodeTallies(cells, part.rows[branches == branch])
            node.children.append(Node(child.people, child.mean))
            waiting.append((node.children[-1], child, depth + 1))
    return root


@dataclass(frozen=True)
class Tree:
    variables: list[Variable]
    root: Node

    def predict(self, columns: list[Ints | Floats]) -> Floats:
        return np.array([node.estimate for node, *_ in self._walk()])[self.ends(columns)]

    def ends(self, columns: list[Ints | Floats]) -> Ints:
        """The position among `nodes` at which each row ends. It stops early at a node that never saw its category."""
        ends, position = np.empty(len(columns[0]), np.intp), 0
        waiting = [(self.root, np.arange(len(ends)))]
        while waiting:
            node, rows = waiting.pop()
            ends[rows], position = position, position + 1
            if node.split is not None:
                branches = node.split.branches(columns[node.split.variable][rows])
                waiting += reversed([(child, rows[branches == branch]) for branch, child in enumerate(node.children)])
        return ends

    def splits(self) -> list[str]:
        used = {node.split.variable for node, *_ in self._walk() if node.split is not None}
        return [self.variables[index].name for index in sorted(used)]

    def nodes(self) -> pl.DataFrame:
        """One row for each node, numbered from 1, each followed by its descendants."""
        rows = []
        for number, (node, parent, depth, condition) in enumerate(self._walk(), 1):
            variable = None if node.split is None else self.variables[node.split.variable].name
            rows.append((number, parent, depth, condition, variable, round(node.n), node.estimate))
        types = (pl.Int64, pl.Int64, pl.Int64, pl.String, pl.String, pl.Int64, pl.Float64)
        names = ("node", "parent", "depth", "condition", "variable", "n", "estimate")
        return pl.DataFrame(rows, schema=dict(zip(names, types, strict=True)), orient="row")

    def importance(self, permutations: int) -> pl.DataFrame:
        raise MaihdaError("A single tree has no measure of importance. Use the method 'forest'.")

    def _walk(self) -> Iterator[tuple[Node, int | None, int, str]]:
        """Each node with its parent's number, its depth and the condition that leads to it."""
        everything = {index: variable.values for index, variable in enumerate(self.variables) if variable.labels}
        waiting: list[tuple[Node, int | None, int, str, dict[int, Ints]]] = [(self.root, None, 0, "all", everything)]
        number = 0
        while waiting:
            node, parent, depth, condition, possible = waiting.pop()
            number += 1
            yield node, parent, depth, condition
            if (split := node.split) is None:
                continue
            variable = self.variables[split.variable]
            for branch, child in reversed(list(enumerate(node.children))):
                if isinstance(split, Cuts) and not variable.labels:  # numbers are only ever cut in two
                    left, text = possible, f"{variable.name} {'>' if branch else '≤'} {split.cuts[0]:.8g}"
                else:
                    codes = possible[split.variable]
                    codes = codes[split.branches(codes) == branch]
                    left = possible | {split.variable: codes}
                    text = f"{variable.name} = {' or '.join(variable.labels[code] for code in codes)}"
                waiting.append((child, number, depth + 1, text, left))
