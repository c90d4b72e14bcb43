"""What is particular to Bayesian reports: sensitivity to the priors, an earlier study as a prior, and the draws."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from maihda.analysis import coefficients, partition, tables
from maihda.analysis.predictor import Predictor, Targets, summarised
from maihda.arrays import Floats
from maihda.errors import MaihdaError
from maihda.inference.priors import SdPrior
from maihda.model.model import Model
from maihda.model.outcomes import Continuous, OverdispersedCount
from maihda.model.pair import Pair
from maihda.model.prior import Alternative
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
        null, adjusted = (replace(model, spec=plain, alternative=prior) for model in pair.models)
        variants[name] = (
            pair
            if name == "default" and not pair.spec.priors
            else replace(pair, spec=plain, null=null, adjusted=adjusted)
        )
    means = summarised(pair.adjusted, Predictor.estimate, Targets.observed(pair.adjusted))
    sd = (means[2] - means[1]) / (2 * special.ndtri((1 + pair.spec.level) / 2))
    for name in progress(list(variants), "Trying other priors", len(variants)):
        variant = variants.pop(name)
        moved = summarised(variant.adjusted, Predictor.estimate, Targets.observed(pair.adjusted))[0] - means[0]
        rows += [
            (name, "vpc", partition.share(variant.null, baseline)),
            (name, "pcv", partition.pcv(variant, baseline)),
            (name, "adjusted_variance", partition.variance(variant.adjusted, baseline)),
            (name, "largest_shift", [np.abs(moved / sd).max(), np.nan, np.nan]),
        ]
    return tables.from_rows({"prior": pl.String, "measure": pl.String}, rows)


def exported(model: Model) -> dict[str, Floats]:
    """Arrays of (chain, draw, ...), which ArviZ reads as a posterior."""
    draws, axes = model.draws, model.cells.axes
    if draws is None or model.checks is None:
        raise MaihdaError("There are posterior draws only with intervals='posterior' and `draws` above zero.")
    names, matrix, _ = coefficients.reported(model)
    values = dict(zip([name.term for name in names], coefficients.values(matrix, draws), strict=True))
    for term, (level, entries) in enumerate(model.cells.levels.items()):
        for place, entry in enumerate(entries):
            values[f"sd({level}{f':{axes.names[entry]}' * bool(entry)})"] = np.sqrt(
                model.variance(draws, level, axes.report[entry])
            )
            for other in entries[:place]:
                covariance = draws.covariances[term] @ axes.report[entry, entries] @ axes.report[other, entries]
                values[f"cov({level}:{axes.names[other]}, {axes.names[entry]})"] = covariance
    if isinstance(model.cells.response, Continuous):
        values["sd(residual)"] = np.sqrt(draws.residual)
    if isinstance(model.cells.response, OverdispersedCount):
        values["theta"] = 1 / model.cells.response.dispersion(draws)
    values["vpc"] = partition.share_of(model, draws, axes.baseline)
    predictor, targets = Predictor(model, draws), Targets.observed(model)
    values["stratum_mean"] = np.concatenate([predictor.estimate(chunk) for chunk in targets.chunks(len(draws))]).T
    # Each of the sampler's chains stays in one run, so that ArviZ sees its autocorrelation.
    chains = min(CHAINS, len(draws))
    order = np.argsort(np.arange(len(draws)) % model.checks.chains, kind="stable")[: len(draws) // chains * chains]
    return {name: array[order].reshape(chains, -1, *array.shape[1:]) for name, array in values.items()}


def read_results(path: str | PathLike[str]) -> dict[str, Any]:
    try:
        results = json.loads(Path(path).read_bytes()) | {"path": Path(path).resolve()}
        return {key: results[key] for key in ("overview", "coefficients", "variances", "path")}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise MaihdaError(
            f"Cannot take priors from {str(path)!r} ({error}). Give JSON results that maihda saved, or a prior for "
            "each term."
        ) from None


def priors_from(earlier: Mapping[str, Any], pair: Pair) -> dict[str, str]:
    """An earlier study's coefficients, but for the intercept, and its SDs of intercepts."""
    outcome, about, priors = pair.cells.sample.outcome, earlier["overview"], dict[str, str]()
    if (about["family"], about["link"]) != (outcome.family, link := outcome.transform or outcome.link):
        raise MaihdaError(
            f"The earlier study is {about['family']} with a {about['link']} link, and this one {outcome.family} with a "
            f"{link} link, so its results cannot be priors."
        )
    reach = 2 * float(special.ndtri((1 + about["level"]) / 2))
    for model in pair.models:
        rows = [row for row in earlier["coefficients"] if row["model"] == model.name]
        # A term that is part of an interaction, in either study, is an effect at the other term's reference.
        products = [row["term"] for row in rows if not row["variable"]] + [
            n.term for n in model.reported[0] if not n.variable
        ]
        entangled = {row["variable"] for row in rows if any(f":{row['term']}:" in f":{term}:" for term in products)}
        rows = [row for row in rows if row["variable"] and row["variable"] not in entangled]
        for variable in {row["variable"] for row in rows} & {name.variable for name in model.reported[0]}:
            theirs = [row for row in rows if row["variable"] == variable]
            if {row["term"] for row in theirs} != {
                name.term for name in model.reported[0] if name.variable == variable
            }:
                raise MaihdaError(f"The earlier study has other categories or another reference for {variable!r}.")
            stated = (row for row in theirs if row["estimate"] is not None and row["std_error"])
            priors |= {
                f"{model.name}.{row['term']}": f"normal({row['estimate']}, {row['std_error']})" for row in stated
            }
        for row in earlier["variances"]:
            is_plain = len(model.cells.levels.get(row["level"], ())) == 1 and row["term"] == "intercept"
            if row["model"] == model.name and is_plain and row["conf_high"]:
                low, high = math.sqrt(row["conf_low"]), math.sqrt(row["conf_high"])
                lognormal = low and f"lognormal({math.log(low * high) / 2}, {math.log(high / low) / reach})"
                priors[f"{model.name}.{row['level']}"] = (
                    lognormal or f"half_normal({high / special.ndtri((3 + about['level']) / 4)})"
                )
    if not priors:
        raise MaihdaError("The earlier study shares no coefficient or variance with this one.")
    return dict(sorted(priors.items()))
