"""The area under the ROC curve. Contexts' and people's own effects stay out of it."""

import numpy as np

from maihda.analysis.intervals import summarise
from maihda.analysis.strata.predictor import Predictor
from maihda.arrays import Floats, binned, number_groups, number_values
from maihda.engine.layout import Term
from maihda.inference.draws import Draws
from maihda.model.model import Model

MOST_DRAWS = 400
MOST_VALUES = 1_500_000  # groups of people × draws
BINS = 20  # of the predictor within strata, for the draws


def auc(model: Model, with_strata: bool = True) -> Floats:
    """The estimate ranks the sample's own cases. A draw ranks the cases that it expects among people like these."""
    cells, response = model.cells, model.cells.response
    people, covariates, strata = cells.totals(response.population), cells.layout.covariates, cells.layout.terms[0]
    cases = cells.totals(response.weighted(response.outcome.values))
    fixed, whole = _predictors(model, model.point, strata, covariates)
    tied, _ = number_values(np.round((whole if with_strata else fixed)[0], 10))
    estimate = _area(np.bincount(tied, cases), np.bincount(tied, people - cases))[None]
    if model.draws is None:
        return summarise(model, estimate, None)

    varying = [model.point.coefficients[0, model.n_features :] @ covariates, *strata.slopes]
    bins = [binned(values, float(np.ptp(values)) * len(varying) / BINS or 1) for values in varying]
    groups, examples = number_groups([(strata.codes, strata.levels), *bins])
    sizes = np.bincount(groups, people)
    means = np.array(
        [np.bincount(groups, people * column) / sizes for column in (*strata.slopes, *covariates)]
    ).reshape(-1, len(sizes))
    draws = model.draws.take(slice(min(MOST_DRAWS, max(MOST_VALUES // len(sizes), 100))))
    merged = Term(strata.codes[examples], strata.levels, tuple(means[: len(strata.slopes)]))
    fixed, whole = _predictors(model, draws, merged, means[len(strata.slopes) :])
    chances = Predictor(model, draws).curve((), {}, np.eye(len(cells.axes.names))[0])(whole.T).T
    order = np.argsort(whole if with_strata else fixed)
    expected = np.take_along_axis(sizes * chances, order, axis=1)
    return summarise(model, estimate, _area(expected, sizes[order] - expected))


def _predictors(model: Model, draws: Draws, strata: Term, covariates: Floats) -> tuple[Floats, Floats]:
    """The (draws, groups) predictors, without and with the strata's own effects."""
    by_stratum = draws.coefficients[:, : model.n_features].reshape(-1, len(model.effects.matrix)) @ model.effects.matrix
    fixed = strata.predictor(by_stratum.reshape(len(draws), strata.width, -1))
    fixed = fixed + draws.coefficients[:, model.n_features :] @ covariates
    return fixed, fixed + strata.predictor(np.moveaxis(draws.strata, -1, 0))


def _area(cases: Floats, others: Floats) -> Floats:
    """The AUC of groups that are in ascending order of risk. Ties within a group count half."""
    below = np.cumsum(others, axis=-1) - others / 2
    return np.asarray(np.vecdot(cases, below) / (cases.sum(axis=-1) * others.sum(axis=-1)))
