"""`fit`, and the analysis that it returns."""

from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import polars as pl

from maihda.analysis import accounting, coefficients, measures, notes, partition, predict, strata
from maihda.analysis.intervals import Interval
from maihda.analysis.overview import Overview
from maihda.analysis.strata import Strata
from maihda.data.prepare import prepare
from maihda.model.pair import Pair, fit_pair
from maihda.spec import Spec
from maihda.threads import numerical

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@numerical
def fit(data: object, **keywords: Any) -> "Analysis":
    """Fit the null and the adjusted model to a file, or to a Polars, pandas or Arrow table.

    `outcome` and `strata` are required. `Spec` lists the other keywords. Intervals are computed when first needed.
    """
    spec = Spec.from_keywords(**keywords)
    return Analysis(fit_pair(prepare(data, spec), spec))


class Analysis:
    """A fitted MAIHDA. Tables are Polars DataFrames, and are complete: small cells are hidden only in saved files."""

    def __init__(self, pair: Pair) -> None:
        self._pair, self.spec = pair, pair.spec
        self._strata: dict[tuple[str, str, str], Strata] = {}

    @cached_property
    @numerical
    def vpc(self) -> Interval:
        """The strata's share of the variance in the null model, on the latent scale unless the outcome is Gaussian."""
        return Interval.of(partition.vpc(self._pair.null))

    @cached_property
    @numerical
    def pcv(self) -> Interval:
        """The share of the variance between strata that the additive effects explain."""
        return Interval.of(partition.pcv(self._pair))

    @cached_property
    @numerical
    def notes(self) -> list[str]:
        """What was assumed, dropped or is doubtful, in plain words."""
        return notes.notes(self._pair)

    @cached_property
    def overview(self) -> Overview:
        """What was analysed, and how."""
        return accounting.overview(self._pair)

    def sample(self) -> pl.DataFrame:
        """The rows read, each exclusion, the rows analysed and the number of strata."""
        return accounting.sample_table(self._pair.cells)

    def sizes(self) -> pl.DataFrame:
        """The number of strata in each band of size."""
        return accounting.sizes_table(self._pair.cells)

    def measures(self) -> pl.DataFrame:
        """The VPC, the PCV and, where they apply, the AUC and the median odds or rate ratio."""
        return self._measures.clone()

    @numerical
    def variances(self) -> pl.DataFrame:
        """Each model's variances."""
        return measures.variances(self._pair)

    @numerical
    def coefficients(self, exponentiate: bool = False) -> pl.DataFrame:
        """Each model's coefficients. `exponentiate` gives odds or rate ratios; `std_error` stays that of their log."""
        return coefficients.coefficients(self._pair, exponentiate)

    @numerical
    def fits(self) -> pl.DataFrame:
        """Each model's log-likelihood, information criteria and convergence."""
        return coefficients.fits(self._pair)

    @numerical
    def strata(
        self, model: str = "adjusted", scale: str = "outcome", at: Mapping[str, object] | None = None
    ) -> pl.DataFrame:
        """Each stratum's simple mean, additive prediction, estimate and rank (1 is the highest).

        Covariates are averaged over the whole sample, unless `at` fixes their values.
        """
        return self._summary_of_strata(model, scale, at).table()

    @numerical
    def interactions(
        self,
        scale: str = "outcome",
        *,
        threshold: float = 0.0,
        adjust: str | None = None,
        at: Mapping[str, object] | None = None,
    ) -> pl.DataFrame:
        """Each stratum's estimate less its additive prediction.

        A stratum is flagged if its whole interval lies beyond ±`threshold`. With `adjust="bh"` it must also pass
        Benjamini and Hochberg's control of the false discovery rate.
        """
        return self._summary_of_strata("adjusted", scale, at).interactions(threshold, adjust)

    @numerical
    def probabilities(self, model: str = "adjusted", at: Mapping[str, object] | None = None) -> pl.DataFrame:
        """Each stratum's chance of each category of an ordinal outcome."""
        chosen = self._pair.named(model)
        return strata.probabilities(chosen, predict.observed_at(chosen, at))

    @numerical
    def predict(self, data: object = None, model: str = "adjusted", scale: str = "outcome") -> pl.DataFrame:
        """The mean outcome for each row of `data`, or without `data` for every combination of the dimensions.

        Covariates that `data` lacks are averaged over. A combination that is not `in_sample` gets its additive
        prediction, with an interval that allows for its unknown interaction.
        """
        return predict.predict(self._pair.named(model), data, scale)

    def plot(self, name: str = "strata", **options: Any) -> "Figure":
        """A matplotlib figure: "variance", "strata", "interactions" or "shrinkage"."""
        from maihda.present.figures import plot

        return plot(self, name, **options)

    def save(self, *paths: str | PathLike[str]) -> None:
        """Write the results, in the format that each path's ending names."""
        from maihda.present.save import save

        save(self, *paths)

    def __repr__(self) -> str:
        from maihda.present.terminal import summary

        return summary(self)

    def _repr_html_(self) -> str:
        from maihda.present.html import fragment

        return fragment(self)

    @cached_property
    @numerical
    def _measures(self) -> pl.DataFrame:
        return measures.measures(self._pair)

    def _summary_of_strata(self, model: str, scale: str, at: Mapping[str, object] | None) -> Strata:
        key, chosen = (model, scale, repr(at)), self._pair.named(model)
        if key not in self._strata:
            self._strata[key] = Strata(chosen, scale, predict.observed_at(chosen, at))
        return self._strata[key]
