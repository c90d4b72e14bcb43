"""The designs of the paper on binary outcomes, and a quick run of its published results."""

import numpy as np
import polars as pl
import pytest
from builders import validation_script

import maihda
from maihda.simulation.papers.binary_methods import Binary

SCRIPT = validation_script("published_binary")


def test_fixed_coefficients_give_the_risk_worked_by_hand():
    study = Binary(200_000, coefficients="fixed").simulate(np.random.default_rng(0))
    risks = study.truth.filter(x1="3", x2="1", x3="1", x4="1", x5="1")["truth"].to_numpy()
    assert risks == pytest.approx([np.exp(-1.5 + 0.3925 + 0.2673 - 0.5798 - 0.882 - 0.5379 - 0.9816 + 0.218)] * 3)
    assert (study.table.height, study.table["people"].sum()) == (192, 200_000)
    assert study.table.filter(x3="1", x4="1")["people"].sum() / 200_000 == pytest.approx(0.35, abs=0.005)


def test_mixed_inputs_have_their_stratum_means():
    study = Binary(200_000, "half-interacting", "mixed", truth="mean").simulate(np.random.default_rng(0))
    strata = maihda.fit(study.table, **study.keywords, draws=0).strata().join(study.truth, study.keywords["strata"])
    truth = pl.col("truth")
    squares = strata.select((pl.col("observed") - truth) ** 2 * pl.col("n") / truth / (1 - truth)).to_series()
    assert len(squares) == 192
    assert squares.mean() == pytest.approx(1, abs=3 * np.sqrt(2 / 192))


@pytest.mark.parametrize(
    ("options", "named"),
    [({"outcome": "rar"}, "outcome"), ({"rows": 0}, "rows"), ({"inputs": "mixed", "coefficients": "fixed"}, "Fixed")],
)
def test_bad_options_are_refused_by_name(options, named):
    with pytest.raises(maihda.MaihdaError, match=named):
        Binary(**options)


def test_small_samples_rank_the_methods_and_split_as_published():
    found = SCRIPT["simulated"](Binary(2000), ("adjusted", "ctree", "cart", "simple"), 60)
    errors = [SCRIPT["median_error"](found, method)[0] for method in ("adjusted", "ctree", "cart", "simple")]
    assert errors == sorted(errors)
    theirs = np.array(SCRIPT["published"](SCRIPT["TABLE_3"]["ctree", "common", "categorical"], 0))
    assert np.abs(SCRIPT["standardised"](SCRIPT["shares"](found, "ctree")[0], 60, theirs)).max() < 3


def test_bias_and_variance_are_those_of_table_7():
    found = SCRIPT["simulated"](Binary(5000, "half", coefficients="fixed"), ("adjusted", "main_effects"), 100)
    for method in ("adjusted", "main_effects"):
        for measure, index in (("bias", 1), ("variance", 3)):
            ours, errors = SCRIPT["spread"](found, method, measure)
            assert abs(ours[0] - SCRIPT["published"](SCRIPT["TABLE_7"]["half", method], index)[0]) < 3 * errors[0]


def test_the_nhanes_example(shared_data, capsys):
    SCRIPT["main"](["--parts", "nhanes", "table6", "--nhanes", str(shared_data / "nhanes.csv")])
    printed = capsys.readouterr().out
    assert "| 76.5 | 76.5 | 65.3 | 65.3 |" in printed
    assert "| 50.5 | 50.5 | 60.3 | 60.3 |" in printed
    assert (printed.count("yes / yes"), printed.count("no / no")) == (9, 3)
