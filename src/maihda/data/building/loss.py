"""Where the rows with gaps would have been. Nothing about these rows is checked, since none is analysed."""

from collections.abc import Mapping, Sequence

import numpy as np

from maihda.arrays import Floats, Ints, number_groups, number_values
from maihda.data.building.selection import Choice, measured, people_read, take
from maihda.data.cleaning import bins
from maihda.data.cleaning.columns import Column, Measured
from maihda.data.cleaning.labels import key, tidy
from maihda.data.files.raw_table import RawTable
from maihda.data.sample import Factor, Loss
from maihda.spec import Spec


def count_loss(
    columns: Mapping[str, Column],
    table: RawTable,
    spec: Spec,
    choice: Choice,
    stratum: Ints,
    dimensions: Sequence[Factor],
) -> Loss:
    assert choice.kept is not None
    placed = [_place(columns[factor.name], choice.lost, factor, spec) for factor in dimensions]
    # The analysed rows are already grouped, so each stratum joins the dropped rows as one entry.
    entries = [np.concatenate([factor.codes, codes]) for factor, (_, codes) in zip(dimensions, placed, strict=True)]
    group, example = number_groups((codes, len(labels) + 1) for codes, (labels, _) in zip(entries, placed, strict=True))
    n_strata = len(dimensions[0].codes)

    def totals(weights: Floats | None) -> tuple[Floats, Floats]:
        kept, lost = (None if weights is None else weights[rows] for rows in (choice.kept, choice.lost))
        dropped = np.bincount(group[n_strata:], lost, len(example)).astype(np.float64)
        return np.bincount(group[:n_strata], np.bincount(stratum, kept), len(example)) + dropped, dropped

    weights = people_read(columns, table, spec)
    rows = people = totals(weights)
    if spec.person:
        people = totals(_shares_of_people(measured(columns[spec.person]), np.concatenate([choice.kept, choice.lost])))
    elif spec.imputation:
        copies = len(np.unique(measured(columns[spec.imputation]).values[choice.kept]))
        people = rows[0] / copies, rows[1] / copies
    return Loss(tuple([labels for labels, _ in placed]), tuple([codes[example] for codes in entries]), *rows, *people)


def _place(column: Column, lost: Ints, factor: Factor, spec: Spec) -> tuple[tuple[str, ...], Ints]:
    """The categories, with any that only dropped rows have, and each dropped row's."""
    known = np.arange(len(lost)) if column.gaps is None else np.flatnonzero(~column.gaps[lost])
    labels, codes = list(factor.labels), np.full(len(lost), -1, np.intp)
    if len(known):
        column = take(column, lost[known], spec)
        if isinstance(column, Measured) and factor.edges:
            is_number = np.flatnonzero(np.isfinite(column.values))
            column, known = bins.cut(column.take(is_number), factor.edges), known[is_number]
        coded = column.coded()
        by_key = {key(label): code for code, label in enumerate(labels)}
        by_number = {number: code for code, number in enumerate(factor.coded_as)}
        places = np.zeros(len(coded.texts), np.intp)
        for code in np.unique(coded.codes).tolist():
            if coded.numbers and by_number:
                places[code] = by_number.setdefault(coded.numbers[code], len(labels))
            else:
                places[code] = by_key.setdefault(key(coded.texts[code]), len(labels))
            if places[code] == len(labels):
                labels.append(tidy(coded.texts[code]))
        codes[known] = places[coded.codes]
    return tuple(labels), np.where(codes < 0, len(labels), codes)


def _shares_of_people(person: Measured, rows: Ints) -> Floats:
    """One over the number of its person's rows, for each row. Rows without an identifier count as one person."""
    identifiers = person.values[rows]
    codes, count = number_values(identifiers)
    if person.gaps is not None:
        codes = np.where(person.gaps[rows], count, codes)
    shares = np.zeros(len(person.values))
    shares[rows] = 1 / np.bincount(codes)[codes]
    return shares
