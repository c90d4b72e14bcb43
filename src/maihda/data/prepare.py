"""From a user's data to the one sample that every model uses, and from new rows to that sample's coding."""

from collections.abc import Container

import numpy as np

from maihda.arrays import Bools, Floats, Ints
from maihda.data import bins, copies, panel, times
from maihda.data.columns import CellReader, Coded, Column, Measured, Rows
from maihda.data.contexts import make_contexts, make_grouping, nesting
from maihda.data.identifiers import read_identifiers
from maihda.data.labels import as_number, number_label
from maihda.data.outcome import counts, make_outcome
from maihda.data.predictors import find_category, make_covariate, make_slopes, make_strata
from maihda.data.read import read
from maihda.data.sample import Factor, Grouping, Numeric, Sample
from maihda.data.survey import check_people, make_survey
from maihda.data.table import RawColumn, Request, Table
from maihda.errors import MaihdaError, unknown
from maihda.spec import Spec


def prepare(data: object, spec: Spec) -> Sample:
    return prepare_table(read(data, request_for(spec)), spec)


def request_for(spec: Spec) -> Request:
    # A panel's identical rows are mistakes, which collapsing would hide.
    return Request(
        spec.columns, encoding=spec.encoding, sheet=spec.sheet, collapse=not spec.person, nested=spec.context
    )


def prepare_table(table: Table, spec: Spec) -> Sample:
    """Choose the complete rows of the used columns, and only then check and code them."""
    if spec.decimal and all(raw.series.dtype.is_numeric() for raw in table.columns.values()):
        raise MaihdaError("`decimal` has no effect, because these columns are stored as numbers. Remove it.")
    notes = list(table.notes)
    paths = nesting(spec, table.columns)
    columns = {name: _read_column(name, table, spec, paths, notes) for name in table.columns}
    # The design strata may have a second role, in which they are read differently.
    design = spec.design_strata
    zones = read_identifiers(table.columns[design], _cell_reader(design, table, spec, notes)) if design else None
    n_copies = 1
    if spec.imputation:
        everyone = Rows(table.describe_row, notes, _people_read(columns, table, spec))
        n_copies = copies.check_copies(_measured(columns[spec.imputation]), everyone)

    kept, exclusions = _choose_rows(columns, table, spec)
    rows, repeats = Rows(table.describe_row, notes), table.repeats
    if kept is not None:
        columns = {name: column.take(kept) for name, column in columns.items()}
        zones = zones and zones.take(kept)
        rows.describe = lambda index: table.describe_row(int(kept[index]))
        repeats = None if repeats is None else repeats[kept]

    frequency = counts(_measured(columns[spec.frequency]), rows) if spec.frequency else None
    frequency = _product(frequency, None if repeats is None else repeats.astype(np.float64))
    trials = counts(_measured(columns[spec.trials]), rows) if spec.trials else None
    exposure = _exposure(_measured(columns[spec.exposure]), rows) if spec.exposure else None
    rows.weights = _product(frequency, trials)
    outcome = make_outcome(columns[spec.outcome], spec, rows, trials, exposure)
    stratum, dimensions = make_strata([columns[name] for name in spec.strata], spec, rows)
    covariates = tuple([make_covariate(columns[name], spec, rows) for name in spec.covariates])
    rows_read = len(table) if table.repeats is None else int(table.repeats.sum())
    weights, psu = (_measured(columns[name]) if name else None for name in (spec.weights, spec.psu))
    survey = make_survey(weights, psu, zones, rows)
    copy = copies.make_copy(_measured(columns[spec.imputation]), n_copies) if spec.imputation else None

    people = person = time = None
    if spec.person and spec.time:
        identifiers = table.columns[spec.person].series

        def who(row: int) -> str:
            cell = identifiers[row if kept is None else int(kept[row])]
            return repr(cell) if isinstance(cell, str) else number_label(cell)

        people = make_grouping([_measured(columns[spec.person])], rows)
        person = copies.within(copy, people) if copy else people
        time = times.make_time(_measured(columns[spec.time]), times.holds_dates(table.columns[spec.time]), spec, rows)
        panel.check_strata(person, stratum, dimensions, who, rows)
        panel.check_occasions(person, time, spec.degree, n_copies, who, rows)
        if survey:
            check_people(survey, spec.weights, person, who, rows)
    contexts: tuple[Grouping, ...] = ()
    if paths:
        levels = {**columns, zones.name: zones} if zones else columns
        nested = {name: [_measured(levels[part]) for part in path] for name, path in paths.items()}
        contexts = make_contexts(nested, stratum, dimensions, people, n_copies, rows)
    slopes: tuple[Factor | Numeric, ...] = ()
    if spec.slopes:
        strata = Grouping("stratum", stratum, len(dimensions[0].codes))
        slopes = make_slopes([columns[name] for name in spec.slopes], strata, spec, rows)
    account = (rows_read, exclusions, tuple(dict.fromkeys(notes)), table.source)
    unbinned = tuple([Numeric(cut.name, _measured(columns[cut.name]).floats()) for cut in dimensions if cut.edges])
    return Sample(
        outcome,
        frequency,
        stratum,
        dimensions,
        covariates,
        *account,
        contexts,
        person,
        time,
        slopes,
        unbinned,
        survey,
        copy,
    )


