"""Which numbers look like a survey's codes for no answer, and also stand apart from a column's other values.

The thresholds were set on the simulation in validation/codes.py, which gives their rates of error.
"""

import math
from functools import lru_cache

import numpy as np

from maihda.arrays import Bools, Floats

_UNLIKELY = 0.03  # a gap this rare marks a code,
_VERY_UNLIKELY = 0.002  # but below 99 or 99999 it must be this rare, since real values are often top-coded there
_TOP_CODES = (99, 999, 9_999, 99_999, 999_999)
_LONG = 100  # codes from here on are seldom real values
_TAIL_PEOPLE = 10  # a tail is judged on at least this many people,
_TAIL_SPAN = 0.15  # and on this share of the range, so that one heap of rounded answers does not pass for its end
_SCALE_POINTS = 11  # the longest usual rating scale, 0 to 10
_SPIKE = 10  # amid real values, a code is this many times as common as its neighbours
_FAR = 10  # a gap this wide parts whole numbers from the rest,
_MOST_STRAYS = 10  # and a codebook has no more codes than this beyond it
_SAMPLE = 2_000  # the rows searched for spikes and strays before all are counted


def likely_codes(values: Floats, people: Floats | None = None, times: float = 1, *, strays: bool = True) -> Floats:
    """The likely codes among some numbers. Each stands for its `people`, of whom each is seen so many `times`.

    Without `strays`, only customary codes are looked for.
    """
    if not len(values):
        return values
    ends = np.array([values.min(), values.max()])
    if not np.isfinite(ends).all():
        finite = np.isfinite(values)
        return likely_codes(values[finite], None if people is None else people[finite], times, strays=strays)
    is_suspect = looks_like_code(ends).any() or _may_have_spike(values)
    if not (is_suspect or (strays and _may_have_strays(values, people, ends))):
        return values[:0]
    distinct, counts = _tally(values, people)
    numbers, counts = distinct.astype(np.float64), np.maximum(counts / times, 1)
    is_code = looks_like_code(distinct)
    if len(numbers) < _SCALE_POINTS / 2 and (numbers[~is_code] % 1).any():  # a few doses, such as 1.5, 2.5 and 7
        is_code &= abs(numbers) > 10
    found = _spikes(numbers, counts, is_code)
    is_stray = _strays(numbers, counts) & strays
    is_code |= is_stray
    # Each end is judged without the codes at the other, so the top is looked at again once the bottom is clear.
    for judge in (_at_top, _at_bottom, _at_top):
        rest = np.flatnonzero(~found if judge is _at_bottom else ~(found | (is_stray & (numbers < 0))))
        found[rest] = judge(numbers[rest], counts[rest], is_code[rest])
    return distinct[found]


def looks_like_code(values: Floats) -> Bools:
    """The comparison is in 32 bits, in which some files hold 999.9, unless the number is whole."""
    whole, fractions = _customary_codes()
    return _is_among(values, whole) | _is_among(values.astype(np.float64).clip(-1e9, 1e9), fractions)


def _tally(values: Floats, people: Floats | None) -> tuple[Floats, Floats]:
    """The distinct values in ascending order, and the people who have each."""
    if people is None:
        return np.unique(values, return_counts=True)
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, np.bincount(codes, people)


def _is_among(values: Floats, codes: Floats) -> Bools:
    """As `np.isin`, but in the type of the ascending `codes`, and without sorting them each time."""
    values = values.astype(codes.dtype)
    return np.asarray(codes.take(np.searchsorted(codes, values), mode="clip") == values)


@lru_cache(maxsize=1)
def _customary_codes() -> tuple[Floats, Floats]:
    """Whole codes, such as 7, 88, 997 and 9999995, and those with decimals, such as 999.9."""
    whole, fractions = [7, 8, 9], []
    for width in range(2, 13):
        ones = (10**width - 1) // 9
        near_top = 4 if width == 2 else 9 if width < 5 else 20
        codes = [digit * ones for digit in (5, 6, 7, 8)] + [10**width - below for below in range(1, near_top + 1)]
        whole += codes
        fractions += [
            code / 10**places for code in codes[:7] for places in (1, 2, 3) if places < width and 2 < width < 8
        ]
    whole += [-code for code in (*range(1, 7), 10, *whole)]
    return np.unique(whole).astype(np.float64), np.unique([*fractions, *np.negative(fractions)]).astype(np.float32)


