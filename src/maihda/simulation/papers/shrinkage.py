"""The six scenarios of Bell, Holman and Jones (2019): 288 strata, to which people are allotted at random."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import polars as pl

from maihda.errors import MaihdaError
from maihda.simulation.study_design import Replicate, check_whole

_CATEGORIES = {"income": 6, "sex": 2, "ethnicity": 6, "age": 4}
# The effect of the highest income (the lowest has its opposite), and of the lowest income at the lowest age.
_SCENARIOS = {1: (0, 0), 2: (0, 0), 3: (1, 0), 4: (0.5, 0), 5: (1, 0), 6: (1, -1)}


@dataclass(frozen=True)
class Shrinkage:
    """A Gaussian outcome with residual variance 1. Scenarios 1 and 2 share their data, as do 3 and 5.

    The paper tells them apart by the model: "simple" for 2, "null" for 1, 3 and 4, and "adjusted" for 5 and 6.
    """

    rows: int = 10_000
    scenario: int = 1

    def __post_init__(self) -> None:
        check_whole("scenario", self.scenario, 1, len(_SCENARIOS))
        if not isinstance(self.rows, Integral) or self.rows < 1:
            raise MaihdaError(f"`rows` must be a whole number of 1 or more, not {self.rows!r}.")

    def simulate(self, rng: np.random.Generator) -> Replicate:
        income, _, _, age = codes = np.indices(tuple(_CATEGORIES.values())).reshape(4, -1) + 1
        main, interaction = _SCENARIOS[self.scenario]
        truth = np.select([income == 6, income == 1], [main, -main], 0.0)
        truth[(income == 1) & (age == 1)] += interaction
        strata = pl.DataFrame(codes, list(_CATEGORIES), orient="col")
        stratum = rng.integers(len(truth), size=self.rows)
        return Replicate(
            strata[stratum].with_columns(y=rng.normal(truth[stratum])),
            {"outcome": "y", "strata": strata.columns},
            # The main effects bend towards one odd cell of income by age, which leaves every stratum off their plane.
            strata.with_columns(truth=truth, interacts=bool(interaction)),
            (("income", "age"),),
        )
