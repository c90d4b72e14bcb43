"""The question that stops an analysis when likely codes for no answer would enter its numbers."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maihda.arrays import Bools, Ints, product
from maihda.data.building.selection import measured
from maihda.data.cleaning import codes
from maihda.data.cleaning.code_labels import says_no_answer
from maihda.data.cleaning.code_numbers import looks_like_code
from maihda.data.cleaning.columns import CellReader, Coded, Column, Measured, Rows
from maihda.data.cleaning.labels import as_number, key, number_label, tidy
from maihda.data.cleaning.matching import cells_with
from maihda.data.cleaning.recode import makes_words
from maihda.data.files.raw_table import RawTable
from maihda.data.questions.question import Question, as_flag
from maihda.data.questions.unmatched_missing import can_match
from maihda.data.roles.predictors import is_categorical
from maihda.errors import Answer
from maihda.spec import FAMILIES, MAX_CATEGORIES, Code, Range, RealValues, Spec, Value, as_written

Missing = Mapping[str, Sequence[Code]]


class Suspect(NamedTuple):
    value: Value  # as `missing` would list it
    label: str
    rows: int
    first_row: str


class Doubt(NamedTuple):
    """The likely codes of one column."""

    suspects: Sequence[Suspect]
    remark: str  # on what they cannot be
    loses_gaps: bool  # whether an empty list would turn gaps such as NA into a category


class CodesQuestion(Question):
    def __init__(self, doubts: Mapping[str, Doubt], given: Missing) -> None:
        """`given` is what `missing` says already, by column. Each answer repeats it, so that it can replace it."""
        self.doubts, self.given = doubts, given
        dropped, kept = dict(given), dict(given)
        lines = ["Some values look like codes for no answer."]
        for name, doubt in doubts.items():
            values, listed = tuple([suspect.value for suspect in doubt.suspects]), given.get(name, ())
            dropped[name] = (*listed, *values)
            kept[name] = (*listed, RealValues(values)) if listed or doubt.loses_gaps else ()
            lines.append(f"Column {name!r} has {', '.join(map(_described, doubt.suspects))}{doubt.remark}.")
        lines += [
            f"If they are codes, drop them with {_setting(dropped)}",
            f"If they are real, say so with {_setting(kept)}",
        ]
        answers = [
            Answer("They are codes for no answer", {"missing": _plain(dropped)}),
            Answer("They are real values", {"missing": _plain(kept)}),
        ]
        super().__init__("\n".join(lines), keyword="missing", column=next(iter(doubts)), answers=answers)

    def __reduce__(self) -> tuple[Any, ...]:
        return CodesQuestion, (self.doubts, self.given)


def ask_about_codes(
    columns: Mapping[str, Column], table: RawTable, spec: Spec, rows: Rows, repeats: Ints | None, times: float
) -> None:
    """`columns` are the analysed rows before `recode`, since `missing` names the old values.

    `repeats` are the source's rows behind each, and `times` is the number of rows that one person has.
    """
    predictors = (*spec.covariates, *spec.slopes, *spec.bins)
    doubts = {}
    rows = replace(rows, weights=repeats)
    if spec.frequency:
        stated = np.nan_to_num(measured(columns[spec.frequency]).floats(), posinf=0).clip(1)
        rows.weights = product(stated, repeats)
    for name in dict.fromkeys(filter(None, (spec.outcome, *predictors, spec.exposure, spec.weights, spec.time))):
        column = columns[name]
        if spec.has_no_codes(name) or RealValues(()) in spec.missing_codes(name):
            continue
        if name in predictors and not _is_amount(column, spec, rows):
            continue
        suspects = []
        for value in _likely(column, spec, rows, times):
            cells = cells_with(column, value)
            if not _is_settled(column, cells, spec):
                count = cells.sum() if repeats is None else repeats[cells].sum()
                label = _label_of(column, value)
                suspects.append(Suspect(value, tidy(label), int(count), rows.describe(int(cells.argmax()))))
        if suspects:
            lowest, rule, remark = suspects[0], _sign_rule(name, spec), ""
            if rule and not isinstance(lowest.value, str) and lowest.value < 0:
                example = f". There is {lowest.value} in {lowest.first_row}" if lowest.rows > 1 else ""
                remark = f"{example}, but {rule}"
            raw = table.columns[name]
            has_words = isinstance(column, Coded) or column.text is not None
            doubts[name] = Doubt(suspects, remark, has_words and not raw.is_literal)
    if doubts:
        raise CodesQuestion(doubts, by_column(table, spec))


def by_column(table: RawTable, spec: Spec) -> Missing:
    """What `missing` says of each of a table's columns, even if it is one list for all."""
    if not isinstance(spec.missing, tuple):
        return spec.missing
    listed = {
        name: [code for code in spec.missing_codes(name) if can_match(code, [raw])]
        for name, raw in table.columns.items()
        if name in spec.columns
    }
    return {name: own for name, own in listed.items() if own}


def _label_of(column: Column, value: Value) -> str:
    return "" if isinstance(column, Coded) or isinstance(value, str) else column.value_labels.get(value, "")


def _is_amount(column: Column, spec: Spec, rows: Rows) -> bool:
    """Codes among categories are there to be seen in the results, so they only get a note."""
    if column.name in spec.bins:
        return True
    is_renamed = makes_words(spec.recode.get(column.name, {}))
    return isinstance(column, Measured) and not is_renamed and not is_categorical(column, spec, rows)


