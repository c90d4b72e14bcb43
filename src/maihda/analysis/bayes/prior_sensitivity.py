"""What is particular to Bayesian reports: sensitivity to the priors, and the draws."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import special

from maihda.analysis import coefficients, tables
from maihda.analysis.strata.predictor import Predictor, Targets, summarised
from maihda.analysis.variance import vpc_pcv
from maihda.arrays import Floats
from maihda.errors import MaihdaError
from maihda.inference.prior_densities import SdPrior
from maihda.model.model import Model
from maihda.model.pair import Pair
from maihda.model.priors.defaults import Alternative
from maihda.runner import progress

ALTERNATIVES = {
    "default": Alternative(),
    "a quarter as wide": Alternative(SdPrior(parameters=(3.0, 0.25)), 0.5),
    "five times as wide": Alternative(SdPrior(parameters=(3.0, 5.0)), 5.0),
    "inverse gamma (0.001, 0.001)": Alternative(SdPrior("inverse_gamma", (0.001, 0.001)), 5.0),
}
CHAINS = 4


def sensitivity(pair: Pair) -> pl.DataFrame:
    if not pair.spec.is_bayes:
        raise MaihdaError("The estimates depend on priors only with method='bayes'.")
    baseline, plain, rows = pair.cells.axes.baseline, replace(pair.spec, priors={}), []
    variants = {"as stated": pair} if pair.spec.priors else {}
    for name, prior in ALTERNATIVES.items():
        variants[name] = pair if name == "default" and not pair.spec.priors else pair.under(plain, prior)
    means = summarised(pair.adjusted, Predictor.estimate, Targets.observed(pair.adjusted))
    sd = (means[2] - means[1]) / (2 * special.ndtri((1 + pair.spec.level) / 2))
    for name in progress(list(variants), "Trying other priors", len(variants)):
        variant = variants.pop(name)
        moved = summarised(variant.adjusted, Predictor.estimate, Targets.observed(pair.adjusted))[0] - means[0]
        rows += [
            (name, "vpc", vpc_pcv.share(variant.null, baseline)),
            (name, "pcv", vpc_pcv.pcv(variant, baseline)),
            (name, "adjusted_variance", vpc_pcv.variance(variant.adjusted, baseline)),
            (name, "largest_shift", [np.abs(moved / sd).max(), np.nan, np.nan]),
        ]
    return tables.from_rows({"prior": pl.String, "measure": pl.String}, rows)


def exported(model: Model) -> dict[str, Floats]:
    """Arrays of (chain, draw, ...), which ArviZ reads as a posterior."""
    draws, axes = model.draws, model.cells.axes
    if draws is None or model.checks is None:
        raise MaihdaError("There are posterior draws only with intervals='posterior' and `draws` above zero.")
    names, matrix, _ = coefficients.reported(model)
    values = dict(zip([name.term for name in names], draws.combined(matrix), strict=True))
    for term, (level, entries) in enumerate(model.cells.levels.items()):
        for place, entry in enumerate(entries):
            name = f"{level}:{axes.names[entry]}" if entry else level
            values[f"sd({name})"] = np.sqrt(model.variance(draws, level, axes.report[entry]))
            for other in entries[:place]:
                covariance = draws.covariances[term] @ axes.report[entry, entries] @ axes.report[other, entries]
                values[f"cov({level}:{axes.names[other]}, {axes.names[entry]})"] = covariance
    if model.cells.response.has_residual:
        values["sd(residual)"] = np.sqrt(draws.residual)
    values |= {name: parameter(draws) for name, parameter in model.cells.response.parameters().items()}
    values["vpc"] = vpc_pcv.share_of(model, draws, axes.baseline)
    predictor, targets = Predictor(model, draws), Targets.observed(model)
    values["stratum_mean"] = np.concatenate([predictor.estimate(chunk) for chunk in targets.chunks(len(draws))]).T
    # Each of the sampler's chains stays in one run, so that ArviZ sees its autocorrelation.
    chains = min(CHAINS, len(draws))
    order = np.argsort(np.arange(len(draws)) % model.checks.chains, kind="stable")[: len(draws) // chains * chains]
    return {name: array[order].reshape(chains, -1, *array.shape[1:]) for name, array in values.items()}
