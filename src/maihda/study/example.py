"""A simulated health survey, for trying the package."""

from numbers import Integral

import numpy as np
import polars as pl

from maihda.arrays import Floats, Ints
from maihda.errors import MaihdaError

_MOST_ROWS = 20_000_000
_SEX = ("Female", "Male")
_ETHNICITY = ("White", "Black", "Hispanic", "Asian")
_AGE_GROUP = ("18-39", "40-59", "60+")
_INCOME = ("High", "Middle", "Low")
_HEALTH = ("Poor", "Fair", "Good", "Very good", "Excellent")
_REGION = ("North", "East", "South", "West")


def example(rows: int = 12_000, seed: int = 0) -> pl.DataFrame:
    """A simulated survey of adults. It describes no real people, and its patterns are invented.

    Dimensions: `sex`, `ethnicity`, `age_group` and `income`, which make 72 strata of very unequal size.
    Outcomes: `hypertension` (Yes or No), `blood_pressure` (mmHg), `visits` (a count, over `years` of follow-up) and
    `health` (ordered, from Poor to Excellent). Covariates: `age`, `bmi`, `smoker` and `region`.
    `income`, `bmi` and `health` have a few gaps.
    """
    if not isinstance(rows, Integral) or not 1 <= rows <= _MOST_ROWS:
        raise MaihdaError(f"`rows` must be a whole number from 1 to {_MOST_ROWS:,}, not {rows!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise MaihdaError(f"`seed` must be a whole number of 0 or more, not {seed!r}.")
    random = np.random.default_rng(seed)

    def by(codes: Ints, *effects: float) -> Floats:
        return np.array(effects)[codes]

    def labelled(codes: Ints, labels: tuple[str, ...]) -> pl.Series:
        return pl.Series(labels, dtype=pl.Enum(labels)).gather(codes)

    def with_gaps(column: pl.Series, share: float) -> pl.Series:
        return column.scatter(np.flatnonzero(random.random(rows) < share), None)

    sex = random.choice(2, rows, p=[0.52, 0.48])
    ethnicity = random.choice(4, rows, p=[0.58, 0.16, 0.19, 0.07])
    age = (18 + 70 * random.beta(1.25, 1.6, rows)).astype(np.int64)
    age_group = np.digitize(age, [40, 60])
    income = np.digitize(random.normal(by(ethnicity, -0.15, 0.35, 0.35, -0.2) - 0.1 * sex), [-0.5, 0.6])
    bmi = np.exp(random.normal(3.28 + 0.02 * income + by(ethnicity, 0, 0.04, 0.03, -0.08), 0.17))
    smoker = random.random(rows) < 0.1 + 0.06 * income + 0.04 * sex

    # Mostly additive, with two patterns and a little that is particular to each stratum.
    burden = 0.14 * income + by(ethnicity, 0, 0.3, 0.04, -0.05) + 0.03 * (bmi - 27) + 0.15 * smoker
    burden += 0.6 * ((sex == 0) & (ethnicity == 1) & (income == 2)) + 0.45 * ((sex == 0) & (age_group == 2))
    burden += random.normal(0, 0.1, (2, 4, 3, 3))[sex, ethnicity, age_group, income]
    decades = (age - 48) / 10
    pressure = 121 + 3.4 * decades + 3.5 * sex + 13 * burden + random.normal(0, 14, rows)
    years = random.uniform(0.5, 3, rows).round(1)
    visits = random.poisson(
        years * np.exp(0.6 + 0.1 * decades - 0.25 * sex + 0.7 * burden) * random.gamma(2, 0.5, rows)
    )
    health = np.digitize(random.logistic(-0.2 * decades - 1.5 * burden), [-3.6, -1.9, -0.2, 1.4])

    return pl.DataFrame(
        {
            "sex": labelled(sex, _SEX),
            "ethnicity": labelled(ethnicity, _ETHNICITY),
            "age_group": labelled(age_group, _AGE_GROUP),
            "income": with_gaps(labelled(income, _INCOME), 0.02),
            "age": age,
            "bmi": with_gaps(pl.Series(bmi.round(1)), 0.03),
            "smoker": np.where(smoker, "Yes", "No"),
            "region": labelled(random.integers(4, size=rows), _REGION),
            "hypertension": np.where(pressure.round() >= 135, "Yes", "No"),
            "blood_pressure": pressure.round(),
            "visits": visits,
            "years": years,
            "health": with_gaps(labelled(health, _HEALTH), 0.01),
        }
    )
