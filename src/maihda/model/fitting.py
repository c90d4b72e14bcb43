"""From a sample to its cells, and from those to a model. Every fit and refit comes through here."""

from dataclasses import replace

from maihda.data.sample import Sample
from maihda.model.anchor import find_anchor, is_restricted
from maihda.model.cells import Cells, collapse
from maihda.model.effects import Effects
from maihda.model.imputed import Fits, Imputed, separate, stacked
from maihda.model.model import Model
from maihda.runner import progress
from maihda.spec import Spec


def make_cells(sample: Sample, spec: Spec, effects: Effects) -> Cells:
    """`effects` are the adjusted model's, whose residuals show what the sampling design costs."""
    if sample.copy is None:
        return _allowing(collapse(sample, spec), spec, effects)
    together = collapse(stacked(sample), spec)
    copies = progress(separate(sample), "Preparing the copies", sample.copy.levels)
    return replace(together, copies=tuple(_allowing(collapse(copy, spec, together), spec, effects) for copy in copies))


def fit_model(name: str, spec: Spec, cells: Cells, effects: Effects, pooled: Effects | None = None) -> Model:
    restricted = is_restricted(spec, cells)
    if not cells.copies:
        return Model(cells, effects, name, spec, restricted, find_anchor(name, spec, cells, effects, pooled), pooled)
    copies = progress(cells.copies, "Fitting the copies", len(cells.copies))
    anchor = Fits.of([find_anchor(name, spec, copy, effects, pooled) for copy in copies])
    return Imputed(cells, effects, name, spec, restricted, anchor, pooled)


def _allowing(cells: Cells, spec: Spec, effects: Effects) -> Cells:
    """Clusters lower the strata's effective sizes for the estimates too. Otherwise only the intervals are changed."""
    survey = cells.sample.survey
    if survey is None or spec.intervals == "conventional" or (not survey.psu and cells.response.weights.scaled is None):
        return cells
    from maihda.model.allowance import Scores

    first = Scores(cells, find_anchor("adjusted", spec, cells, effects))
    design_effects = first.design_effects()
    deflated = collapse(cells.sample, spec, cells, design_effects)
    allowance = Scores(deflated, find_anchor("adjusted", spec, deflated, effects)).allowance(first, design_effects)
    deflated = replace(deflated, allowance=allowance)
    is_effective = survey.psu and spec.weight_scaling == "effective"
    return deflated if is_effective else replace(cells, allowance=allowance, deflated=deflated)
