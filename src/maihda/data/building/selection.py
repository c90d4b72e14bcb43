"""Reading the used columns' cells, and choosing the rows once, before anything else is decided."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from maihda.arrays import Bools, Floats, Ints, number_groups, outside, product
from maihda.data.blame import without
from maihda.data.building import where
from maihda.data.cleaning import codes, recode, times
from maihda.data.cleaning.columns import CellReader, Column, Measured, Rows
from maihda.data.cleaning.identifiers import read_identifiers, unchecked_codes
from maihda.data.cleaning.labels import number_label
from maihda.data.files.raw_table import RawColumn, RawTable
from maihda.data.people import Census
from maihda.data.roles import copies
from maihda.data.roles.contexts import Nesting, make_grouping, nesting
from maihda.data.sample import Grouping
from maihda.errors import MaihdaError
from maihda.spec import Spec

Reasons = Iterable[tuple[str, Bools | None]]


@dataclass(frozen=True)
class Choice:
    """Which rows of a table are analysed, and why the others are not."""

    kept: Ints | None  # None for every row
    dropped: Ints
    lost: Ints  # those of them that belong in the analysis, but have a gap
    exclusions: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Selection:
    """A table's analysed rows, read but not yet checked or coded."""

    table: RawTable
    spec: Spec
    nesting: Nesting
    copies: int  # the imputed copies in the table, or one
    choice: Choice
    cells: Mapping[str, Column]  # these two have all the table's rows
    design_cells: Mapping[str, Measured]  # the identifiers of people and groupings, and the sampling weights
    as_read: Mapping[str, Column]  # the rest have the analysed rows
    columns: Mapping[str, Column]  # after `recode`
    levels: Mapping[str, Measured]  # the identifiers
    person: Grouping | None  # with one level for all of a person's copies
    repeats: Floats | None  # the source's rows behind each
    rows: Rows

    @property
    def kept(self) -> Ints | None:
        return self.choice.kept

    @property
    def rows_per_person(self) -> float:
        """How often the average person recurs, over times and imputed copies."""
        return len(self.person.codes) / self.person.levels if self.person else self.copies

    def who(self, row: int) -> str:
        """The person in an analysed row, as the table identifies them."""
        cell = self.table.columns[str(self.spec.person)].series[row if self.kept is None else int(self.kept[row])]
        return repr(cell) if isinstance(cell, str) else number_label(cell)


def select(table: RawTable, spec: Spec) -> Selection:
    nested, notes = nesting(spec, table.columns), list(table.notes)
    used = (*spec.columns, *nested.columns)
    if spec.decimal and all(raw.series.dtype.is_numeric() for name, raw in table.columns.items() if name in used):
        raise MaihdaError(
            "`decimal` has no effect, because these columns are stored as numbers. Remove it.",
            keyword="decimal",
            answers=[without("decimal")],
        )
    cells = read_columns(table, spec, nested.columns, notes)
    n_copies = count_copies(table, spec)
    choice = choose_rows(cells, table, spec, notes)
    kept, rows = choice.kept, Rows(table.describe_row, notes, is_part=table.is_part)
    as_read = {name: column if kept is None else column.take(kept) for name, column in cells.items()}
    rows = rows if kept is None else rows.take(kept)
    repeats = None if table.repeats is None else table.repeats[slice(None) if kept is None else kept].astype(np.float64)
    columns = {name: take(column, None, spec) for name, column in as_read.items()}

    design_cells = {spec.weights: measured(cells[spec.weights])} if spec.weights else {}
    levels = {}
    for name in filter(None, dict.fromkeys([*nested.columns, spec.design_strata, spec.person])):
        if _is_predictor(name, spec):  # so it was read as categories or amounts, and is now read as identifiers
            design_cells[name] = read_identifiers(table.columns[name], cell_reader(name, table, spec, notes))
            levels[name] = design_cells[name] if kept is None else design_cells[name].take(kept)
        else:
            design_cells[name], levels[name] = measured(cells[name]), measured(columns[name])
            if not spec.has_no_codes(name):
                codes.note_numbers(levels[name], notes)
    person = make_grouping([levels[spec.person]], rows) if spec.person else None
    return Selection(
        table, spec, nested, n_copies, choice, cells, design_cells, as_read, columns, levels, person, repeats, rows
    )


def count_copies(table: RawTable, spec: Spec, is_whole: bool = False) -> int:
    """The imputed copies among all these rows, before any is dropped."""
    if not spec.imputation:
        return 1
    needed = table.only(filter(None, (spec.imputation, spec.frequency, spec.trials)))
    cells = read_columns(needed, replace(spec, recode={}), (), [])
    everyone = Rows(table.describe_row, [], _census_of_cells(cells, table, spec).observations)
    return copies.check_copies(measured(cells[spec.imputation]), everyone, is_whole)


def read_columns(table: RawTable, spec: Spec, contexts: Container[str], notes: list[str]) -> dict[str, Column]:
    """The columns with a role. One that only `where` names is not among them."""
    used = (*spec.modelled, *spec.design)
    columns = {
        name: _read_column(name, table, spec, contexts, notes)
        for name in table.columns
        if name in used or name in contexts
    }
    for name, recoding in spec.recode.items():
        is_amount = name == spec.outcome and spec.outcome_is_amount
        if (is_amount or name in spec.bins) and recode.makes_words(recoding):
            raise MaihdaError(
                f"{name!r} is used as numbers, so `recode` can only give it numbers as new values.",
                keyword="recode",
                column=name,
            )
        if not table.is_part:
            recode.check(columns[name], recoding)
    return columns


