"""Every table that an analysis has."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import polars as pl

from maihda.analysis import coefficients, notes
from maihda.analysis.bayes import prior_sensitivity
from maihda.analysis.checks import diagnostics
from maihda.analysis.comparison import cross_validation, method_tables
from maihda.analysis.comparison.method_tables import Methods
from maihda.analysis.comparison.methods import Interactions
from maihda.analysis.growth import over_time, slopes
from maihda.analysis.intervals import Interval
from maihda.analysis.notes import on_fitting
from maihda.analysis.overview import Overview
from maihda.analysis.registry import About, table
from maihda.analysis.sample import accounting, missingness, table_one, weighting
from maihda.analysis.store import Store
from maihda.analysis.strata import additive, contrasts, estimates, new_rows
from maihda.analysis.variance import contributions, depth, measures, pairs, vpc_pcv
from maihda.arrays import Bools, Floats, Ints
from maihda.errors import MaihdaError, unknown
from maihda.model.pair import Pair
from maihda.model.subset import crude
from maihda.threads import numerical


class Results:
    """The tables of one pair of models. Each is complete, and is made when first asked for."""

    def __init__(self, pair: Pair) -> None:
        self.pair, self.spec = pair, pair.spec
        self._store, self._tables = Store(pair), dict[str, pl.DataFrame]()
        self._further_parts = {part: Results(each) for part, each in pair.parts.items()}

    @property
    def _parts(self) -> "dict[str, Results]":
        """The results of each part of the outcome, if it has several."""
        return {str(self.pair.cells.response.part): self, **self._further_parts} if self._further_parts else {}

    @cached_property
    @numerical
    def vpc(self) -> Interval:
        """The strata's share of the variance in the null model, on the latent scale unless the outcome is Gaussian."""
        return Interval.of(vpc_pcv.share(self._store.drawn.null, self.pair.cells.axes.baseline))

    @cached_property
    @numerical
    def pcv(self) -> Interval:
        """The share of the variance between strata that the additive effects explain."""
        return Interval.of(vpc_pcv.pcv(self._store.drawn, self.pair.cells.axes.baseline))

    @property
    @numerical
    def notes(self) -> list[str]:
        """What was assumed, dropped or is doubtful, in plain words, also in any further models fitted so far."""
        return [*self._notes, *(note for model in self._store.further for note in on_fitting.of_model(model))]

    @cached_property
    @numerical
    def overview(self) -> Overview:
        """What was analysed, and how."""
        return accounting.overview(self.pair)

    @table(About.OTHERS)
    def sample(self) -> pl.DataFrame:
        """The rows read, each exclusion, the rows analysed and the number of strata."""
        return accounting.sample_table(self.pair.cells)

    @table(About.OTHERS)
    def missingness(self) -> pl.DataFrame:
        """Who was dropped for missing data, by category of each dimension. A null category is itself missing."""
        return missingness.table(self.pair.cells)

    @table(About.SAMPLE)
    def sizes(self) -> pl.DataFrame:
        """The number of strata in each band of size."""
        return accounting.sizes_table(self.pair.cells.sizes)

    @table(About.OTHERS)
    def characteristics(self) -> pl.DataFrame:
        """The people in each category with their outcome, and each numeric column's mean and SD: a paper's Table 1."""
        return table_one.characteristics(self.pair.cells)

    @table(About.OTHERS)
    def distribution(self) -> pl.DataFrame:
        """The people in each category of the outcome, or in each bin from `low` up to `high`."""
        return table_one.distribution(self.pair.cells)

    def crude(self) -> Self:
        """The same analysis of the same rows, without the covariates."""
        return self._crude

    @table(About.SAMPLE, by_part=True)
    def measures(self) -> pl.DataFrame:
        """The VPC, the PCV and, where they apply, the AUC and the median odds or rate ratio."""
        return measures.measures(self._store.drawn)

    @table(About.SAMPLE)
    def weighting(self) -> pl.DataFrame:
        """The measures under the sampling design, and as they would be without its weights and clusters."""
        return weighting.weighting(self.pair, self.measures(), self._unweighted)

    @table(About.SAMPLE, by_part=True)
    def variances(self, model: str | None = None) -> pl.DataFrame:
        """The variances of both models, or of the one named."""
        return measures.variances(self._store.drawn, self._store.model(model) if model else None)

    @table(About.OTHERS, by_part=True)
    def coefficients(self, exponentiate: bool = False, model: str | None = None) -> pl.DataFrame:
        """The coefficients of both models, or of the one named.

        `exponentiate` gives odds or rate ratios; `std_error` stays that of their log.
        """
        return coefficients.coefficients(self._store.drawn, exponentiate, self._store.model(model) if model else None)

    @table(About.SAMPLE)
    def fits(self) -> pl.DataFrame:
        """Each model's log-likelihood, information criteria and convergence; if Bayesian, its DIC, WAIC and LOO."""
        return coefficients.fits(self.pair)

    @table(About.PREDICTIONS)
    def strata(
        self, model: str = "adjusted", scale: str = "outcome", at: Mapping[str, object] | None = None
    ) -> pl.DataFrame:
        """Each stratum's simple mean, additive prediction, estimate and rank (1 is the highest).

        `model` is "null", "adjusted", "structured" (with a random term for each pair of dimensions) or "random" (the
        same, with random main effects). Covariates are averaged over the whole sample, unless `at` fixes their values.
        """
        return self._store.strata(model, scale, at).table()

    @table(About.STRATA)
    def interactions(
        self,
        scale: str = "outcome",
        *,
        model: str = "adjusted",
        order: int | None = None,
        threshold: float = 0.0,
        adjust: str | None = None,
        at: Mapping[str, object] | None = None,
    ) -> pl.DataFrame:
        """Each stratum's estimate less its additive prediction, or less all terms up to a step `order` of `depth`.

        The scales "outcome" and "link" differ only in units. "additive" asks instead whether the estimates depart from
        adding up in the outcome's units. A stratum is flagged if its whole interval lies beyond ±`threshold`. With
        `adjust="bh"` it must also pass Benjamini and Hochberg's control of the false discovery rate.
        """
        if order is not None:
            if model != "adjusted":
                raise MaihdaError("`order` chooses the model, so leave `model` out.")
            model = self._store.of_order(order).name
        if scale == "additive":
            chosen = self._store.model(model)
            return additive.additive(chosen, new_rows.observed_at(chosen, at), threshold, adjust)
        if scale not in ("outcome", "link"):
            raise unknown("scale called", scale, ("outcome", "link", "additive"))
        return self._store.strata(model, scale, at).interactions(threshold, adjust)

    @table(About.SAMPLE)
    def depth(self) -> pl.DataFrame:
        """The stratum variance that is left after main effects, two-way interactions and so on, until none is."""
        return depth.depth(self.pair)

    def depth_verdict(self) -> str:
        """How deep the interactions go, in one sentence."""
        return depth.verdict(self.depth())

    @table(About.SAMPLE)
    def contributions(self, order: Sequence[str] | None = None) -> pl.DataFrame:
        """Each dimension's part of the PCV: stepwise and cumulative in this `order`, alone, and its Shapley share."""
        return contributions.contributions(self.pair, order)

    @table(About.SAMPLE)
    def pairs(self) -> pl.DataFrame:
        """How strongly each pair of dimensions interacts in the structured model, as an SD on the link scale."""
        return pairs.pairs(self._store.model("structured"))

    @table(About.OTHERS)
    def pair_effects(self) -> pl.DataFrame:
        """The interaction of each combination of each pair of dimensions in the structured model, on the link scale."""
        return pairs.pair_effects(self._store.model("structured"))

    @table(About.SAMPLE)
    def diagnostics(self) -> pl.DataFrame:
        """Checks of the adjusted model's assumptions, each with advice.

        They are made without any sampling weights, and on the first of any imputed copies.
        """
        return diagnostics.diagnostics(self._unweighted.adjusted.copies[0])

    @table(About.OTHERS)
    def compare(
        self, methods: Methods = None, interactions: Interactions | None = None, *, continuous: bool = True
    ) -> pl.DataFrame:
        """Each stratum's estimate by each method, by default all that apply. A method that failed has a `status`.

        `interactions`, such as [("sex", "race")], adds a regression with those. A dimension made with `bins` enters
        regressions and trees as the number that it was cut from, unless `continuous` is false.
        """
        return method_tables.compare(self._store.comparison(interactions, continuous), methods)

    @table(About.OTHERS)
    def compare_coefficients(
        self, methods: Methods = None, interactions: Interactions | None = None, *, continuous: bool = True
    ) -> pl.DataFrame:
        """The coefficients of the single-level regressions; for a binary outcome, as risk or odds ratios."""
        return method_tables.coefficients(self._store.comparison(interactions, continuous), methods)

    @table(About.OTHERS)
    def cross_validate(
        self,
        methods: Methods = None,
        interactions: Interactions | None = None,
        folds: int = 10,
        *,
        continuous: bool = True,
    ) -> pl.DataFrame:
        """Each method's mean squared error for held-out people: all, and those in the smaller half of strata."""
        return cross_validation.cross_validate(self._store.comparison(interactions, continuous), methods, folds)

    @table(About.OTHERS)
    def tree(self, method: str = "ctree", *, continuous: bool = True) -> pl.DataFrame:
        """The nodes of a "cart", "ctree" or "chaid" tree."""
        return method_tables.learner(self._store.comparison(None, continuous), method).nodes()

    @table(About.OTHERS)
    def splits(self, *, continuous: bool = True) -> pl.DataFrame:
        """Which variables each tree splits on."""
        return method_tables.splits(self._store.comparison(None, continuous))

    @table(About.OTHERS)
    def importance(self, permutations: int = 100, *, continuous: bool = True) -> pl.DataFrame:
        """Each variable's importance in a random forest, by impurity and by permutation, with a p-value."""
        forest = method_tables.learner(self._store.comparison(None, continuous), "forest", ["forest"])
        return forest.importance(permutations)

    @table(About.SAMPLE)
    def prior_sensitivity(self) -> pl.DataFrame:
        """The main results of a Bayesian fit under narrower and wider priors."""
        return prior_sensitivity.sensitivity(self.pair)

    @numerical
    def draws(self, model: str = "adjusted") -> dict[str, Floats]:
        """The posterior draws, as (chain, draw, ...) arrays for ArviZ. "stratum_mean" is in the order of `strata`."""
        return prior_sensitivity.exported(self._store.model(model))

    @table(About.STRATA)
    def probabilities(self, model: str = "adjusted", at: Mapping[str, object] | None = None) -> pl.DataFrame:
        """Each stratum's chance of each category of an ordinal outcome."""
        chosen = self._store.model(model)
        return estimates.probabilities(chosen, new_rows.observed_at(chosen, at))

    @table(About.OTHERS)
    def predict(self, data: object = None, model: str = "adjusted", scale: str = "outcome") -> pl.DataFrame:
        """The mean outcome for each row of `data`, or without `data` for every combination of the dimensions.

        Covariates that `data` lacks are averaged over. A combination that is not `in_sample` gets its additive
        prediction, with an interval that allows for its unknown interaction.
        """
        return new_rows.predict(self._store.model(model), data, scale)

    @table(About.SAMPLE)
    def shares(self) -> pl.DataFrame:
        """Each level's share of the total variance: strata, contexts, people and the residual."""
        return measures.shares(self._store.drawn)

    @table(About.OTHERS)
    def contrasts(
        self,
        versus: Mapping[str, object] | None = None,
        group: Mapping[str, object] | None = None,
        *,
        model: str = "adjusted",
        weighting: str = "people",
        at: Mapping[str, object] | None = None,
    ) -> pl.DataFrame:
        """Differences and ratios of means.

        `versus` and `group` each name a stratum or a set of strata, as in {"sex": "Male", "race": ["Black", "Asian"]}.
        With `versus` alone, every stratum is compared with it; with both, one with the other. With neither, each
        category is compared with its dimension's reference category, and the highest stratum with the lowest. A set's
        mean weights its strata by their people, or with `weighting="equal"` equally.
        """
        chosen = self._store.model(model)
        return contrasts.contrasts(chosen, new_rows.observed_at(chosen, at), versus, group, weighting)

    @table(About.PREDICTIONS)
    def slopes(self, model: str = "adjusted", scale: str = "link") -> pl.DataFrame:
        """Each stratum's slopes, their additive part and the rest. For growth, also its level at the baseline."""
        return slopes.slopes(self._store.model(model), scale)

    @table(About.SAMPLE)
    def along(self) -> pl.DataFrame:
        """The VPC, PCV and stratum variance along each of the `slopes` columns."""
        return slopes.along(self._store.drawn)

    @table(About.SAMPLE)
    def over_time(self, times: object = None) -> pl.DataFrame:
        """The VPC, PCV and stratum variance at these times, or by default across the observed ones."""
        return over_time.over_time(self._store.drawn, times)

    @table(About.PREDICTIONS)
    def trajectories(self, model: str = "adjusted", times: object = None, scale: str = "outcome") -> pl.DataFrame:
        """Each stratum's mean at these times, or by default across the observed ones."""
        return over_time.trajectories(self._store.model(model), times, scale)

    @table(About.SAMPLE)
    def structures(self) -> pl.DataFrame:
        """The null growth model with and without the strata's slopes. With few strata the test has little power."""
        return over_time.structures(self.pair)

    @table(About.STRATA)
    def yardstick(self) -> pl.DataFrame:
        """The sampling variance of each stratum's slope on time, which the variance of the slopes should exceed."""
        return over_time.yardstick(self.pair.null)

    @numerical
    def _expected(self, strata: pl.DataFrame, model: str, scale: str) -> pl.DataFrame:
        """The additive prediction for some strata, given by their labels, whether or not anybody is in them."""
        return new_rows.expected(self._store.model(model), strata, scale)

    def _members(self, selection: Mapping[str, object]) -> Bools:
        """Which strata a side of a contrast names."""
        return contrasts.select(self.pair.adjusted, "versus", selection).members

    def _leaves(self, method: str) -> Ints:
        """The row of `tree` that holds each row of the sample."""
        return method_tables.leaves(self._store.comparison(None, True), method)

    @cached_property
    @numerical
    def _crude(self) -> Self:
        return type(self)(crude(self.pair))

    @cached_property
    def _unweighted(self) -> Pair:
        return weighting.unweighted(self.pair)

    @cached_property
    def _notes(self) -> list[str]:
        return notes.notes(self._store.drawn)
