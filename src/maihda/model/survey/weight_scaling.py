"""Sampling weights: as given, for describing the population, and scaled, for the likelihood."""

from typing import NamedTuple

import numpy as np

from maihda.arrays import Floats, or_ones
from maihda.data.sample import Sample
from maihda.errors import MaihdaError

FEW_PEOPLE = 10
MOST_PEOPLE = 1e12  # beyond this, rounding swamps the likelihood


class Weights(NamedTuple):
    """Of each person whom a row stands for. None means one."""

    given: Floats | None = None  # with a mean of one
    scaled: Floats | None = None


def shares(sample: Sample) -> Floats:
    """How many distinct people each row stands for. In a panel, a person is shared among their occasions."""
    if sample.person:
        return np.asarray(sample.repeats / np.bincount(sample.person.codes)[sample.person.codes])
    return or_ones(sample.people, len(sample.stratum))


def effective_sizes(sample: Sample, weights: Floats) -> Floats:
    """Kish's, of each stratum."""
    weighted = shares(sample) * weights
    return np.asarray(np.bincount(sample.stratum, weighted) ** 2 / np.bincount(sample.stratum, weighted * weights))


def weigh(sample: Sample, scaling: str, design_effects: Floats | None) -> Weights:
    """Each stratum's scaled weights are divided by its design effect."""
    raw = sample.survey.weights if sample.survey else None
    given = scaled = None
    if raw is not None and (np.ptp(raw) > 0 or scaling == "none"):
        people, given = shares(sample), raw / np.average(raw, weights=sample.people)
        if scaling in ("effective", "size"):
            wanted = effective_sizes(sample, given) if scaling == "effective" else np.bincount(sample.stratum, people)
            scaled = given * (wanted / np.bincount(sample.stratum, people * given))[sample.stratum]
        else:
            scaled = raw if scaling == "none" else raw / np.average(raw, weights=people)
            _refuse_unfit(scaling, scaled, people, sample.n_strata)
    if design_effects is not None:
        scaled = (1.0 if scaled is None else scaled) / design_effects[sample.stratum]
    return Weights(given, scaled)


def _refuse_unfit(scaling: str, weights: Floats, people: Floats, strata: int) -> None:
    """For weights that are not scaled within each stratum."""
    total = float(weights @ people)
    if total**2 / (weights**2 @ people) < min(FEW_PEOPLE, people.sum() / 10):
        raise MaihdaError(
            f"A few weights dwarf the rest, so with weight_scaling={scaling!r} the model would rest on fewer than "
            f"{FEW_PEOPLE} people. Check the weights for a mistake or a missing-value code, or remove `weight_scaling`."
        )
    if scaling == "none" and not strata < total <= MOST_PEOPLE:
        raise MaihdaError(
            f"With weight_scaling='none' the weights count as people, and they sum to {total:.3g}, which is too "
            f"{'many' if total > strata else f'few for {strata:,} strata'}. Remove `weight_scaling`."
        )
