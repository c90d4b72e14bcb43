"""The words of --where and --recode, as the keywords' data."""

import re
from typing import Any

from maihda.errors import MaihdaError

_LIMITS = {">=": "min", ">": "above", "<=": "max", "<": "below"}
_CONDITION = re.compile(r"(.+?)\s*(!=|>=|<=|==|=|>|<)\s*(.+)", re.DOTALL)
_END = r"([-+]?[0-9][0-9-]*(?:\.[0-9]+)?)?"  # a number or a day
_RANGE = re.compile(rf"{_END}\.\.{_END}")
_RECODING = re.compile(r'([^:]+):(.+?)(?<![<>])=("[^"]*"|(?:[<>]=|[^=])+)')
_VALUE = re.compile(r'"([^"]*)"|((?:[^,]|, )+)')  # a comma before a space is part of a name: Black, non-Hispanic


def conditions(words: list[str]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for word in words:
        if not (match := _CONDITION.fullmatch(word.strip())):
            raise MaihdaError(
                f"--where cannot read {word!r}. Write it like sex=Female, country=UK,FR or age=18..64, and put quotes "
                "around a condition with a space, <, > or !, like 'age>=18'."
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
                f"--recode cannot read {word!r}. Write column:old=new, like 'race:Mexican,Other Hispanic=Hispanic'."
            )
        column, olds, new = (part.strip() for part in match.groups())
        found.setdefault(column, {}).setdefault(new.strip('"'), []).extend(_values(olds))
    return found


def _values(text: str) -> list[str]:
    return [(quoted or bare).strip() for quoted, bare in _VALUE.findall(text)]
