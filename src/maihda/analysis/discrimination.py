"""The area under the ROC curve."""

import numpy as np

from maihda.analysis.intervals import summarise
from maihda.arrays import Floats, Ints, binned, number_groups, number_values
from maihda.inference.draws import Draws
from maihda.model.model import Model

MOST_DRAWS = 400
MOST_VALUES = 1_500_000  # groups of people × draws
BINS = 20  # of the covariates' predictor, for the draws


def auc(model: Model, with_strata: bool = True) -> Floats:
    """The estimate ranks the sample's own cases. A draw ranks the cases that it expects among people like these."""
    cells, response = model.cells, model.cells.response
    people, covariates, stratum = cells.totals(response.people), cells.layout.covariates, cells.stratum
    cases = cells.totals(response.weighted(response.outcome.values))
    fixed, own = _predictors(model, model.point, stratum, covariates)
    tied, _ = number_values(np.round(fixed[0] + with_strata * own[0], 10))
    estimate = _area(np.bincount(tied, cases), np.bincount(tied, people - cases))[None]
    if model.draws is None:
        return summarise(estimate, None, model.spec)

    predictor = model.point.coefficients[0, len(model.effects.matrix) :] @ covariates
    bins = binned(predictor, float(np.ptp(predictor)) / BINS or 1)
    groups, examples = number_groups([(stratum, cells.sample.n_strata), bins])
    sizes = np.bincount(groups, people)
    means = np.array([np.bincount(groups, people * column) / sizes for column in covariates]).reshape(-1, len(sizes))
    draws = model.draws.take(slice(min(MOST_DRAWS, max(MOST_VALUES // len(sizes), 100))))
    fixed, own = _predictors(model, draws, stratum[examples], means)
    order = np.argsort(fixed + with_strata * own)
    expected = sizes[order] * np.take_along_axis(response.link.inverse(fixed + own), order, axis=1)
    return summarise(estimate, _area(expected, sizes[order] - expected), model.spec)


def _predictors(model: Model, draws: Draws, stratum: Ints, covariates: Floats) -> tuple[Floats, Floats]:
    """(draws, groups): the fixed part and the stratum's effect."""
    features = model.effects.matrix
    fixed = (draws.coefficients[:, : len(features)] @ features)[:, stratum] + draws.coefficients[
        :, len(features) :
    ] @ covariates
    return fixed, draws.strata[0].T[:, stratum]


def _area(cases: Floats, others: Floats) -> Floats:
    """For groups in ascending order of risk; ties within a group count half."""
    below = np.cumsum(others, axis=-1) - others / 2
    return np.asarray(np.vecdot(cases, below) / (cases.sum(axis=-1) * others.sum(axis=-1)))
