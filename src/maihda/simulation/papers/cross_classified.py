"""Van Dusen, Cian, Nissen, Arellano and Woods: test scores of students in 20 strata, crossed with their courses."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
import polars as pl

from maihda.errors import MaihdaError, unknown
from maihda.simulation.study_design import Replicate

ROWS = (500, 1000, 5000)
COURSE_SIZE, STUDENT_SD = 50, 20.0
CODINGS = ("indicators", "categories")

# The text rounds the races' shares to whole percentages; Table 4's mean stratum sizes give this further digit.
RACES = {"Asian": 0.140, "Black": 0.057, "Hispanic": 0.074, "White Hispanic": 0.098, "White": 0.631}
GENERATIONS = {"CG": 0.64, "FG": 0.36}  # continuing and first
GENDERS = {"men": 0.64, "women": 0.36}
MEANS = {  # Table 3: men, then women, of each race in turn
    "CG": (47, 37, 41, 29, 37, 28, 40, 32, 49, 35),
    "FG": (44, 37, 37, 32, 36, 30, 40, 35, 48, 38),
}


def population() -> pl.DataFrame:
    """The 20 strata in the order of Table 3, with race in both codings, their `share` and their `truth`."""
    return pl.DataFrame(
        {
            "generation": generation,
            "race": race,
            "gender": gender,
            **{name.lower(): "yes" if name in race else "no" for name in ("Black", "Hispanic", "White")},
            "share": GENERATIONS[generation] * RACES[race] * GENDERS[gender],
        }
        for generation in GENERATIONS
        for race in RACES
        for gender in GENDERS
    ).with_columns(truth=pl.Series([*MEANS["CG"], *MEANS["FG"]], dtype=pl.Float64))


@dataclass(frozen=True)
class CrossClassified:
    """Students are drawn independently, and fill courses of 50 regardless of their strata.

    The paper enters race as the `"indicators"` Black, Hispanic and White, so that White Hispanic students get the sum
    of two effects. `"categories"` gives each of the five races its own. One seed gives the same students in both.
    """

    rows: int = ROWS[0]
    coding: str = "indicators"
    course_sd: float = 10.0

    def __post_init__(self) -> None:
        if not isinstance(self.rows, Integral) or self.rows < 2 * COURSE_SIZE:
            raise MaihdaError(
                f"`rows` must be a whole number of at least {2 * COURSE_SIZE}, for two courses, not {self.rows!r}."
            )
        if self.coding not in CODINGS:
            raise unknown("coding called", self.coding, CODINGS)
        if not isinstance(self.course_sd, Real) or not 0 <= self.course_sd < np.inf:
            raise MaihdaError(f"`course_sd` must be a number of points, 0 or more, not {self.course_sd!r}.")

    def simulate(self, rng: np.random.Generator) -> Replicate:
        races = ["black", "hispanic", "white"] if self.coding == "indicators" else ["race"]
        strata, dimensions = population(), ["generation", *races, "gender"]
        students = strata[rng.choice(len(strata), self.rows, p=strata["share"].to_numpy())]
        course = np.arange(self.rows) // COURSE_SIZE
        noise = rng.normal(0, self.course_sd, course[-1] + 1)[course] + rng.normal(0, STUDENT_SD, self.rows)
        return Replicate(
            students.select(*dimensions, course=course, score=students["truth"] + noise),
            {"outcome": "score", "strata": dimensions, "context": ["course"], "family": "gaussian"},
            strata.select(*dimensions, "truth", interacts=_interacts(strata, dimensions)),
        )


def _interacts(strata: pl.DataFrame, dimensions: list[str]) -> pl.Series:
    additive, truth = strata.select(dimensions).to_dummies().to_numpy().astype(float), strata["truth"].to_numpy()
    return pl.Series(np.abs(truth - additive @ np.linalg.lstsq(additive, truth)[0]) > 1e-8)
