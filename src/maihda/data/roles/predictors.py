"""The dimensions, the strata that they form, the covariates, and the columns with slopes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maihda.arrays import Ints, number_groups
from maihda.data.cleaning import bins, codes
from maihda.data.cleaning.columns import Coded, Column, Measured, Rows
from maihda.data.cleaning.labels import as_number, key, listing, number_label
from maihda.data.cleaning.matching import label_key
from maihda.data.roles.contexts import departures
from maihda.data.sample import Factor, Grouping, Numeric, Sample
from maihda.errors import Answer, MaihdaError, unknown
from maihda.spec import MAX_STRATA, Spec, Value, check_stratum_effects

MIN_STRATA = 4  # the fewest that leave anything beyond the main effects of two dimensions
MANY_CATEGORIES = 30  # beyond this, bare numbers are more likely a measurement than codes
_TOTALS = ("total", "all", "overall", "both", "both sexes", "all ages", "persons")


def make_strata(columns: Sequence[Column], spec: Spec, rows: Rows) -> tuple[Ints, tuple[Factor, ...]]:
    """Each row's stratum, and the dimensions with one code for each stratum."""
    coded = [_coded(column, spec, rows) for column in columns]
    # Rows are grouped by their spellings first, so that all cleaning is done on groups.
    group, example = number_groups((column.codes, len(column.texts)) for column, _ in coded)
    sizes = np.bincount(group, rows.weights).astype(np.float64, copy=False)
    factors = [_finish(column.take(example), edges, spec, replace(rows, weights=sizes)) for column, edges in coded]
    for factor in factors:
        _check_dimension(factor, spec, rows.notes)
    _refuse_repeated_header(factors, group, rows)
    stratum, example = number_groups((factor.codes, len(factor.labels)) for factor in factors)
    _check_count(len(example), spec)
    if (stratum[1:] <= stratum[:-1]).any():
        group = stratum.take(group)
        factors = [replace(factor, codes=factor.codes[example]) for factor in factors]
    return group, tuple(factors)


def make_covariate(column: Column, spec: Spec, rows: Rows) -> Factor | Numeric:
    name = column.name
    if isinstance(column, Measured) and not is_categorical(column, spec, rows):
        low, high = column.span(rows, ", or name the column in `categorical`", [_as_categories(name, spec)])
        if low == high:
            raise _constant_covariate(name, number_label(low), spec)
        if name in spec.reference:
            raise MaihdaError(
                f"{name!r} is a number, so it has no `reference` category. Name it in `categorical`.",
                keyword="reference",
                column=name,
                answers=[_as_categories(name, spec)],
            )
        return Numeric(name, column.floats())
    factor = make_factor(column, spec, rows)
    if len(factor.labels) == 1:
        raise _constant_covariate(name, repr(factor.labels[0]), spec)
    if len(factor.labels) > MANY_CATEGORIES and name not in spec.categorical and name not in spec.bins:
        rows.notes.append(
            f"The covariate {name!r} was treated as {len(factor.labels)} categories: {listing(factor.labels, 3)}. "
            "If it is a measurement, write it as plain numbers."
        )
    return factor


def make_factor(column: Column, spec: Spec, rows: Rows) -> Factor:
    return _finish(*_coded(column, spec, rows), spec, rows)


def make_slopes(columns: Sequence[Column], sample: Sample, spec: Spec, rows: Rows) -> tuple[Factor | Numeric, ...]:
    strata = Grouping("stratum", sample.stratum, sample.n_strata)
    slopes = tuple([make_covariate(column, spec, rows) for column in columns])
    check_stratum_effects(spec, [len(slope.labels) - 1 if isinstance(slope, Factor) else 1 for slope in slopes])
    for slope in slopes:
        varies = departures(slope.codes if isinstance(slope, Factor) else slope.values, strata)
        if not varies.any():
            raise MaihdaError(
                f"{slope.name!r} never varies within a stratum, so it has no effect in one. Remove it from `slopes`.",
                column=slope.name,
            )
        if isinstance(slope, Factor):
            is_mixed = np.bincount(strata.codes, varies) > 0
            compared = np.bincount(slope.codes, is_mixed[strata.codes])
            if not compared.all():
                raise MaihdaError(
                    f"In {slope.name!r}, {slope.labels[compared.argmin()]!r} never shares a stratum with another "
                    "category, so it has no effect in one. Merge it with another, or remove the column from `slopes`.",
                    column=slope.name,
                )
    return slopes


