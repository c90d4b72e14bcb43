"""Sample sizes, found by simulating the analysis itself.

Closed forms take the coefficients and the variances as known, and so promise intervals that no real study has.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from maihda.analysis import tables
from maihda.arrays import Bools, Floats
from maihda.errors import MaihdaError
from maihda.simulation import replicating
from maihda.simulation.choosing import made
from maihda.simulation.described import Described, is_number
from maihda.simulation.study_design import check_whole
from maihda.spec.schema import check_known, without_none

DRAWS = 1000
REPLICATES = {"half_width": 300, "rmse": 500, "power": 1000}
SLOPES = {"half_width": 0.45, "rmse": 0.45, "power": 1.6}  # roughly, of `Planned.gap` on the log of the rows
FIRST_REPLICATES = 25  # enough to tell which way the search should go
CURVE_REPLICATES = 100  # enough for a figure
LONGEST_STEP = 1.4  # in the log of the rows: about fourfold
CURVE = (0.25, 0.5, 1, 2, 4)  # multiples of the planned rows
FEWEST_PEOPLE = 5  # expected in a target stratum, which is then empty in under 1% of studies
MOST_ROWS = {"gaussian": 5_000_000, "binomial": 500_000_000}
REACH = 50  # times the rows that a simple mean would need; by then more rows no longer help
MOST_STEPS = 40
CLOSE = 1.1  # the ratio of a size that meets the goal to one that misses it, at which the search ends


@dataclass(frozen=True, kw_only=True)
class Goal:
    """The keywords of `plan` that do not describe the population."""

    half_width: float | None = None
    rmse: float | None = None
    interaction: float | None = None
    power: float | None = None
    rows: int | None = None
    stratum: Mapping[str, object] | None = None
    replicates: int | None = None
    seed: int = 0
    jobs: int | None = None

    def __post_init__(self) -> None:
        named = [name for name in ("half_width", "rmse", "interaction") if getattr(self, name) is not None]
        if self.power is not None and self.interaction is None:
            raise MaihdaError("`power` needs `interaction`, the size to be detected in the outcome's units.")
        if len(named) > 1 or (not named and self.rows is None):
            raise MaihdaError(
                "Give one goal: `half_width` or `rmse` for a precision, or `interaction` for power. Or give `rows`, to "
                "see what that many people achieve."
            )
        if self.rows is not None and (self.half_width, self.rmse, self.power) != (None, None, None):
            raise MaihdaError("Give either `rows` or the wanted precision or power, and the plan finds the other.")
        for name in named:
            value, is_signed = getattr(self, name), name == "interaction"
            if not is_number(value) or value == 0 or (value < 0 and not is_signed):
                rule = "other than 0" if is_signed else "above 0"
                raise MaihdaError(f"`{name}` must be a number {rule}, in the outcome's units, not {value!r}.")
        if self.power is not None and not (is_number(self.power) and 0.5 <= self.power <= 0.99):
            raise MaihdaError(f"`power` must be a fraction from 0.5 to 0.99, such as 0.8, not {self.power!r}.")
        if self.replicates is not None:
            check_whole("replicates", self.replicates, CURVE_REPLICATES, replicating.MOST_REPLICATES)

    @property
    def measure(self) -> str:
        return "power" if self.interaction else "rmse" if self.rmse else "half_width"

    @property
    def wanted(self) -> float | None:
        return self.half_width or self.rmse or self.power or (0.8 if self.rows is None else None)


@dataclass(frozen=True, eq=False)
class Planned:
    """What one sample size gives the target strata."""

    design: Described
    goal: Goal
    targets: Bools
    replicates: int

    @property
    def estimate(self) -> float:
        return self._summaries[self.goal.measure][0]

    @property
    def mc_error(self) -> float:
        return self._summaries[self.goal.measure][1]

    @property
    def fewest_rows(self) -> int:
        return _rounded_up(FEWEST_PEOPLE / self.design.shares[self.targets].min())

    @cached_property
    def labels(self) -> pl.DataFrame:
        return replicating.labels_for(self.design.labels, ("share", "n", "half_width", "rmse", "target"))

    @property
    def notes(self) -> list[str]:
        design, notes = self.design, []
        if design.rows == self.fewest_rows and self.goal.wanted:
            notes.append(
                f"Fewer people might do, but then a target stratum would expect fewer than {FEWEST_PEOPLE} of them."
            )
        if (empty := (1 - design.shares[self.targets].min()) ** design.rows) > 0.01:
            notes.append(
                f"A target stratum is empty in {empty:.0%} of such studies. Precision is that of the others, and for "
                "power they count as misses."
            )
        for _, reason, count in self._results.failures().rows():
            notes.append(f"{count:,} of {self.replicates:,} simulated studies could not be analysed. {reason}")
        if self.goal.interaction and self.targets.sum() > 1:
            notes.append(f"Power is the chance that a given one of the {self.targets.sum()} target strata is flagged.")
        notes.append(
            "The plan is for a simple random sample with independent dimensions. Allow more for weights, clustering "
            "and missing values."
        )
        return notes

    def summary(self) -> pl.DataFrame:
        rows = [(name, *pair) for name, pair in self._summaries.items()]
        return pl.DataFrame(rows, ["measure", "estimate", "mc_error"], orient="row").fill_nan(None)

    def strata(self) -> pl.DataFrame:
        half_width, mse = (replicating.mean_and_error(self._measures[name])[0] for name in ("half_width", "mse"))
        shares = self.design.shares
        columns = {"share": shares, "n": shares * self.design.rows, "half_width": half_width, "rmse": np.sqrt(mse)}
        return self.labels.hstack(tables.table(columns | {"target": self.targets}))

    def curve(self) -> pl.DataFrame:
        return self._curve.clone()

    def at(self, rows: int, replicates: int) -> "Planned":
        return replace(self, design=replace(self.design, rows=rows), replicates=replicates)

    def gap(self, wanted: float) -> tuple[float, float]:
        """The margin over the goal and its error, on a scale that is nearly straight in the log of the rows."""
        if self.goal.measure != "power":
            return math.log(wanted / self.estimate), self.mc_error / self.estimate
        power = (self.estimate * self.replicates + 0.5) / (self.replicates + 1)
        z = float(special.ndtri(power))
        error = math.sqrt(2 * math.pi * power * (1 - power) / self.replicates) * math.exp(z**2 / 2)
        return z - float(special.ndtri(wanted)), error

    @cached_property
    def _curve(self) -> pl.DataFrame:
        rows, most = self.design.rows, max(MOST_ROWS[self.design.family], self.design.rows)
        sizes = [round(rows * multiple) for multiple in CURVE]
        kept = [size for size in sizes if min(self.fewest_rows, rows) <= size <= most]
        points = [self if size == rows else self.at(size, CURVE_REPLICATES) for size in kept]
        return pl.DataFrame(
            {"rows": each.design.rows, "estimate": each.estimate, "mc_error": each.mc_error}
            for each in points
            if each.is_analysable
        )

    @cached_property
    def is_analysable(self) -> bool:
        try:
            return math.isfinite(self._summaries["half_width"][1])
        except replicating.AllFailed:
            return False

    @cached_property
    def _results(self) -> replicating.ReplicateResults:
        return replicating.run(self.design, "adjusted", self.replicates, DRAWS, self.goal.seed, self.goal.jobs)

    @cached_property
    def _measures(self) -> dict[str, Floats]:
        absent = np.full((1, len(self.targets)), np.nan)
        return dict.fromkeys(("half_width", "mse", "power"), absent) | dict(self._results.measures("adjusted"))

    @cached_property
    def _summaries(self) -> dict[str, tuple[float, float]]:
        def of_targets(values: Floats) -> tuple[float, float]:
            mean, error = replicating.mean_and_error(replicating.mean_and_error(values[:, self.targets].T)[0])
            return float(mean), float(error)

        mse, error = of_targets(self._measures["mse"])
        summaries = {"half_width": of_targets(self._measures["half_width"]), "rmse": (mse**0.5, error / mse**0.5 / 2)}
        if self.goal.interaction:
            flags = np.nan_to_num(self._measures["power"])  # an empty stratum or a failed fit detects nothing
            summaries["power"] = of_targets(np.pad(flags, ((0, self.replicates - len(flags)), (0, 0))))
        return summaries


def plan(keywords: Mapping[str, Any]) -> Planned:
    ours, theirs = ([item.name for item in fields(kind)] for kind in (Goal, Described))
    check_known("option", keywords, (*ours, *theirs))
    given = without_none(keywords)
    design = made(Described, {"rows": 2} | {name: value for name, value in given.items() if name in theirs})
    goal = Goal(**{name: value for name, value in given.items() if name in ours})
    smallest = np.isclose(design.shares, design.shares.min(), rtol=1e-9, atol=0)
    targets = smallest if goal.stratum is None else design.matching(goal.stratum)
    if goal.interaction:
        where = design.labels.row(int(smallest.argmax()), named=True) if goal.stratum is None else goal.stratum
        design = replace(design, interactions=(*design.interactions, {"where": where, "size": goal.interaction}))
        targets = design.matching(where)
    elif design.is_binary and goal.wanted and goal.wanted >= 0.5:
        raise MaihdaError(f"`{goal.measure}` is a difference in risk, such as 0.05 for 5 points, not {goal.wanted:g}.")
    planned = Planned(design, goal, targets, goal.replicates or REPLICATES[goal.measure])
    if goal.wanted is not None:
        return _search(planned, goal.wanted)
    if not planned.is_analysable:
        raise MaihdaError(f"Hardly any study of {design.rows:,} people can estimate the target strata. Raise `rows`.")
    return planned


def _search(planned: Planned, wanted: float) -> Planned:
    """Search by Newton steps on noisy values, with more replicates as they close in.

    It aims one error past the goal. Once it has both missed the goal and gone well past it, it halves the
    distance between the two.
    """
    fewest, full, measure = planned.fewest_rows, planned.replicates, planned.goal.measure
    guess = max(_simple_rows(planned, wanted), fewest)
    most = min(_rounded_up(REACH * guess), MOST_ROWS[planned.design.family])
    if fewest > most:
        raise MaihdaError(f"A target stratum is too rare to be found among {most:,} people. Merge categories.")

    def within(rows: float) -> int:
        return min(max(_rounded_up(rows), fewest), most)

    rows = within(guess)
    count = FIRST_REPLICATES
    gain, last = 1.0, 0.0  # what the step is multiplied by, and the shortfall that the last step was to make up
    too_few, ample = 0, None  # the sizes that came nearest the goal from either side, with all the replicates
    for _ in range(MOST_STEPS):
        tried = planned.at(rows, count)
        gap, error = tried.gap(wanted) if tried.is_analysable else (-math.inf, 0.0)
        if count == full:
            if gap >= 0 and (gap < 2 * error or rows == fewest):
                return tried
            too_few, ample = (rows, ample) if gap < 0 else (too_few, tried)
            if too_few and ample:
                if ample.design.rows <= CLOSE * too_few:
                    return ample
                rows = within(math.sqrt(too_few * ample.design.rows))
                continue
        if rows == most and gap < (0 if count == full else -3 * error):
            break
        short = error * math.sqrt(count / full) - gap
        is_near = abs(short) < 2 * error or (rows == fewest and short < 0) or (rows == most and short > 0)
        gain = 2 * gain if short * last > 0 and (count == full or not is_near) else 1.0  # the curve is flatter here
        rows = within(rows * math.exp(np.clip(gain * short / SLOPES[measure], -LONGEST_STEP, LONGEST_STEP)))
        last = short
        if is_near:
            count = 3 * count if 5 * count < full else full
    raise _out_of_reach(tried, wanted)


def _simple_rows(planned: Planned, wanted: float) -> float:
    """What a target stratum's simple mean would need."""
    design, goal, z = planned.design, planned.goal, special.ndtri((1 + planned.design.level) / 2)
    risk = design.mean or 0.0
    variance = risk * (1 - risk) if design.is_binary else design.within
    error = abs(goal.interaction) / (z + special.ndtri(wanted)) if goal.interaction else goal.rmse or wanted / z
    return float(min(variance / max(error, 1e-100) ** 2 / design.shares[planned.targets].min(), 1e12))


def _out_of_reach(tried: Planned, wanted: float) -> MaihdaError:
    measure, rows = tried.goal.measure, tried.design.rows
    if not tried.is_analysable:
        return MaihdaError(f"Hardly any study of {rows:,} people can estimate the target strata. Merge categories.")
    remedy = (
        "With few strata, or others that interact as much, no sample tells this interaction from the main effects. "
        "Plan for a larger `interaction` or less `power`."
        if measure == "power"
        else "Ask for less precision, or merge rare categories."
    )
    return MaihdaError(
        f"A `{measure}` of {wanted:g} is out of reach: {rows:,} people give about {tried.estimate:.2g}. {remedy}"
    )


def _rounded_up(rows: float) -> int:
    """The rows, rounded up to three significant digits."""
    unit = 10 ** max(len(str(int(rows))) - 3, 0)
    return int(math.ceil(rows / unit - 1e-9) * unit)
