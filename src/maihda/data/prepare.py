"""From a user's data to the one sample that every model uses, and from new rows to that sample's coding."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from maihda.arrays import Floats, Ints, product
from maihda.data.building.loss import count_loss
from maihda.data.building.selection import cell_reader, choose_rows, measured, people_read, read_columns, take
from maihda.data.cleaning import bins, codes, times
from maihda.data.cleaning.columns import Coded, Column, Measured, Rows
from maihda.data.cleaning.identifiers import read_identifiers
from maihda.data.cleaning.labels import as_number, number_label, tidy
from maihda.data.files.raw_table import RawTable, Request
from maihda.data.files.read import read
from maihda.data.questions.cell_means import check_frequencies
from maihda.data.questions.likely_codes import ask_about_codes
from maihda.data.questions.numbered_within import check_numbering
from maihda.data.questions.stacked_copies import RequestWithCopies, check_stacking
from maihda.data.questions.unmatched_missing import check_listed
from maihda.data.roles import copies, panel
from maihda.data.roles.contexts import Nesting, make_contexts, make_grouping, nesting
from maihda.data.roles.outcome import counts, make_outcome
from maihda.data.roles.predictors import find_category, make_covariate, make_slopes, make_strata
from maihda.data.roles.survey import check_people, make_survey
from maihda.data.sample import Factor, Grouping, Numeric, Sample
from maihda.errors import MaihdaError, unknown
from maihda.spec import FAMILIES, Spec


def prepare(data: object, spec: Spec) -> Sample:
    table = read(data, request_for(spec))
    check_whole(table, spec)
    return prepare_table(table, spec)


def prepare_simulated(data: object, spec: Spec) -> Sample:
    """Without the questions about codes and layouts, which simulated data raise only by chance."""
    return prepare_table(replace(read(data, request_for(spec)), is_part=True), spec)


def check_whole(table: RawTable, spec: Spec) -> None:
    """What must hold of a whole table, though not of each of its groups."""
    check_listed(table, spec)
    count_copies(table, spec, is_whole=True)


def count_copies(table: RawTable, spec: Spec, is_whole: bool = False) -> int:
    """The imputed copies among all these rows, before any is dropped."""
    if not spec.imputation:
        return 1
    columns = {name: table.columns[name] for name in (spec.imputation, spec.frequency, spec.trials) if name}
    cells = read_columns(replace(table, columns=columns), replace(spec, recode={}), (), [])
    everyone = Rows(table.describe_row, [], people_read(cells, table, spec))
    return copies.check_copies(measured(cells[spec.imputation]), everyone, is_whole)


def request_for(spec: Spec) -> Request:
    # A panel's identical rows are mistakes, which collapsing would hide.
    return RequestWithCopies(
        spec.columns, encoding=spec.encoding, sheet=spec.sheet, collapse=not spec.person, nested=spec.nestable
    )


def prepare_table(table: RawTable, spec: Spec) -> Sample:
    """Choose the complete rows of the used columns, and only then check and code them."""
    nested = nesting(spec, table.columns)
    used = {name: raw for name, raw in table.columns.items() if name in (*spec.columns, *nested.columns)}
    if spec.decimal and all(raw.series.dtype.is_numeric() for raw in used.values()):
        raise MaihdaError("`decimal` has no effect, because these columns are stored as numbers. Remove it.")
    notes = list(table.notes)
    cells = read_columns(table, spec, nested.columns, notes)
    n_copies = count_copies(table, spec)
    choice = choose_rows(cells, table, spec, notes)
    kept, rows, repeats = choice.kept, Rows(table.describe_row, notes, is_part=table.is_part), table.repeats
    chosen = cells
    if kept is not None:
        chosen, rows = {name: column.take(kept) for name, column in cells.items()}, rows.take(kept)
        repeats = None if repeats is None else repeats[kept]
    if not table.is_part:
        check_stacking(table, spec, kept)
        ask_about_codes(chosen, table, spec, rows, repeats, _rows_per_person(chosen, spec, n_copies))
    columns = {name: take(column, None, spec) for name, column in chosen.items()}
    levels = _levels(columns, nested, table, spec, kept, notes)

    frequency = counts(measured(columns[spec.frequency]), rows) if spec.frequency else None
    frequency = product(frequency, None if repeats is None else repeats.astype(np.float64))
    trials = counts(measured(columns[spec.trials]), rows) if spec.trials else None
    exposure = _exposure(measured(columns[spec.exposure]), rows) if spec.exposure else None
    rows.weights = product(frequency, trials)
    outcome = make_outcome(columns[spec.outcome], spec, rows, trials, exposure)
    stratum, dimensions = make_strata([columns[name] for name in spec.strata], spec, rows)
    covariates = tuple([make_covariate(columns[name], spec, rows) for name in spec.covariates])
    rows_read = len(table) if table.repeats is None else int(table.repeats.sum())
    weights = measured(columns[spec.weights]) if spec.weights else None
    zones = levels[spec.design_strata] if spec.design_strata else None
    survey = make_survey(weights, [levels[name] for name in nested.psu], zones, rows)
    copy = copies.make_copy(measured(columns[spec.imputation]), n_copies) if spec.imputation else None

    people = person = time = None
    if spec.person and spec.time:
        identifiers = table.columns[spec.person].series

        def who(row: int) -> str:
            cell = identifiers[row if kept is None else int(kept[row])]
            return repr(cell) if isinstance(cell, str) else number_label(cell)

        people = make_grouping([levels[spec.person]], rows)
        person = copies.within(copy, people) if copy else people
        time = times.make_time(measured(columns[spec.time]), times.holds_dates(table.columns[spec.time]), spec, rows)
        panel.check_strata(person, stratum, dimensions, who, rows)
        panel.check_occasions(person, time, spec.degree, n_copies, who, rows)
        if survey:
            check_people(survey, spec.weights, person, who, rows)
    contexts: tuple[Grouping, ...] = ()
    if nested.contexts:
        paths = {name: [levels[part] for part in path] for name, path in nested.contexts.items()}
        contexts = make_contexts(paths, stratum, dimensions, people, n_copies, rows)
    slopes: tuple[Factor | Numeric, ...] = ()
    if spec.slopes:
        strata = Grouping("stratum", stratum, len(dimensions[0].codes))
        slopes = make_slopes([columns[name] for name in spec.slopes], strata, spec, rows)
    unbinned = tuple([Numeric(cut.name, measured(columns[cut.name]).floats()) for cut in dimensions if cut.edges])
    sample = Sample(
        outcome,
        frequency,
        stratum,
        dimensions,
        covariates,
        rows_read=rows_read,
        exclusions=choice.exclusions,
        notes=tuple(dict.fromkeys(notes)),
        source=table.source,
        paths=(table.path, *table.other_paths) if table.path else (),
        source_rows=table.source_rows(kept),
        contexts=contexts,
        person=person,
        time=time,
        slopes=slopes,
        unbinned=unbinned,
        survey=survey,
        copy=copy,
        labels={name: label for name, raw in used.items() if (label := tidy(raw.label or ""))},
        loss=count_loss(cells, table, spec, choice, stratum, dimensions) if len(choice.lost) else None,
    )
    if table.is_part:  # questions are settled on all groups together
        return sample
    if spec.frequency and FAMILIES[outcome.family].values == "measurements":
        stated = measured(columns[spec.frequency]).floats()
        check_frequencies(measured(columns[spec.outcome]).floats(), stated, stratum, spec)
    check_numbering(sample, spec, nested.paths, notes)
    return replace(sample, notes=tuple(dict.fromkeys(notes)))


def _levels(
    columns: Mapping[str, Column], nested: Nesting, table: RawTable, spec: Spec, kept: Ints | None, notes: list[str]
) -> dict[str, Measured]:
    """The columns that identify people and groupings. One that is also a predictor is read again, as identifiers."""
    levels = {}
    for name in filter(None, dict.fromkeys([*nested.columns, spec.design_strata, spec.person])):
        if name in (*spec.strata, *spec.covariates, *spec.slopes):
            column = read_identifiers(table.columns[name], cell_reader(name, table, spec, notes))
            levels[name] = column if kept is None else column.take(kept)
        else:
            levels[name] = measured(columns[name])
            if not spec.has_no_codes(name):
                codes.note_numbers(levels[name], notes)
    return levels


def _rows_per_person(columns: Mapping[str, Column], spec: Spec, copies: int) -> float:
    if not spec.person:
        return copies
    people = measured(columns[spec.person]).values
    return len(people) / pl.Series(people).n_unique()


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