def _sign_rule(name: str, spec: Spec) -> str:
    """Why this column can have no negative values, if it cannot."""
    family = spec.implied_family
    if name == spec.weights:
        return "a sampling weight cannot be negative"
    if name == spec.exposure:
        return "an exposure must be above zero"
    if name == spec.outcome and (spec.trials or (family and FAMILIES[family].values == "counts")):
        return "a count cannot be negative"
    return ""


def _likely(column: Column, spec: Spec, rows: Rows, times: float) -> list[Value]:
    name = column.name
    if isinstance(column, Coded):
        return _likely_categories(column, rows, times)
    if name == spec.time:  # any number may be a time, so only one that is a code in the other columns is in doubt
        if not (isinstance(spec.missing, tuple) and spec.missing):
            return []
        reader = CellReader(name, spec.missing, None, None, [])
        return [_number(code) for code in codes.suspect_numbers(column) if reader.lists(number_label(code))]
    words: list[str] = []
    if column.text is not None:
        if column.text.n_unique() <= MAX_CATEGORIES and column.is_words(rows):
            return _likely_categories(column.coded(), rows, times)
        words = column.text.filter(np.isnan(column.values)).unique().sort().head(MAX_CATEGORIES).to_list()
    numbers = codes.suspect_numbers(column, rows.weights, times)
    if _sign_rule(name, spec) or (name == spec.outcome and spec.event):
        numbers = sorted({*numbers, *_negative_codes(column.values, is_binary=not _sign_rule(name, spec))})
    texts = {key(word): tidy(word) for word in words if says_no_answer(word)}
    return [*map(_number, numbers), *texts.values()]


def _negative_codes(values: Any, *, is_binary: bool) -> list[float]:
    """Negative codes need not stand apart in a column that has no negative values, or whose others are 0 and 1."""
    if not (values < 0).any():
        return []
    negative = np.unique(values[values < 0])
    if is_binary and np.unique(values[values >= 0]).tolist() != [0, 1]:
        return []
    return [float(str(value)) for value in negative[looks_like_code(negative)]]


def _likely_categories(column: Coded, rows: Rows, times: float) -> list[Value]:
    factor = column.factor(rows.weights, [])
    people = np.bincount(factor.codes, rows.weights)
    numbers = codes.numbers_of(factor.labels, factor.coded_as, factor.text_codes)
    places = codes.suspect_categories(factor.labels, numbers, people, times)
    if None not in numbers:
        negative = _negative_codes(np.array(numbers), is_binary=True)
        places = sorted({*places, *map(numbers.index, negative)})
    labels = [factor.labels[place] for place in places]
    return [label if (number := as_number(label)) is None else _number(number) for label in labels]


def _number(code: float) -> Value:
    return int(code) if float(code).is_integer() else code


def _is_settled(column: Column, cells: Bools, spec: Spec) -> bool:
    """Whether the user has given these cells a meaning: as real values, as cases, on a scale, or by `recode`."""
    name = column.name
    cell = column.take(np.flatnonzero(cells)[:1])
    named = [value for code in spec.missing_codes(name) if isinstance(code, RealValues) for value in code.values]
    of_outcome = (*spec.event, *spec.order) if name == spec.outcome else ()
    for old, new in spec.recode.get(name, {}).items():
        if not says_no_answer(str(new)) or key(str(new)) in [key(str(value)) for value in of_outcome]:
            named.append(old)
    return any(cells_with(cell, value)[0] for value in (*named, *of_outcome))


def _described(suspect: Suspect) -> str:
    value = repr(suspect.value) + (f" ({suspect.label!r})" if suspect.label else "")
    return f"{value} in {suspect.first_row}" if suspect.rows == 1 else f"{value} in {suspect.rows:,} rows"


def _plain(missing: Missing) -> dict[str, list[Any]]:
    return {name: [as_written(code) for code in listed] for name, listed in missing.items()}


def _setting(missing: Missing) -> str:
    """The keyword and the flag. No full stop follows, which would be pasted too."""
    words = [word for name, listed in missing.items() for word in _flag_words(name, listed)]
    return f"missing={json.dumps(_plain(missing), ensure_ascii=False)} or {as_flag('missing', words)}"


def _flag_words(name: str, listed: Sequence[Code]) -> list[str]:
    values, words = [], []
    for code in listed:
        if isinstance(code, RealValues):
            words.append(f"{name}!={','.join(map(_flag_value, code.values))}")
        elif isinstance(code, Range):
            values.append(_flag_range(dict(code.limits)))
        else:
            values.append(_flag_value(code))
    return [f"{name}={','.join(values)}", *words] if values or not words else words


def _flag_range(limits: Mapping[str, float]) -> str:
    """A flag's range includes its ends, so an end that is left out becomes the nearest number within."""
    low = np.nextafter(limits["above"], np.inf) if "above" in limits else limits.get("min", "")
    high = np.nextafter(limits["below"], -np.inf) if "below" in limits else limits.get("max", "")
    return f"{number_label(low)}..{number_label(high)}"


def _flag_value(value: Value) -> str:
    if not isinstance(value, str):
        return number_label(value)
    return f'"{value}"' if "," in value.replace(", ", "") else value
