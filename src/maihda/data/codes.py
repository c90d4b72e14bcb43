"""Notes on values that look like a survey's codes for no answer. They stay in the data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maihda.data.columns import Measured
from maihda.data.labels import as_number, key, listing, number_label
from maihda.data.sample import Factor

_HIGH = [(7, 8, 9)] + [
    (*(digit * (10**width - 1) // 9 for digit in (7, 8)), *(10**width - below for below in (4, 3, 2, 1)))
    for width in range(2, 9)
]  # 77, 88 and 96 to 99, and so on
_LOW = {*range(-9, 0), *(-code for codes in _HIGH for code in codes)}
_EXTREMES = _LOW | {code for codes in _HIGH for code in codes}
_NO_ANSWER = frozenset(
    {"missing", "refused", "refusal", "don't know", "dont know", "do not know", "dk", "unknown", "no answer"}
    | {"not applicable", "inapplicable", "not stated", "prefer not to say", "?", "-", "--"}
)


def note_numbers(column: Measured, low: float, high: float, notes: list[str]) -> None:
    _note(column.name, [number_label(code) for code in suspect_numbers(column, low, high)], notes)


def suspect_numbers(column: Measured, low: float, high: float) -> list[float]:
    suspects = [code for code, label in column.value_labels.items() if key(label) in _NO_ANSWER]
    suspects = [code for code in suspects if (column.values == code).any()]
    if low in _EXTREMES or high in _EXTREMES:
        suspects += _likely_codes(column.values, low, high)
    return sorted(set(suspects))


def note_categories(factor: Factor, notes: list[str]) -> None:
    suspects = [label for label in factor.labels if key(label) in _NO_ANSWER]
    numbers = factor.coded_as or [as_number(label) for label in factor.labels]
    values = [number for number in numbers if number is not None]
    if values and (min(values) in _EXTREMES or max(values) in _EXTREMES):
        codes = _likely_codes(np.array(values), min(values), max(values))
        if len(values) < len(numbers):  # beside words, any such number is out of place
            codes = [value for value in values if value in _EXTREMES and not 0 < value < 10]
        suspects += [label for label, number in zip(factor.labels, numbers, strict=True) if number in codes]
    _note(factor.name, list(dict.fromkeys(suspects)), notes)


def _likely_codes(values: NDArray[Any], low: float, high: float) -> list[float]:
    """Customary codes that stand apart from the other values."""
    top = next((codes for codes in _HIGH if high in codes), ())
    is_top = np.isin(values, top) if top else np.zeros(len(values), bool)
    is_bottom = np.isin(values, list(_LOW)) if low in _LOW else np.zeros(len(values), bool)
    rest = values[~(is_top | is_bottom)]
    if not len(rest):
        return []
    least, most = float(rest.min()), float(rest.max())
    apart = max(3, (most - least) / 5)
    found: list[float] = []
    if low in _LOW:
        codes = np.unique(values[is_bottom]).tolist()
        is_scale = codes == list(range(int(low), 0)) and (most <= -2 * low or len(codes) > 4)  # such as -3 to 3
        if (least >= 0 and not is_scale) or (least < 0 and least - low >= apart):
            found += [code for code in codes if code < least]
    if top and (high > 9 or not (rest % 1).any()):
        codes = [code for code in np.unique(values[is_top]).tolist() if code > most]
        first = np.flatnonzero(np.diff([most, *codes]) >= apart)
        found += codes[first[0] :] if len(first) else []
    return found


def _note(name: str, suspects: list[str], notes: list[str]) -> None:
    if suspects:
        notes.append(
            f"In {name!r}, {listing(suspects)} may stand for a missing answer, but was analysed as a real value. "
            "If it is not one, list it in `missing`."
        )
