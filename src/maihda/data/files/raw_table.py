"""The used columns of a file or frame, as read and before any cleaning."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from maihda.arrays import Ints
from maihda.data.cleaning.labels import fold
from maihda.errors import MaihdaError, unknown
from maihda.spec import nested_names

PROBE_ROWS = 100_000  # a longer source is streamed to its distinct rows, if this many show that it collapses


@dataclass(frozen=True)
class Request:
    """What a reader is asked for."""

    names: tuple[str, ...]
    optional: tuple[str, ...] = ()
    encoding: str | None = None
    sheet: str | int | None = None
    collapse: bool = False
    strict: bool = True  # refuse an `encoding` or a `sheet` that this source has no use for
    nested: tuple[str, ...] = ()  # names that stand for several columns, as school/class, unless one has that name
    every: bool = False  # also each other column that has a name, all in the source's order

    def locate(self, header: Sequence[str]) -> dict[str, int]:
        """Each wanted column's position. An exact name wins; else letter case and stray spaces are ignored."""
        found: dict[str, int] = {}
        for name in self._unnested(header) + self.optional:
            matches = [i for i, title in enumerate(header) if title == name]
            matches = matches or [i for i, title in enumerate(header) if fold(title) == fold(name)]
            if len(matches) > 1:
                raise MaihdaError(
                    f"The data have {len(matches)} columns called {name!r}. Give each its own name.", column=name
                )
            if not matches:
                if name in self.optional:
                    continue
                raise unknown("column", name, [title.strip() for title in header if title.strip()], column=name)
            if matches[0] in found.values():
                raise MaihdaError(
                    f"Column {header[matches[0]]!r} is named twice. A column has one role: name it once.", column=name
                )
            found[name] = matches[0]
        if self.every:
            others = {i: title for i, title in enumerate(header) if title.strip() and i not in found.values()}
            uses = Counter(others.values())
            found |= {title if uses[title] == 1 else f"{title} (column {i + 1})": i for i, title in others.items()}
            return dict(sorted(found.items(), key=lambda item: item[1]))
        return found

    def _unnested(self, header: Sequence[str]) -> tuple[str, ...]:
        if not self.nested:
            return self.names
        paths = {name: nested_names(name) for name in self.nested if fold(name) not in map(fold, header)}
        return tuple(dict.fromkeys(part for name in self.names for part in paths.get(name, (name,))))


@dataclass(frozen=True)
class RawColumn:
    """A column's cells, with what its source says about them."""

    series: pl.Series
    value_labels: Mapping[float, str] = field(default_factory=dict)
    is_categorical: bool = False  # stored as categories, even if they look like numbers
    declared: bool = False  # an Enum's categories are in an order that the user chose
    ordered: bool = False  # and that order runs from low to high
    label: str | None = None  # what the file calls the variable
    is_literal: bool = False  # its gaps are null or blank, so that text such as NA is a value
    text_codes: Mapping[str, str] = field(default_factory=dict)  # the code behind each label, if the codes are text

    @property
    def is_text(self) -> bool:
        return isinstance(self.series.dtype, (pl.String, pl.Categorical, pl.Enum))

    @property
    def is_opaque(self) -> bool:
        """Whether the cells are neither numbers, text nor dates."""
        return self.series.dtype.is_nested() or self.series.dtype in (pl.Object, pl.Binary, pl.Duration)

    @classmethod
    def of(cls, series: pl.Series) -> "RawColumn":
        """A column of a typed source, which has a null of its own."""
        is_enum = isinstance(series.dtype, pl.Enum)
        is_categorical = is_enum or isinstance(series.dtype, pl.Categorical)
        return cls(series, {}, is_categorical, declared=is_enum, ordered=is_enum, is_literal=True)


@dataclass(frozen=True)
class RawTable:
    """Columns of one length, under the names that were asked for."""

    columns: Mapping[str, RawColumn]
    repeats: Ints | None = None  # if collapsed, how many rows of the source each row stands for
    first_rows: Ints | None = None  # and the first of them, ascending
    line_of: Callable[[int], int] | None = None  # from a row of the source to its line in a text file or a sheet
    lines_in: str = "the file"
    likely_decimal: str | None = "."  # what the source as a whole suggests
    notes: tuple[str, ...] = ()
    source: str | None = None
    path: Path | None = None
    other_paths: tuple[Path, ...] = ()  # a lazy frame may scan many files
    is_part: bool = False  # one group of a table, which may lack a value that the user named

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).series)

    def rows_in_source(self) -> int:
        return len(self) if self.repeats is None else int(self.repeats.sum())

    def source_rows(self, rows: Ints | None) -> Ints:
        """Where some rows, or all of them, are in the source."""
        if self.first_rows is None:
            return np.arange(len(self), dtype=np.uint32) if rows is None else rows
        return self.first_rows if rows is None else self.first_rows[rows]

    def only(self, names: Iterable[str]) -> "RawTable":
        return replace(self, columns={name: self.columns[name] for name in names})

    def take(self, rows: Ints) -> "RawTable":
        """Some rows, which messages still number as in the source."""
        return replace(
            self,
            columns={
                name: replace(raw, series=raw.series.alias("").gather(rows)) for name, raw in self.columns.items()
            },
            repeats=None if self.repeats is None else self.repeats[rows],
            first_rows=self.source_rows(rows),
        )

    def describe_row(self, index: int) -> str:
        row = index if self.first_rows is None else int(self.first_rows[index])
        return f"row {row + 1}" + (f" (line {self.line_of(row)} of {self.lines_in})" if self.line_of else "")


def collect(query: pl.LazyFrame, request: Request) -> RawTable:
    """Run a query of the used columns. A long one with few distinct rows is never held whole."""
    if not request.collapse:
        return _table(query.collect())
    head = query.head(PROBE_ROWS).collect(engine="streaming")
    if head.height < PROBE_ROWS:
        return _table(head)
    if not _collapses(head):
        return _table(query.collect())
    keys = [pl.nth(i + 1).alias(str(i)) for i in range(head.width)]  # by position: users' names may be any text
    groups = query.with_row_index(max(head.columns, key=len) + " row").select(pl.nth(0).alias("row"), *keys)
    groups = groups.group_by(pl.exclude("row")).agg(pl.col("row").min(), pl.len())
    *columns, first_rows, repeats = groups.collect(engine="streaming").sort("row").get_columns()
    named = dict(zip(head.columns, map(RawColumn.of, columns), strict=True))
    return RawTable(named, repeats.to_numpy().astype("int64"), first_rows.to_numpy())


def _collapses(head: pl.DataFrame) -> bool:
    """Whether the first rows repeat, or their columns have so few values that later rows must."""
    if any(dtype.is_nested() or dtype.is_object() for dtype in head.dtypes):
        return False
    distinct = head.hash_rows().n_unique()
    return distinct <= PROBE_ROWS * 2 // 3 or math.prod(map(pl.Series.n_unique, head)) <= 10 * PROBE_ROWS


def _table(frame: pl.DataFrame) -> RawTable:
    return RawTable({series.name: RawColumn.of(series) for series in frame.get_columns()})
