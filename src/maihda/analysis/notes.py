"""What was assumed or is doubtful, in plain words. No note gives a value for a stratum or a small category."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from maihda.analysis import missingness, partition, sampling
from maihda.analysis.accounting import possible_strata
from maihda.analysis.boundary import may_be_zero
from maihda.analysis.cautions import cautions
from maihda.analysis.discrimination import auc
from maihda.analysis.pointwise import Observed, predictors
from maihda.arrays import Floats
from maihda.data.sample import Factor
from maihda.model.bootstrap import bootstrap
from maihda.model.model import Model
from maihda.model.outcomes import Ordered, OverdispersedCount
from maihda.model.pair import Pair
from maihda.model.prior import INFINITE_ERROR

FEW_STRATA = 20
SMALL_STRATUM = 10
FEW_DRAWS = 400
FEW_CASES = 5  # for each stratum


def notes(pair: Pair) -> list[str]:
    about_fits = [note for model in pair.models for note in fit_notes(model)]
    return [
        *about_fits,
        *pair.cells.sample.notes,
        *missingness.notes(pair.cells.sample, pair.spec.min_cell),
        *_extremes(pair),
        *_coding(pair),
        *_design(pair),
        *_results(pair),
        *cautions(pair),
        *sampling.notes(pair),
    ]


def fit_notes(model: Model) -> Iterator[str]:
    if not model.fit.optimum.converged and not model.spec.is_bayes:
        yield f"The {model.name} model did not converge. Do not rely on its results."
    names = [dimension.name for dimension in model.cells.sample.dimensions]
    if triples := [term for term in (model.pooled.terms if model.pooled else ()) if len(term) > 2]:
        listed = "; ".join(" × ".join(names[index] for index in term) for term in triples)
        yield f"The pairs left variation between strata, so the {model.name} model also has three-way terms: {listed}."
    if model.name not in ("null", "adjusted") and model.spec.priors:
        known = {*model.prior.terms.coefficients, *model.prior.terms.sds}
        if unused := [name for name in model.prior.stated if name not in known]:
            yield f"The {model.name} model has no fixed {', '.join(unused)}, so it does not use those priors."
    if model.checks and model.prior.widened:
        yield (
            f"In the {model.name} model the effects of {', '.join(model.prior.widened)} are too large for the default "
            "prior, which would have pulled their intervals in, so it was widened to fit them."
        )
    checks = model.checks
    if checks and not checks.passed:
        yield (
            f"The sampler failed its own checks for the {model.name} model, which has about "
            f"{checks.effective_draws:,.0f} effective draws. Its intervals are rough: raise `draws`."
        )
    elif checks and checks.worked_harder:
        yield (
            f"The {model.name} model's posterior is far from normal, so the sampler ran longer. It then passed its "
            f"checks, with about {checks.effective_draws:,.0f} effective draws."
        )


def _extremes(pair: Pair) -> Iterator[str]:
    """Categories in which everyone has the lowest or the highest outcome have no finite coefficient."""
    cells, response = pair.cells, pair.cells.response
    if not response.collapses:
        return
    sample, values = cells.sample, response.outcome.values
    if isinstance(response, Ordered):
        ends = {"has only the lowest outcome": values, "has only the highest outcome": values.max() - values}
    else:
        ends = {"has no events": values}
        if response.has_cases:
            ends["has only events"] = (1 if response.outcome.trials is None else response.outcome.trials) - values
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
    if found and pair.spec.is_bayes:
        yield f"Some coefficients rest on their prior on one side: {'; '.join(list(dict.fromkeys(found))[:8])}."
    elif found:
        listed = "; ".join(list(dict.fromkeys(found))[:8]) + "; and more" * (len(set(found)) > 8)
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


def _coding(pair: Pair) -> Iterator[str]:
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


def _design(pair: Pair) -> Iterator[str]:
    cells, spec = pair.cells, pair.spec
    strata, response = cells.sample.n_strata, cells.response
    if strata < FEW_STRATA:
        yield (
            f"With only {strata} strata, the stratum variances, and so the VPC and PCV, are imprecise. Report them "
            "with their intervals."
            + (
                " Maximum likelihood also overstates the PCV here; method='reml' does so less."
                if not pair.null.restricted and not spec.is_bayes
                else ""
            )
        )
    if (small := int((cells.sizes < SMALL_STRATUM).sum())) > strata / 5:
        yield (
            f"{small:,} of the {strata:,} strata have fewer than {SMALL_STRATUM} people. Their estimates rest mostly "
            "on the additive effects, and an interaction in one of them would rarely be detected."
        )
    if empty := possible_strata(cells.sample) - strata:
        yield f"{empty:,} of the {strata + empty:,} combinations of the dimensions have nobody in the sample."
    if response.has_cases:
        frequency = cells.sample.frequency
        cases = np.sum(response.outcome.values * (1 if frequency is None else frequency))
        if min(cases, cells.n_observations - cases) < FEW_CASES * strata:
            yield (
                f"On average a stratum has fewer than {FEW_CASES} people with the rarer outcome. The data then say "
                "little about interactions."
            )
    if response.outcome.exposure is not None:
        yield (
            "The VPC of a rate is that of a row with the average exposure, so it grows when rows are pooled; the "
            "median rate ratio does not. Each row counts as one person, also for `min_cell`."
        )
    if pair.adjusted.allows_for_spread:
        yield (
            f"{spec.outcome} is clearly more spread out in some strata than in others, so the intervals give each "
            "stratum its own residual variance. The estimates use one average variance, as is usual."
        )
    for model in pair.models if spec.intervals == "bootstrap" and spec.draws else ():
        draws, _, failures = bootstrap(model)
        reasons = "".join(f" {count} failed: {reason}" for reason, count in Counter(failures).items())
        yield f"The {model.name} model's variances have bootstrap intervals from {len(draws):,} replicates.{reasons}"
    if spec.intervals == "bootstrap" and spec.draws and may_be_zero(pair.adjusted, cells.axes.baseline):
        yield (
            "The adjusted model's stratum variance is near zero, where the bootstrap's intervals for it and for the "
            "PCV are too narrow. The default intervals are not."
        )
    if spec.priors:
        yield (
            "Priors, beside the defaults: "
            + "; ".join(f"{name} ~ {prior}" for name, prior in spec.priors.items())
            + "."
        )
    if 0 < spec.draws < FEW_DRAWS:
        yield f"With only {spec.draws} draws the intervals are rough and too narrow, and flags are unreliable."
    if pair.null.n_draws < spec.draws:
        yield f"With so many strata, the intervals use {pair.null.n_draws:,} draws, to stay within memory."
    if spec.draws and spec.intervals == "conventional":
        yield (
            "Conventional stratum intervals ignore the uncertainty of the coefficients and variances, and are too "
            "narrow. They are for replicating published work, and the PCV has none."
        )


def _dispersion(model: Model) -> float:
    """Pearson's ratio, or 1 if chance could explain it."""
    observed = Observed.of(model.cells)
    mean = observed.size * np.exp(predictors(model, model.point, observed.cell)[:, 0])
    excess = observed.count @ (((observed.y - mean) ** 2 - observed.y) / np.maximum(mean, 1e-9)) / observed.count.sum()
    return float(1 + excess) if excess > 4 * np.sqrt(2 / observed.count.sum()) else 1.0


