"""A simulated health survey and a simulated panel, for trying the package."""

from numbers import Integral

import numpy as np
import polars as pl

from maihda.arrays import Floats, Ints
from maihda.errors import MaihdaError, unknown
from maihda.simulation.study_design import check_whole, labelled

_MOST_ROWS = 20_000_000
_SEX = ("Female", "Male")
_ETHNICITY = ("White", "Black", "Hispanic", "Asian")
_AGE_GROUP = ("18-39", "40-59", "60+")
_INCOME = ("High", "Middle", "Low")
_HEALTH = ("Poor", "Fair", "Good", "Very good", "Excellent")
_REGION = ("North", "East", "South", "West")
_NEIGHBOURHOODS = 80
_WAVES = 5


def example(rows: int = 12_000, seed: int = 0, kind: str = "survey") -> pl.DataFrame:
    """A simulated survey of adults. It describes no real people, and its patterns are invented.

    Dimensions: `sex`, `ethnicity`, `age_group` and `income`, which make 72 strata of very unequal size.
    Outcomes: `hypertension` (Yes or No), `blood_pressure` (mmHg), `visits` (a count, over `years` of follow-up) and
    `health` (ordered, from Poor to Excellent). Covariates: `age`, `bmi`, `smoker` and `region`.
    `income`, `bmi` and `health` have a few gaps. `activity` (minutes a week) also depends on the `neighbourhood`, and
    on a `programme` (Yes or No) that was allotted at random and works better in some strata than in others.
    Design: a sampling `weight`, and the `district` within which neighbourhoods were drawn.

    `kind="panel"` follows each `person` for up to five waves, with a row for each `wave` and its `date`. Dimensions:
    `sex`, `ethnicity` and `income`. Outcomes: `wellbeing` and `distress` (Yes or No). Context: `neighbourhood`.
    """
    check_whole("rows", rows, 1, _MOST_ROWS)
    if not isinstance(seed, Integral) or seed < 0:
        raise MaihdaError(f"`seed` must be a whole number of 0 or more, not {seed!r}.")
    kinds = {"survey": _survey, "panel": _panel}
    if kind not in kinds:
        raise unknown("example called", kind, kinds)
    return kinds[kind](rows, np.random.default_rng(seed))


def _by(codes: Ints, *effects: float) -> Floats:
    return np.array(effects)[codes]


def _survey(rows: int, random: np.random.Generator) -> pl.DataFrame:
    def with_gaps(column: pl.Series, share: float) -> pl.Series:
        return column.scatter(np.flatnonzero(random.random(rows) < share), None)

    sex = random.choice(2, rows, p=[0.52, 0.48])
    ethnicity = random.choice(4, rows, p=[0.58, 0.16, 0.19, 0.07])
    age = (18 + 70 * random.beta(1.25, 1.6, rows)).astype(np.int64)
    age_group = np.digitize(age, [40, 60])
    income = np.digitize(random.normal(_by(ethnicity, -0.15, 0.35, 0.35, -0.2) - 0.1 * sex), [-0.5, 0.6])
    bmi = np.exp(random.normal(3.28 + 0.02 * income + _by(ethnicity, 0, 0.04, 0.03, -0.08), 0.17))
    smoker = random.random(rows) < 0.1 + 0.06 * income + 0.04 * sex

    # Mostly additive, with two patterns and a little that is particular to each stratum.
    burden = 0.14 * income + _by(ethnicity, 0, 0.3, 0.04, -0.05) + 0.03 * (bmi - 27) + 0.15 * smoker
    burden += 0.6 * ((sex == 0) & (ethnicity == 1) & (income == 2)) + 0.45 * ((sex == 0) & (age_group == 2))
    burden += random.normal(0, 0.1, (2, 4, 3, 3))[sex, ethnicity, age_group, income]
    decades = (age - 48) / 10
    pressure = 121 + 3.4 * decades + 3.5 * sex + 13 * burden + random.normal(0, 14, rows)
    years = random.uniform(0.5, 3, rows).round(1)
    visits = random.poisson(
        years * np.exp(0.6 + 0.1 * decades - 0.25 * sex + 0.7 * burden) * random.gamma(2, 0.5, rows)
    )
    health = np.digitize(random.logistic(-0.2 * decades - 1.5 * burden), [-3.6, -1.9, -0.2, 1.4])

    survey = pl.DataFrame(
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

    neighbourhood, programme = random.integers(_NEIGHBOURHOODS, size=rows), random.random(rows) < 0.5
    benefit = 32 - 9 * income - 5 * age_group + random.normal(0, 6, (2, 4, 3, 3))[sex, ethnicity, age_group, income]
    activity = 200 - 7 * decades - 35 * burden + 10 * sex + benefit * programme + random.normal(0, 42, rows)
    activity += random.normal(0, 12, _NEIGHBOURHOODS)[neighbourhood]
    return survey.with_columns(
        neighbourhood=pl.Series(neighbourhood + 1),
        programme=pl.Series(np.where(programme, "Yes", "No")),
        activity=pl.Series(activity.clip(0).round()),
        district=pl.Series(neighbourhood // 10 + 1),
        weight=pl.Series((_by(ethnicity, 1200, 700, 800, 500) * random.lognormal(0, 0.3, rows)).round()),
    )


def _panel(rows: int, random: np.random.Generator) -> pl.DataFrame:
    # Everybody is seen at the first wave and misses some later ones. Enough people are kept to fill the rows.
    person, wave = (each[:rows] for each in np.nonzero(random.random((rows, _WAVES)) < [1, 0.9, 0.85, 0.8, 0.75]))
    people = person[-1] + 1
    sex, ethnicity = random.choice(2, people)[person], random.choice(4, people, p=[0.45, 0.2, 0.2, 0.15])[person]
    income, neighbourhood = random.choice(3, people)[person], random.integers(_NEIGHBOURHOODS, size=people)[person]

    # Strata start apart and drift further apart, mostly additively.
    start = 52 + 1.5 * sex - 2 * income + _by(ethnicity, 0, -2, -1, 0.5) + random.normal(0, 5, people)[person]
    start += random.normal(0, 1, (2, 4, 3))[sex, ethnicity, income]
    start += random.normal(0, 1.5, _NEIGHBOURHOODS)[neighbourhood]
    change = 0.3 + 0.2 * sex - 0.5 * income + _by(ethnicity, 0, -0.3, 0, 0.2) + random.normal(0, 0.8, people)[person]
    change += random.normal(0, 0.25, (2, 4, 3))[sex, ethnicity, income]
    wellbeing = (start + change * wave + random.normal(0, 4, rows)).round(1)

    return pl.DataFrame(
        {
            "person": person + 1,
            "wave": wave,
            "date": np.datetime64("2015-01-01") + 365 * wave + random.integers(120, size=rows),
            "sex": labelled(sex, _SEX),
            "ethnicity": labelled(ethnicity, _ETHNICITY),
            "income": labelled(income, _INCOME),
            "neighbourhood": neighbourhood + 1,
            "wellbeing": wellbeing,
            "distress": np.where(wellbeing < 44, "Yes", "No"),
        }
    )
