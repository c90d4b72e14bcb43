"""The conditions of `where`. They are data, and nothing in them is evaluated as code."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from numbers import Real
from typing import Any

from maihda.errors import MaihdaError, unknown
from maihda.spec.values import Value, as_tuple, as_value, is_name

LIMITS = {"min": "at least", "above": "above", "max": "at most", "below": "below"}


@dataclass(frozen=True)
class Condition:
    """What a row's cell must be for the row to be kept. Every part that is given must hold."""

    values: tuple[Value, ...] = ()
    excluded: tuple[Value, ...] = ()
    limits: tuple[tuple[str, float | date], ...] = ()  # each with its key in LIMITS

    @property
    def has_dates(self) -> bool:
        return any(isinstance(limit, date) for _, limit in self.limits)


def as_conditions(given: Any) -> dict[str, Condition]:
    if not isinstance(given, Mapping) or not all(map(is_name, given)):
        raise MaihdaError(
            "`where` takes values by column, never an expression: write it like {'sex': 'Female', 'age': {'min': 18}}.",
            keyword="where",
        )
    return {name: _condition(name, condition) for name, condition in given.items()}


def written_conditions(conditions: Mapping[str, Condition]) -> dict[str, dict[str, Any]]:
    """The conditions as a user writes them, with days as text."""
    return {
        name: {part: list(values) for part, values in (("in", each.values), ("not", each.excluded)) if values}
        | {part: str(limit) if isinstance(limit, date) else limit for part, limit in each.limits}
        for name, each in conditions.items()
    }


def _condition(name: str, given: Any) -> Condition:
    if isinstance(given, Condition):
        return given
    is_pair = isinstance(given, tuple) and len(given) == 2 and all(isinstance(end, Real | date | None) for end in given)
    if is_pair or isinstance(given, range | slice):
        raise MaihdaError(
            f"In `where`, {given!r} for {name!r} could be a range or single values. "
            "Write a range like {'min': 18, 'max': 64}, and values as a list.",
            keyword="where",
            column=name,
        )
    parts = given if isinstance(given, Mapping) else {"in": given}
    for part in parts:
        if part not in ("in", "not", *LIMITS):
            raise unknown("condition in `where` called", part, (*LIMITS, "in", "not"), keyword="where", column=name)
    values, excluded = (_listed(parts.get(part)) for part in ("in", "not"))
    limits = tuple([(part, _limit(name, parts[part])) for part in LIMITS if parts.get(part) is not None])
    if not (values or excluded or limits) or ("in" in parts and not values):
        raise MaihdaError(
            f"`where` gives no values for {name!r}. Name those to keep, or remove the column.",
            keyword="where",
            column=name,
        )
    if len({type(limit) for _, limit in limits}) > 1:
        raise MaihdaError(
            f"In `where`, the limits for {name!r} must be all numbers or all dates.", keyword="where", column=name
        )
    return Condition(values, excluded, limits)


def _listed(given: Any) -> tuple[Value, ...]:
    values = sorted(given, key=str) if isinstance(given, set | frozenset) else as_tuple("where", given)
    return tuple([str(value) if isinstance(value, date) else as_value("where", value) for value in values])


def _limit(name: str, given: Any) -> float | date:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(str(given))):
            return number
    with contextlib.suppress(ValueError):
        return date.fromisoformat(str(given).strip().removesuffix(" 00:00:00"))
    raise MaihdaError(
        f"In `where`, a limit for {name!r} must be a number or a day such as 2020-03-25, not {given!r}. "
        "For categories, list those to keep.",
        keyword="where",
        column=name,
    )
