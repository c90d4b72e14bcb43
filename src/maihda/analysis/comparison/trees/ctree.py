"""Conditional inference trees (Hothorn, Hornik and Zeileis 2006), with the defaults of R's partykit.

With one outcome, the quadratic form of a permutation test is (n - 1) times the share of the sum of squares that the
input explains: as a straight line if it is ordered, and by its categories' means if not.
"""

import math

import numpy as np
from scipy.special import chdtrc

from maihda.analysis.comparison.trees.tallies import NodeTallies, Tallies
from maihda.analysis.comparison.trees.tree import ALPHA, SMALLEST_LEAF, Branches, Cuts, Split, Tree, grow
from maihda.arrays import Ints

SMALLEST_SHARE = 0.01  # of its parent, for a leaf; minprob in R
INPUTS_TRIED = 2  # the second is used if the first has no split that leaves enough people; splittry in R
SMALLEST_P = 1.5e-154  # below this partykit ranks the inputs by their statistics
MOST_ENUMERATED = 16  # categories; more are only split in the order of their means


def ctree(cells: Tallies) -> Tree:
    return Tree(cells.variables, grow(cells, _choose))


def _choose(part: NodeTallies, depth: int) -> Split | None:
    tests = {index: test for index in range(len(part.codes)) if (test := independence(part, index))}
    ranked = []
    for index, (statistic, p) in tests.items():
        adjusted = 1 - (1 - p) ** len(tests)  # what partykit calls Bonferroni
        if adjusted < ALPHA:
            ranked.append((max(p, SMALLEST_P), -statistic, index))
    for *_, index in sorted(ranked)[:INPUTS_TRIED]:
        if split := _best_split(part, index):
            return split
    return None


def independence(part: NodeTallies, index: int) -> tuple[float, float] | None:
    """The statistic and p-value of one input, or None if it is constant in the node."""
    variable, codes = part.cells.variables[index], part.codes[index]
    if codes.min() == codes.max():
        return None
    if variable.is_ordered:
        x = variable.values[codes]
        x = x - part.n @ x / part.people
        explained, freedom = (part.excess @ x) ** 2 / (part.n @ x**2), 1
    else:
        _, n, excess = part.levels(index)
        explained, freedom = (excess**2 / n).sum(), len(n) - 1
    statistic = float((part.people - 1) * explained / part.squares)
    return statistic, float(chdtrc(freedom, statistic))


def _best_split(part: NodeTallies, index: int) -> Split | None:
    """The division in two with the largest two-sample statistic."""
    variable = part.cells.variables[index]
    present, n, excess = part.levels(index)
    if variable.is_ordered:
        left_n, left_excess = n.cumsum()[:-1], excess.cumsum()[:-1]
    else:
        if len(n) <= MOST_ENUMERATED:
            goes_right: Ints = np.arange(2, 2 ** len(n), 2)[:, None] >> np.arange(len(n)) & 1
        else:
            goes_right = (excess / n).argsort().argsort() > np.arange(len(n) - 1)[:, None]
        left_n, left_excess = part.people - goes_right @ n, -(goes_right @ excess)
    right_n = part.people - left_n
    allowed = np.minimum(left_n, right_n) >= max(SMALLEST_LEAF, math.ceil(part.people * SMALLEST_SHARE))
    if not allowed.any():
        return None
    best = np.where(allowed, left_excess**2 / (left_n * right_n), -1).argmax()
    if variable.is_ordered:
        return Cuts(index, variable.values[present[[best]]])
    return Branches.of(part, index, present, goes_right[best])