def find_category(factor: Factor, value: Value) -> int | None:
    """The category that a user means by a label, in any spelling, or by the number behind a value label."""
    wanted = label_key(value, factor.text_codes)
    labels = [key(label) for label in factor.labels]
    numbers = [number_label(number) for number in factor.coded_as]
    for names in (labels, numbers) if isinstance(value, str) else (numbers, labels):
        if wanted in names:
            return names.index(wanted)
    if isinstance(value, bool) and labels == ["0", "1"]:
        return int(value)
    return None


def require_category(factor: Factor, value: Value, keyword: str) -> int:
    code = find_category(factor, value)
    if code is None:
        problem = unknown("value", value, factor.labels)
        raise MaihdaError(
            f"`{keyword}` does not match any analysed row of {factor.name!r}. {problem}",
            keyword=keyword,
            column=factor.name,
        )
    return code


def is_categorical(column: Measured, spec: Spec, rows: Rows) -> bool:
    if column.name in spec.categorical or column.name in spec.bins or column.is_words(rows):
        return True
    return bool(column.value_labels) and bool(np.isin(column.values, list(column.value_labels)).all())


def _coded(column: Column, spec: Spec, rows: Rows) -> tuple[Coded, tuple[float, ...]]:
    """A column's categories, with its cut points if it has `bins`."""
    if isinstance(column, Coded):
        return column, ()
    if column.name not in spec.bins:
        if column.text is None and column.values.dtype.kind == "f":
            column.span(rows)
        return column.coded(), ()
    column.span(rows, ", or remove the column from `bins`")
    edges = bins.cut_points(column, spec.bins[column.name], rows)
    return bins.cut(column, edges), edges


def _finish(column: Coded, edges: tuple[float, ...], spec: Spec, rows: Rows) -> Factor:
    factor = column.factor(rows.weights, rows.notes)
    if edges:
        factor = replace(factor, edges=edges)
    elif not spec.has_no_codes(factor.name):
        codes.note_categories(factor, rows.weights, rows.notes)
    if factor.name in spec.reference:
        factor = replace(factor, reference=require_category(factor, spec.reference[factor.name], "reference"))
    return factor


def _check_dimension(factor: Factor, spec: Spec, notes: list[str]) -> None:
    name, labels = factor.name, factor.labels
    if len(labels) == 1:
        remedy = "Choose other cut points in `bins`." if factor.edges else "Remove it from `strata`."
        raise MaihdaError(
            f"The dimension {name!r} has one category, {labels[0]!r}, in the analysed rows. {remedy}",
            keyword="bins" if factor.edges else "strata",
            column=name,
        )
    if totals := [label for label in labels if key(label) in _TOTALS]:
        notes.append(
            f"In {name!r}, {listing(totals)} was analysed as a category. "
            "If its rows add up the others, list it in `missing`, or people are counted twice."
        )
    if name not in spec.categorical and len(labels) > MANY_CATEGORIES:
        numbers = sum(as_number(label) is not None for label in labels)
        if numbers > MANY_CATEGORIES:
            raise MaihdaError(
                f"The dimension {name!r} has {numbers} different numbers, and each would be a category. "
                "Cut it into groups with `bins`, or name it in `categorical` if they are codes.",
                keyword="bins",
                column=name,
                answers=[Answer("Cut it into quartiles", {"bins": {**spec.bins, name: 4}}), _as_categories(name, spec)],
            )


def _refuse_repeated_header(factors: list[Factor], group: Ints, rows: Rows) -> None:
    """Files that were joined end to end keep their headers, which would form a stratum."""
    if len(factors) > 1 and all(factor.name in factor.labels for factor in factors):
        is_header = np.all([factor.codes == factor.labels.index(factor.name) for factor in factors], axis=0)
        if is_header.any():
            raise MaihdaError(
                f"The column names appear again in {rows.describe(int(is_header[group].argmax()))}. Delete it."
            )


def _check_count(count: int, spec: Spec) -> None:
    if count < MIN_STRATA:
        raise MaihdaError(
            f"There are too few strata: {count} from {listing(spec.strata)}, where MAIHDA needs at least "
            f"{MIN_STRATA} and works best with dozens. Add a dimension to `strata`.",
            keyword="strata",
        )
    if count > MAX_STRATA:
        raise MaihdaError(
            f"There are {count:,} strata, and the limit is {MAX_STRATA:,}. Use fewer dimensions, or merge categories.",
            keyword="strata",
        )


def _as_categories(name: str, spec: Spec) -> Answer:
    return Answer("Its values are categories", {"categorical": [*spec.categorical, name]})


def _constant_covariate(name: str, value: str, spec: Spec) -> MaihdaError:
    role, keyword = ("slope column", "slopes") if name in spec.slopes else ("covariate", "covariates")
    return MaihdaError(
        f"The {role} {name!r} is constant: {value} in every analysed row. Remove it from `{keyword}`.",
        keyword=keyword,
        column=name,
    )
