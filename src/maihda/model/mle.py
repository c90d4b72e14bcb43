"""The maximum of a model's likelihood, from which its estimates and its draws start."""

import numpy as np
from scipy import special

from maihda.engine.design import Design
from maihda.engine.estimate import Fit, estimate
from maihda.engine.gaussian import CrossProducts
from maihda.errors import MaihdaError
from maihda.model.design.cells import Cells
from maihda.model.design.collinearity import refuse_collinear
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.outcomes.response import total
from maihda.spec import Spec

MOST_EVENTS = 1e12  # beyond this, a fit that fails is lost to rounding
NO_RESIDUAL = 1e-10  # of the outcome's variance
GATE = 0.2  # the size of the pooled interactions' tests together, which with one or two effects each are conservative
KEPT_ABOVE = 0.5  # the likelihood-ratio statistic of a pooled interaction that has some evidence


def is_restricted(spec: Spec, cells: Cells) -> bool:
    return spec.method == "reml" or (spec.method != "ml" and isinstance(cells.observations, CrossProducts))


def find_mle(name: str, spec: Spec, cells: Cells, effects: DimensionTerms, pooled: DimensionTerms | None = None) -> Fit:
    """The fit with these fixed `effects` of the dimensions, and a variance for each of the `pooled` terms."""
    if (variance := cells.design_variance) and effects is variance.effects:
        # The design was measured on this very fit. It made the fit here too, on cells that had no design yet.
        return variance.deflated_mle if cells.is_deflated else variance.plain_mle
    width, features = len(cells.axes.of_stratum), effects.matrix[:, None]
    if width > 1:
        features = np.kron(np.eye(width)[:, :, None], features)
    if pooled:
        random = pooled.full([dimension.codes for dimension in cells.sample.dimensions])[1:]
        features = np.concatenate([random[:, None] * np.eye(width, 1), features])
    design = Design(cells.layout, features, tuple(pooled.sizes) if pooled else ())
    is_exact = isinstance(cells.observations, CrossProducts)
    if len(cells.layout.covariates) or width > 1:
        refuse_collinear(design, cells)
    _refuse_slight(name, design, cells)
    outcome, has_people = cells.sample.outcome.name, cells.sample.person is not None
    try:
        fit = estimate(
            design,
            cells.observations,
            restricted=is_restricted(spec, cells),
            nodes=spec.quadrature,
            propagate=has_people and not spec.quadrature and not spec.is_bayes,
            rough=spec.is_bayes,
        )
    except np.linalg.LinAlgError:
        fit = None
    if is_exact and (fit is None or fit.solution.residual < NO_RESIDUAL):
        raise MaihdaError(
            f"{outcome!r} does not vary within the {'people' if has_people else 'strata'}, or the other columns "
            "determine it, so there is no residual variation to partition. Use individual measurements, not means.",
            keyword="outcome",
            column=outcome,
        )
    if fit is None and total(cells.response.counted(cells.sample.outcome.values)) > MOST_EVENTS:
        raise MaihdaError(
            f"{outcome!r} adds up to more than {MOST_EVENTS:.0e} events, too many to fit as counts. Check the column "
            "and any `frequency`, or model it as gaussian.",
            keyword="outcome",
            column=outcome,
        )
    if fit is None:
        hint = " Maximum likelihood, the default `method`, often copes where REML does not."
        raise MaihdaError(
            f"The {name} model has no finite estimates: the groups and covariates predict {outcome!r} perfectly or "
            "nearly so, as when a category has no events. Merge categories, or use fewer covariates."
            + (hint if spec.method == "reml" else ""),
            keyword="outcome",
            column=outcome,
        )
    return fit


def pruned(mle: Fit, cells: Cells, pooled: DimensionTerms | None) -> Fit:
    """Pooled interactions count only if one of them is clear, and then not those without any evidence.

    Left to maximum likelihood, a third of the terms that do not exist would count, and under additivity the estimates'
    errors would be 30% larger than the adjusted model's.
    """
    if not pooled:
        return mle
    evidence = {index: mle.evidence(index) for index, term in enumerate(pooled.terms, len(cells.levels)) if term[1:]}
    is_clear = any(value > special.ndtri(GATE / len(evidence)) ** 2 for value in evidence.values())
    return mle.without([index for index, value in evidence.items() if not is_clear or value < KEPT_ABOVE])


def _refuse_slight(name: str, design: Design, cells: Cells) -> None:
    """Weights and clusters can leave a Gaussian model no degrees of freedom for its residual."""
    observations, size = cells.observations, design.n_dense - design.n_random
    if isinstance(observations, CrossProducts) and observations.rows <= size:
        raise MaihdaError(
            f"The sample, after any weights and clustering, is worth {observations.rows:.3g} observations, too few for "
            f"the {size} coefficients of the {name} model. Use fewer dimensions or covariates, or more data."
        )
