"""Random forests (Breiman 2001) of scikit-learn's trees, each grown on a bootstrap sample of people."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from maihda.analysis.comparison.trees.scikit import category_ranks, features, fit_tree, spread
from maihda.analysis.comparison.trees.tallies import NodeTallies, Tallies
from maihda.arrays import Floats, Ints
from maihda.errors import MaihdaError
from maihda.runner import progress

TREES = 500
TUNING_TREES = 30  # for each setting tried
TESTING_TREES = 50  # for each shuffle of the outcome
MOST_CELLS = 20_000  # beyond which continuous inputs are grouped
QUANTILES = (1024, 512, 256, 128, 64, 32)  # the numbers of groups to try
MOST_SHUFFLED = 100_000_000  # people
MOST_AVERAGED = 16  # values of an input over which its permutation is averaged exactly


@dataclass(frozen=True)
class Settings:
    inputs_tried: int  # at each split; mtry in R
    smallest_leaf: int  # people


@dataclass(frozen=True)
class Member:
    """One tree of a forest."""

    structure: Any
    ranks: dict[int, Floats]
    mean: float
    unit: float

    def predict(self, codes: Floats) -> Floats:
        leaves = self.structure.apply(features(codes, self.ranks))
        estimates: Floats = self.mean + self.unit * self.structure.value[leaves, 0, 0]
        return estimates


class Bagger:
    """Draws bootstrap samples and grows their trees. One seed gives the same samples whatever the settings."""

    def __init__(self, cells: Tallies, settings: Settings, seed: int) -> None:
        self.cells, self.settings = cells, settings
        self.rng, self.state = np.random.default_rng(seed), np.random.RandomState(seed)
        self.people = int(cells.count.sum())
        is_sparse = self.people < 8 * len(cells.count)  # then drawing people is quicker than drawing counts
        self.tally_of_person = np.repeat(np.arange(len(cells.count)), cells.count) if is_sparse else None

    def draw(self) -> tuple[Member, Ints]:
        """A tree, and how often each tally was drawn for it."""
        count = self.cells.count
        if self.tally_of_person is None:
            drawn = self.rng.multinomial(self.people, count / self.people)
        else:
            persons = self.rng.integers(self.people, size=self.people)
            drawn = np.bincount(self.tally_of_person[persons], minlength=len(count))
        sample = self.cells.counting(drawn)
        part = NodeTallies(sample, np.flatnonzero(sample.n))
        ranks = category_ranks(part)
        matrix, settings = features(part.codes, ranks), self.settings
        structure = fit_tree(part, matrix, settings.smallest_leaf, self.state, max_features=settings.inputs_tried)
        return Member(structure, ranks, part.mean, spread(part)), drawn

    def left_out(self, drawn: Ints) -> Floats:
        """The expected number of each tally's people who are out of the bag."""
        expected: Floats = self.cells.count * (1 - 1 / self.cells.count) ** drawn
        return expected


class Forest:
    def __init__(self, cells: Tallies, rng: np.random.Generator) -> None:
        self.variables, self.seed = cells.variables, int(rng.integers(2**31))
        self.cells, self.groups = _coarsened(cells)
        self.settings = _tune(self.cells, self.seed + 1)
        bagger = Bagger(self.cells, self.settings, self.seed)
        self.members = [bagger.draw()[0] for _ in progress(range(TREES), "Growing the forest")]

    def predict(self, columns: list[Ints | Floats]) -> Floats:
        inputs = zip(columns, self.variables, self.groups, strict=True)
        codes = np.array([np.interp(column, variable.values, groups) for column, variable, groups in inputs])
        estimates: Floats = sum((member.predict(codes) for member in self.members), np.zeros(codes.shape[1])) / TREES
        return estimates.clip(self.cells.y.min(), self.cells.y.max())  # which only rounding can pass

    def splits(self) -> list[str]:
        return [variable.name for variable, fall in zip(self.cells.variables, self._impurity(), strict=True) if fall]

    def nodes(self) -> pl.DataFrame:
        raise MaihdaError("A forest is not one tree. Use the method 'cart', 'ctree' or 'chaid'.")

    def importance(self, permutations: int) -> pl.DataFrame:
        """The p-values are those of Altmann and others (2010), from forests grown on shuffled outcomes.

        Those forests are small, so they are compared with as many trees of the real one.
        """
        if permutations < 0:
            raise MaihdaError(f"The number of permutations cannot be {permutations}. Use 0 to skip the p-values.")
        if permutations and self.cells.count.sum() > MOST_SHUFFLED:
            raise MaihdaError(
                f"The outcomes of more than {MOST_SHUFFLED:,} people cannot be shuffled. Use 0 permutations, which "
                "skips the p-values."
            )
        rng = np.random.default_rng([self.seed, 1])
        rises = _error_rises(Bagger(self.cells, self.settings, self.seed), TREES, rng)
        observed = rises[:TESTING_TREES].mean(axis=0)
        as_large = np.ones(len(observed))
        for _ in progress(range(permutations), "Shuffling the outcome"):
            bagger = Bagger(_shuffled(self.cells, rng), self.settings, int(rng.integers(2**31)))
            as_large += _error_rises(bagger, TESTING_TREES, rng).mean(axis=0) >= observed
        return pl.DataFrame(
            {
                "variable": [variable.name for variable in self.cells.variables],
                "impurity": self._impurity(),
                "permutation": rises.mean(axis=0),
                "p_value": as_large / (permutations + 1) if permutations else [None] * len(observed),
            },
            schema_overrides={"p_value": pl.Float64},
        )

    def _impurity(self) -> Floats:
        """The mean fall in a tree's sum of squares, or for a binary outcome in its people's Gini impurity."""
        falls = np.zeros(len(self.cells.variables))
        for member in self.members:
            structure = member.structure
            per_person = structure.compute_feature_importances(normalize=False)
            falls += per_person * structure.weighted_n_node_samples[0] * member.unit**2
        return falls * (2 if self.cells.is_binary else 1) / TREES


