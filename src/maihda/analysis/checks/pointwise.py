"""The distinct observations of a sample, and their predictors under each draw."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maihda.arrays import Floats, Ints, number_groups, number_values
from maihda.data.sample import unfold
from maihda.engine.layout import Term
from maihda.inference.draws import Draws
from maihda.model.design.cells import Cells
from maihda.model.model import Model


@dataclass(frozen=True)
class Observed:
    cell: Ints
    y: Floats
    size: Floats  # trials or exposure; otherwise ones
    count: Floats  # of identical observations

    def __len__(self) -> int:
        return len(self.y)

    @classmethod
    def of(cls, cells: Cells) -> Self:
        outcome, frequency = cells.sample.outcome, cells.sample.frequency
        size = outcome.size
        if cells.cell is None:
            return cls(np.arange(len(size)), outcome.values, size, cells.sample.repeats)
        keys = [(cells.cell, len(cells.stratum)), number_values(outcome.values), number_values(size)]
        groups, example = number_groups(keys)
        return cls(
            cells.cell[example], outcome.values[example], size[example], np.bincount(groups, frequency).astype(float)
        )

    def take(self, rows: slice | Ints) -> Self:
        return type(self)(self.cell[rows], self.y[rows], self.size[rows], self.count[rows])

    def as_people(self) -> Self:
        """Cases out of trials become the people that they stand for."""
        rows, y, count = unfold(self.y, self.size, self.count)
        return type(self)(self.cell[rows], y, np.ones(len(y)), count)


def predictors(model: Model, draws: Draws, cell: Ints) -> Floats:
    """(cells, draws), with every random effect. The draws must be the model's `draws_with_all_effects`."""
    layout = model.cells.layout
    terms = [
        Term(term.codes[cell], term.levels, tuple(column[cell] for column in term.slopes)) for term in layout.terms
    ]
    eta = draws.coefficients[:, model.n_features :] @ layout.covariates[:, cell]
    strata, codes = np.unique(terms[0].codes, return_inverse=True)
    means = np.tensordot(
        np.hstack([draws.pooled, draws.coefficients[:, : model.n_features]]), model.design.features[:, :, strata], 1
    )
    eta += Term(codes, len(strata), terms[0].slopes).predictor(means)
    for term, effects in zip(terms, [np.moveaxis(draws.strata, -1, 0), *draws.others], strict=True):
        eta += term.predictor(effects) * np.float64(draws.unit)
    return np.asarray(eta.T)
