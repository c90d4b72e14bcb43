"""An outcome of several parts, through a small family that is defined here."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import maihda
from maihda.model import outcomes
from maihda.model.outcomes.binomial import Cases

STRATA = ["a", "b"]


class AnyAndAmount(Cases):
    """Whether somebody has any, and for those who do a normal amount, which the test supplies."""

    part = "any"

    def further_parts(self):
        sample = self.sample.take(np.flatnonzero(self.outcome.values))
        amounts = replace(sample.outcome, family="gaussian", link="identity", values=self.amounts[sample.source_rows])
        return {"amount": replace(sample, outcome=amounts)}

    def combined(self, own, further):
        return own * further["amount"]


@pytest.fixture
def fits(monkeypatch):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 4, (2, 4000))
    amount = 10 + a + rng.normal(size=(4, 4))[a, b] + rng.normal(0, 4, 4000)
    data = pl.DataFrame({"a": a, "b": b, "any": rng.random(4000) < 0.3 + 0.1 * b, "amount": amount})
    alone = {
        "any": maihda.fit(data, outcome="any", strata=STRATA),
        "amount": maihda.fit(data.filter("any"), outcome="amount", strata=STRATA),
    }
    monkeypatch.setattr(AnyAndAmount, "amounts", amount, raising=False)
    monkeypatch.setitem(outcomes.RESPONSES, "binomial", AnyAndAmount)
    return maihda.fit(data, outcome="any", strata=STRATA), alone


@pytest.mark.parametrize("name", ["measures", "variances", "coefficients"])
def test_each_part_has_the_rows_of_its_own_analysis(fits, name):
    whole, alone = fits
    for part, result in alone.items():
        rows = getattr(whole, name)().filter(part=part)
        np.testing.assert_allclose(rows["estimate"], getattr(result, name)()["estimate"], rtol=1e-6, atol=1e-9)


def test_the_strata_combine_independent_draws_of_the_parts(fits):
    whole, alone = fits
    chance, amount, both = alone["any"].strata(), alone["amount"].strata(), whole.strata()
    for column in ("estimate", "expected"):
        np.testing.assert_allclose(both[column], chance[column] * amount[column], rtol=1e-6)
    np.testing.assert_allclose(whole.interactions()["estimate"], both["estimate"] - both["expected"], atol=1e-9)

    def relative_width(table):
        return (table["conf_high"] - table["conf_low"]) / table["estimate"]

    np.testing.assert_allclose(relative_width(both), np.hypot(relative_width(chance), relative_width(amount)), rtol=0.1)
