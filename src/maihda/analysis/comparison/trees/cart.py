"""Classification and regression trees (Breiman, Friedman, Olshen and Stone 1984), with the defaults of R's rpart.

scikit-learn finds one split at a time, so that nominal inputs are ordered afresh in each node. Pruning is done here
because scikit-learn prunes by impurity, and CART by misclassification.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from maihda.analysis.comparison.trees.scikit import category_ranks, features, fit_tree
from maihda.analysis.comparison.trees.tallies import NodeTallies, Tallies
from maihda.analysis.comparison.trees.tree import SMALLEST_LEAF, Branches, Cuts, Node, Split, Tree, grow

LEAST_COMPLEXITY = 0.01  # the share of the root's risk that a split must save; cp in R
DEEPEST = 30
FOLDS = 10


def cart(cells: Tallies, rng: np.random.Generator) -> Tree:
    """The smallest subtree with the least cross-validated error."""
    whole = NodeTallies(cells, np.arange(cells.size))
    risk = whole.people * min(whole.mean, 1 - whole.mean) if cells.is_binary else whole.squares
    least = LEAST_COMPLEXITY * risk
    root = grow_cart(cells, least)
    if root.split is None:
        return Tree(cells.variables, root)
    steps = _pruning_steps(root, least, cells.is_binary)
    penalties = [math.inf, *(math.sqrt(high * low) for high, low in pairwise(steps))]
    errors = np.zeros(len(penalties))
    columns = cells.columns()
    for held_out in rng.multinomial(cells.count, np.full(FOLDS, 1 / FOLDS)).T:
        share = 1 - held_out.sum() / whole.people
        grown = grow_cart(cells.counting(cells.count - held_out), least * share)
        for index, penalty in enumerate(penalties):
            tree = Tree(cells.variables, _prune(grown, penalty * share, cells.is_binary)[0])
            predicted = tree.predict(columns)[cells.cell]
            errors[index] += held_out @ (cells.y - (predicted > 0.5 if cells.is_binary else predicted)) ** 2
    return Tree(cells.variables, _prune(root, penalties[errors.argmin()], cells.is_binary)[0])


def grow_cart(cells: Tallies, penalty: float) -> Node:
    """The tree in which every split saves more risk than `penalty`, by itself or through those below it."""
    state = np.random.RandomState(0)  # only breaks ties between inputs
    least_risk = np.minimum(cells.total, cells.n - cells.total)

    def choose(part: NodeTallies, depth: int) -> Split | None:
        avoidable = part.between
        if cells.is_binary:
            avoidable = part.people * min(part.mean, 1 - part.mean) - least_risk[part.rows].sum()
        return _best_split(part, state) if avoidable > penalty and depth < DEEPEST else None

    return _prune(grow(cells, choose), penalty, cells.is_binary)[0]


def _best_split(part: NodeTallies, state: np.random.RandomState) -> Split | None:
    matrix = features(part.codes, category_ranks(part))
    stump = fit_tree(part, matrix, SMALLEST_LEAF, state, max_depth=1)
    if stump.node_count == 1:
        return None
    index = int(stump.feature[0])
    variable, codes = part.cells.variables[index], part.codes[index]
    goes_right = matrix[:, index] > stump.threshold[0]
    if not variable.is_ordered:
        return Branches.of(part, index, codes, goes_right)
    below, above = variable.values[[codes[~goes_right].max(), codes[goes_right].min()]]
    middle = (below + above) / 2
    return Cuts(index, np.array([middle if middle < above else below]))  # neighbouring floats have no middle


def _saving(node: Node, is_binary: bool) -> float:
    """The fall in risk from a node to its children."""
    if not is_binary:
        return sum(child.n * (child.estimate - node.estimate) ** 2 for child in node.children)
    own, *below = (round(each.n * min(each.estimate, 1 - each.estimate)) for each in [node, *node.children])
    return own - sum(below)


def _prune(node: Node, penalty: float, is_binary: bool) -> tuple[Node, float, int]:
    """The best subtree at a penalty for each split, the risk that it saves, and its number of splits."""
    if node.split is not None:
        children, savings, counts = zip(*(_prune(child, penalty, is_binary) for child in node.children), strict=True)
        saving, splits = _saving(node, is_binary) + sum(savings), 1 + sum(counts)
        if saving > penalty * splits:
            return replace(node, children=list(children)), saving, splits
    return Node(node.n, node.estimate), 0.0, 0


def _pruning_steps(root: Node, least: float, is_binary: bool) -> list[float]:
    """The penalties at which the best subtree changes, from the largest down to `least`."""

    def weakest(node: Node) -> float:
        if node.split is None:
            return math.inf
        _, saving, splits = _prune(node, 0, is_binary)
        return min(saving / splits, *map(weakest, node.children))

    steps = [least]
    while root.split is not None:
        steps.append(weakest(root))
        root = _prune(root, steps[-1] * (1 + 1e-9), is_binary)[0]
    return steps[::-1]
