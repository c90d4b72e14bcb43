"""One analysis as it may be shown."""

from collections.abc import Callable
from functools import cached_property, wraps
from inspect import signature
from itertools import combinations, product
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl
from scipy import sparse

from maihda.analysis import tables
from maihda.analysis.comparison.methods import TREES
from maihda.analysis.registry import TABLES, About
from maihda.analysis.results import Results
from maihda.analysis.tables import INTERVAL
from maihda.arrays import Floats
from maihda.disclosure.margins import blank, hide_small
from maihda.disclosure.release import Releasable, Release, Sampled, Withheld
from maihda.disclosure.rounding import rounded, to_one_person
from maihda.errors import MaihdaError
from maihda.model.subset import references
from maihda.spec import terms_of
from maihda.spec.report_options import ReportOptions, Selection

LEFT_OUT, PUBLISHED = "people left out to protect small cells", "people in these results"
_ADDITIVE = ["expected", "expected_low", "expected_high"]
_OBSERVED = ["observed", "observed_low", "observed_high"]
_KEYS = ("method", "term", "time", "status")  # they tell a stratum's rows apart
_FURTHER_MODELS = ("structured", "random")

Estimate = tuple[float, float | None, float | None]  # with its limits, if it has any
_Method = TypeVar("_Method", bound=Callable[..., pl.DataFrame])


def _once(method: _Method) -> _Method:
    """Several sections, figures and formats ask for the same table."""

    @wraps(method)
    def remembered(self: "Protected", **keywords: Any) -> pl.DataFrame:
        key = method.__name__, repr(sorted(((method.__kwdefaults__ or {}) | keywords).items()))
        if key not in self._tables:
            self._tables[key] = method(self, **keywords)
        return self._tables[key]

    return cast("_Method", remembered)


