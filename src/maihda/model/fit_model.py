"""From a sample to its cells, and from those to a model. Every fit and refit comes through here."""

from dataclasses import replace

from maihda.arrays import Floats
from maihda.data.sample import Sample, unfold
from maihda.model.design.cells import Cells, collapse
from maihda.model.design.dimension_terms import DimensionTerms
from maihda.model.imputed import Fits, Imputed, separate, stacked
from maihda.model.mle import find_mle, is_restricted
from maihda.model.model import Model
from maihda.runner import progress, stage
from maihda.spec import Spec


def make_cells(sample: Sample, spec: Spec, effects: DimensionTerms) -> Cells:
    """`effects` are the adjusted model's, whose residuals show what the sampling design costs."""
    if sample.copy is None:
        return _allowing(collapse(sample, spec), spec, effects)
    together = collapse(stacked(sample), spec)
    copies = progress(separate(sample), "Preparing the copies", sample.copy.levels)
    return replace(together, copies=tuple(_allowing(collapse(copy, spec, together), spec, effects) for copy in copies))


@stage("Fitting")
def fit_model(
    name: str, spec: Spec, cells: Cells, effects: DimensionTerms, pooled: DimensionTerms | None = None
) -> Model:
    restricted = is_restricted(spec, cells)
    if not cells.copies:
        return Model(cells, effects, name, spec, restricted, find_mle(name, spec, cells, effects, pooled), pooled)
    copies = progress(cells.copies, "Fitting the copies", len(cells.copies))
    mle = Fits.of([find_mle(name, spec, copy, effects, pooled) for copy in copies])
    return Imputed(cells, effects, name, spec, restricted, mle, pooled)


def _allowing(cells: Cells, spec: Spec, effects: DimensionTerms) -> Cells:
    """Clusters lower the strata's effective sizes for the estimates too. Otherwise only the intervals are changed."""
    survey = cells.sample.survey
    if survey is None or spec.intervals == "conventional" or (not survey.psu and cells.response.weights.scaled is None):
        return cells
    from maihda.model.survey.design_variance import Scores

    def scores(of: Cells, design_effects: Floats | None = None) -> Scores:
        if of.sample.outcome.trials is not None and not of.sample.person:
            of = collapse(unfolded(of.sample), spec, cells, design_effects)
        return Scores(of, find_mle("adjusted", spec, of, effects))

    first = scores(cells)
    design_effects = first.design_effects()
    deflated = collapse(cells.sample, spec, cells, design_effects)
    allowance = scores(deflated, design_effects).allowance(first)
    deflated = replace(deflated, allowance=allowance)
    is_effective = survey.psu and spec.weight_scaling == "effective"
    return deflated if is_effective else replace(cells, allowance=allowance, deflated=deflated)


def unfolded(sample: Sample) -> Sample:
    """Cases out of trials as a row of cases and a row of others, since it is people who were sampled, not rows."""
    if sample.outcome.trials is None:
        return sample
    rows, values, people = unfold(sample.outcome.values, sample.outcome.trials, sample.repeats)
    sample = sample.take(rows)
    return replace(sample, outcome=replace(sample.outcome, values=values, trials=None), frequency=people)
