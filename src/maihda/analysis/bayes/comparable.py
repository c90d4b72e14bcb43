"""Whether an earlier study measured the same things as this one, so that its results can be priors."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from maihda.analysis.sample.table_one import characteristics
from maihda.data.cleaning.labels import as_number, key
from maihda.errors import MaihdaError
from maihda.model.pair import Pair

# A change of unit multiplies the size of the values and their spread alike, by 2.2 for pounds and kilograms. Two
# populations may differ in one of these, and somewhat in both, without it.
_SIZE_RATIO, _SPREAD_RATIO = 2.0, 1.5
_TIME_RATIO = 6.0  # follow-up may be several times as long, but weeks have 7 days and years 12 months


class _Scale(NamedTuple):
    mean: float
    sd: float


def check_outcome(earlier: Mapping[str, Any], pair: Pair) -> None:
    """Refuse a study of another outcome, family, link, event, order of categories or unit."""
    outcome, about = pair.cells.sample.outcome, earlier["overview"]
    if (about["family"], about["link"]) != (outcome.family, link := outcome.transform or outcome.link):
        raise _refusal(
            f"The earlier study is {about['family']} with a {about['link']} link, and this one {outcome.family} with a "
            f"{link} link",
            "Analyse both alike",
        )
    if key(about["outcome"]) != key(outcome.name):
        raise _refusal(
            f"The earlier study's outcome is {about['outcome']!r}, and this one's {outcome.name!r}",
            "If they are the same measurement, give the columns one name",
        )
    theirs = _cases(about["event"], about["event_was_named"], outcome.name)
    if theirs != _cases(outcome.event, bool(pair.spec.event), outcome.name):
        raise _refusal(
            f"In the earlier study a case is {about['event']!r}, and in this one {outcome.event!r}",
            "Give both the same `event`",
        )
    if about["unit"] != (unit := pair.cells.response.unit):
        raise _refusal(
            f"The earlier study estimates a {about['unit']}, and this one a {unit}",
            "Give both an `exposure`, or neither",
        )
    if outcome.labels and not _is_same_order(earlier["coefficients"], outcome.labels):
        raise _refusal(
            f"The earlier study has other categories of {outcome.name!r}, or has them in another order",
            "Give both the same `order`",
        )


def check_scales(earlier: Mapping[str, Any], pair: Pair, numeric: Iterable[str]) -> None:
    """Refuse a study in which the outcome, or one of the `numeric` columns, is clearly in another unit."""
    sample, theirs = pair.cells.sample, earlier.get("characteristics", ())
    ours = characteristics(pair.cells).to_dicts()
    if sample.outcome.family == "gaussian" and not sample.outcome.transform:  # on a log scale a unit only shifts
        _check_scale(sample.outcome.name, _outcome_scale(theirs), _outcome_scale(ours), _SIZE_RATIO, _SPREAD_RATIO)
    for name in numeric:
        limits = (1, _TIME_RATIO) if sample.time and name == sample.time.name else (_SIZE_RATIO, _SPREAD_RATIO)
        _check_scale(name, _column_scale(theirs, name), _column_scale(ours, name), *limits)


def _refusal(difference: str, remedy: str) -> MaihdaError:
    return MaihdaError(
        f"{difference}, so its results cannot be priors. {remedy}, or state a prior for each term.", keyword="priors"
    )


def _cases(event: str | None, was_named: bool, outcome: str) -> set[str]:
    """The values that count as a case. The 1, true or yes of a pair and a count of cases all mean the same."""
    if event is None or not was_named or key(event) in ("1", "true", "yes", key(outcome)):
        return set()
    return set(map(key, event.split(" or ")))


def _is_same_order(coefficients: Sequence[Mapping[str, Any]], labels: Sequence[str]) -> bool:
    """Whether the categories that both studies have run the same way. Either may lack a rare one."""
    terms = [row["term"] for row in coefficients if row["model"] == "null" and not row["variable"]]
    cuts = [term.removeprefix("threshold ") for term in terms if term.startswith("threshold ")]
    theirs = list(dict.fromkeys(key(label) for cut in cuts for label in cut.split("|")))
    ours = [key(part) for label in labels for part in label.split("|")]
    positions = [theirs.index(label) for label in dict.fromkeys(ours) if label in theirs]
    return len(positions) >= 2 and all(low < high for low, high in pairwise(positions))


def _outcome_scale(table: Sequence[Mapping[str, Any]]) -> _Scale | None:
    rows = [row for row in table if row["role"] == "sample" and row["outcome_sd"]]
    return _Scale(rows[0]["outcome"], rows[0]["outcome_sd"]) if rows else None


def _column_scale(table: Sequence[Mapping[str, Any]], name: str) -> _Scale | None:
    """A column's scale in a study's Table 1, which lists a few values one by one. Small cells may have hidden it."""
    rows = [row for row in table if row["variable"] == name]
    if len(rows) == 1 and rows[0]["sd"]:
        return _Scale(rows[0]["mean"], rows[0]["sd"])
    values = [value for row in rows if (value := as_number(row["category"] or "")) is not None]
    if len(values) < 2:
        return None
    return _Scale(statistics.fmean(values), statistics.pstdev(values))  # how common each is says nothing of the unit


def _check_scale(name: str, theirs: _Scale | None, ours: _Scale | None, size: float, spread: float) -> None:
    if theirs is None or ours is None:
        return
    narrow, wide = sorted((theirs, ours), key=lambda scale: scale.sd)
    if wide.sd > spread * narrow.sd and math.hypot(*wide) > size * math.hypot(*narrow):
        raise _refusal(
            f"{name!r} has a mean of {theirs.mean:.3g} and an SD of {theirs.sd:.3g} in the earlier study, but "
            f"{ours.mean:.3g} and {ours.sd:.3g} in this one. That suggests another unit",
            "Convert the column to the earlier study's unit",
        )
