"""Keywords' values, from the forms that users write to one form each."""

import math
from collections.abc import Iterable, Mapping
from datetime import date
from functools import partial
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

from maihda.errors import MaihdaError
from maihda.spec.limits import MAX_CATEGORIES

Value = str | int | float | bool  # a cell of the data, as the user names it
_TAKE_SETS = ("event", "missing", "include", "methods")  # in the other keywords, the order matters


def nested_names(context: str) -> tuple[str, ...]:
    """The columns in a context such as school/class, from the outermost."""
    parts = tuple([part.strip() for part in context.split("/")])
    return parts if len(parts) > 1 and all(parts) else (context,)


def as_time(keyword: str, given: Any) -> float | str:
    if isinstance(given, Real) and not isinstance(given, bool) and math.isfinite(given):
        return float(given)
    if isinstance(given, (str, date)) or type(given).__name__ == "datetime64":
        return str(given)
    raise MaihdaError(f"`{keyword}` must be one number or date, not {given!r}.", keyword=keyword)


def is_name(given: Any) -> bool:
    return isinstance(given, str) and bool(given.strip())


def is_whole(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def as_tuple(keyword: str, given: Any) -> tuple[Any, ...]:
    if isinstance(given, (tuple, list)):
        return tuple(given)
    if isinstance(given, Mapping) or (isinstance(given, (set, frozenset)) and keyword not in _TAKE_SETS):
        raise MaihdaError(f"`{keyword}` must be a list, not a {type(given).__name__}.", keyword=keyword)
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, (str, bytes)) else (given,)


def as_value(keyword: str, given: Any) -> Value:
    value = _unboxed(given)
    if not isinstance(value, (str, int, float)):
        raise MaihdaError(f"`{keyword}` needs text or a number, as in the data, but got {given!r}.", keyword=keyword)
    return value


def as_values(keyword: str, given: Any) -> tuple[Value, ...]:
    return tuple([as_value(keyword, value) for value in as_tuple(keyword, given)])


def check_among(keyword: str, name: object, columns: tuple[str, ...]) -> None:
    if name not in columns:
        listed = ", ".join(map(repr, columns))
        raise MaihdaError(
            f"`{keyword}` names {name!r}, but can only apply to these columns of the analysis: {listed}.",
            keyword=keyword,
            column=str(name),
        )


def by_column(keyword: str, given: Any, columns: tuple[str, ...]) -> Mapping[str, Any]:
    if not isinstance(given, (dict, Mapping)):
        raise MaihdaError(
            f"`{keyword}` must say which column it is for, as in {{{columns[0]!r}: ...}}.", keyword=keyword
        )
    for name in given:
        check_among(keyword, name, columns)
    return given


def as_label(keyword: str, column: str, given: Any) -> str:
    if not is_name(given) or "\0" in given:
        raise MaihdaError(
            f"`{keyword}` must give {column!r} some text, such as 'Blood pressure', not {given!r}.",
            keyword=keyword,
            column=column,
        )
    return " ".join(given.split())


def as_recoding(keyword: str, column: str, given: Any) -> dict[Value, Value]:
    """Each old value's new one, from {old: new}, {new: [old, old]} or [{"old": old, "new": new}]."""
    refused = partial(MaihdaError, keyword=keyword, column=column)
    pairs: list[tuple[Any, Any]] = []
    if isinstance(given, Mapping):
        pairs = [
            (right, left) if isinstance(right, list | tuple | set | range) else (left, right)
            for left, right in given.items()
        ]
    elif isinstance(given, list) and all(isinstance(each, Mapping) and set(each) == {"old", "new"} for each in given):
        pairs = [(each["old"], each["new"]) for each in given]
    if not pairs:
        raise refused(f"`{keyword}` for {column!r} must be written like {{'old': 'new'}} or {{'new': ['old', 'old']}}.")
    recoding: dict[Value, Value] = {}
    for olds, new in pairs:
        if new is None or not str(new).strip() or new != new:
            raise refused(f"`{keyword}` gives {olds!r} in {column!r} no name. To drop a value, list it in `missing`.")
        if not (values := as_values(keyword, sorted(olds, key=str) if isinstance(olds, set) else olds)):
            raise refused(f"`{keyword}` lists no values of {column!r} for {new!r}. Name them, or remove it.")
        for old in values:
            if recoding.setdefault(old, as_value(keyword, new)) != new:
                raise refused(f"`{keyword}` gives {old!r} in {column!r} two new values. Choose one.")
    return recoding


def written_recodings(recodings: Mapping[str, Mapping[Value, Value]]) -> dict[str, Any]:
    """The recodings as lists, because a key in JSON or TOML cannot be a number."""
    return {name: [{"old": old, "new": new} for old, new in each.items()] for name, each in recodings.items()}


def plain(value: Any) -> Any:
    """A value made only of the lists, dicts and scalars that JSON and TOML have."""
    if isinstance(value, Mapping):
        return {name: plain(each) for name, each in value.items()}
    return [plain(each) for each in value] if isinstance(value, tuple | list) else _unboxed(value)


def _unboxed(given: Any) -> Any:
    """A NumPy scalar as Python's own."""
    return given.item() if hasattr(given, "item") and getattr(given, "ndim", 1) == 0 else given


def as_cuts(keyword: str, column: str, given: Any) -> tuple[float, ...] | int:
    if is_whole(given):
        if 2 <= given <= MAX_CATEGORIES:
            return int(given)
    else:
        cuts = as_tuple(keyword, given)
        numbers = all(isinstance(cut, Real) and math.isfinite(cut) for cut in cuts)
        if numbers and 0 < len(cuts) < MAX_CATEGORIES and all(low < high for low, high in pairwise(cuts)):
            return tuple(map(float, cuts))
    raise MaihdaError(
        f"`{keyword}` for {column!r} must be a list of finite, ascending cut points, or a number of equal-sized groups "
        f"from 2 to {MAX_CATEGORIES}, not {given!r}.",
        keyword=keyword,
        column=column,
    )


def terms_of(keyword: str, given: Any, strata: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    terms: dict[frozenset[str], tuple[str, ...]] = {}
    for term in as_tuple(keyword, given):
        names = as_tuple(keyword, term.split(":") if isinstance(term, str) and term not in strata else term)
        for name in names:
            check_among(keyword, name, strata)
        if not names or len(set(names)) < len(names) or frozenset(names) in terms:
            raise MaihdaError(
                f"The term {term!r} in `{keyword}` is empty or repeats itself or another. Remove it.", keyword=keyword
            )
        terms[frozenset(names)] = names
    if not terms:
        raise MaihdaError(
            "`effects` is empty. Name at least one dimension, or leave it out for all main effects.", keyword=keyword
        )
    return tuple(terms.values())
