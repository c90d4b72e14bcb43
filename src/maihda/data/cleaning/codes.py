"""The values of a column that are likely to be a survey's codes for no answer, by their look or by their label."""

import re

import numpy as np

from maihda.arrays import Floats
from maihda.data.cleaning.code_labels import says_no_answer
from maihda.data.cleaning.code_numbers import likely_codes, looks_like_code
from maihda.data.cleaning.columns import Measured
from maihda.data.cleaning.labels import as_number, key, listing, number_label
from maihda.data.sample import Factor

# A label such as "99 or more" or "7 days" shows that its number is an amount.
_AMOUNT = (
    r"(?:(?:over|above|more than|at least|>=?|≥) ?{0}\b.*|{0} ?(?:\+.*|(?:\w+ )?(?:or|and) \w+.*|days|times|years))"
)


def suspect_numbers(
    column: Measured, people: Floats | None = None, times: float = 1, *, strays: bool = True
) -> list[float]:
    """The likely codes among a column's numbers, in ascending order. The arguments are those of `likely_codes`."""
    values, labels = column.values, column.value_labels
    suspects = [code for code, label in labels.items() if says_no_answer(label) and (values == code).any()]
    if suspects:
        others = ~np.isin(values, np.array(suspects).astype(values.dtype))
        values, people = values[others], None if people is None else people[others]
    for value in likely_codes(values, people, times, strays=strays):
        code = float(str(value))  # str keeps a 32-bit 999.9 from becoming 999.90002
        if not re.fullmatch(_AMOUNT.format(number_label(code)), key(labels.get(code, ""))):
            suspects.append(code)
    return sorted(suspects)


def suspect_categories(factor: Factor, weights: Floats | None, times: float = 1) -> list[int]:
    """The places of the likely codes among a factor's categories. `weights` are the people behind each of its codes."""
    labels, numbers = factor.labels, numbers_of(factor)
    numbered = [place for place, number in enumerate(numbers) if number is not None]
    if not numbered:
        return [place for place, label in enumerate(labels) if says_no_answer(label)]
    values = np.array([numbers[place] for place in numbered], float)
    if 2 * len(numbered) > len(labels) + 1 or len(numbered) == len(labels):
        named = {number: labels[place] for number, place in zip(values.tolist(), numbered, strict=True)}
        people = np.bincount(factor.codes, weights, len(labels))[numbered]
        codes = suspect_numbers(Measured("", values, None, named), people, times)
    else:  # beside words, such a number is out of place, unless it could be a point of a scale
        is_scale = len(labels) - len(numbered) <= 2 and (abs(values) < 7).any()
        codes = values[looks_like_code(values) & ~(is_scale & (abs(values) < 10))].tolist()
    return [place for place, label in enumerate(labels) if says_no_answer(label) or numbers[place] in codes]


def numbers_of(factor: Factor) -> list[float | None]:
    """The number behind each category, if it has one."""
    return [*factor.coded_as] or [as_number(factor.text_codes.get(key(label), label)) for label in factor.labels]


def note_numbers(column: Measured, notes: list[str]) -> None:
    """Times and identifiers may lie far apart, so a gap alone makes no code of one."""
    _note(column.name, [number_label(code) for code in suspect_numbers(column, strays=False)], notes)


def note_categories(factor: Factor, weights: Floats | None, notes: list[str]) -> None:
    _note(factor.name, [factor.labels[place] for place in suspect_categories(factor, weights)], notes)


def _note(name: str, suspects: list[str], notes: list[str]) -> None:
    if suspects:
        notes.append(
            f"In {name!r}, {listing(suspects, 12)} may stand for a missing answer, but was analysed as a real value. "
            "If it is not one, list it in `missing`."
        )