def encode(data: object, spec: Spec, sample: Sample) -> tuple[list[Ints], list[Floats | Ints | None]]:
    """New rows in the sample's coding: the dimensions' codes, then the covariates, slope columns and time.

    The second list has None for a column that is absent, and an entry for time only if the sample has one.
    """
    optional = (*spec.covariates, *spec.slopes, *([spec.time] if spec.time else []))
    table = read(data, Request(spec.strata, optional=optional, encoding=spec.encoding, strict=False))
    rows = Rows(table.describe_row, [])

    def complete(name: str, as_numbers: bool) -> Column:
        reader, raw = _cell_reader(name, table, spec, []), table.columns[name]
        is_time = name == spec.time
        column = times.read_time(raw, reader, spec.date_format) if is_time else reader.read(raw, as_numbers=as_numbers)
        if column.gaps is not None and column.gaps.any():
            where = rows.describe(int(column.gaps.argmax()))
            raise MaihdaError(f"Column {name!r} has no value in {where}. A prediction needs one in every row.")
        return column

    def categories(factor: Factor) -> Ints:
        column = complete(factor.name, as_numbers=bool(factor.edges))
        if isinstance(column, Measured) and factor.edges and not _has_bin_labels(column, factor):
            column.span(rows, ", or give the label of one of the groups")
            column = bins.cut(column, factor.edges)
        return _match(column.coded(), factor, rows)

    covariates: list[Floats | Ints | None] = []
    for covariate in sample.covariates + sample.slopes:
        if covariate.name not in table.columns:
            covariates.append(None)
        elif isinstance(covariate, Factor):
            covariates.append(categories(covariate))
        else:
            column = _measured(complete(covariate.name, as_numbers=True))
            column.span(rows)
            covariates.append(column.floats())
    if (time := sample.time) and time.name in table.columns:
        column = _measured(complete(time.name, as_numbers=True))
        covariates.append(times.encode_time(column, times.holds_dates(table.columns[time.name]), time, rows))
    elif time:
        covariates.append(None)
    return [categories(dimension) for dimension in sample.dimensions], covariates


def _read_column(name: str, table: Table, spec: Spec, contexts: Container[str], notes: list[str]) -> Column:
    reader, raw = _cell_reader(name, table, spec, notes), table.columns[name]
    is_predictor = name in spec.strata or name in spec.covariates
    if not is_predictor and (name in (spec.person, spec.psu, spec.design_strata) or name in contexts):
        return read_identifiers(raw, reader)
    if name == spec.imputation:
        return copies.read_copies(raw, reader)
    if name == spec.time:
        return times.read_time(raw, reader, spec.date_format)
    return reader.read(raw, as_numbers=_wants_numbers(name, raw, spec))


def _cell_reader(name: str, table: Table, spec: Spec, notes: list[str]) -> CellReader:
    return CellReader(name, spec.missing_codes(name), spec.decimal, table.likely_decimal, notes)


