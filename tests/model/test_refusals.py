"""A refusal by the models says which keyword and column it is about."""

import polars as pl
import pytest

import maihda


@pytest.mark.parametrize(
    ("keywords", "keyword", "column"),
    [
        ({"covariates": ["bmi", "twice"]}, "covariates", "twice"),
        ({"quadrature": 5, "context": ["region"]}, "quadrature", None),
        ({"method": "bayes", "priors": {"nobody": (0, 1)}}, "priors", None),
    ],
)
def test_a_refusal_carries_its_cause(keywords, keyword, column):
    data = maihda.example(1000).with_columns(twice=2 * pl.col("bmi"))
    with pytest.raises(maihda.MaihdaError) as refusal:
        maihda.fit(data, outcome="hypertension", strata=["sex", "income"], **keywords)
    assert (refusal.value.keyword, refusal.value.column) == (keyword, column)
