"""From a sample to its cells, and from those to a model. Every fit and refit comes through here."""

from dataclasses import replace

from maihda.data.sample import Sample
from maihda.model.design.cells import Cells, collapse
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.imputed import Fits, Imputed, separate, stacked
from maihda.model.mle import find_mle, is_restricted
from maihda.model.model import Model
from maihda.runner import progress, stage
from maihda.spec import Spec


def make_cells(sample: Sample, spec: Spec, effects: DimensionTerms) -> Cells:
    """`effects` are the adjusted model's, whose residuals show what the sampling design costs."""
    cells = _of_copies(sample, spec, effects)
    parts = {part: _of_copies(each, spec, effects) for part, each in cells.response.further_parts().items()}
    return replace(cells, parts=parts) if parts else cells


def _of_copies(sample: Sample, spec: Spec, effects: DimensionTerms) -> Cells:
    if sample.copy is None:
        return _with_design(collapse(sample, spec), spec, effects)
    together = collapse(stacked(sample), spec)
    copies = progress(separate(sample), "Preparing the copies", sample.copy.levels)
    return replace(
        together, copies=tuple(_with_design(collapse(copy, spec, together), spec, effects) for copy in copies)
    )


@stage("Fitting")
def fit_model(
    name: str, spec: Spec, cells: Cells, effects: DimensionTerms, pooled: DimensionTerms | None = None
) -> Model:
    restricted = is_restricted(spec, cells)
    parts = {part: fit_model(name, spec, each, effects, pooled) for part, each in cells.parts.items()}
    if not cells.copies:
        fit = find_mle(name, spec, cells, effects, pooled)
        return Model(cells, effects, name, spec, restricted, fit, pooled, parts)
    copies = progress(cells.copies, "Fitting the copies", len(cells.copies))
    mle = Fits.of([find_mle(name, spec, copy, effects, pooled) for copy in copies])
    return Imputed(cells, effects, name, spec, restricted, mle, pooled, parts)


def _with_design(cells: Cells, spec: Spec, effects: DimensionTerms) -> Cells:
    """Clusters lower the strata's effective sizes for the estimates too. Otherwise only the intervals are changed.

    So the cells are deflated from the start only with `psu` and the default `weight_scaling`. In the other cases the
    draws come from `Model.deflated`.
    """
    survey = cells.sample.survey
    if survey is None or spec.intervals == "conventional" or (not survey.psu and cells.response.weights.scaled is None):
        return cells
    from maihda.model.survey.design_variance import DesignVariance  # which needs SciPy's sparse matrices

    return DesignVariance(cells, spec, effects).cells(deflated=bool(survey.psu) and spec.weight_scaling == "effective")