def _can_be_spike(numbers: Floats) -> Bools:
    """Amid real values, short codes and round ones cannot be told from heaps of rounded answers."""
    is_round = (numbers % 5 == 0) & (abs(numbers) < 10**5)
    return np.asarray(((numbers < 0) | (numbers >= _LONG)) & ~is_round)


def _may_have_spike(values: Floats) -> bool:
    distinct, counts = np.unique(values[:: len(values) // _SAMPLE + 1], return_counts=True)
    repeated = distinct[counts > 1]
    return bool(_can_be_spike(repeated[looks_like_code(repeated)].astype(np.float64)).any())


def _may_have_strays(values: Floats, people: Floats | None, ends: Floats) -> bool:
    if float(ends[1]) - float(ends[0]) <= _FAR or (ends % 1).all():
        return False
    step = len(values) // _SAMPLE + 1
    some = np.concatenate([values[::step], ends, ends]).astype(np.float64)  # a rare stray is one of the ends
    return bool(_strays(*_tally(some, None if people is None else np.append(people[::step], np.ones(4)))).any())


def _strays(numbers: Floats, counts: Floats) -> Bools:
    """A few whole numbers far from most people's, such as 94 or -92, which may be codes though they are not customary.

    They count beside a short scale if they are repeated, and beside any values if a customary code is among them.
    """
    run = np.append(0, np.cumsum(np.diff(numbers) >= _FAR))
    people = np.bincount(run, counts)
    is_usual = run == people.argmax()
    usual = numbers[is_usual]
    span = usual[-1] - usual[0]
    is_far = (numbers % 1 == 0) & ((numbers >= usual[-1] + 2 * span) | (numbers <= usual[0] - span)) & ~is_usual
    is_scale = span < min(_SCALE_POINTS, 2 * len(usual) - 1) and not (usual % 1).any()
    are_few = (~is_usual).sum() <= _MOST_STRAYS and 2 * people.max() > people.sum()
    if are_few and ((is_scale and (counts[is_far] >= 2).any()) or looks_like_code(numbers[is_far]).any()):
        return np.asarray(is_far)
    return np.zeros(len(numbers), bool)


def _spikes(numbers: Floats, counts: Floats, is_code: Bools) -> Bools:
    """Codes with real values beyond them, such as 99999 among incomes, or -9 among gains and losses."""
    found = np.zeros(len(numbers), bool)
    real = np.flatnonzero(~is_code & (numbers != 0))
    for place in np.flatnonzero(is_code & _can_be_spike(numbers) & (counts >= _SPIKE)):
        split = np.searchsorted(real, place)
        near = real[max(split - _SPIKE, 0) : split + _SPIKE]
        if not 0 < split < len(real) or len(near) < _SPIKE:
            continue
        is_among_small = abs(numbers[place]) < _LONG and (abs(numbers[near] - numbers[place]) < _SPIKE).sum() > 2
        found[place] = not is_among_small and counts[place] >= _SPIKE * np.median(counts[near])
    return found


def _at_top(numbers: Floats, counts: Floats, is_code: Bools) -> Bools:
    is_code = is_code & (numbers > 0)
    if 8 in numbers and 9 in numbers:  # 6 is a code only in the full series
        is_code |= numbers == 6
    if numbers[-2:].tolist() == [5, 7] and numbers[0] == 0:  # days of the week, of which few say six
        return np.zeros(len(numbers), bool)
    return _beyond_gap(numbers, counts, is_code)


def _at_bottom(numbers: Floats, counts: Floats, is_code: Bools) -> Bools:
    is_negative = numbers < 0
    if not (is_negative[0] and is_code[0]) or _is_bipolar(numbers):
        return np.zeros(len(numbers), bool)
    found = _beyond_gap(-numbers[::-1], counts[::-1], (is_code & is_negative)[::-1])[::-1]
    left = is_negative & ~found
    if not left.any() or not is_code[left].all() or (~is_negative).sum() < 2 or _is_bipolar(numbers[~found]):
        return found
    is_series = (numbers[found] > -10).any() and left.sum() <= 3  # -1 and -2 beside -8 and -9
    return is_negative if is_series or _are_out_of_place(numbers[~found], counts[~found]) else found


def _is_bipolar(numbers: Floats) -> bool:
    """Whether these are the even steps of a scale such as -3 to 3, with or without its middle."""
    steps = np.diff(np.union1d(numbers, [0]))
    return bool(numbers[0] == -numbers[-1] and (steps == steps[0]).all())


def _are_out_of_place(numbers: Floats, counts: Floats) -> bool:
    """Whether small negative numbers are codes, though no wide gap parts them from the other values."""
    is_negative, is_positive = numbers < 0, numbers > 0
    negatives, depth, high = counts[is_negative], -numbers[0], numbers[-1]
    is_whole = not (numbers % 1).any()
    if not (is_whole and np.isin([0, 1], numbers).all() and (high < _SCALE_POINTS or np.isin([2, 3], numbers).all())):
        # Amounts: real values would be no denser just below zero than just above it.
        nearest = min(int(np.searchsorted(counts[is_positive].cumsum(), _TAIL_PEOPLE)), int(is_positive.sum()) - 1)
        density = counts[is_positive][: nearest + 1].sum() / numbers[is_positive][nearest]
        expected = density * len(negatives) * (1 if is_whole else 0.1)
        return bool(expected < _UNLIKELY / 3 or negatives.sum() > 3 * expected + 4 * math.sqrt(expected) + 2)
    # Counts and ratings: a real scale, such as years of experience from -1, runs through zero without a step.
    at_zero, at_one = counts[numbers == 0][0], counts[numbers == 1][0]
    is_step = negatives.max() < min(at_zero, at_one) / 4
    is_level = len(negatives) > 1 and negatives.sum() >= 2 * _TAIL_PEOPLE and negatives[0] >= negatives[-1] / 2
    if is_step and is_level:
        return True
    if high <= max(3, 2 * depth):
        return False
    is_floor = at_zero >= max(at_one, counts.sum() / 5) and negatives.max() < at_zero / 2
    is_rating = high == _SCALE_POINTS - 1 and counts[-1] >= _TAIL_PEOPLE / 2 and depth <= 2
    return bool(is_floor or is_rating or (is_step and high < _SCALE_POINTS and at_zero >= at_one / 2))


def _beyond_gap(numbers: Floats, counts: Floats, is_code: Bools) -> Bools:
    """The codes at the top of some ascending numbers that the values below them would hardly have reached."""
    end = len(numbers)
    for first in range(len(numbers) - 1, 1, -1):
        if not is_code[first]:
            break
        is_top_code = end == len(numbers) and numbers[-1] in _TOP_CODES
        chance = _chance_of_gap(numbers[: first + 1], counts[:first], counts[first:end].sum())
        if chance < (_VERY_UNLIKELY if is_top_code else _UNLIKELY):
            end = first
    return np.arange(len(numbers)) >= end


def _chance_of_gap(numbers: Floats, counts: Floats, beyond: float) -> float:
    """The chance that so many people lie `beyond` the gap before the last number, with nobody in it.

    Going up the tail, a person stops at each step with one probability, as in a life table. The values below the gap
    estimate it. That holds just as well if the people beyond were top-coded to one value.
    """
    low, high = numbers[0], numbers[-2]
    by_people = len(counts) - 1 - np.searchsorted(counts[::-1].cumsum(), _TAIL_PEOPLE)
    start = max(min(by_people, np.searchsorted(numbers, high - _TAIL_SPAN * (high - low))), 1)
    spacing = np.diff(numbers[:-1])
    is_filled = 2 * len(counts) * spacing.min() > high - low
    places, tail = numbers[start - 1 :], counts[start:]
    if not is_filled:  # a few values that many rows share may each be one observation, as of a region
        ties = tail.min()
        tail, beyond = tail / ties, max(beyond / ties, 1)
    is_scale = len(counts) <= _SCALE_POINTS and (spacing[-2:] == 1).all()
    if not is_scale and high > 0:  # long tails thin out by ratio
        places = np.log(places - min(low, 0) + spacing.min())
    steps = np.diff(places)
    step = np.median(steps[:-1])
    gap = (steps[-1] - steps[:-1][-3:].max()) / step
    if gap <= 0.5:  # no wider than the steps of 1, 2, 4, 8
        return 1.0
    climbed = np.maximum((places[1:-1] - places[0]) / step - 1, 0)
    stops, passes = tail.sum(), tail @ climbed + beyond * (climbed[-1] + 1) + 0.5
    further = passes + beyond * gap
    return math.exp(
        math.lgamma(further) - math.lgamma(further + stops) + math.lgamma(passes + stops) - math.lgamma(passes)
    )
