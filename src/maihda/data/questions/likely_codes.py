"""The question that stops an analysis when likely codes for no answer would enter its numbers."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maihda.arrays import Bools, product
from maihda.data.building.selection import Selection, measured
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
    """A likely code, and where it is."""

    value: Value  # as `missing` would list it
    label: str
    rows: int
    first_row: str

    def __str__(self) -> str:
        value = f"{self.value!r} ({self.label!r})" if self.label else repr(self.value)
        return f"{value} in {self.first_row}" if self.rows == 1 else f"{value} in {self.rows:,} rows"


def ask_about_codes(chosen: Selection, other_missing: Missing) -> None:
    """The columns are searched as they were before `recode`, since `missing` names the old values."""
    spec, rows = chosen.spec, replace(chosen.rows, weights=chosen.repeats)
    if spec.frequency:
        stated = np.nan_to_num(measured(chosen.as_read[spec.frequency]).floats(), posinf=0).clip(1)
        rows.weights = product(stated, chosen.repeats)
    predictors = (*spec.covariates, *spec.slopes, *spec.bins)
    doubts = {}
    for name in dict.fromkeys(filter(None, (spec.outcome, *predictors, spec.exposure, spec.weights, spec.time))):
        column = chosen.as_read[name]
        is_cleared = spec.has_no_codes(name) or RealValues(()) in spec.missing_codes(name)
        if is_cleared or (name in predictors and not _is_amount(column, spec, rows)):
            continue
        if suspects := list(_suspects(column, chosen, rows)):
            doubts[name] = suspects
    if doubts:
        raise _question(doubts, chosen, {**by_column(chosen.table, spec), **other_missing})


def _suspects(column: Column, chosen: Selection, rows: Rows) -> Iterator[Suspect]:
    for value in _likely(column, chosen.spec, rows, chosen.rows_per_person):
        cells = cells_with(column, value)
        if not _is_settled(column, cells, chosen.spec):
            count = cells.sum() if chosen.repeats is None else chosen.repeats[cells].sum()
            label = "" if isinstance(column, Coded) or isinstance(value, str) else column.value_labels.get(value, "")
            yield Suspect(value, tidy(label), int(count), rows.describe(int(cells.argmax())))


def _question(doubts: Mapping[str, Sequence[Suspect]], chosen: Selection, given: Missing) -> Question:
    """`given` is what `missing` says already, by column. Each answer repeats it, so that it can replace it."""
    dropped, kept = dict(given), dict(given)
    lines = ["Some values look like codes for no answer."]
    for name, suspects in doubts.items():
        values, listed, column = tuple([each.value for each in suspects]), given.get(name, ()), chosen.as_read[name]
        has_words = isinstance(column, Coded) or column.text is not None
        loses_gaps = has_words and not chosen.table.columns[name].is_literal  # an empty list would make NA a category
        dropped[name] = (*listed, *values)
        kept[name] = (*listed, RealValues(values)) if listed or loses_gaps else ()
        remark = _remark(suspects[0], _sign_rule(name, chosen.spec))
        lines.append(f"Column {name!r} has {', '.join(map(str, suspects))}{remark}.")
    lines += [
        f"If they are codes, drop them with {_setting(dropped)}",
        f"If they are real, say so with {_setting(kept)}",
    ]
    answers = [
        Answer("They are codes for no answer", {"missing": _plain(dropped)}),
        Answer("They are real values", {"missing": _plain(kept)}),
    ]
    return Question("\n".join(lines), keyword="missing", column=next(iter(doubts)), answers=answers)


def _remark(lowest: Suspect, sign_rule: str) -> str:
    """Why the lowest suspect cannot be a real value, if it cannot."""
    if not sign_rule or isinstance(lowest.value, str) or lowest.value >= 0:
        return ""
    return (
        f". There is {lowest.value} in {lowest.first_row}, but {sign_rule}" if lowest.rows > 1 else f", but {sign_rule}"
    )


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
    negative = np.unique(values[values < 0])
    if not len(negative) or (is_binary and np.unique(values[values >= 0]).tolist() != [0, 1]):
        return []
    return [float(str(value)) for value in negative[looks_like_code(negative)]]


def _likely_categories(column: Coded, rows: Rows, times: float) -> list[Value]:
    factor = column.factor(rows.weights, [])
    numbers, places = codes.numbers_of(factor), codes.suspect_categories(factor, rows.weights, times)
    if None not in numbers:
        places = sorted({*places, *map(numbers.index, _negative_codes(np.array(numbers), is_binary=True))})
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
