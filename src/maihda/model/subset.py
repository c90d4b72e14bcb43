"""The same analysis of fewer rows, or with fewer covariates."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from maihda.data.sample import Factor, Numeric, Outcome, Sample
from maihda.errors import MaihdaError
from maihda.model.pair import Pair, fit_pair


def crude(pair: Pair) -> Pair:
    if not pair.spec.covariates:
        raise MaihdaError("This analysis has no `covariates`, so it is crude already.")
    return _refitted(pair, pair.sample, pair.spec.covariates)


def of_sample(pair: Pair, sample: Sample) -> Pair:
    """The same analysis of some of its rows. A covariate that is constant in it is dropped."""
    outcome = sample.outcome
    if np.ptp(outcome.values / outcome.size) == 0:
        raise MaihdaError(f"The outcome {outcome.name!r} is constant in the rows that are left.")
    for column in (*sample.dimensions, *sample.slopes):
        if _is_constant(column):
            raise MaihdaError(f"{column.name!r} is constant in the rows that are left.")
    return _refitted(pair, sample, [column.name for column in sample.covariates if _is_constant(column)])


def renumbered(sample: Sample) -> Sample:
    """Some rows taken from a sample, with the strata and categories that they still have numbered afresh."""
    strata, stratum = np.unique(sample.stratum, return_inverse=True)
    return replace(
        sample,
        outcome=_with_its_scores(sample.outcome),
        stratum=stratum,
        dimensions=tuple(_occurring(replace(factor, codes=factor.codes[strata])) for factor in sample.dimensions),
        covariates=tuple(_occurring(each) if isinstance(each, Factor) else each for each in sample.covariates),
        slopes=tuple(_occurring(each) if isinstance(each, Factor) else each for each in sample.slopes),
    )


def _occurring(factor: Factor) -> Factor:
    """If the reference category is gone, the next takes its place."""
    seen, codes = np.unique(factor.codes, return_inverse=True)
    return replace(
        factor,
        labels=tuple(factor.labels[code] for code in seen),
        codes=codes,
        reference=min(int(seen.searchsorted(factor.reference)), len(seen) - 1),
        coded_as=tuple(factor.coded_as[code] for code in seen) if factor.coded_as else (),
    )


def _with_its_scores(outcome: Outcome) -> Outcome:
    """An ordinal outcome keeps the categories that occur."""
    if not outcome.labels:
        return outcome
    seen, values = np.unique(outcome.values.astype(np.intp), return_inverse=True)
    labels, scores = (tuple(each[code] for code in seen) for each in (outcome.labels, outcome.scores))
    return replace(outcome, values=values.astype(float), labels=labels, scores=scores)


def _is_constant(column: Factor | Numeric) -> bool:
    return len(column.labels) == 1 if isinstance(column, Factor) else bool(np.ptp(column.values) == 0)


def _refitted(pair: Pair, sample: Sample, dropped: Collection[str]) -> Pair:
    sample = replace(sample, covariates=tuple(each for each in sample.covariates if each.name not in dropped))
    refitted = fit_pair(sample, replace(pair.spec, priors={}).without_columns(dropped))
    if not pair.spec.priors:
        return refitted
    # A prior goes with its term, and with the reference category that the term is measured from.
    terms = {term for model in refitted.models for term in (*model.prior.terms.coefficients, *model.prior.terms.sds)}
    moved = tuple(f"{name}=" for name, _ in references(pair.sample) - references(sample))
    priors = {
        name: prior
        for name, prior in pair.spec.priors.items()
        if (term := name.removeprefix("null.").removeprefix("adjusted.")) in terms and not term.startswith(moved)
    }
    return refitted.with_priors(priors)


def references(sample: Sample) -> set[tuple[str, str]]:
    """Each categorical column with its reference category."""
    columns = (*sample.dimensions, *sample.covariates, *sample.slopes)
    return {(each.name, each.labels[each.reference]) for each in columns if isinstance(each, Factor)}
