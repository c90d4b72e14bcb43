"""The coding that groups share: family, bins, category names, reference categories and baseline.

It is taken from the groups' analysed rows together. Each group is then prepared as if it were alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from maihda.arrays import number_groups
from maihda.data.blame import naming_keywords
from maihda.data.building.selection import cell_reader
from maihda.data.building.splitting import GroupRows
from maihda.data.building.whole_design import WholeDesign
from maihda.data.cleaning import times
from maihda.data.cleaning.identifiers import read_identifiers, unchecked_codes
from maihda.data.cleaning.labels import key, listing
from maihda.data.files.raw_table import RawColumn, RawTable
from maihda.data.prepare import check_whole, prepare_table
from maihda.data.questions.question import Question
from maihda.data.roles.contexts import nesting
from maihda.data.sample import Factor, Numeric, Outcome, Sample
from maihda.errors import MaihdaError
from maihda.spec import Spec

_BEYOND_CODES = 10**12  # no code for a missing answer is this large


@dataclass(frozen=True)
class Shared:
    """What all the groups' analyses have in common."""

    pooled: Sample
    spec: Spec  # with the choices that were left to the data written out
    design: WholeDesign | None  # of all the rows, in any group or none

    def prepare(self, part: GroupRows) -> tuple[Sample, Spec]:
        """A group's sample, and the keywords that give it."""
        sample = _alone(part, self.spec, self.design and self.design.take(part.rows))
        pooled, notes = self.pooled, list(sample.notes)
        dimensions = tuple(_recoded(*pair, notes) for pair in zip(sample.dimensions, pooled.dimensions, strict=True))
        covariates, slopes = (
            tuple(_predictor(own, common, notes) for own, common in zip(*columns, strict=True))
            for columns in ((sample.covariates, pooled.covariates), (sample.slopes, pooled.slopes))
        )
        outcome = _outcome(sample.outcome, pooled.outcome, notes)
        time = sample.time and pooled.time and replace(sample.time, reference=pooled.time.reference)
        sample = replace(sample, outcome=outcome, dimensions=dimensions, covariates=covariates, slopes=slopes)
        references = {each.name: each.labels[each.reference] for each in factors(sample)}
        return replace(sample, time=time, notes=tuple(notes)), replace(self.spec, reference=references)


def share(table: RawTable, parts: Sequence[GroupRows], spec: Spec) -> Shared:
    """A group whose own data are at fault has no say, so that it cannot stop the others."""
    with naming_keywords(spec):
        check_whole(table, spec)
        try:
            pooled = _pool(table, parts, spec)
        except Question:
            raise
        except MaihdaError:
            if not (faults := dict(_faults(parts, spec))):
                raise
            if len(faults) == len(parts):
                raise none_left(parts, faults) from None
            pooled = _pool(table, [part for part in parts if part.label not in faults], spec)
    found = factors(pooled)
    settled = replace(
        spec,
        family=pooled.outcome.family,
        bins={factor.name: factor.edges for factor in found if factor.edges},
        categorical=tuple(dict.fromkeys([*spec.categorical, *(each.name for each in found[len(spec.strata) :])])),
    )
    if time := pooled.time:
        baseline = times.label(time.reference, time) if time.is_date else time.reference
        settled = replace(settled, reference_time=baseline, date_format=time.date_format)
    return Shared(pooled, settled, _whole_design(table, spec) if spec.psu else None)


def none_left(parts: Sequence[GroupRows], faults: dict[str, str]) -> MaihdaError:
    """The largest group's reason is the least likely to be a mere lack of rows."""
    largest = max(parts, key=lambda part: len(part.rows)).label
    return MaihdaError(f"No group could be analysed. In {largest!r}: {faults[largest]}", keyword="by")


def factors(sample: Sample) -> list[Factor]:
    """The dimensions, then the other categorical predictors."""
    return [each for each in (*sample.dimensions, *sample.covariates, *sample.slopes) if isinstance(each, Factor)]