def cell_reader(name: str, table: RawTable, spec: Spec, notes: list[str]) -> CellReader:
    return CellReader(
        name, spec.missing_codes(name), spec.decimal, table.likely_decimal, notes, spec.has_no_codes(name)
    )


def choose_rows(columns: Mapping[str, Column], table: RawTable, spec: Spec, notes: list[str]) -> Choice:
    """Rows that are outside the study go first, so that only the others count as missing."""
    excluded: list[tuple[str, Bools | None]] = []
    gaps = [(f"missing {name}", column.gaps) for name, column in columns.items()]
    if spec.imputation:
        excluded.append((f"not imputed ({spec.imputation} is 0)", measured(columns[spec.imputation]).values == 0))
    for name, condition in spec.where.items():
        reader, rows = cell_reader(name, table, spec, notes), Rows(table.describe_row, notes, is_part=table.is_part)
        failures, unknown = where.judge(table.columns[name], condition, reader, spec.date_format, rows)
        excluded += failures
        if name not in columns:
            gaps.append((f"missing {name}", unknown))
    excluded += [(f"{name} is 0", _is_zero(columns[name])) for name in (spec.frequency, spec.weights) if name]
    if size := spec.trials or spec.exposure:  # events in no trials or no time are kept, to be refused
        excluded.append((f"{size} is 0", _is_zero(columns[size]) & _is_zero(columns[spec.outcome])))

    exclusions: list[tuple[str, int]] = []
    is_outside = _drop(excluded, np.zeros(len(table), bool), table, exclusions)
    dropped = _drop(gaps, is_outside, table, exclusions)
    if not exclusions:
        return Choice(None, np.zeros(0, np.intp), np.zeros(0, np.intp), ())
    if dropped.all():
        account = "; ".join(f"{reason}: {count:,}" for reason, count in exclusions)
        options = "`where` and `missing`" if spec.where else "`missing`"
        raise MaihdaError(
            f"No rows are left to analyse ({account}). Check these columns, and {options}.",
            keyword="where" if spec.where else "missing",
        )
    others = np.flatnonzero(dropped)
    return Choice(np.flatnonzero(~dropped), others, others[~is_outside[others]], tuple(exclusions))


def take(column: Column, rows: Ints | None, spec: Spec) -> Column:
    """Some rows without gaps, with the values that `recode` gives them."""
    column = column if rows is None else column.take(rows)
    return recode.recode(column, spec.recode[column.name]) if column.name in spec.recode else column


def census_read(cells: Mapping[str, Column], table: RawTable, spec: Spec, rows: Ints) -> Census:
    """Whom some of a table's rows stand for, without any check. Rows that lack an identifier count as one person."""
    census = _census_of_cells(cells, table, spec).take(rows)
    if spec.person:
        person, example = number_groups([unchecked_codes(measured(cells[spec.person]), rows)])
        return replace(census, person=Grouping(spec.person, person, len(example)))
    if spec.imputation:
        return replace(census, copies=len(np.unique(measured(cells[spec.imputation]).values[rows])))
    return census


def _census_of_cells(cells: Mapping[str, Column], table: RawTable, spec: Spec) -> Census:
    """An unknown frequency or number of trials counts as none."""
    sizes = [measured(cells[name]) if name else None for name in (spec.frequency, spec.trials)]
    stated, trials = (None if size is None else np.where(size.is_positive(), size.floats(), 0) for size in sizes)
    return Census(product(stated, table.repeats), trials=trials)


def _is_predictor(name: str, spec: Spec) -> bool:
    return name in (*spec.strata, *spec.covariates, *spec.slopes)


def measured(column: Column) -> Measured:
    assert isinstance(column, Measured)  # as is every column that was read as numbers
    return column


def _is_zero(column: Column) -> Bools:
    return outside(measured(column).values == 0, column.gaps)


def _drop(reasons: Reasons, dropped: Bools, table: RawTable, exclusions: list[tuple[str, int]]) -> Bools:
    """Add to the rows dropped, and count each under its first reason."""
    for reason, applies in reasons:
        if applies is not None and applies.any() and (new := applies & ~dropped).any():
            dropped = dropped | new
            exclusions.append(
                (reason, int(np.count_nonzero(new) if table.repeats is None else table.repeats[new].sum()))
            )
    return dropped


def _read_column(name: str, table: RawTable, spec: Spec, contexts: Container[str], notes: list[str]) -> Column:
    reader, raw = cell_reader(name, table, spec, notes), table.columns[name]
    if not _is_predictor(name, spec) and (name in (spec.person, spec.psu, spec.design_strata) or name in contexts):
        return read_identifiers(raw, reader)
    if name == spec.imputation:
        return copies.read_copies(raw, reader)
    if name == spec.time:
        return times.read_time(raw, reader, spec.date_format)
    return reader.read(raw, as_numbers=_wants_numbers(name, raw, spec))


def _wants_numbers(name: str, raw: RawColumn, spec: Spec) -> bool:
    """Whether text in this column should be read as numbers where it can be."""
    if name in spec.bins:
        return True
    if name in spec.strata or name in spec.categorical:
        return False
    if name in spec.covariates or name in spec.slopes:
        return not raw.is_categorical
    if name != spec.outcome or spec.outcome_is_amount:
        return True
    return not (spec.event or spec.order or raw.ordered)
