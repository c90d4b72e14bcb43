"""Sampling weights: as given, for describing the population, and scaled, for the likelihood."""

from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats
from maihda.data.sample import Sample
from maihda.errors import MaihdaError

FEW_PEOPLE = 10
MOST_PEOPLE = 1e12  # beyond this, rounding swamps the likelihood


class Weights(NamedTuple):
    """The weight of each person whom a row stands for. None means that all are one."""

    given: Floats | None = None  # (rows,), with a mean of one
    scaled: Floats | None = None  # (rows,)
    kish_sizes: Floats | None = None  # (strata,): how many people of equal weight would give as precise a mean


def weigh(sample: Sample, scaling: str, design_effects: Floats | None) -> Weights:
    """Scale the weights as `weight_scaling` says, and divide each stratum's by its design effect."""
    raw = sample.survey.weights if sample.survey else None
    given = scaled = kish_sizes = None
    if raw is not None and (np.ptp(raw) > 0 or scaling == "none"):
        people, given = sample.headcount, raw / np.average(raw, weights=sample.observations)
        totals = np.bincount(sample.stratum, people * given)
        kish_sizes = totals**2 / np.bincount(sample.stratum, people * given * given)
        if scaling in ("effective", "size"):
            wanted = kish_sizes if scaling == "effective" else np.bincount(sample.stratum, people)
            scaled = given * (wanted / totals)[sample.stratum]
        else:
            scaled = raw if scaling == "none" else raw / np.average(raw, weights=people)
            _refuse_unfit(scaling, scaled, people, sample.n_strata)
    if design_effects is not None:
        scaled = (1.0 if scaled is None else scaled) / design_effects[sample.stratum]
    return Weights(given, scaled, kish_sizes)


def _refuse_unfit(scaling: str, weights: Floats, people: Floats, strata: int) -> None:
    """Refuse weights that a fit cannot bear unless they are scaled within each stratum."""
    total = float(weights @ people)
    if total**2 / (weights**2 @ people) < min(FEW_PEOPLE, people.sum() / 10):
        raise MaihdaError(
            f"A few weights dwarf the rest, so with weight_scaling={scaling!r} the model would rest on fewer than "
            f"{FEW_PEOPLE} people. Check the weights for a mistake or a missing-value code, or remove "
            "`weight_scaling`.",
            keyword="weight_scaling",
        )
    if scaling == "none" and not strata < total <= MOST_PEOPLE:
        raise MaihdaError(
            f"With weight_scaling='none' the weights count as people, and they sum to {total:.3g}, which is too "
            f"{'many' if total > strata else f'few for {strata:,} strata'}. Remove `weight_scaling`.",
            keyword="weight_scaling",
        )
