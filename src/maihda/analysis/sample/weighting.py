"""What was allowed for in a weighted, clustered or imputed sample, and what difference the weights make."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from maihda.analysis.overview import Sampling
from maihda.analysis.variance.measures import measures
from maihda.errors import MaihdaError
from maihda.model.pair import Pair, fit_pair

FEW_CLUSTERS = 12  # degrees of freedom
FEW_COPIES = 10
UNEVEN = 4  # the ratio of the people to their effective number
DOMINANT_SHARE, DOMINANT_RATIO = 0.1, 20  # one weight's share of them all, and its ratio to their mean


def sampling(pair: Pair) -> Sampling | None:
    spec, survey = pair.spec, pair.sample.survey
    if survey is None:
        return None
    variance = pair.null.copies[0].cells.design_variance
    return Sampling(
        weights=spec.weights,
        scaling=spec.weight_scaling if spec.weights else None,
        psu=(survey.psu.name, survey.psu.levels) if survey.psu else None,
        design_strata=(survey.design_strata.name, survey.design_strata.levels) if survey.design_strata else None,
        freedom=round(variance.freedom) if variance and survey.psu else None,
        effective_people=round(float(pair.cells.effective_sizes.sum())),
    )


def unweighted(pair: Pair) -> Pair:
    """The same analysis as if of a simple random sample."""
    if pair.sample.survey is None:
        return pair
    # The clusters' columns may have roles in the model too, so only their keywords go, and what might name them.
    labels = {name: label for name, label in pair.spec.labels.items() if name in pair.spec.modelled}
    spec = replace(pair.spec, missing=(), labels=labels, psu=None, design_strata=None)
    return fit_pair(replace(pair.sample, survey=None), spec.without_columns([spec.weights] if spec.weights else []))


def weighting(pair: Pair, weighted: pl.DataFrame, plain: Pair) -> pl.DataFrame:
    if pair.sample.survey is None:
        raise MaihdaError("This is for analyses with `weights` or `psu`.")
    tables = {"design": weighted, "unweighted": measures(plain)}
    return pl.concat(table.select(pl.lit(name).alias("weighting"), pl.all()) for name, table in tables.items())


def notes(pair: Pair) -> Iterator[str]:
    spec, design, survey = pair.spec, sampling(pair), pair.sample.survey
    if design and survey:
        if design.freedom is not None and design.freedom < FEW_CLUSTERS:
            yield f"The design has only {design.freedom} degrees of freedom, so the allowance for clustering is rough."
        if survey.psu and survey.design_strata:
            strata = np.zeros(survey.psu.levels, np.intp)
            strata[survey.psu.codes] = survey.design_strata.codes
            if lone := int((np.bincount(strata) == 1).sum()):
                yield (
                    f"{lone:,} of the design strata have one PSU among the analysed rows. Such a PSU is compared with "
                    "the whole sample, which errs toward wider intervals."
                )
        if spec.weights and not spec.psu:
            yield "The intervals allow for the weights, but not for clustering. If the sample is clustered, add `psu`."
        if spec.weight_scaling != "effective":
            yield (
                f"With weight_scaling={spec.weight_scaling!r}, sampling noise is mistaken for variation between "
                "strata: the adjusted variance is too high, the PCV too low, and tests find interactions too often."
            )
        if pair.cells.sizes.sum() > UNEVEN * design.effective_people:
            yield (
                f"The design leaves the information of about {design.effective_people:,} people. Check the weights "
                "for extreme values."
            )
        given = pair.cells.response.weights.given
        if given is not None and given.max() > max(DOMINANT_SHARE * pair.cells.represented.sum(), DOMINANT_RATIO):
            yield (
                f"One person has over {DOMINANT_SHARE:.0%} of all the weight in {spec.weights!r}, and so sways the "
                "averages over covariates, the contrasts and any AUC. Check for a mistake or a missing-value code."
            )
    if copy := pair.sample.copy:
        yield (
            f"The results pool {copy.levels} imputed copies. That is valid if the imputation model had the main "
            "effects and a random effect for the strata: main effects alone halve the interaction variance, and a "
            "dummy for each stratum invents it."
            + (" More copies would steady the results." if copy.levels < FEW_COPIES else "")
        )
    if pair.cells.response.is_logged:
        yield (
            f"The model is of the logarithm of {spec.outcome}, as are its variances, VPC and coefficients, so additive "
            "effects multiply. The strata's estimates are arithmetic means in the original units."
        )
