"""Means of groups that were passed with `frequency`, as if everybody in a group had the mean."""

import math

import numpy as np

from maihda.arrays import Floats, number_groups, number_values
from maihda.data.building.selection import Selection, measured
from maihda.data.questions.question import Question
from maihda.data.sample import Sample
from maihda.errors import Answer
from maihda.spec import FAMILIES, Spec

_SCALE_POINTS = 11  # so few whole numbers are a rating, however they are spread
_SHARED = 0.4  # in a table of frequencies, a stratum has the values of at least this share of all people
_MANY = 5  # so many people do not often agree on a value that hardly anybody else has
_FEW_ROWS = 10  # a table of means seldom has more for each stratum
_CERTAIN = 4.0  # standard errors


def check_frequencies(sample: Sample, chosen: Selection) -> None:
    """Many people can share a value only if values are coarse, and then the strata have much the same ones."""
    spec, stratum = chosen.spec, sample.stratum
    if not spec.frequency or "identical" in spec.confirm or FAMILIES[sample.outcome.family].values != "measurements":
        return
    values, frequency = (measured(chosen.columns[name]).floats() for name in (spec.outcome, spec.frequency))
    if np.median(frequency) < 2:
        return
    codes, distinct = number_values(values)
    if distinct <= _SCALE_POINTS and not (values % 1).any():
        return
    _, pairs = number_groups([(stratum, sample.n_strata), (codes, distinct)])
    with_value, in_stratum = (np.bincount(each, frequency) / frequency.sum() for each in (codes, stratum))
    if with_value[codes[pairs]] @ in_stratum[stratum[pairs]] >= _SHARED:
        return
    if not np.ptp(frequency) and len(values) > _FEW_ROWS * len(in_stratum):  # people's own rows, all multiplied
        return
    deviations = values - (np.bincount(stratum, values * frequency) / np.bincount(stratum, frequency))[stratum]
    are_large = np.quantile(frequency, 0.1) >= _MANY
    is_mostly_between = np.median(frequency) >= _MANY and deviations.var() < values.var() / 2
    if are_large or is_mostly_between or _are_steadier_when_large(deviations, frequency):
        raise _question(spec, is_proportion=values.min() >= 0 and values.max() <= 1)


def _are_steadier_when_large(deviations: Floats, frequency: Floats) -> bool:
    """A mean of more people lies nearer its stratum's mean."""
    if not (deviations.std() and frequency.std()):
        return False
    return bool(np.corrcoef(abs(deviations), frequency**-0.5)[0, 1] * math.sqrt(len(frequency)) > _CERTAIN)


def _question(spec: Spec, *, is_proportion: bool) -> Question:
    remedy = (
        f"For proportions, give the number of cases as the outcome, and {spec.frequency!r} as `trials`."
        if is_proportion
        else "Give one row for each person, or for each value with its count."
    )
    return Question(
        f"The values of {spec.outcome!r} look like means of groups, but `frequency` says that a row stands for "
        f"{spec.frequency!r} identical people. Means hide the differences within their groups, so the VPC would be far "
        f"too high. {remedy} If {spec.frequency!r} is a sampling weight, name it in `weights`.\n"
        "If each row's people really are identical, say so with confirm='identical' or --confirm identical",
        keyword="frequency",
        column=spec.outcome,
        answers=[Answer("Each row's people have exactly its value", {"confirm": [*spec.confirm, "identical"]})],
    )