def _results(pair: Pair) -> Iterator[str]:
    pcv = partition.pcv(pair, pair.cells.axes.baseline)[0]
    if np.isnan(pcv):
        yield "The null model's stratum variance is estimated at zero or next to it, so there is no PCV."
    elif pair.adjusted.fit.ranks[0] == 0:
        yield (
            "The adjusted model's stratum variance is estimated at zero, so its stratum estimates are the additive "
            "ones. That is a valid result, but no proof that there are no interactions: see the PCV's lower limit."
        )
    elif pcv < 0:
        yield "The PCV is negative: the additive effects explain less of the stratum variance than chance alone would."
    if pair.cells.response.collapses and max(np.abs(model.fit.theta).max() for model in pair.models) > 5:
        yield (
            "A standard deviation exceeds 5 on the link's scale: the groups all but determine the outcome. The "
            "variances and the measures made from them are then unreliable."
        )
    if pair.cells.response.has_cases and pair.spec.draws and pair.spec.intervals != "conventional":
        estimate, _, high = auc(pair.null)
        if high == estimate:
            yield (
                "The AUC is measured on the same people as the model, which with strata this small makes it "
                "optimistic. Its interval is for new people, and has been stretched upward to hold the estimate."
            )
    if (
        pair.cells.response.has_counts
        and not pair.cells.response.n_shape
        and (ratio := _dispersion(pair.adjusted.copies[0])) > 1.3
    ):
        yield (
            f"The counts vary {ratio:.1f} times as much as a Poisson model allows, so the VPC is too high, the "
            "intervals are too narrow and flags are unreliable. Use family='negative_binomial'."
        )
    if isinstance(pair.cells.response, OverdispersedCount) and pair.adjusted.point.shape.max() < -12:
        yield "The counts show no overdispersion, so θ has no finite estimate and the results are the Poisson model's."
