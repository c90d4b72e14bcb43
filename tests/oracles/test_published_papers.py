"""Quick runs of the scripts that reproduce the papers on statistical advantages, shrinkage and longitudinal MAIHDA."""

import numpy as np
import pytest
from builders import validation_script

import maihda
from maihda.simulation.papers.advantages import Advantages
from maihda.simulation.papers.shrinkage import Shrinkage

ADVANTAGES, SHRINKAGE, LONGITUDINAL = (
    validation_script(f"published_{name}") for name in ("advantages", "shrinkage", "longitudinal")
)


def error(values):
    return values.std(axis=0, ddof=1) / np.sqrt(len(values))


@pytest.mark.parametrize("stratum", ADVANTAGES["TABLE_2"])
def test_published_reliabilities_and_means(stratum):
    _, _, simple, published = ADVANTAGES["TABLE_2"][stratum]
    ours = ADVANTAGES["table_2"](stratum)

    assert [round(ours[0], 2), round(ours[2], 2)] == [published[0], published[2]]
    assert ours[3:] == pytest.approx(published[3:], abs=0.65)  # their rounding, and that of the inputs
    # The printed null means do not obey the paper's equation 10, so that is applied to the table's other entries.
    weighted = published[0] * simple + (1 - published[0]) * ADVANTAGES["MEAN"]
    assert ours[1] == pytest.approx(weighted, abs=0.005 * abs(simple - ADVANTAGES["MEAN"]))


def test_figures_in_the_text():
    for what, published, ours in ADVANTAGES["in_the_text"]():
        if what == "Variance over the simple mean's, null":  # printed as 0.38, though it is the square of 0.64
            assert ours**0.5 == pytest.approx(0.64, abs=0.005)
        else:
            assert round(ours, len(str(published).partition(".")[2])) == published


@pytest.mark.parametrize("cv", [0, 1])
def test_fits_of_many_strata_reach_the_closed_forms(cv):
    design = Advantages(10_000, cv=cv, categories=(10, 10, 10))
    results = ADVANTAGES["simulated"](design, 20)
    closed = maihda.accuracy(vpc=0.15, pcv=0.9, n=10, cv=cv).select(ADVANTAGES["MEASURES"]).to_numpy()

    assert design.sizes().sum() == 10_000
    assert (np.abs(results.mean(axis=0) - closed) < 4 * error(results))[:2].all()


def test_estimating_the_coefficients_costs_the_adjusted_model_a_known_amount():
    errors = ADVANTAGES["simulated"](Advantages(10_000, categories=(10, 10, 10)), 20)[:, 2, 2]
    simple, _, adjusted = maihda.accuracy(vpc=0.15, pcv=0.9, n=10)["mse"]

    assert errors.mean() == pytest.approx(adjusted + (simple - adjusted) * 28 / 1000, abs=4 * error(errors))


@pytest.mark.parametrize(("scenario", "size"), [(1, 1), (2, 1), (3, 0), (3, 2), (4, 1), (5, 1), (6, 2)])
def test_published_shares_of_wrongly_significant_strata(scenario, size):
    shares = SHRINKAGE["papers_model"](scenario, SHRINKAGE["SIZES"][size], 10)
    assert shares.mean() == pytest.approx(SHRINKAGE["PUBLISHED"][scenario][size], abs=4 * error(shares) + 0.0005)


def test_default_flags_find_nothing_in_additive_data():
    flagged, _, _ = SHRINKAGE["our_model"](5, 10_000, 3, "adjusted")
    assert not flagged.any()


def test_the_structured_model_learns_the_interaction_of_scenario_6():
    flagged, wrong, _ = SHRINKAGE["our_model"](6, 100_000, 1, "structured", draws=500)
    assert flagged.item() >= 72 / 288  # at least as many as have the lowest age
    assert wrong.item() == 0


@pytest.mark.parametrize(
    ("design", "keywords", "named"),
    [
        (Shrinkage, {"scenario": 7}, "`scenario`"),
        (Shrinkage, {"rows": 0}, "`rows`"),
        (Advantages, {"vpc": 15}, "`vpc`"),
        (Advantages, {"rows": 40}, "`rows`"),
        (Advantages, {"categories": [4]}, "`categories`"),
    ],
)
def test_bad_designs_are_refused_by_name(design, keywords, named):
    with pytest.raises(maihda.MaihdaError, match=named):
        design(**keywords)


def test_published_growth_figures(shared_data):
    rows = list(LONGITUDINAL["figures"](shared_data / "panel.csv"))

    assert len(rows) == 25
    for what, printed, ours in rows:
        for text, value in zip(printed.split(), ours, strict=True):
            # The last printed digit, and lme4's default stopping rule.
            allowed = 0.5 * 10 ** -len(text.partition(".")[2]) + 2e-4 * abs(value)
            assert value == pytest.approx(float(text), abs=allowed), what
