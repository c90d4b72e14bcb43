"""The words of --where, --recode and --missing, as the keywords' data."""

import re
from typing import Any

from maihda.errors import MaihdaError

_LIMITS = {">=": "min", ">": "above", "<=": "max", "<": "below"}
_CONDITION = re.compile(r"(.+?)\s*(!=|>=|<=|==|=|>|<)\s*(.+)", re.DOTALL)
_END = r"([-+]?[0-9][0-9-]*(?:\.[0-9]+)?)?"  # a number or a day
_RANGE = re.compile(rf"{_END}\.\.{_END}")
_NUMBER = r"([-+]?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)?"
_NUMBER_RANGE = re.compile(rf"{_NUMBER}\.\.{_NUMBER}")
_MISSING = re.compile(r"([^<>].*?)\s*(!=|>=|<=|=|[<>](?=\s*[-+]?[0-9.]+$))\s*(.*)", re.DOTALL)
_RECODING = re.compile(r'([^:]+):(.+?)(?<![<>])=("[^"]*"|(?:[<>]=|[^=])+)')
_VALUE = re.compile(r'"([^"]*)"|((?:[^,]|, )+)')  # a comma before a space is part of a name: Black, non-Hispanic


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
            limits = {part: end for part, end in zip(("min", "max"), ends.groups(), strict=True) if end}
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
            codes.append({part: end for part, end in zip(("min", "max"), ends.groups(), strict=True) if end})
        else:
            codes.append(value)
    return codes


def _values(text: str) -> list[str]:
    return [(quoted or bare).strip() for quoted, bare in _VALUE.findall(text)]
