"""The words that follow a flag, as its keyword's data."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from maihda.errors import MaihdaError
from maihda.spec import option_kinds as kinds
from maihda.spec.schema import Option, OptionKind

_LIMITS = {">=": "min", ">": "above", "<=": "max", "<": "below"}
_CONDITION = re.compile(r"(.+?)\s*(!=|>=|<=|==|=|>|<)\s*(.+)", re.DOTALL)
_END = r"([-+]?[0-9][0-9-]*(?:\.[0-9]+)?)?"  # a number or a day
_RANGE = re.compile(rf"{_END}\.\.{_END}")
_NUMBER = r"([-+]?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)?"
_NUMBER_RANGE = re.compile(rf"{_NUMBER}\.\.{_NUMBER}")
_MISSING = re.compile(r"([^<>].*?)\s*(!=|>=|<=|=|[<>](?=\s*[-+]?[0-9.]+$))\s*(.*)", re.DOTALL)
_RECODING = re.compile(r'([^:]+):(.+?)(?<![<>])=("[^"]*"|(?:[<>]=|[^=])+)')
_VALUE = re.compile(r'"([^"]*)"|((?:[^,]|, )+)')  # a comma before a space is part of a name: Black, non-Hispanic


def keywords_of(flags: Mapping[str, Any], options: Mapping[str, Option]) -> dict[str, Any]:
    """Those of the typed flags that are among `options`, as keywords."""
    keywords = {name: flags[name] for name in options if name in flags}
    for name, words in keywords.items():
        if read := _READERS.get(options[name].kind):
            keywords[name] = read(f"--{name.replace('_', '-')}", words)
    return keywords


def conditions(words: list[str]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for word in words:
        if not (match := _CONDITION.fullmatch(word.strip())):
            raise MaihdaError(
                f"--where cannot read {word!r}. Write it like sex=Female, country=UK,FR or age=18..64, and put double "
                'quotes around a condition with a space, <, > or !, like "age>=18".'
            )
        column, sign, text = match.groups()
        parts = found.setdefault(column, {})
        if sign in _LIMITS:
            limits = {_LIMITS[sign]: text}
        elif sign != "!=" and (ends := _RANGE.fullmatch(text)):
            limits = _limits(ends)
        else:
            parts.setdefault("not" if sign == "!=" else "in", []).extend(_values(text))
            continue
        if parts.keys() & limits.keys():
            raise MaihdaError(f"--where gives {column!r} the same limit twice. Give it one range.")
        parts |= limits
    return found


def recodings(words: list[str]) -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = {}
    for word in words:
        if not (match := _RECODING.fullmatch(word.strip())):
            raise MaihdaError(
                f'--recode cannot read {word!r}. Write column:old=new, like "race:Mexican,Other Hispanic=Hispanic".'
            )
        column, olds, new = (part.strip() for part in match.groups())
        found.setdefault(column, {}).setdefault(new.strip('"'), []).extend(_values(olds))
    return found


def missing_codes(words: list[str]) -> list[Any] | dict[str, list[Any]]:
    """Codes for all columns, or by column. Nothing after a column's = says that it has none."""
    matches = [_MISSING.fullmatch(word.strip()) for word in words]
    if not any(matches):
        return [code for word in words for code in _codes(word)]
    found: dict[str, list[Any]] = {}
    for word, match in zip(words, matches, strict=True):
        if not match:
            raise MaihdaError(
                f"--missing cannot read {word!r} beside codes for one column. Write each like bmi=-9,999.",
                keyword="missing",
            )
        column, sign, text = match.groups()
        codes = found.setdefault(column, [])
        if sign in _LIMITS:
            codes.append({_LIMITS[sign]: text})
        elif sign == "!=":
            codes.append({"not": _values(text)})
        elif text != "[]":
            codes += _codes(text)
    return found


def _codes(text: str) -> list[Any]:
    codes: list[Any] = []
    for value in _values(re.sub(r"(?<=[0-9]), +(?=-?[0-9])", ",", text)):  # 7, 9 is two codes as well
        if (ends := _NUMBER_RANGE.fullmatch(value)) and any(ends.groups()):
            codes.append(_limits(ends))
        else:
            codes.append(value)
    return codes


def _values(text: str) -> list[str]:
    return [(quoted or bare).strip() for quoted, bare in _VALUE.findall(text)]


def _limits(ends: re.Match[str]) -> dict[str, str]:
    return {part: end for part, end in zip(("min", "max"), ends.groups(), strict=True) if end}


def _priors(words: list[str]) -> Path | dict[str, str]:
    if len(words) == 1 and words[0].lower().endswith(".json"):
        return Path(words[0]).expanduser()
    priors = {}
    for word in words:
        term, _, prior = (part.strip() for part in word.rpartition("~"))  # a category may have a ~ in it
        if not term:
            raise MaihdaError(
                f'--priors cannot read {word!r}. Quote each prior, like "sex=Male~normal(0.2, 0.1)", '
                "or name one .json file of earlier results."
            )
        if term in priors:
            raise MaihdaError(f"--priors names {term!r} twice. Name it once.")
        priors[term] = prior
    return priors


def _selection(flag: str, words: list[str]) -> dict[str, list[object]]:
    """A dimension is repeated for several categories, because a category may have a comma in it."""
    selection: dict[str, list[object]] = {}
    for word in words:
        for dimension, category in by_column(flag, "sex=Male", [word], str).items():
            selection.setdefault(dimension, []).append(category)
    return selection


def by_column(flag: str, example: str, words: list[str], read: Callable[[str], object]) -> dict[str, object]:
    values = {}
    for word in words:
        try:
            column, text = word.split("=", 1)
            value = read(text)
        except ValueError:
            raise MaihdaError(f"{flag} cannot read {word!r}. Write it like {example}.") from None
        if column in values:
            raise MaihdaError(f"{flag} names {column!r} twice. Name it once, like {example}.")
        values[column] = value
    return values


def _bins(text: str) -> int | list[float]:
    """A lone number is a cut point: age=65 must not make 65 groups."""
    groups = re.fullmatch(r"(\d+) ?groups", text)
    return int(groups[1]) if groups else [float(cut) for cut in text.split(",")]


_READERS: dict[OptionKind, Callable[[str, list[str]], object]] = {  # the other kinds take their words as they are
    kinds.CONDITIONS: lambda _, words: conditions(words),
    kinds.RECODINGS: lambda _, words: recodings(words),
    kinds.CODES: lambda _, words: missing_codes(words),
    kinds.PRIORS: lambda _, words: _priors(words),
    kinds.CATEGORY_BY_COLUMN: lambda flag, words: by_column(flag, "sex=Male", words, str),
    kinds.TEXT_BY_COLUMN: lambda flag, words: by_column(flag, '"sbp=blood pressure"', words, str),
    kinds.CUTS: lambda flag, words: by_column(flag, "age=40,60 or income=4groups", words, _bins),
    kinds.SELECTION: _selection,
}
