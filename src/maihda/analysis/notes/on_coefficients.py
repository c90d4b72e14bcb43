"""Notes on coefficients that have no estimate, or do not mean what they seem to."""

from collections.abc import Iterator

import numpy as np

from maihda.arrays import Floats
from maihda.data.sample import Factor
from maihda.model.pair import Pair
from maihda.model.priors.defaults import INFINITE_ERROR

MOST_LISTED = 8


def extremes(pair: Pair) -> Iterator[str]:
    """Categories in which everyone has the lowest or the highest outcome have no finite coefficient."""
    cells, response = pair.cells, pair.cells.response
    sample, ends = cells.sample, response.ends()
    if not ends:
        return
    found = []
    for what, distance in ends.items():
        by_stratum = np.bincount(sample.stratum, distance)
        columns: list[tuple[Factor, Floats, Floats | None]] = [
            (factor, by_stratum, cells.sizes.astype(float)) for factor in sample.dimensions
        ]
        columns += [
            (factor, distance, response.people)
            for factor in (*sample.covariates, *sample.slopes)
            if isinstance(factor, Factor)
        ]
        for factor, totals, people in columns:
            sizes = np.bincount(factor.codes, people)
            for code in np.flatnonzero(np.bincount(factor.codes, totals) == 0):
                if sizes[code] >= pair.spec.min_cell:
                    found.append(f"{factor.name}={factor.labels[code]} {what}")
                else:
                    found.append(f"a very small category of {factor.name} has too few people to estimate")
    listed = "; ".join(list(dict.fromkeys(found))[:MOST_LISTED])
    if len(set(found)) > MOST_LISTED:
        listed += "; and more"
    if found and pair.spec.is_bayes:
        yield f"Some coefficients rest on their prior on one side: {listed}."
    elif found:
        yield (
            f"Some coefficients have no finite estimate: {listed}. Their size, standard errors and p-values mean "
            "nothing. Read the inner limit of their intervals instead, or merge categories."
        )
    elif (
        not pair.spec.is_bayes
        and (
            np.diagonal(pair.adjusted.fit.covariance)[: pair.adjusted.point.coefficients.shape[1]] > INFINITE_ERROR**2
        ).any()
    ):
        yield (
            "Some coefficients have no finite estimate, because the dimensions and covariates predict some people's "
            "outcome perfectly. Their size, standard errors and p-values mean nothing."
        )


def coding(pair: Pair) -> Iterator[str]:
    cells = pair.cells
    for covariate in (*cells.covariates, *cells.axes.slopes):
        if covariate.within is not None:
            name = cells.sample.dimensions[covariate.within].name
            yield (
                f"The ranges of {covariate.name} do not overlap across the categories of {name}, so it is centred and "
                f"averaged within those categories. Otherwise it would take over the differences by {name}."
            )
    if aliased := pair.adjusted.effects.aliased:
        yield (
            f"Empty combinations leave {aliased} of the adjusted model's coefficients without an estimate. They are "
            "left out, and those of the same dimensions may then not compare with the reference categories. The "
            "strata's results are not affected."
        )
    if any(len(term) > 1 for term in pair.adjusted.effects.terms) or len(pair.adjusted.effects.terms) < len(
        pair.spec.strata
    ):
        yield (
            "The adjusted model has the chosen `effects`, so the PCV is the share that those explain, and a stratum's "
            "interaction is its departure from them."
        )
