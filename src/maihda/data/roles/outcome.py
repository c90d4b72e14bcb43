"""The outcome: its family, its event or order, and the checks that each family needs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from maihda.arrays import Floats, or_ones
from maihda.data.cleaning.columns import SAS_ZEROS, Coded, Column, Measured, Rows, sas_zeros_note
from maihda.data.cleaning.labels import as_number, key, listing, number_label
from maihda.data.roles.predictors import find_category, require_category
from maihda.data.sample import Factor, Outcome
from maihda.errors import Answer, MaihdaError
from maihda.spec import FAMILIES, MAX_ORDINAL_CATEGORIES, Spec, check_family

_YES, _NO = {"1", "yes", "y", "true", "t"}, {"0", "no", "n", "false", "f"}
_MAX_COUNT = 2.0**53  # whole numbers are exact up to here
_RATING_POINTS = 11


def make_outcome(column: Column, spec: Spec, rows: Rows, trials: Floats | None, exposure: Floats | None) -> Outcome:
    family = spec.implied_family or _detect_family(column, rows)
    if not spec.implied_family:
        check_family(spec, family)
    name, kind, link = column.name, FAMILIES[family].values, spec.link or FAMILIES[family].links[0]
    if kind == "ordered":
        return _ordinal(_categories(column, spec, rows), column, spec, family, link, rows.notes)
    if kind == "cases" and trials is None:
        return _binary(_categories(column, spec, rows), spec, family, link, rows)

    assert isinstance(column, Measured)
    low, high = column.span(rows)
    values = column.floats() if kind == "measurements" else counts(column, rows)
    if trials is not None:
        column.refuse(values > trials, rows, f"that is more than its number of trials in {spec.trials!r}")
        if high == 0 or (values == trials).all():
            raise _constant(name, "no events" if high == 0 else "as many events as trials")
        return Outcome(name, family, link, values, trials=trials, event=name)
    if low == high and (exposure is None or high == 0):
        raise _constant(name, f"the value {number_label(low)}")
    if spec.transform:
        if low <= 0:
            _refuse_logarithm(column, rows)
        return Outcome(name, family, link, np.log(values), transform=spec.transform)
    if not spec.implied_family:
        _note_other_family(column, low, high, rows.notes)
    return Outcome(name, family, link, values, exposure=exposure)


def counts(column: Measured, rows: Rows) -> Floats:
    """A column of whole numbers from zero up."""
    low, high = column.span(rows)
    values = column.floats()
    if low < 0:
        column.refuse(values < 0, rows, "a count cannot be negative. Correct it, or list it in `missing`")
    if high > _MAX_COUNT:
        column.refuse(values > _MAX_COUNT, rows, "that is too large for a count. Correct it, or list it in `missing`")
    if column.values.dtype.kind == "f":
        reason = "a count must be a whole number. Give counts, and not proportions, rates or sampling weights"
        column.refuse(values != np.rint(values), rows, reason)
    return values


def exposures(column: Measured, rows: Rows) -> Floats:
    if column.span(rows)[0] <= 0:
        column.refuse(column.values <= 0, rows, "an exposure must be above zero. Correct it, or list it in `missing`")
    return column.floats()


def _refuse_logarithm(column: Measured, rows: Rows) -> None:
    people = or_ones(rows.weights, len(column.values))
    zeros, negative = people[column.values == 0].sum(), people[column.values < 0].sum()
    kinds = [
        f"{count:,.0f} {kind}{'' if count == 1 else 's'}"
        for count, kind in ((zeros, "zero"), (negative, "negative value"))
        if count
    ]
    written = f", counting {SAS_ZEROS}" if sas_zeros_note(column.name) in rows.notes else ""
    reason = (
        f"only a value above zero has a logarithm. It has {' and '.join(kinds)}{written}. "
        "Remove `transform`, or if they are not real values list them in `missing`"
    )
    column.refuse(column.values <= 0, rows, reason)


def _cases(labels: Sequence[str]) -> list[Answer]:
    """An answer for each category that could be the event, unless they are too many to choose from."""
    choices = labels if len(labels) <= _RATING_POINTS else ()
    return [Answer(f"{label!r} counts as a case", {"event": label}) for label in choices]


def _constant(name: str, what: str) -> MaihdaError:
    return MaihdaError(
        f"The outcome {name!r} is constant: every analysed row has {what}, so there is nothing to explain. "
        "Check the column, and which rows were dropped as missing.",
        column=name,
    )


def _detect_family(column: Column, rows: Rows) -> str:
    if isinstance(column, Coded) or column.is_words(rows):
        coded = column.coded()
        labels = coded.factor(None, []).labels
        if len(labels) <= 2:
            return "binomial"
        if isinstance(column, Coded) and column.ordered:
            return "ordinal"
        raise MaihdaError(
            f"The outcome {column.name!r} has {len(labels)} categories: {listing(labels)}. Name those that count as a "
            "case in `event`, list them from low to high in `order`, or list the non-answers in `missing`.",
            keyword="event",
            column=column.name,
            answers=_cases(labels),
        )
    low, high = column.span(rows, "; if the values are categories, give `event` or `order`")
    if len(set(column.values[:20].tolist())) > 2:  # spares a pass over a continuous outcome
        return "gaussian"
    return "binomial" if ((column.values == low) | (column.values == high)).all() else "gaussian"


def _note_other_family(column: Measured, low: float, high: float, notes: list[str]) -> None:
    values = column.values
    if not (low.is_integer() and high.is_integer()) or (values.dtype.kind == "f" and (values % 1).any()):
        return
    if low > 0 and high <= _RATING_POINTS:
        hint = "a rating scale. If it is one, set `family` to ordinal"
    elif high - low < _RATING_POINTS:
        hint = "a rating scale or counts. If so, set `family` to ordinal, or to poisson or negative_binomial"
    elif low == 0:
        hint = "counts. If so, set `family` to poisson or negative_binomial"
    else:
        return
    notes.append(f"{column.name!r} was modelled as a continuous (gaussian) outcome, but it looks like {hint}.")


def _categories(column: Column, spec: Spec, rows: Rows) -> Factor:
    if isinstance(column, Measured) and not (spec.event or spec.order or column.is_words(rows)):
        column.span(rows)
        if spec.family == "binomial" and column.values.dtype.kind == "f":
            reason = "a binary outcome has two values. For proportions give the number of cases, and `trials`"
            column.refuse((column.values > 0) & (column.values < 1), rows, reason)
    factor = column.coded().factor(rows.weights, rows.notes)
    if len(factor.labels) == 1:
        raise _constant(column.name, f"the value {factor.labels[0]!r}")
    return factor


def _binary(factor: Factor, spec: Spec, family: str, link: str, rows: Rows) -> Outcome:
    named = [value for value in spec.event if not rows.is_part or find_category(factor, value) is not None]
    if spec.event and not named:
        raise _constant(factor.name, "no events")
    events = sorted({require_category(factor, value, "event") for value in named}) or [_usual_event(factor)]
    others = [label for code, label in enumerate(factor.labels) if code not in events]
    if not others:
        raise MaihdaError(
            f"`event` lists every value of {factor.name!r}, so every row would be a case. List fewer.",
            keyword="event",
            column=factor.name,
            answers=_cases(factor.labels),
        )
    if len(others) > 1:
        rows.notes.append(f"In {factor.name!r}, {listing(others, 12)} all count as non-cases.")
    is_event = np.zeros(len(factor.labels))
    is_event[events] = 1
    event = " or ".join(factor.labels[code] for code in events)
    return Outcome(factor.name, family, link, is_event.take(factor.codes), event=event)


def _usual_event(factor: Factor) -> int:
    """The 1, true or yes of a pair whose other half is 0, false or no, by label or by code if they agree."""
    if len(factor.labels) > 2:
        raise MaihdaError(
            f"A binary outcome has two values, but {factor.name!r} has {len(factor.labels)}: {listing(factor.labels)}. "
            "Name the cases in `event`, list non-answers in `missing`, or give `trials` if these are numbers of cases.",
            keyword="event",
            column=factor.name,
            answers=_cases(factor.labels),
        )
    spellings = [[key(label) for label in factor.labels], [number_label(code) for code in factor.coded_as]]
    spellings.append([key(factor.text_codes.get(label, "")) for label in spellings[0]])
    votes = {i for pair in spellings for i in (0, 1) if pair and pair[i] in _YES and pair[1 - i] in _NO}
    if len(votes) != 1:
        first, second = factor.labels
        raise MaihdaError(
            f"The outcome {factor.name!r} has the values {first!r} and {second!r}, and it is not clear which is a "
            "case. Name it in `event`, or set `family` to gaussian if they are measurements.",
            keyword="event",
            column=factor.name,
            answers=_cases(factor.labels),
        )
    return votes.pop()


def _ordinal(factor: Factor, column: Column, spec: Spec, family: str, link: str, notes: list[str]) -> Outcome:
    name, size = factor.name, len(factor.labels)
    if size > MAX_ORDINAL_CATEGORIES:
        raise MaihdaError(
            f"The outcome {name!r} has {size} different values, and the limit for an ordinal outcome is "
            f"{MAX_ORDINAL_CATEGORIES}. Merge some, or set `family` to gaussian.",
            keyword="family",
            column=name,
        )
    numbers = factor.coded_as or [as_number(label) for label in factor.labels]
    order = list(range(size))
    if spec.order:
        order = _given_order(factor, spec, notes)
    elif None in numbers and not (isinstance(column, Coded) and column.ordered):
        raise MaihdaError(
            f"The order of {listing(factor.labels)} in {name!r} is unknown. List them in `order`.",
            keyword="order",
            column=name,
        )
    scores = [number for code in order if (number := numbers[code]) is not None]
    if len(scores) < size or any(low >= high for low, high in pairwise(scores)):
        scores = [float(position) for position in range(1, size + 1)]
    values = np.argsort(order).astype(np.float64).take(factor.codes)
    labels = tuple(factor.labels[code] for code in order)
    return Outcome(name, family, link, values, labels=labels, scores=tuple(scores))


def _given_order(factor: Factor, spec: Spec, notes: list[str]) -> list[int]:
    found = [find_category(factor, value) for value in spec.order]
    order = [code for code in found if code is not None]
    if len(set(order)) < len(order):
        raise MaihdaError(
            f"`order` lists a value of {factor.name!r} twice. List each once, from low to high.",
            keyword="order",
            column=factor.name,
        )
    if unlisted := [label for code, label in enumerate(factor.labels) if code not in order]:
        raise MaihdaError(
            f"The outcome {factor.name!r} has {listing(unlisted)}, which `order` does not list. "
            "Add it to `order`, or to `missing`.",
            keyword="order",
            column=factor.name,
        )
    if absent := [str(value) for value, code in zip(spec.order, found, strict=True) if code is None]:
        notes.append(f"No analysed row has {listing(absent)} in {factor.name!r}, so the scale is modelled without it.")
    return order
