"""Where the rows with gaps would have been. Nothing about these rows is checked, since none is analysed."""

import numpy as np

from maihda.arrays import Floats, Ints, number_groups
from maihda.data.building.selection import Selection, census_read, take
from maihda.data.cleaning import bins
from maihda.data.cleaning.columns import Column, Measured
from maihda.data.cleaning.labels import key, tidy
from maihda.data.sample import Factor, Loss, Sample
from maihda.spec import Spec


def count_loss(sample: Sample, chosen: Selection) -> Loss | None:
    """The loss, or None if no row was dropped for a gap."""
    kept, lost, n_strata = chosen.kept, chosen.choice.lost, sample.n_strata
    if kept is None or not len(lost):
        return None
    placed = [_place(chosen.cells[factor.name], lost, factor, chosen.spec) for factor in sample.dimensions]
    labels = tuple([own for own, _ in placed])
    # The analysed rows are already grouped, so each stratum joins the dropped rows as one entry.
    entries = [np.append(factor.codes, codes) for factor, (_, codes) in zip(sample.dimensions, placed, strict=True)]
    group, example = number_groups((codes, len(own) + 1) for codes, own in zip(entries, labels, strict=True))

    def totals(counts: Floats | None) -> tuple[Floats, Floats]:
        """Each group's total and its dropped part, from counts for the kept rows and then the lost ones."""
        of_kept, of_lost = (None, None) if counts is None else np.split(counts, [len(kept)])
        dropped = np.bincount(group[n_strata:], of_lost, len(example)).astype(np.float64)
        return np.bincount(group[:n_strata], np.bincount(sample.stratum, of_kept), len(example)) + dropped, dropped

    census = census_read(chosen.cells, chosen.table, chosen.spec, np.append(kept, lost))
    rows = totals(census.observations)
    people = totals(census.headcount(len(kept) + len(lost))) if census.person else rows
    return Loss(labels, tuple([codes[example] for codes in entries]), *rows, *(each / census.copies for each in people))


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