def _coarsened(cells: Tallies) -> tuple[Tallies, list[Ints]]:
    """The cells with continuous inputs grouped at quantiles if there are too many, and the group of each old code."""
    coarse, groups = cells, [np.arange(len(variable.values)) for variable in cells.variables]
    for quantiles in QUANTILES:
        if coarse.size <= MOST_CELLS:
            break
        variables = list(cells.variables)
        for index, variable in enumerate(cells.variables):
            if not variable.labels and len(variable.values) > quantiles:
                n = np.bincount(cells.codes[index], cells.n)
                quantile = (n.cumsum() - n / 2) * quantiles // n.sum()
                _, lowest, groups[index] = np.unique(quantile, return_index=True, return_inverse=True)
                variables[index] = replace(variable, values=variable.values[lowest])
        codes = [group[codes][cells.cell] for group, codes in zip(groups, cells.codes, strict=True)]
        coarse = Tallies.collapsed(variables, codes, cells.y, cells.count, cells.is_binary)
    return coarse, groups


def _tune(cells: Tallies, seed: int) -> Settings:
    """Lower the out-of-bag error by the size of the leaves, then by the inputs tried, each while it helps.

    scikit-learn splits a node as long as any input can, so that with leaves of one person a forest on categories
    would return the cells' own means however few inputs it tried.
    """
    inputs = len(cells.variables)
    best = Settings(int(np.sqrt(inputs)), max(int(cells.count.sum()) // 32, 1))
    errors = {best: out_of_bag_error(cells, best, seed)}

    def improves(trial: Settings) -> bool:
        if trial in errors or trial.smallest_leaf < 1 or not 1 <= trial.inputs_tried <= inputs:
            return False
        errors[trial] = out_of_bag_error(cells, trial, seed)
        return errors[trial] < errors[best]

    while improves(trial := replace(best, smallest_leaf=best.smallest_leaf // 3)):
        best = trial
    for step in (1, -1):
        while improves(trial := replace(best, inputs_tried=best.inputs_tried + step)):
            best = trial
    return best


def out_of_bag_error(cells: Tallies, settings: Settings, seed: int, trees: int = TUNING_TREES) -> float:
    """The mean squared error of predicting each person by the trees that were grown without them."""
    bagger = Bagger(cells, settings, seed)
    weight, total = np.zeros((2, len(cells.count)))
    for _ in range(trees):
        member, drawn = bagger.draw()
        left_out = bagger.left_out(drawn)
        weight += left_out
        total += left_out * member.predict(cells.codes)[cells.cell]
    seen = weight > 0
    return float(cells.count[seen] @ (cells.y[seen] - total[seen] / weight[seen]) ** 2 / bagger.people)


def _error_rises(bagger: Bagger, trees: int, rng: np.random.Generator) -> Floats:
    """(trees, variables): the rise in a tree's out-of-bag mean squared error when an input is permuted."""
    cells = bagger.cells
    rises = np.zeros((trees, len(cells.variables)))
    for tree in range(trees):
        member, drawn = bagger.draw()
        outside = cells.counting(bagger.left_out(drawn))
        rows = np.flatnonzero(outside.n)
        if not len(rows):
            continue
        codes, share, mean = cells.codes[:, rows], outside.n[rows] / outside.n.sum(), outside.mean[rows]
        before = (member.predict(codes) - mean) ** 2
        for index, variable in enumerate(cells.variables):
            if len(variable.values) <= MOST_AVERAGED:
                chances: Floats = np.bincount(codes[index], share)
                others = np.repeat(np.arange(len(chances)), len(rows))
            else:
                chances, others = np.ones(1), rng.choice(codes[index], len(rows), p=share)
            permuted = np.tile(codes, len(chances))
            permuted[index] = others
            after = (member.predict(permuted).reshape(len(chances), -1) - mean) ** 2
            rises[tree, index] = chances @ (after - before) @ share
    return rises


def _shuffled(cells: Tallies, rng: np.random.Generator) -> Tallies:
    """The same tallies with the outcomes dealt to the people at random."""
    if cells.is_binary:
        n = cells.n.astype(np.int64)
        cases = rng.multivariate_hypergeometric(n, int(cells.total.sum()))
        count = np.concatenate([n - cases, cases])
        y, cell = np.divmod(np.flatnonzero(count), cells.size)
        return replace(cells, cell=cell, y=y.astype(float), count=count[count > 0])
    y = rng.permutation(np.repeat(cells.y, cells.count))
    return replace(cells, cell=np.repeat(cells.cell, cells.count), y=y, count=np.ones(len(y), np.int64))
