"""Chi-squared automatic interaction detection (Kass 1980), for a binary outcome.

As in R's CHAID by default, merging stops at two groups and a merged group is not split again.
"""

import math

import numpy as np
from scipy.special import chdtrc, stirling2

from maihda.analysis.comparison.trees.tallies import NodeTallies, Tallies
from maihda.analysis.comparison.trees.tree import ALPHA, SMALLEST_LEAF, Branches, Cuts, Split, Tree, grow
from maihda.arrays import Floats, Ints
from maihda.errors import MaihdaError


def chaid(cells: Tallies) -> Tree:
    if not cells.is_binary:
        raise MaihdaError("CHAID needs a binary outcome. Use the method 'ctree' or 'cart' for this one.")
    for variable in cells.variables:
        if not variable.labels:
            raise MaihdaError(f"CHAID needs categories, but {variable.name!r} is continuous. Cut it with `bins`.")
    return Tree(cells.variables, grow(cells, _choose))


def multiplier(categories: int, groups: int, is_ordered: bool) -> int:
    """Kass's Bonferroni multiplier: the number of ways to merge the categories into so many groups."""
    return math.comb(categories - 1, groups - 1) if is_ordered else int(stirling2(categories, groups, exact=True))


def _choose(part: NodeTallies, depth: int) -> Split | None:
    best: Split | None = None
    to_beat = (math.log(ALPHA), -math.inf)
    for index, variable in enumerate(part.cells.variables):
        present, n, excess = part.levels(index)
        group = _merge(n, np.rint(excess + n * part.mean), variable.is_ordered)
        n, excess = np.bincount(group, n), np.bincount(group, excess)
        if len(n) < 2 or n.min() < SMALLEST_LEAF:
            continue
        statistic = (excess**2 / n).sum() / (part.mean * (1 - part.mean))
        p = chdtrc(len(n) - 1, statistic)
        log_p = math.log(p) + math.log(multiplier(len(present), len(n), variable.is_ordered)) if p else -math.inf
        if (log_p, -statistic) < to_beat:  # the statistic decides where p-values underflow
            to_beat = (log_p, -statistic)
            if variable.is_ordered:
                best = Cuts(index, present[np.flatnonzero(np.diff(group))])
            else:
                best = Branches.of(part, index, present, group)
    return best


def _merge(people: Floats, cases: Floats, is_ordered: bool) -> Ints:
    """Each category's group, after merging the most alike pair until all pairs differ and no group is too small."""
    group = np.arange(len(people))
    while group.max() > 1:
        n, events = np.bincount(group, people), np.bincount(group, cases)
        first, second = (np.arange(len(n) - 1), np.arange(1, len(n))) if is_ordered else np.triu_indices(len(n), 1)
        pooled = (events[first] + events[second]) / (n[first] + n[second])
        variance = pooled * (1 - pooled) * (1 / n[first] + 1 / n[second])
        statistics = (events[first] / n[first] - events[second] / n[second]) ** 2 / np.where(variance, variance, 1)
        if chdtrc(1, statistics.min()) <= ALPHA:
            has_small = np.minimum(n[first], n[second]) < SMALLEST_LEAF
            if not has_small.any():
                break
            statistics[~has_small] = np.inf
        pair = statistics.argmin()
        group[group == second[pair]] = first[pair]
        group[group > second[pair]] -= 1
    return group
