"""The two models of a MAIHDA."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from maihda.data.sample import Sample
from maihda.errors import MaihdaError
from maihda.model.design.cells import Cells
from maihda.model.design.dimension_terms import DimensionTerms, with_margins
from maihda.model.fit_model import fit_model, make_cells
from maihda.model.model import Model
from maihda.model.priors.defaults import Alternative
from maihda.model.priors.stated import refuse_unknown
from maihda.runner.together import has_spare_core, together
from maihda.spec import Spec

SLOW = 5_000_000  # cells or levels × draws, above which a second thread is worth starting


@dataclass(frozen=True)
class Pair:
    """The null model has only an intercept. The adjusted model adds the dimensions' main effects."""

    spec: Spec
    sample: Sample  # as prepared
    cells: Cells
    null: Model
    adjusted: Model

    @property
    def models(self) -> tuple[Model, Model]:
        return self.null, self.adjusted

    @property
    def parts(self) -> dict[str, "Pair"]:
        """The pair of each further part of the outcome."""
        return {
            part: Pair(self.spec, cells.sample, cells, self.null.parts[part], self.adjusted.parts[part])
            for part, cells in self.cells.parts.items()
        }

    def with_priors(self, priors: Mapping[str, object]) -> "Pair":
        """The same fits under other priors. They are checked now, though not used until there are draws to make."""
        spec = replace(self.spec, priors=priors)
        refuse_unknown(spec.priors, {model.name: model.prior.terms for model in self.models})
        pair = self.under(spec)
        _ = pair.null.prior.priors, pair.adjusted.prior.priors
        return pair

    def under(self, spec: Spec, alternative: Alternative = Alternative()) -> "Pair":  # noqa: B008  it is immutable
        """The same fits, with other settings for their draws."""
        null, adjusted = (replace(model, spec=spec, alternative=alternative) for model in self.models)
        return replace(self, spec=spec, null=null, adjusted=adjusted)

    def draw(self) -> None:
        """Make both models' draws at once on two cores, if they are slow. Otherwise each waits until it is needed."""
        cells = self.cells
        size = len(cells.stratum) if cells.response.collapses else sum(term.levels for term in cells.layout.terms)
        if self.null.source.is_joint and size * self.null.n_draws >= SLOW and has_spare_core():
            with suppress(MaihdaError):  # it is raised again if that model's draws are used
                together(self.null.drawn, self.adjusted.drawn)


def fit_pair(sample: Sample, spec: Spec) -> Pair:
    named = spec.effects or [(name,) for name in spec.strata]
    terms = with_margins([tuple(spec.strata.index(name) for name in term) for term in named])
    effects = DimensionTerms(sample.dimensions, terms)
    if len(effects.matrix) >= sample.n_strata:
        raise MaihdaError(
            f"The effects of {' and '.join(map(repr, spec.strata))} use up all {sample.n_strata} strata, so nothing is "
            "left to measure interaction with. MAIHDA needs at least two dimensions that cross, and `effects` must "
            "leave out their highest interaction.",
            keyword="effects" if spec.effects else "strata",
        )
    _refuse_unfit(spec, sample)
    cells = make_cells(sample, spec, effects)
    null = fit_model("null", spec, cells, DimensionTerms(sample.dimensions, ()))
    return Pair(spec, sample, cells, null, fit_model("adjusted", spec, cells, effects))


def refit(pair: Pair, model: Model, spec: Spec) -> Model:
    """The same model of the same rows, under other options."""
    return fit_model(model.name, spec, make_cells(pair.sample, spec, pair.adjusted.effects), model.effects)


def _refuse_unfit(spec: Spec, sample: Sample) -> None:
    if spec.method == "reml" and (spec.quadrature or 1) > 1:
        raise MaihdaError(
            "REML uses the Laplace approximation. Remove `quadrature`, or use method='ml'.", keyword="quadrature"
        )
    if (spec.quadrature or 1) > 1 and (sample.contexts or sample.person or sample.slopes):
        raise MaihdaError(
            "Quadrature is for models whose only random effect is the strata's intercept. Remove `quadrature`, or use "
            "quadrature=1 for Laplace's approximation.",
            keyword="quadrature",
        )
    is_rate_table = sample.outcome.family == "poisson"
    if len(sample.stratum) == sample.n_strata and sample.headcount.max() == 1 and not is_rate_table:
        raise MaihdaError(
            "Every stratum has one row, so variation between strata cannot be told from variation within them. Use one "
            "row for each person, or give `trials` or `frequency` for a table of counts.",
            keyword="strata",
        )
