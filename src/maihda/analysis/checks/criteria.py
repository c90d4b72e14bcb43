"""DIC, WAIC and PSIS-LOO, on the deviance scale, for new observations in the same strata, contexts and people."""

import numpy as np

from maihda.analysis.checks.pointwise import Observed, predictors
from maihda.arrays import Floats
from maihda.inference.draws import Draws
from maihda.inference.psis import leave_one_out
from maihda.model.model import Model
from maihda.runner import progress

MOST_OBSERVATIONS = 5000  # distinct ones, whose penalties are computed; the others' are estimated from them
MOST_VALUES = 4_000_000  # observations × draws, though never fewer than 1,000 draws
CHUNK = 64


def criteria(model: Model) -> dict[str, float]:
    if not model.cells.has_likelihood:
        return dict.fromkeys(("dic", "p_dic", "waic", "p_waic", "looic", "looic_se", "p_loo", "high_pareto_k"), np.nan)
    response, observed, draws = model.cells.response, Observed.of(model.cells), model.draws_with_all_effects
    if response.has_cases:
        observed = observed.as_people()

    def log_density(part: Observed, at: Draws) -> Floats:
        return response.log_density(part.y[:, None], part.size[:, None], predictors(model, at, part.cell), at)

    centre, step = draws.mean(), 50_000
    at_mean = np.concatenate(
        [
            log_density(observed.take(slice(start, start + step)), centre)[:, 0]
            for start in range(0, len(observed), step)
        ]
    )
    chosen = np.sort(model.rng("criteria").permutation(len(observed))[:MOST_OBSERVATIONS])
    draws, parts = draws.take(slice(max(MOST_VALUES // len(chosen), 1000))), []
    for start in progress(range(0, len(chosen), CHUNK), "Leaving one out"):
        values = log_density(observed.take(chosen[start : start + CHUNK]), draws)
        peak = values.max(axis=1)
        predictive = peak + np.log(np.exp(values - peak[:, None]).mean(axis=1))
        parts.append([values.mean(axis=1), predictive, values.var(axis=1), *leave_one_out(values)])
    mean, predictive, variance, left_out, tails = np.concatenate(parts, axis=1)
    weights, base = observed.count[chosen] * observed.count.sum() / observed.count[chosen].sum(), at_mean[chosen]

    def deviance(values: Floats) -> float:
        return float(-2 * (observed.count @ at_mean + weights @ (values - base)))

    return {
        "dic": deviance(2 * mean - base),
        "p_dic": float(2 * weights @ (base - mean)),
        "waic": deviance(predictive - variance),
        "p_waic": float(weights @ variance),
        "looic": deviance(left_out),
        "looic_se": float(2 * np.sqrt(weights @ (left_out - np.average(left_out, weights=weights)) ** 2)),
        "p_loo": float(weights @ (predictive - left_out)),
        "high_pareto_k": float(weights @ (tails > 0.7) / weights.sum()),
    }
