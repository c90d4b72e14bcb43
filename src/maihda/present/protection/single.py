"""One analysis as it may be shown."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, wraps
from itertools import combinations
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

from maihda.arrays import Floats
from maihda.present.options import Options, Selection
from maihda.present.protection import margins
from maihda.present.protection.margins import blank
from maihda.present.protection.terms import measured_from, revealing_terms
from maihda.present.result import Result
from maihda.present.scales import is_probability

_ADDITIVE = ("expected", "expected_low", "expected_high")
_KEYS = ("term", "time", "method", "status")  # they tell a stratum's rows apart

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
    """A result's tables without anything from which a small stratum's own values can be read."""

    def __init__(self, result: Result, min_cell: int, options: Options) -> None:
        self._result = result
        self._tables: dict[tuple[str, str], pl.DataFrame] = {}
        self.min_cell = min_cell
        self.options = options
        self.spec, self.inputs = result.spec, result.inputs
        self.overview = result.overview
        self.dimensions = [dimension.column for dimension in self.overview.dimensions]
        # What is not about single strata passes through.
        self.sample, self.fits, self.variances = result.sample, result.fits, result.variances
        self.measures, self.shares, self.weighting = (
            cache(result.measures),
            cache(result.shares),
            cache(result.weighting),
        )
        self.over_time, self.along, self.structures = (
            cache(result.over_time),
            cache(result.along),
            cache(result.structures),
        )
        self.pairs, self.splits = cache(result.pairs), cache(result.splits)
        self.diagnostics, self.prior_sensitivity = cache(result.diagnostics), cache(result.prior_sensitivity)
        self.depth, self.depth_verdict = result.depth, result.depth_verdict

    @cached_property
    def _counts(self) -> pl.DataFrame:
        return self._result.strata().select(*self.dimensions, "n")

    @cached_property
    def hidden(self) -> int:
        """The number of small strata."""
        return int((self._counts["n"] < self.min_cell).sum())

    @property
    def notes(self) -> list[str]:
        return self._result.notes  # they are worded to give no value for a small cell

    @cached_property
    def crude(self) -> "Protected | None":
        return Protected(self._result.crude(), self.min_cell, Options()) if self.overview.covariates else None

    @_once
    def characteristics(self) -> pl.DataFrame:
        table, small = self._result.characteristics(), self._counts.filter(pl.col("n") < self.min_cell)
        people: dict[tuple[str | None, str | None], float] = {(None, None): float(small["n"].sum())}
        for each in self.overview.dimensions:
            people |= {(each.name, label): n for label, n in small.group_by(each.column).agg(pl.sum("n")).iter_rows()}
        exposed = {key for key, count in people.items() if 0 < count < self.min_cell}
        spread = 1.0 if is_probability(self.overview) else table["outcome_sd"][0] or table["outcome"][0]
        return margins.coarsen(margins.hide_small(table, self.min_cell), exposed, spread)

    @_once
    def distribution(self) -> pl.DataFrame:
        """A bar of a few people would give their values, and an empty one beside it where they lie, so both go."""
        table = self._result.distribution()
        if table["category"].is_null().all():
            return table.filter(pl.col("n") >= self.min_cell).with_columns(suppressed=False)
        table = table.with_columns(suppressed=self.characteristics().filter(role="outcome")["suppressed"])
        return blank(table, pl.col("suppressed"), ["n", "share"])

    @_once
    def contributions(self, *, order: Sequence[str] | None = None) -> pl.DataFrame:
        return self._result.contributions(order=order)

    @_once
    def pair_effects(self) -> pl.DataFrame:
        return margins.hide_pairs(self._result.pair_effects(), self.min_cell)

    @_once
    def compare(self) -> pl.DataFrame:
        table = self._result.compare(self.options.methods, self.options.interactions)
        return pl.concat(map(self._by_stratum, table.partition_by("method", maintain_order=True)))

    @_once
    def compare_coefficients(self) -> pl.DataFrame:
        table = self._result.compare_coefficients(self.options.methods, self.options.interactions)
        named = replace(self.spec, effects=self.options.interactions or None).effects  # type: ignore[arg-type]
        hide = pl.lit(False)
        for method in table["method"].unique():
            terms = set(table.filter(method=method)["term"])
            cells = self._small_cells_of(self._terms_of(named if method == "regression" else None))
            hide |= (pl.col("method") == method) & pl.any_horizontal(False, *(measured_from(c, terms) for c in cells))
        numbers = ["estimate", "conf_low", "conf_high", "std_error", "p_value"]
        return blank(table.with_columns(suppressed=hide), pl.col("suppressed"), numbers)

    @_once
    def cross_validate(self) -> pl.DataFrame:
        table = self._result.cross_validate(self.options.methods, self.options.interactions, self.options.folds)
        return table.filter(pl.col("n") >= self.min_cell)

    @_once
    def importance(self) -> pl.DataFrame:
        return self._result.importance(self.options.permutations)

    @_once
    def tree(self, *, method: str) -> pl.DataFrame:
        return margins.hide_nodes(self._result.tree(method), self.min_cell)

    def drawn_strata(self) -> pl.DataFrame:
        """The strata of `draws`, in its order."""
        return self._counts.filter(pl.col("n") >= self.min_cell)

    def draws(self, *, model: str = "adjusted") -> dict[str, Floats]:
        hidden = set(self.coefficients().filter(pl.col("estimate").is_null(), model=model)["term"])
        draws = {name: values for name, values in self._result.draws(model=model).items() if name not in hidden}
        return draws | {"stratum_mean": draws["stratum_mean"][..., self._counts["n"].to_numpy() >= self.min_cell]}

    @_once
    def missingness(self) -> pl.DataFrame:
        """The rows less those dropped would give a small category's count. One that only a few dropped rows have may
        be a slip of the pen, and is left out."""
        analysed = {
            (each.name, label): people
            for each in self.overview.dimensions
            for label, people in self._counts.group_by(each.column).agg(pl.col("n").sum()).iter_rows()
        }
        table = self._result.missingness()
        kept = pl.Series(
            [analysed.get(key) for key in table.select("dimension", "category").iter_rows()], dtype=pl.Int64
        )
        table = table.with_columns(suppressed=kept.fill_null(table["people"]) < self.min_cell)
        table = table.filter(~pl.col("suppressed") | kept.is_not_null() | pl.col("category").is_null())
        return blank(table, pl.col("suppressed"), ["people", "rows", "dropped", "share"])

    def sizes(self) -> pl.DataFrame:
        return margins.hide_bands(self._result.sizes(), self.hidden, self.min_cell)

    @_once
    def strata(self, *, model: str = "adjusted", scale: str = "outcome") -> pl.DataFrame:
        return self._by_stratum(self._result.strata(model=model, scale=scale))

    @_once
    def interactions(self, *, scale: str = "outcome", model: str = "adjusted") -> pl.DataFrame:
        return self._by_stratum(self._result.interactions(scale=scale, model=model))

    def yardstick(self) -> pl.DataFrame:
        return self._by_stratum(self._result.yardstick())

    @_once
    def trajectories(self, *, model: str = "adjusted", scale: str = "outcome") -> pl.DataFrame:
        return self._by_stratum(self._result.trajectories(model=model, scale=scale))

    @_once
    def slopes(self, *, scale: str = "link") -> pl.DataFrame:
        """The effect of a small category is hidden in every stratum, as are those measured from a small reference."""
        table, terms = self._by_stratum(self._result.slopes(scale=scale)), self.overview.slope_terms
        hide: list[str] = []
        for name, label in self.overview.small_categories:
            own = [term for term in terms if term == name or term.startswith(f"{name}=")]
            hide += [f"{name}={label}"] if f"{name}={label}" in own else own
        values = [name for name in table.columns if name not in (*self.dimensions, *_KEYS, "n", "suppressed")]
        return blank(table, pl.col("term").is_in(hide), values) if hide else table

    @_once
    def contrasts(self, *, versus: Selection | None = None, group: Selection | None = None) -> pl.DataFrame:
        table = self._result.contrasts(versus=versus, group=group)
        small = pl.min_horizontal("n", "n_versus") < self.min_cell
        table = table.with_columns(suppressed=small)
        table = blank(table, small, ["estimate", "conf_low", "conf_high"])
        # To name the ends of the gap, even by their sizes, would give a small stratum's rank.
        table = blank(table, small & (pl.col("contrast") == "gap"), ["group", "versus", "n", "n_versus"])
        for count in ("n", "n_versus"):
            table = blank(table, pl.col(count) < self.min_cell, [count])
        return table

    @_once
    def coefficients(self, *, exponentiate: bool = False, model: str | None = None) -> pl.DataFrame:
        table = self._result.coefficients(exponentiate=exponentiate, model=model)
        if not self._small_cells:
            return table
        varying = [name for name in (*self.overview.slopes, self.overview.time) if name]
        hide = revealing_terms(self._small_cells, set(table["term"]), varying)
        numbers = [name for name, kind in table.schema.items() if kind.is_numeric()]
        return blank(table, hide, numbers)

    @cached_property
    def _terms(self) -> list[dict[str, str]]:
        return self._terms_of(self.spec.effects)

    def _terms_of(self, effects: Iterable[Sequence[str]] | None) -> list[dict[str, str]]:
        """The sets of dimensions within which the fixed part has a mean of its own, as {name: column}."""
        columns = {dimension.name: dimension.column for dimension in self.overview.dimensions}
        terms: dict[tuple[str, ...], None] = {(name,): None for name in columns}
        for effect in effects or ():
            names = [name for name in effect if name in columns]
            terms |= {part: None for size in range(2, len(names) + 1) for part in combinations(names, size)}
        return [{name: columns[name] for name in term} for term in terms]

    def _in_small_cell(self, term: dict[str, str]) -> pl.Expr:
        once = pl.struct(self.dimensions).is_first_distinct()  # a table may have several rows for a stratum
        return (pl.col("n") * once).sum().over(list(term.values())) < self.min_cell

    @cached_property
    def _small_cells(self) -> list[dict[str, str]]:
        return self._small_cells_of(self._terms)

    def _small_cells_of(self, terms: list[dict[str, str]]) -> list[dict[str, str]]:
        """Each category, or combination with a coefficient of its own, that is small as a whole, as {name: label}."""
        return [{name: label} for name, label in self.overview.small_categories] + [
            dict(zip(term, labels, strict=True))
            for term in (terms if self.hidden else ())
            for labels in self._counts.filter(self._in_small_cell(term))[list(term.values())].unique().iter_rows()
        ]

    def _by_stratum(self, table: pl.DataFrame) -> pl.DataFrame:
        """Hide by default: whatever the columns, a small stratum keeps only its identities and additive prediction."""
        small = pl.col("n") < self.min_cell
        # The order of the categories, because the order given may follow the estimates.
        order = [pl.col(each.column).cast(pl.Enum(each.labels)) for each in self.overview.dimensions]
        own = [name for name in table.columns if name not in (*self.dimensions, *_KEYS, *_ADDITIVE)]
        additive = [name for name in _ADDITIVE if name in table.columns]
        table = table.sort(order, maintain_order=True).with_columns(suppressed=small)
        if not self.hidden:
            return table
        table = blank(table, pl.any_horizontal(map(self._in_small_cell, self._terms)), additive)
        table = blank(table, small, own)
        return _close_ranks(table) if "rank" in table.columns else table


def protect(result: Result | Protected, min_cell: int | None = None, options: Options | None = None) -> Protected:
    """The result as it may be shown, with the analysis's own `min_cell` unless another is given."""
    if isinstance(result, Protected):
        return result
    return Protected(result, result.spec.min_cell if min_cell is None else min_cell, options or Options())


def _close_ranks(table: pl.DataFrame) -> pl.DataFrame:
    """Renumber among the strata shown, since a gap in the ranks would place a hidden one between its neighbours."""
    shown = np.sort(table["rank"].drop_nulls().to_numpy())

    def renumber(name: str, upper: bool = False) -> pl.Expr:
        ranks = table[name].fill_null(0).to_numpy()
        places = np.searchsorted(shown, ranks, "right") if upper else np.searchsorted(shown, ranks) + 1
        return pl.when(pl.col(name).is_not_null()).then(pl.Series(places)).cast(table[name].dtype).alias(name)

    return table.with_columns(renumber("rank"), renumber("rank_low"), renumber("rank_high", upper=True))
