"""The entries of `missing`: values and ranges that mean no answer, and values that only look as if they did."""

import operator
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any

from maihda.errors import MaihdaError, unknown
from maihda.spec.conditions import LIMITS
from maihda.spec.values import Value, as_tuple, as_value, as_values, by_column

_MEETS = {"min": operator.ge, "above": operator.gt, "max": operator.le, "below": operator.lt}


@dataclass(frozen=True)
class Range:
    """The numbers that meet every limit."""

    limits: tuple[tuple[str, float], ...]  # each with its key in LIMITS

    def holds(self, numbers: Any) -> Any:
        """Whether a number, or each of an array of them, is in the range."""
        inside = True
        for part, limit in self.limits:
            inside = _MEETS[part](numbers, limit) & inside
        return inside


@dataclass(frozen=True)
class RealValues:
    """Values that are real answers, however they look. If it names none, that goes for every likely code."""

    values: tuple[Value, ...]


Code = Value | Range | RealValues


def as_missing(given: Any, columns: tuple[str, ...]) -> tuple[Code, ...] | dict[str, tuple[Code, ...]]:
    if isinstance(given, Mapping) and not is_range(given, columns):
        named = by_column("missing", given, columns)
        return {name: _codes(codes) for name, codes in named.items() if codes is not None}
    return _codes(given)


def is_range(given: Mapping[str, Any], columns: Container[str]) -> bool:
    """Whether the keys are limits, and not columns that happen to be called `min` or `max`."""
    return bool(given) and all(part in LIMITS and part not in columns for part in given)


def as_written(code: Code) -> Any:
    """An entry as a user writes it."""
    if isinstance(code, Range):
        return {part: int(limit) if limit.is_integer() else limit for part, limit in code.limits}
    return {"not": list(code.values)} if isinstance(code, RealValues) else code


def written_missing(codes: tuple[Code, ...] | Mapping[str, tuple[Code, ...]]) -> Any:
    """The whole keyword as a user writes it."""
    if isinstance(codes, Mapping):
        return {name: written_missing(each) for name, each in codes.items()}
    return [as_written(code) for code in codes]


def _codes(given: Any) -> tuple[Code, ...]:
    codes: list[Code] = []
    for entry in [given] if isinstance(given, Mapping) else as_tuple("missing", given):
        if isinstance(entry, Mapping):
            codes += _parts(entry)
        else:
            codes.append(entry if isinstance(entry, Range | RealValues) else as_value("missing", entry))
    return tuple(codes)


def _parts(entry: Mapping[str, Any]) -> list[Code]:
    for part in entry:
        if part not in (*LIMITS, "in", "not"):
            raise unknown("condition in `missing` called", part, (*LIMITS, "in", "not"), keyword="missing")
    codes: list[Code] = list(as_values("missing", entry.get("in")))
    if limits := {part: _limit(entry[part]) for part in LIMITS if entry.get(part) is not None}:
        lower = [limits[part] for part in ("min", "above") if part in limits]
        upper = [limits[part] for part in ("max", "below") if part in limits]
        if lower and upper and max(lower) > min(upper):
            raise MaihdaError(
                f"In `missing`, the range from {max(lower):g} to {min(upper):g} is empty. Put the lower end first.",
                keyword="missing",
            )
        codes.append(Range(tuple(limits.items())))
    if "not" in entry:
        codes.append(RealValues(as_values("missing", entry["not"])))
    if not codes:
        raise MaihdaError("A range in `missing` needs an end, as in {'min': -9, 'max': -1}.", keyword="missing")
    return codes


def _limit(given: Any) -> float:
    try:
        return float(str(given))
    except ValueError:
        raise MaihdaError(f"A range in `missing` must end in numbers, not {given!r}.", keyword="missing") from None
