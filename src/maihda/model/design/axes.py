"""The columns along which the strata's effects vary: time, and the `slopes`.

A *position* is a column vector: 1, then these columns as the fit scales them. With a 0 in place of the 1, it is a
direction instead, and picks out a slope.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from maihda.arrays import Floats, Ints
from maihda.model.design.covariates import Covariate


@dataclass(frozen=True)
class Axes:
    time: Covariate | None = None
    slopes: tuple[Covariate, ...] = ()
    stratum_slope: bool = True  # whether strata have their own slopes on time

    @cached_property
    def variables(self) -> tuple[Covariate, ...]:
        return (self.time, *self.slopes) if self.time else self.slopes

    @cached_property
    def names(self) -> list[str]:
        return ["intercept", *(name.term for variable in self.variables for name in variable.names)]

    @cached_property
    def of_person(self) -> list[int]:
        return list(range(1 + (len(self.time.names) if self.time else 0)))

    @cached_property
    def of_fixed(self) -> list[int]:
        """The time columns, if they are fixed effects like the covariates."""
        return [] if self.stratum_slope else self.of_person[1:]

    @cached_property
    def of_stratum(self) -> list[int]:
        return [index for index in range(len(self.names)) if index not in self.of_fixed]

    @cached_property
    def report(self) -> Floats:
        """Effects in the user's coding, from the fit's. Each row after the first is the direction of one slope."""
        blocks = [variable.report for variable in self.variables]
        matrix: Floats = linalg.block_diag(1.0, *(block[1:] for block in blocks))
        matrix[0, 1:] = np.concatenate([[], *(block[0] for block in blocks)])
        return matrix

    @cached_property
    def baseline(self) -> Floats:
        """The reference time, and the slope columns' means."""
        position = np.zeros(len(self.names))
        position[self.of_person] = self.report[0, self.of_person]
        return position

    def positions(self, given: dict[str, Floats | Ints], codes: list[Ints]) -> Floats:
        """(1 + columns, rows), at the baseline except for the variables whose values are given.

        `codes` are the rows' categories of each dimension, within which a variable may be centred.
        """
        positions, start = np.repeat(self.baseline[:, None], len(codes[0]), axis=1), 1
        for variable in self.variables:
            place = slice(start, start := start + len(variable.names))
            if variable.name in given:
                category = 0 if variable.within is None else codes[variable.within]
                positions[place] = variable.columns(given[variable.name], category)
        return positions

    def at(self, name: str, value: float) -> Floats:
        """The position of one number or category code; for a variable centred within categories, in the first."""
        first = [np.zeros(1, np.intp)] * (1 + max(variable.within or 0 for variable in self.variables))
        return self.positions({name: np.array([value])}, first)[:, 0]

    def directions(self) -> dict[str, Floats]:
        """The strata's slopes: on time at the baseline, and on each slope column."""
        curved = self.of_person[2:]
        return {self.names[index]: self.report[index] for index in self.of_stratum[1:] if index not in curved}