class Protected:
    """A result's tables, of the people who can be published and without the small strata's own values."""

    def __init__(self, release: Release, options: ReportOptions, results: Results | None = None) -> None:
        self._release, self._main = release, release.main
        self._results = results or (release.main.results if release.main else release.eligible)
        self._tables: dict[tuple[str, str], pl.DataFrame] = {}
        self.min_cell, self.options = release.min_cell, options
        self.spec, self.overview, self.inputs = self._results.spec, self._results.overview, release.eligible.inputs
        self.dimensions = [dimension.column for dimension in self.overview.dimensions]
        self.eligible = release.eligible.pair.cells.n_people
        self.left_out = self.eligible - self.overview.people
        self.has_strata = release.main is not None  # if not, there is nothing but measures of the whole sample
        self.is_rounded = release.main is None or release.main.has_hidden

    def __getattr__(self, name: str) -> Callable[..., pl.DataFrame]:
        """A table that has no method here is protected as its entry in the registry says."""
        if TABLES.get(name, About.OTHERS) is About.OTHERS:
            raise AttributeError(name)
        # With the defaults filled in, a caller who spells one out gets the table that was already made.
        defaults = {key: each.default for key, each in signature(getattr(self._results, name)).parameters.items()}
        return lambda **options: self._registered(name=name, **defaults | options)

    @_once
    def _registered(self, *, name: str, **options: Any) -> pl.DataFrame:
        model = options.get("model")
        table: pl.DataFrame = getattr(self._results_of(model), name)(**options)
        if TABLES[name] is About.SAMPLE:
            return self._rounded(table, to_intervals=False)
        return self._by_stratum(table, self._sample_of(model), with_additive=TABLES[name] is About.PREDICTIONS)

    @cached_property
    def hidden(self) -> int:
        """The number of rows of `strata` that have no results of their own."""
        return self._strata.height - len(self._shown(self._main, with_thin=True))

    @property
    def shrunk(self) -> int:
        """How many of those are small only because people were left out of them."""
        eligible = self._release.eligible
        large = self._labels(eligible).filter(eligible.pair.cells.sizes >= self.min_cell)
        return int(self._is_among(large, self._strata).sum()) - len(self._shown(self._main, with_thin=True))

    @property
    def shuffled(self) -> int:
        """The people of a minority with few cases who were dealt afresh among its small strata."""
        return int(self._main.equations.sizes[self._main.equations.is_shuffled].sum()) if self._main else 0

    @property
    def notes(self) -> list[str]:
        return self._results.notes  # they are worded to give no value for a small cell

    @property
    def further_people(self) -> int:
        """How many are in the structured and the random-effects model, the trees and the methods compared."""
        return self._release.further.results.overview.people

    @cached_property
    def crude(self) -> "Protected | None":
        return Protected(self._release, ReportOptions(), self._results.crude()) if self.overview.covariates else None

    @_once
    def sample(self) -> pl.DataFrame:
        table = self._release.eligible.sample()
        if not self.left_out:
            return table
        rows = [(LEFT_OUT, self.left_out), (PUBLISHED, self.overview.people)]
        before_strata = table.height - 2
        added = pl.DataFrame(rows, table.schema, orient="row")
        return pl.concat([table.head(before_strata), added, self._results.sample().tail(2)])

    @_once
    def characteristics(self) -> pl.DataFrame:
        table = self._results.characteristics()
        spread = 0.5 if self._results.pair.cells.response.has_cases else table["outcome_sd"][0] or table["outcome"][0]
        table = to_one_person(
            hide_small(table, self.min_cell), self._main is not None and self._main.has_hidden, spread
        )
        return table if self.has_strata else blank(table, pl.col("role") != "sample", ["outcome", "outcome_sd"])

    @_once
    def distribution(self) -> pl.DataFrame:
        """A bar of a few people would give their values, and an empty one beside it where they lie, so both go."""
        table = self._results.distribution()
        if table["category"].is_null().all():
            # The total less the bars is the sum of those who are not drawn, so they must be enough too.
            bars = table.filter(pl.col("n") > 0, pl.col("low").is_not_null(), pl.col("high").is_not_null()).sort("n")
            undrawn = int(table["n"].sum()) - pl.col("n").sum() + pl.col("n").cum_sum() - pl.col("n")
            is_enough = (undrawn == 0) | (undrawn >= self.min_cell)
            drawn = bars.filter(((pl.col("n") >= self.min_cell) & is_enough).cum_max())
            return drawn.sort("low").with_columns(suppressed=False)
        table = table.with_columns(suppressed=self.characteristics().filter(role="outcome")["suppressed"])
        return blank(table, pl.col("suppressed"), ["n", "share"])

    @_once
    def missingness(self) -> pl.DataFrame:
        """The rows less those dropped would give a small category's count. One that only a few dropped rows have may
        be a slip of the pen, and is left out."""
        eligible = self._release.eligible
        cells, table = eligible.pair.cells, eligible.missingness()
        analysed = {
            (factor.name, label): people
            for factor in cells.sample.dimensions
            for label, people in zip(factor.labels, np.bincount(factor.codes, cells.sizes).tolist(), strict=True)
        }
        kept = pl.Series([analysed.get(key) for key in table["dimension", "category"].iter_rows()], dtype=pl.Float64)
        table = table.with_columns(suppressed=kept.fill_null(table["people"]) < self.min_cell)
        table = table.filter(~pl.col("suppressed") | kept.is_not_null() | pl.col("category").is_null())
        return blank(table, pl.col("suppressed"), ["people", "rows", "dropped", "share"])

    def measure(self, name: str, model: str, term: str | None = None) -> Estimate | None:
        """A measure's estimate and limits, or None if it is undefined or does not apply."""
        rows = self.measures().filter(pl.col("estimate").is_not_null(), measure=name, model=model)
        rows = rows.filter(term=term) if term else rows
        return rows.select(INTERVAL).row(0) if len(rows) else None

    def depth_verdict(self) -> str:
        return self._results.depth_verdict()

    @_once
    def cross_validate(self) -> pl.DataFrame:
        table = self._results.cross_validate(self.options.methods, self.options.interactions, self.options.folds)
        return self._rounded(table.filter(pl.col("n") >= self.min_cell), to_intervals=False)

    @_once
    def coefficients(self, *, model: str | None = None) -> pl.DataFrame:
        results = self._results_of(model)
        table = self._rounded(results.coefficients(model=model))
        # Measured from another reference category, a further model's would not belong beside the others.
        is_shown = self.has_strata and references(results.pair.sample) <= references(self._results.pair.sample)
        return blank(table, pl.lit(not is_shown), [name for name, kind in table.schema.items() if kind.is_numeric()])

    @_once
    def strata(self, *, model: str = "adjusted", scale: str = "outcome") -> pl.DataFrame:
        """A small stratum keeps its additive prediction, even if it was left out."""
        results, sampled = self._results_of(model), self._sample_of(model)
        table = self._by_stratum(results.strata(model, scale), sampled, model == "adjusted", with_additive=True)
        if sampled and self.left_out + (sampled is not self._main):
            absent = self._rounded(results._expected(self._strata, model, scale))
            table = table.with_columns(pl.coalesce(name, absent[name]) for name in _ADDITIVE)
        # With a thin stratum's estimate, its simple mean would be a second equation in the few and the rest.
        return blank(table, ~self._is_among(table, self._shown(sampled, with_thin=False)), _OBSERVED)

    @_once
    def interactions(self, *, scale: str = "outcome", model: str = "adjusted") -> pl.DataFrame:
        table = self._results_of(model).interactions(scale, model=model)
        return self._by_stratum(table, self._sample_of(model), with_thin=model == "adjusted")

    @_once
    def contrasts(self, *, versus: Selection | None = None, group: Selection | None = None) -> pl.DataFrame:
        sides = [side for side in (versus, group) if side]
        try:
            table = self._rounded(self._results.contrasts(versus, group))
            is_safe = self._main is not None and (not sides or self._main.admits(self._members(sides)))
        except MaihdaError:  # the request is wrong, and is refused again here, or else a side was left out whole
            table, is_safe = self._release.eligible.contrasts(versus, group), False
        hide = (pl.min_horizontal("n", "n_versus") < self.min_cell) | (not is_safe)
        table = blank(table.with_columns(suppressed=hide), hide, list(INTERVAL))
        # To name the ends of the gap, even by their sizes, would give a small stratum's rank.
        table = blank(table, hide & (pl.col("contrast") == "gap"), ["group", "versus", "n", "n_versus"])
        for count in ("n", "n_versus"):
            table = blank(table, pl.col(count) < self.min_cell, [count])
        return table

    @_once
    def pairs(self) -> pl.DataFrame:
        return self._rounded(self._results_of("structured").pairs(), to_intervals=False)

    @_once
    def pair_effects(self) -> pl.DataFrame:
        """It has every combination of the published categories, some of which the structured model may lack."""
        table = self._rounded(self._results_of("structured").pair_effects())
        rows = [
            (first.name, second.name, *labels)
            for first, second in combinations(self.overview.dimensions, 2)
            for labels in product(first.labels, second.labels)
        ]
        keys = pl.DataFrame(rows, table.columns[:4], orient="row")
        table = keys.join(table, keys.columns, "left", maintain_order="left")
        return table.with_columns(suppressed=pl.col("n").is_null())

    @_once
    def compare(self) -> pl.DataFrame:
        further, options = self._release.further, self.options
        parts = []
        for table in further.results.compare(options.methods, options.interactions).partition_by("method"):
            method, shown = table["method"][0], self._by_stratum(table, further)
            hide = pl.lit(not self._admits(method))
            if method in TREES and table["status"].has_nulls():  # a stratum that lies in one leaf has the leaf's mean
                means = further.results.tree(method).filter(self._release.exposing_nodes(method))["estimate"]
                is_in_leaf = np.isclose(table["estimate"].to_numpy()[:, None], means.to_numpy(), 1e-9, 0).any(axis=1)
                hide = pl.lit(self._is_among(shown, table.filter(is_in_leaf)))
            parts.append(blank(shown, hide, list(INTERVAL)).with_columns(pl.col("suppressed") | hide))
        return pl.concat(parts)

    @_once
    def compare_coefficients(self) -> pl.DataFrame:
        table = self._release.further.results.compare_coefficients(self.options.methods, self.options.interactions)
        hide = (pl.col("method") == "regression") & (not self._admits("regression"))
        table = self._rounded(table).with_columns(suppressed=hide)
        return blank(table, hide, [*INTERVAL, "std_error", "p_value"])

    @_once
    def splits(self) -> pl.DataFrame:
        return self._release.further.results.splits()

    @_once
    def importance(self) -> pl.DataFrame:
        return self._rounded(self._release.further.results.importance(self.options.permutations))

    @_once
    def tree(self, *, method: str) -> pl.DataFrame:
        table = self._rounded(self._release.further.results.tree(method))
        hide = self._release.exposing_nodes(method)
        return blank(table.with_columns(suppressed=hide), hide, ["n", "estimate"])

    def drawn_strata(self) -> pl.DataFrame:
        """The strata of `draws`, in its order."""
        return self._shown(self._main, with_thin=False)

    def draws(self, *, model: str = "adjusted") -> dict[str, Floats]:
        draws = self._results.draws(model)
        if not self.has_strata:
            terms = set(self._results.coefficients(model=model)["term"])
            draws = {name: values for name, values in draws.items() if name not in terms}
        is_drawn = self._is_among(self._labels(self._results), self.drawn_strata()).to_numpy()
        return draws | {"stratum_mean": draws["stratum_mean"][..., is_drawn]}

    def _sample_of(self, model: str | None) -> Sampled | None:
        if model not in _FURTHER_MODELS:
            return self._main
        if not self._admits(model):
            raise Withheld(f"Its three-way terms would reveal the outcomes of fewer than {self.min_cell} people.")
        return self._release.further

    def _results_of(self, model: str | None) -> Results:
        sampled = self._sample_of(model)
        return sampled.results if sampled and model in _FURTHER_MODELS else self._results

    def _admits(self, method: str) -> bool:
        """Whether a method's terms expose nobody. Those of one or two dimensions are allowed for already."""
        further, strata = self._release.further, self.spec.strata
        if not further.equations.is_hidden.any():
            return True
        if method == "regression" and self.options.interactions:
            named = terms_of("interactions", self.options.interactions, strata)
            return further.admits_terms([tuple(map(strata.index, term)) for term in named])
        if method in _FURTHER_MODELS and (pooled := further.results._store.model(method).pooled):
            triples = [term for term in pooled.terms if len(term) > 2]
            return not triples or further.admits_terms(triples)
        return True

    def _members(self, sides: list[Selection]) -> sparse.csr_array:
        """(the eligible strata, sides)."""
        own, eligible = self._labels(self._results), self._labels(self._release.eligible)
        columns = [self._is_among(eligible, own.filter(self._results._members(side))) for side in sides]
        return sparse.csr_array(np.column_stack(columns).astype(float))

    def _rounded(self, table: pl.DataFrame, to_intervals: bool = True) -> pl.DataFrame:
        return rounded(table, to_intervals=to_intervals) if self.is_rounded else table

    def _labels(self, results: Results) -> pl.DataFrame:
        """The strata of some results, under the published names of the dimensions' columns."""
        return pl.DataFrame(list(tables.labels(results.pair.sample).values()), self.dimensions)

    def _is_among(self, table: pl.DataFrame, strata: pl.DataFrame) -> pl.Series:
        marked = strata.select(*self.dimensions, suppressed=True)
        found = table[self.dimensions].join(marked, self.dimensions, "left", maintain_order="left")
        return found["suppressed"].fill_null(False)

    def _shown(self, sampled: Sampled | None, with_thin: bool) -> pl.DataFrame:
        labels = self._labels(self._release.eligible)
        if sampled is None:
            return labels.clear()
        return labels.filter(sampled.equations.is_large & (with_thin | ~sampled.equations.is_thin))

    @cached_property
    def _strata(self) -> pl.DataFrame:
        """The eligible strata, but for those of a category that was left out whole."""
        known = (pl.col(each.column).is_in(list(each.labels)) for each in self.overview.dimensions)
        return self._labels(self._release.eligible).filter(*known)

    def _by_stratum(
        self, table: pl.DataFrame, sampled: Sampled | None, with_thin: bool = False, with_additive: bool = False
    ) -> pl.DataFrame:
        """Hide by default: whatever the columns, a small stratum keeps only its identities, and if asked `expected`.

        Every table has the same strata, in the order of the categories, since the order given may follow the estimates.
        """
        keys = [name for name in _KEYS if name in table.columns]
        rows = self._strata.join(table[keys].unique(maintain_order=True), how="cross") if keys else self._strata
        joined = rows.join(self._rounded(table), rows.columns, "left", nulls_equal=True, maintain_order="left")
        hide = ~self._is_among(joined, self._shown(sampled, with_thin))
        kept = [*rows.columns, *(_ADDITIVE if sampled and with_additive else ())]
        own = [name for name in table.columns if name not in (*kept, "n")]
        table = blank(joined[table.columns].with_columns(suppressed=hide), hide, own)
        if "n" in table.columns:
            table = blank(table, ~self._is_among(table, self._shown(sampled, with_thin=True)), ["n"])
        return _close_ranks(table) if "rank" in table.columns and hide.any() else table


def protect(
    result: Releasable | Protected, min_cell: int | None = None, options: ReportOptions | None = None
) -> Protected:
    """The result as it may be shown, with the analysis's own `min_cell` unless another is given."""
    if isinstance(result, Protected):
        return result
    return Protected(
        result._release(result.spec.min_cell if min_cell is None else min_cell), options or ReportOptions()
    )


def _close_ranks(table: pl.DataFrame) -> pl.DataFrame:
    """Renumber among the strata shown, since a gap in the ranks would place a hidden one between its neighbours."""
    shown = np.sort(table["rank"].drop_nulls().to_numpy())

    def renumber(name: str, upper: bool = False) -> pl.Expr:
        ranks = table[name].fill_null(0).to_numpy()
        places = np.searchsorted(shown, ranks, "right") if upper else np.searchsorted(shown, ranks) + 1
        return pl.when(pl.col(name).is_not_null()).then(pl.Series(places)).cast(table[name].dtype).alias(name)

    return table.with_columns(renumber("rank"), renumber("rank_low"), renumber("rank_high", upper=True))
