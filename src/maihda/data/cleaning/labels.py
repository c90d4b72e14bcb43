"""When two pieces of text are the same category, and which comes first."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

GAPS = frozenset({"", "NA", "na", "."})
OTHER_GAPS = frozenset(  # what programs write for a missing value; reading these as gaps is noted
    {"N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "#NULL!", "\\N"}
    | {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"}  # a spreadsheet's errors
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}
)
ALL_GAPS = GAPS | OTHER_GAPS
_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u2060\ufeff"))
_TYPOGRAPHY = str.maketrans("‘’“”–—−", "''\"\"---")  # what a spreadsheet's autocorrection changes
_PLAIN_NUMBER = re.compile(r"\+?(-?)0*([0-9]+)(?:(?:\.|,(?![0-9]{3}$))([0-9]*?)0*)?")
_DIGITS = re.compile(r"([0-9]{1,30}(?:\.[0-9]+)?)")
_THOUSANDS = re.compile(r"(?<=[0-9]),(?=[0-9]{3}(?![0-9]))")
_BELOW = re.compile(r"(?:<=?|≤|under|below|less than|up to) ?(?=\W?[0-9])")
_ABOVE = re.compile(r"(?:>=?|≥|over|above|more than) ?(?=\W?[0-9])")


@lru_cache(maxsize=4096)
def tidy(text: str) -> str:
    """Text without stray spaces, and with each accented letter in one form."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    return tidy(unicodedata.normalize("NFKC", text)).casefold().translate(_TYPOGRAPHY)


def number_label(number: object) -> str:
    text = str(number)
    return "0" if text == "-0.0" else text.removesuffix(".0")


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    """What all spellings of one category share: `Female` and `female `, or `1` and `1.0`."""
    folded = fold(text)
    if folded.endswith(".") and folded[-2:-1].isalpha():
        return folded[:-1]
    if number := _PLAIN_NUMBER.fullmatch(folded):
        sign, whole, fraction = number.groups()
        return sign + whole + (f".{fraction}" if fraction else "")
    return folded


@lru_cache(maxsize=4096)
def as_number(text: str) -> float | None:
    """The value of a label that is a plain number."""
    canonical = key(text)
    return float(canonical) if _PLAIN_NUMBER.fullmatch(canonical) else None


@lru_cache(maxsize=4096)
def natural_order(text: str) -> tuple[object, ...]:
    """Sorts numbers by value, also within text: `<5`, `5-9`, `10-14`, `>14`."""
    if (number := as_number(text)) is not None:
        return (("", number, ""), 0, text)
    folded, side = _THOUSANDS.sub("", fold(text)), 0
    for pattern, direction in ((_BELOW, -1), (_ABOVE, 1)):
        if prefix := pattern.match(folded):
            folded, side = folded[prefix.end() :], direction
    parts = _DIGITS.split(folded)
    pieces = [float(part) if i % 2 else part for i, part in enumerate(parts)]
    if side:  # before or after every range that starts with this number
        pieces[2:] = ["" if side < 0 else "\U0010ffff"]
    return (tuple(pieces), side, text)


def listing(labels: Sequence[str], most: int = 6) -> str:
    """Some labels, quoted, for a message."""
    return ", ".join(map(repr, labels[:most])) + (f" and {len(labels) - most:,} more" if len(labels) > most else "")
