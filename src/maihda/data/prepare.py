"""From a user's data to the one sample that every model uses, and from new rows to that sample's coding."""

from dataclasses import replace

import numpy as np

from maihda.arrays import Floats, Ints, product
from maihda.data import bins, copies, panel, times
from maihda.data.columns import Coded, Column, Measured, Rows
from maihda.data.contexts import make_contexts, make_grouping, nesting
from maihda.data.identifiers import read_identifiers
from maihda.data.labels import as_number, number_label, tidy
from maihda.data.loss import count_loss
from maihda.data.outcome import counts, make_outcome
from maihda.data.predictors import find_category, make_covariate, make_slopes, make_strata
from maihda.data.read import read
from maihda.data.rows import cell_reader, choose_rows, measured, people_read, read_columns, take
from maihda.data.sample import Factor, Grouping, Numeric, Sample
from maihda.data.survey import check_people, make_survey
from maihda.data.table import Request, Table
from maihda.errors import MaihdaError, unknown
from maihda.spec import Spec


def prepare(data: object, spec: Spec) -> Sample:
    table = read(data, request_for(spec))
    count_copies(table, spec, is_whole=True)
    return prepare_table(table, spec)


def count_copies(table: Table, spec: Spec, is_whole: bool = False) -> int:
    """The imputed copies among all these rows, before any is dropped."""
    if not spec.imputation:
        return 1
    columns = {name: table.columns[name] for name in (spec.imputation, spec.frequency, spec.trials) if name}
    cells = read_columns(replace(table, columns=columns), replace(spec, recode={}), (), [])
    everyone = Rows(table.describe_row, [], people_read(cells, table, spec))
    return copies.check_copies(measured(cells[spec.imputation]), everyone, is_whole)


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
    cells = read_columns(table, spec, paths, notes)
    # The design strata may have a second role, in which they are read differently.
    design = spec.design_strata
    zones = read_identifiers(table.columns[design], cell_reader(design, table, spec, notes)) if design else None
    n_copies = count_copies(table, spec)

    choice = choose_rows(cells, table, spec, notes)
    kept, rows, repeats = choice.kept, Rows(table.describe_row, notes, is_part=table.is_part), table.repeats
    columns = {name: take(column, kept, spec) for name, column in cells.items()}
    if kept is not None:
        zones, rows = zones and zones.take(kept), rows.take(kept)
        repeats = None if repeats is None else repeats[kept]

    frequency = counts(measured(columns[spec.frequency]), rows) if spec.frequency else None
    frequency = product(frequency, None if repeats is None else repeats.astype(np.float64))
    trials = counts(measured(columns[spec.trials]), rows) if spec.trials else None
    exposure = _exposure(measured(columns[spec.exposure]), rows) if spec.exposure else None
    rows.weights = product(frequency, trials)
    outcome = make_outcome(columns[spec.outcome], spec, rows, trials, exposure)
    stratum, dimensions = make_strata([columns[name] for name in spec.strata], spec, rows)
    covariates = tuple([make_covariate(columns[name], spec, rows) for name in spec.covariates])
    rows_read = len(table) if table.repeats is None else int(table.repeats.sum())
    weights, psu = (measured(columns[name]) if name else None for name in (spec.weights, spec.psu))
    survey = make_survey(weights, psu, zones, rows)
    copy = copies.make_copy(measured(columns[spec.imputation]), n_copies) if spec.imputation else None

    people = person = time = None
    if spec.person and spec.time:
        identifiers = table.columns[spec.person].series

        def who(row: int) -> str:
            cell = identifiers[row if kept is None else int(kept[row])]
            return repr(cell) if isinstance(cell, str) else number_label(cell)

        people = make_grouping([measured(columns[spec.person])], rows)
        person = copies.within(copy, people) if copy else people
        time = times.make_time(measured(columns[spec.time]), times.holds_dates(table.columns[spec.time]), spec, rows)
        panel.check_strata(person, stratum, dimensions, who, rows)
        panel.check_occasions(person, time, spec.degree, n_copies, who, rows)
        if survey:
            check_people(survey, spec.weights, person, who, rows)
    contexts: tuple[Grouping, ...] = ()
    if paths:
        levels = {**columns, zones.name: zones} if zones else columns
        nested = {name: [measured(levels[part]) for part in path] for name, path in paths.items()}
        contexts = make_contexts(nested, stratum, dimensions, people, n_copies, rows)
    slopes: tuple[Factor | Numeric, ...] = ()
    if spec.slopes:
        strata = Grouping("stratum", stratum, len(dimensions[0].codes))
        slopes = make_slopes([columns[name] for name in spec.slopes], strata, spec, rows)
    unbinned = tuple([Numeric(cut.name, measured(columns[cut.name]).floats()) for cut in dimensions if cut.edges])
    return Sample(
        outcome,
        frequency,
        stratum,
        dimensions,
        covariates,
        rows_read=rows_read,
        exclusions=choice.exclusions,
        notes=tuple(dict.fromkeys(notes)),
        source=table.source,
        path=table.path,
        contexts=contexts,
        person=person,
        time=time,
        slopes=slopes,
        unbinned=unbinned,
        survey=survey,
        copy=copy,
        labels={name: label for name, raw in table.columns.items() if (label := tidy(raw.label or ""))},
        loss=count_loss(cells, table, spec, choice, stratum, dimensions) if len(choice.lost) else None,
    )


def encode(
    data: object, spec: Spec, sample: Sample, *, recode: bool = False
) -> tuple[list[Ints], list[Floats | Ints | None]]:
    """New rows in the sample's coding: the dimensions' codes, then the covariates, slope columns and time.

    The second list has None for a column that is absent, and an entry for time only if the sample has one.
    With `recode` the rows are written as the analysed data were, and otherwise as the results name the categories.
    """
    optional = (*spec.covariates, *spec.slopes, *([spec.time] if spec.time else []))
    table = read(data, Request(spec.strata, optional=optional, encoding=spec.encoding, strict=False))
    rows = Rows(table.describe_row, [])

    def complete(name: str, as_numbers: bool) -> Column:
        reader, raw = cell_reader(name, table, spec, []), table.columns[name]
        is_time = name == spec.time
        column = times.read_time(raw, reader, spec.date_format) if is_time else reader.read(raw, as_numbers=as_numbers)
        if column.gaps is not None and column.gaps.any():
            where = rows.describe(int(column.gaps.argmax()))
            raise MaihdaError(f"Column {name!r} has no value in {where}. A prediction needs one in every row.")
        return take(column, None, spec) if recode else column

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
            column = measured(complete(covariate.name, as_numbers=True))
            column.span(rows)
            covariates.append(column.floats())
    if (time := sample.time) and time.name in table.columns:
        column = measured(complete(time.name, as_numbers=True))
        covariates.append(times.encode_time(column, times.holds_dates(table.columns[time.name]), time, rows))
    elif time:
        covariates.append(None)
    return [categories(dimension) for dimension in sample.dimensions], covariates


def _exposure(column: Measured, rows: Rows) -> Floats:
    if column.span(rows)[0] <= 0:
        column.refuse(column.values <= 0, rows, "an exposure must be above zero. Correct it, or list it in `missing`")
    return column.floats()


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
