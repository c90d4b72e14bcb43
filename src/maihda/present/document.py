"""What a report consists of, in no particular format. Text is plain, and numbers are still numbers."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from maihda.spec.report_options import ReportOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing


@dataclass(frozen=True)
class Style:
    """How a number is displayed."""

    decimals: int = 0
    factor: int = 1  # 100 for percentages and percentage points
    suffix: str = ""
    signed: bool = False
    floor: float | None = None  # anything smaller is shown as "<floor"
    ceiling: float | None = None

    def bare(self, value: float) -> str:
        if self.floor is not None and value < self.floor:
            return f"<{self.floor}"
        if self.ceiling is not None and value > self.ceiling:
            return f">{self.ceiling}"
        scaled = value * self.factor
        notation = "e" if abs(scaled) >= 1e10 else "f"
        sign = "+" if self.signed and abs(scaled) > 1e-12 else "z"  # -0.0 says on which side of zero a limit lies
        return f"{scaled:{sign},.{self.decimals}{notation}}"

    def text(self, estimate: float, conf_low: float | None = None, conf_high: float | None = None) -> str:
        return " ".join(filter(None, self.parts(estimate, conf_low, conf_high)))

    def of(self, row: Mapping[str, Any]) -> str:
        """The estimate in a row of a table, with its interval."""
        return self.text(row["estimate"], row["conf_low"], row["conf_high"])

    def parts(self, estimate: float, conf_low: float | None, conf_high: float | None) -> tuple[str, str]:
        limits = "" if conf_low is None or conf_high is None else f"({self.bare(conf_low)} to {self.bare(conf_high)})"
        return self.bare(estimate) + self.suffix, limits


COUNT = Style()
PERCENT = Style(1, 100, "%")
P_VALUE = Style(3, floor=0.001)
DIRECTION = Style(3, ceiling=0.999)


def resolving(size: float | None, digits: int, at_least: int = 0) -> Style:
    """The style that shows `size` with so many significant digits."""
    if not size or not math.isfinite(size):
        return Style(max(at_least, digits - 1))
    return Style(min(12, max(at_least, digits - 1 - math.floor(math.log10(abs(size))))))


@dataclass(frozen=True)
class Column:
    heading: str
    values: pl.Series
    style: Style | tuple[Style, ...] | None = None  # one for the column, one for each row, or None for text
    limits: tuple[pl.Series, pl.Series] | None = None
    missing: str = "–"
    is_dimension: bool = False  # a table with such a column lists strata, which a reader may sort and filter

    def cells(self) -> Iterator[tuple[str, str]]:
        """Each row's value and interval, as displayed."""
        nothing = [None] * len(self.values)
        lows, highs = self.limits or (nothing, nothing)
        for value, low, high, style in zip(self.values, lows, highs, self.styles, strict=True):
            if value is None:
                yield self.missing, ""
            else:
                yield (str(value), "") if style is None else style.parts(value, low, high)

    @property
    def styles(self) -> Sequence[Style | None]:
        """The style of each row."""
        return self.style if isinstance(self.style, tuple) else [self.style] * len(self.values)

    @property
    def has_limits(self) -> bool:
        return self.limits is not None and self.limits[0].null_count() < len(self.values)


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    columns: tuple[Column, ...]
    note: str = ""
    in_summary: bool = False
    supplement: bool = False  # a long table for look-up, which goes last
    short: "Table | None" = None  # what the summary shows in its place

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def rows(self) -> Iterator[tuple[tuple[str, str], ...]]:
        return zip(*(column.cells() for column in self.columns), strict=True)


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    note: str
    draw: Callable[[], "Drawing"]  # late, because a summary needs no figure


@dataclass(frozen=True)
class Finding:
    label: str
    text: str
    detail: str = ""  # a report has room for this, and the summary has not
    in_summary: bool = True


@dataclass(frozen=True)
class Section:
    findings: tuple[Finding, ...] = ()
    tables: tuple[Table, ...] = ()
    figures: tuple[Figure, ...] = ()
    data: Mapping[str, Callable[[], pl.DataFrame]] = field(default_factory=dict)  # unrounded tables, by JSON key
    notes: tuple[str, ...] = ()

    def __add__(self, other: "Section") -> "Section":
        return Section(
            self.findings + other.findings,
            self.tables + other.tables,
            self.figures + other.figures,
            {**self.data, **other.data},
            (*(note for note in self.notes if note not in other.notes), *other.notes),
        )


@dataclass(frozen=True)
class Passage:
    """Draft text for a manuscript, such as its methods, results or references."""

    heading: str
    paragraphs: tuple[str, ...]


@dataclass(frozen=True)
class Document:
    title: str
    description: str
    warnings: tuple[str, ...]  # to be shown wherever any of the results is
    findings: tuple[Finding, ...]
    tables: tuple[Table, ...]
    figures: tuple[Figure, ...]
    data: Mapping[str, Callable[[], pl.DataFrame]]
    small_cells: str  # what was hidden; empty if nothing was
    notes: tuple[str, ...]
    software: str
    draft: Callable[[], tuple[Passage, ...]] = tuple  # late, because a summary needs none
    parts: "tuple[Document, ...]" = ()  # the reports that a combined one holds, after its own contents
    options: ReportOptions = field(default_factory=ReportOptions)  # they say which figures get files, and how wide
    main_data: str = ""  # the key of `data` that a lone table should be, if not the first
    settings: Mapping[str, object] = field(default_factory=dict)  # further keys of the JSON
    draws: Callable[[], Mapping[str, Any]] | None = None  # named arrays
    inputs: Mapping[str, Path] = field(default_factory=dict)  # by role, such as "data": files never to be replaced

    def numbered_tables(self, supplement: bool = False) -> list[tuple[str, Table]]:
        """The main or the supplementary tables, each with its label."""
        chosen = [table for table in self.tables if table.supplement == supplement]
        return [(f"Table {'S' if supplement else ''}{number}", table) for number, table in enumerate(chosen, 1)]

    def numbered_figures(self) -> list[tuple[str, Figure]]:
        return [(f"Figure {number}", figure) for number, figure in enumerate(self.figures, 1)]
