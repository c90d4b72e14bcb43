"""scikit-learn's trees, fitted to cells as if to people.

A regression tree on the cells' means, weighted by their people, has the splits of one on the people themselves. For
a binary outcome they are also those of the Gini rule, since Gini impurity is twice the variance.
"""

from typing import Any

import numpy as np

from maihda.analysis.comparison.trees.tallies import NodeTallies
from maihda.arrays import Floats


def category_ranks(part: NodeTallies) -> dict[int, Floats]:
    """For each nominal input, its categories' ranks by mean outcome: the order in which the best split is a cut.

    A category that nobody has is ranked as if it had the overall mean.
    """
    ranks = {}
    for index, variable in enumerate(part.cells.variables):
        if not variable.is_ordered and len(variable.values) > 2:
            present, n, excess = part.levels(index)
            means = np.zeros(len(variable.values))
            means[present] = excess / n
            ranks[index] = means.argsort(kind="stable").argsort()
    return ranks


def features(codes: Floats, ranks: dict[int, Floats]) -> Floats:
    """(cells, variables) in single precision, which holds codes exactly where it would round the values."""
    matrix = codes.T.astype(np.float32, order="C")
    for index, rank in ranks.items():
        matrix[:, index] = rank[codes[index].astype(np.intp, copy=False)]
    return matrix


def fit_tree(
    part: NodeTallies, matrix: Floats, smallest_leaf: int, state: np.random.RandomState, **settings: int
) -> Any:
    """The fitted structure. Its values are standardised, as scikit-learn takes a tiny variance for none."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeRegressor

    share = min((smallest_leaf - 0.5) / part.people, 0.5)
    model = DecisionTreeRegressor(min_weight_fraction_leaf=share, random_state=state, **settings)
    with config_context(skip_parameter_validation=True, assume_finite=True):
        return model.fit(matrix, part.residual / spread(part), part.n, check_input=False).tree_


def spread(part: NodeTallies) -> float:
    """The unit of `fit_tree`'s values."""
    return float(np.sqrt(part.between / part.people)) or 1.0
