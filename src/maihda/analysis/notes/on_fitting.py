"""Notes on how the models were fitted and their intervals made."""

from collections import Counter
from collections.abc import Iterator

from maihda.analysis.variance.boundary import may_be_zero
from maihda.model.model import Model
from maihda.model.pair import Pair

FEW_DRAWS = 400


def of_model(model: Model) -> Iterator[str]:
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


def intervals(pair: Pair) -> Iterator[str]:
    cells, spec = pair.cells, pair.spec
    if pair.adjusted.allows_for_spread:
        yield (
            f"{spec.outcome} is clearly more spread out in some strata than in others, so the intervals give each "
            "stratum its own residual variance. The estimates use one average variance, as is usual."
        )
    for model in pair.models:
        if model.replicates and (draws := model.source.variance_draws(model)):
            reasons = "".join(f" {n} failed: {reason}" for reason, n in Counter(model.replicates.failures).items())
            count = f"{len(draws):,} replicates"
            yield f"The {model.name} model's variances have bootstrap intervals from {count}.{reasons}"
    if pair.adjusted.replicates and may_be_zero(pair.adjusted, cells.axes.baseline):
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