def _whole_design(table: RawTable, spec: Spec) -> WholeDesign:
    psu = nesting(spec, table.columns).psu
    columns = {name: read_identifiers(table.columns[name], cell_reader(name, table, spec, [])) for name in psu}
    if spec.weights:
        columns[spec.weights] = cell_reader(spec.weights, table, spec, []).measured(table.columns[spec.weights])
    return WholeDesign.of(columns, psu, spec, np.arange(len(table)))


def _alone(part: GroupRows, spec: Spec, design: WholeDesign | None = None) -> Sample:
    """A group's sample in its own coding. Questions are settled on all groups together."""
    return prepare_table(part.table, replace(spec, reference={}), ask=False, design=design)


def _faults(parts: Sequence[GroupRows], spec: Spec) -> Iterator[tuple[str, str]]:
    """The label of each group that cannot be prepared, with the reason."""
    for part in parts:
        try:
            _alone(part, spec)
        except MaihdaError as error:
            yield part.label, str(error)


def _pool(table: RawTable, parts: Sequence[GroupRows], spec: Spec) -> Sample:
    rows = np.concatenate([part.rows for part in parts])
    order = np.argsort(rows)
    pooled = table.only(parts[0].table.columns).take(rows[order])
    if name := spec.person:  # each group may number its people from 1
        group = np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])[order]
        people = read_identifiers(pooled.columns[name], cell_reader(name, table, spec, []))
        own = unchecked_codes(people, np.arange(len(rows)))
        series = pl.Series(number_groups([(group, len(parts)), own])[0] + _BEYOND_CODES)
        series = series if people.gaps is None else series.set(pl.Series(people.gaps), None)
        pooled = replace(pooled, columns={**pooled.columns, name: RawColumn(series)})
    return prepare_table(pooled, spec, other_missing=parts[0].missing)


def _predictor(own: Factor | Numeric, common: Factor | Numeric, notes: list[str]) -> Factor | Numeric:
    if isinstance(own, Numeric):
        return own
    if isinstance(common, Factor):
        return _recoded(own, common, notes)
    if not own.coded_as:
        raise MaihdaError(
            f"{own.name!r} holds words in this group, and numbers in the others. Correct it.", column=own.name
        )
    return Numeric(own.name, np.array(own.coded_as)[own.codes])  # it happens to have only labelled numbers


def _recoded(own: Factor, common: Factor, notes: list[str]) -> Factor:
    if own.coded_as and common.coded_as:
        by_code = dict(zip(common.coded_as, common.labels, strict=True))
        labels = tuple(by_code.get(code, label) for code, label in zip(own.coded_as, own.labels, strict=True))
    else:
        labels = _respelled(own.labels, common.labels)
    if absent := [label for label in common.labels if label not in labels]:
        notes.append(f"Nobody has {listing(absent)} in {own.name!r}, so the models have fewer categories.")
    reference = common.labels[common.reference]
    if reference in labels:
        return replace(own, labels=labels, reference=labels.index(reference))
    notes.append(
        f"The coefficients of {own.name!r} compare with {labels[0]!r}, for want of {reference!r}. They and the "
        "intercept do not compare with other groups'. Choose a `reference` that every group has."
    )
    return replace(own, labels=labels)


def _outcome(own: Outcome, common: Outcome, notes: list[str]) -> Outcome:
    """An ordinal category keeps its score where others are absent, so that expected scores compare."""
    labels, scores = _respelled(own.labels, common.labels), dict(zip(common.labels, common.scores, strict=True))
    if unshared := [label for label in labels if label not in scores]:
        raise MaihdaError(
            f"The outcome {own.name!r} has {listing(unshared)}, which no other group has. Correct it.",
            keyword="outcome",
            column=own.name,
        )
    if absent := [label for label in common.labels if label not in labels]:
        notes.append(f"Nobody has {listing(absent)} in {own.name!r}, so the thresholds differ from other groups'.")
    return replace(own, event=common.event, labels=labels, scores=tuple(scores[label] for label in labels))


def _respelled(labels: Sequence[str], common: Sequence[str]) -> tuple[str, ...]:
    spellings = {key(label): label for label in common}
    return tuple(spellings.get(key(label), label) for label in labels)