def _wants_numbers(name: str, raw: RawColumn, spec: Spec) -> bool:
    """Whether text in this column should be read as numbers where it can be."""
    if name in spec.bins:
        return True
    if name in spec.strata or name in spec.categorical:
        return False
    if name in spec.covariates or name in spec.slopes:
        return not raw.is_categorical
    if name != spec.outcome or spec.trials or spec.implied_family not in (None, "binomial", "ordinal"):
        return True
    return not (spec.event or spec.order or raw.ordered)


def _choose_rows(
    columns: dict[str, Column], table: Table, spec: Spec
) -> tuple[Ints | None, tuple[tuple[str, int], ...]]:
    """The rows to keep (None for all), and how many were dropped for each reason."""
    reasons = [(f"missing {name}", column.gaps) for name, column in columns.items()]
    if spec.imputation:
        reasons.insert(0, (f"not imputed ({spec.imputation} is 0)", _measured(columns[spec.imputation]).values == 0))
    reasons += [
        (f"{name} is 0", _measured(columns[name]).values == 0) for name in (spec.frequency, spec.weights) if name
    ]
    if size := spec.trials or spec.exposure:  # events in no trials or no time are kept, to be refused
        is_empty = (_measured(columns[size]).values == 0) & (_measured(columns[spec.outcome]).values == 0)
        reasons.append((f"{size} is 0", is_empty))
    dropped: Bools | None = None
    exclusions = []
    for reason, applies in reasons:
        if applies is not None and applies.any():
            new = applies if dropped is None else applies & ~dropped
            dropped = new if dropped is None else dropped | new
            if count := int(np.count_nonzero(new) if table.repeats is None else table.repeats[new].sum()):
                exclusions.append((reason, count))
    if dropped is None:
        return None, ()
    if dropped.all():
        account = "; ".join(f"{reason}: {count:,}" for reason, count in exclusions)
        raise MaihdaError(f"No rows are left to analyse ({account}). Check these columns, and `missing`.")
    return np.flatnonzero(~dropped), tuple(exclusions)


def _people_read(columns: dict[str, Column], table: Table, spec: Spec) -> Floats | None:
    """How many people each row stands for, before any is dropped or checked. An unknown number counts as none."""
    people = None if table.repeats is None else table.repeats.astype(np.float64)
    for name in filter(None, (spec.frequency, spec.trials)):
        column = _measured(columns[name])
        is_known = np.isfinite(column.values) & (column.values > 0) & (True if column.gaps is None else ~column.gaps)
        people = _product(people, np.where(is_known, column.floats(), 0))
    return people


def _measured(column: Column) -> Measured:
    assert isinstance(column, Measured)  # as is every column that was read as numbers
    return column


def _exposure(column: Measured, rows: Rows) -> Floats:
    if column.span(rows)[0] <= 0:
        column.refuse(column.values <= 0, rows, "an exposure must be above zero. Correct it, or list it in `missing`")
    return column.floats()


def _product(first: Floats | None, second: Floats | None) -> Floats | None:
    return second if first is None else first if second is None else first * second


def _has_bin_labels(column: Measured, factor: Factor) -> bool:
    return column.text is not None and find_category(factor, column.text[0]) is not None


def _match(column: Coded, factor: Factor, rows: Rows) -> Ints:
    recode = np.zeros(len(column.texts), np.intp)
    present, first_rows = np.unique(column.codes, return_index=True)
    for row, code in sorted(zip(first_rows.tolist(), present.tolist(), strict=True)):
        text = column.texts[code]
        found = find_category(factor, text)
        if found is None and column.numbers and all(as_number(label) is not None for label in factor.labels):
            found = find_category(factor, column.numbers[code])  # labelled now, but bare numbers in the fit
        if found is None:
            problem = unknown("such category as", text, factor.labels)
            raise MaihdaError(
                f"Column {factor.name!r} does not match the analysed data in {rows.describe(row)}. {problem}"
            )
        recode[code] = found
    return recode[column.codes]
