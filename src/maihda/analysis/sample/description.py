"""A look at the data before any model: its columns, their categories, and the strata that some would form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from maihda.analysis import tables
from maihda.arrays import Ints
from maihda.data.building.selection import cell_reader, choose_rows, measured, read_columns, take
from maihda.data.cleaning.columns import Column, Rows
from maihda.data.cleaning.labels import tidy
from maihda.data.files.raw_table import RawTable, Request
from maihda.data.files.read import read
from maihda.data.inventory import Contents, contents
from maihda.data.people import Census
from maihda.data.questions.unmatched_missing import check_listed
from maihda.data.roles.contexts import make_grouping
from maihda.data.roles.outcome import counts
from maihda.data.roles.predictors import make_strata
from maihda.data.sample import Factor
from maihda.errors import MaihdaError, unknown
from maihda.spec import DESCRIBING, Spec, is_range

_NO_OUTCOME, _NO_STRATA, _NO_TIME = "\0outcome", "\0strata", "\0time"  # a Spec needs them, and no file has them


@dataclass(frozen=True)
class Inventory:
    source: str | None
    rows_read: int
    rows: int  # those that `where` keeps
    columns: pl.DataFrame
    categories: pl.DataFrame
    dimensions: tuple[Factor, ...]
    sizes: Ints  # of the strata
    exclusions: tuple[tuple[str, int], ...]  # on the way to the strata
    notes: tuple[str, ...]
    min_cell: int

    def strata(self) -> pl.DataFrame:
        if not self.dimensions:
            raise MaihdaError("There are no strata to count. Give `describe` the identity columns, as `strata`.")
        labels = {
            tables.free_name(factor.name, "_dimension", self.dimensions): pl.Series(factor.labels).gather(factor.codes)
            for factor in self.dimensions
        }
        return pl.DataFrame(labels | {"n": self.sizes})


def inventory(data: object, strata: Any, keywords: Mapping[str, Any]) -> Inventory:
    spec, named = _specify(strata, {name: value for name, value in keywords.items() if value is not None})
    table = read(data, Request(named, encoding=spec.encoding, sheet=spec.sheet, every=True))
    check_listed(table, spec)
    used = (*spec.where, spec.frequency, spec.person)
    *_, kept, census = _select(table, used, replace(spec, recode={}))
    found = {
        name: contents(
            replace(raw, series=raw.series.alias("").gather(kept)), cell_reader(name, table, spec, []), census
        )
        for name, raw in table.columns.items()
    }
    dimensions: tuple[Factor, ...] = ()
    exclusions: tuple[tuple[str, int], ...] = ()
    sizes: Ints = np.zeros(0, np.int64)
    if strata is not None:
        columns, exclusions, complete, census = _select(table, (*used, *spec.strata), spec)
        rows = replace(Rows(table.describe_row, []).take(complete), weights=census.observations)
        stratum, dimensions = make_strata([columns[name] for name in spec.strata], spec, rows)
        sizes = census.count(stratum, len(dimensions[0].codes))
    return Inventory(
        source=table.source,
        rows_read=len(table),
        rows=len(kept),
        columns=_columns(found, table),
        categories=_categories(found),
        dimensions=dimensions,
        sizes=sizes,
        exclusions=exclusions,
        notes=table.notes,
        min_cell=spec.min_cell,
    )


def _specify(strata: Any, keywords: dict[str, Any]) -> tuple[Spec, tuple[str, ...]]:
    """The keywords, checked as `fit` checks them, and the columns that they name."""
    for name in keywords:
        if name not in DESCRIBING:
            raise unknown("option of `describe` called", name, DESCRIBING)
        if strata is None and name in ("recode", "bins", "categorical"):
            raise MaihdaError(f"In `describe`, `{name}` applies to the dimensions. Add `strata`, or remove it.")
    missing = keywords.pop("missing", ())
    spec = Spec.from_keywords(
        outcome=_NO_OUTCOME,
        strata=_NO_STRATA if strata is None else strata,
        time=_NO_TIME if "person" in keywords else None,
        **keywords,
    )
    # Any column may have codes for a missing value. As covariates, which are never read, they may have them here too.
    is_by_column = isinstance(missing, Mapping) and not is_range(missing, spec.columns)
    others = tuple([name for name in missing if name not in spec.columns]) if is_by_column else ()
    spec = replace(spec, missing=missing, covariates=others)
    return spec, tuple([name for name in spec.columns if name not in (_NO_OUTCOME, _NO_STRATA, _NO_TIME)])


def _select(
    table: RawTable, names: tuple[str | None, ...], spec: Spec
) -> tuple[dict[str, Column], tuple[tuple[str, int], ...], Ints, Census]:
    """The rows that `where` keeps and that are complete in these columns."""
    own = replace(table, columns={name: raw for name, raw in table.columns.items() if name in names})
    cells = read_columns(own, spec, (), [])
    choice = choose_rows(cells, table, spec, [])
    kept = np.arange(len(table)) if choice.kept is None else choice.kept
    columns = {name: take(column, kept, spec) for name, column in cells.items()}
    rows = Rows(table.describe_row, []).take(kept)
    weights = counts(measured(columns[spec.frequency]), rows) if spec.frequency else None
    person = make_grouping([measured(columns[spec.person])], rows) if spec.person else None
    return columns, choice.exclusions, kept, Census(weights, person)


def _columns(found: Mapping[str, Contents], table: RawTable) -> pl.DataFrame:
    labels = {name: tidy(raw.label or "") or None for name, raw in table.columns.items()}
    rows = [
        (name, labels[name], own.kind, int(own.gaps.sum()), own.distinct, own.people or None, own.mean, own.sd)
        for name, own in found.items()
    ]
    schema = dict.fromkeys(("column", "label", "type"), pl.String) | dict.fromkeys(
        ("missing", "distinct", "n"), pl.Int64
    )
    return pl.DataFrame(rows, {**schema, "mean": pl.Float64, "sd": pl.Float64}, orient="row").fill_nan(None)


def _categories(found: Mapping[str, Contents]) -> pl.DataFrame:
    rows = [(name, *category) for name, own in found.items() for category in own.categories]
    return pl.DataFrame(
        rows, {"column": pl.String, "category": pl.String, "code": pl.Float64, "n": pl.Int64}, orient="row"
    )
