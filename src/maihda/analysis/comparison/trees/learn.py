"""The way in to the trees and the forest."""

from importlib.util import find_spec

import numpy as np

from maihda.analysis.comparison.trees.cart import cart
from maihda.analysis.comparison.trees.chaid import chaid
from maihda.analysis.comparison.trees.ctree import ctree
from maihda.analysis.comparison.trees.forest import Forest
from maihda.analysis.comparison.trees.tallies import Tallies
from maihda.analysis.comparison.trees.tree import Tree
from maihda.arrays import Floats
from maihda.data.sample import Factor, Numeric
from maihda.errors import MaihdaError, unknown
from maihda.threads import numerical

Learner = Tree | Forest


@numerical
def learn(
    method: str, inputs: list[Factor | Numeric], y: Floats, weights: Floats | None, is_binary: bool, seed: int
) -> Learner:
    """Fit one method. `weights` are whole counts of identical rows, and a binary `y` is 0 or 1."""
    if method in ("cart", "forest") and find_spec("sklearn") is None:
        raise MaihdaError("CART and forests need scikit-learn. Install it with: pip install 'maihda[trees]'")
    cells = Tallies.of(inputs, y, weights, is_binary)
    match method:
        case "cart":
            return cart(cells, np.random.default_rng(seed))
        case "ctree":
            return ctree(cells)
        case "chaid":
            return chaid(cells)
        case "forest":
            return Forest(cells, np.random.default_rng(seed))
    raise unknown("tree method", method, ["cart", "ctree", "chaid", "forest"])
