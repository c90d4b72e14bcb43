"""Sampling weights, clusters, imputed copies and log outcomes, against identities and hand calculations."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import maihda

STRATA = ["a", "b", "c"]
FAMILIES = {
    "gaussian": "score",
    "binomial": "case",
    "poisson": "count",
    "negative_binomial": "count",
    "ordinal": "grade",
}


def survey(seed=0, people=1500, waves=1):
    rng = np.random.default_rng(seed)
    a, b, c = (rng.integers(size, size=people) for size in (2, 3, 4))
    psu = rng.integers(24, size=people)
    level = rng.normal(0, 0.4, (2, 3, 4))[a, b, c] + 0.3 * a + rng.normal(0, 0.4, (24, 2))[psu, a]
    columns = {"a": a, "b": b, "c": c, "psu": psu % 2, "region": psu // 2, "id": np.arange(people)}
    columns |= {"weight": rng.lognormal(0, 0.6, people), "times": rng.integers(1, 4, people)}
    person, wave = np.repeat(np.arange(people), waves), np.tile(np.arange(waves), people)
    x = rng.normal(size=len(person))
    own = (waves > 1) * (rng.normal(0, 1, people)[person] + wave * rng.normal(0, 0.4, people)[person])
    eta = level[person] + 0.3 * x + own + 0.2 * wave * rng.normal(size=(2, 3, 4))[a, b, c][person]
    latent = eta + rng.logistic(size=len(eta))
    return pl.DataFrame(columns)[person].with_columns(
        wave=wave,
        x=x,
        score=eta + rng.normal(size=len(eta)),
        case=(latent > 0).astype(int),
        count=rng.poisson(np.exp(eta / 2) * rng.gamma(4, 1 / 4, len(eta))),
        grade=np.digitize(latent, [-1, 0.5]),
    )


def fit(table, family="gaussian", **keywords):
    return maihda.fit(table, **{"outcome": FAMILIES[family], "strata": STRATA, "family": family, "draws": 0} | keywords)


def assert_same(first, second, tables=("variances", "coefficients", "strata"), tolerance=1e-6):
    for name in tables:
        left, right = (getattr(result, name)()["estimate"].to_numpy() for result in (first, second))
        assert_allclose(left, right, rtol=tolerance, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_unit_of_the_weights_changes_nothing(family):
    table = survey()
    first, second = (
        fit(table.with_columns(pl.col("weight") * unit), family, weights="weight", covariates="x") for unit in (1, 1000)
    )
    assert_same(first, second)
    assert_allclose(first.coefficients()["std_error"], second.coefficients()["std_error"], rtol=1e-4)


def test_equal_weights_give_the_unweighted_intervals():
    table = survey().with_columns(weight=7.5)
    assert fit(table, weights="weight", draws=200).strata().equals(fit(table, draws=200).strata())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("context", [(), "region"])
def test_whole_unscaled_weights_are_frequencies(family, context):
    table, common = survey(), {"covariates": "x", "context": context}
    weighted = fit(table, family, weights="times", weight_scaling="none", **common)
    assert_same(weighted, fit(table, family, frequency="times", **common), tolerance=1e-4)


@pytest.mark.parametrize(
    ("family", "keywords"),
    [
        ("gaussian", {}),
        ("gaussian", {"context": "region", "method": "ml"}),
        ("binomial", {}),
        ("binomial", {"quadrature": 1, "context": "region"}),
        ("ordinal", {}),
        ("poisson", {}),
    ],
)
def test_a_persons_weight_repeats_the_person_not_their_rows(family, keywords):
    table, keywords = survey(people=500, waves=5), keywords | {"person": "id", "time": "wave"}
    repeated = pl.concat(
        table.filter(pl.col("times") > copy).with_columns(pl.col("id") * 3 + copy) for copy in range(3)
    )
    weighted, plain = (
        fit(table, family, weights="times", weight_scaling="none", **keywords),
        fit(repeated, family, **keywords),
    )
    assert_same(weighted, plain, tolerance=5e-3)
    assert_allclose(weighted.fits()["log_likelihood"], plain.fits()["log_likelihood"], atol=0.02)


@pytest.mark.parametrize("scaling", ["effective", "size", "overall"])
def test_each_scaling_is_its_formula(scaling):
    weight = pl.col("weight")
    scaled = {
        "effective": weight * (weight.sum() / (weight**2).sum()).over(STRATA),
        "size": weight / weight.mean().over(STRATA),
        "overall": weight / weight.mean(),
    }
    table = survey().with_columns(scaled=scaled[scaling])
    by_hand = fit(table, weights="scaled", weight_scaling="none")
    assert_same(fit(table, weights="weight", weight_scaling=scaling), by_hand, ["variances"])


def test_means_and_the_auc_use_the_weights_as_given():
    table = survey()
    result = fit(table, "binomial", weights="weight")
    means = table.group_by(STRATA).agg(
        mean=(pl.col("case") * pl.col("weight")).sum() / pl.col("weight").sum(), n=pl.len()
    )
    assert_allclose(result.strata().select("observed", "n"), means.sort(STRATA).select("mean", "n"))
    risk, case, weight = (
        result.predict(table)["estimate"].to_numpy(),
        table["case"].to_numpy(),
        table["weight"].to_numpy(),
    )
    pairs = np.outer(weight * case, weight * (1 - case))
    area = (pairs * (np.sign(np.round(risk[:, None] - risk, 12)) + 1) / 2).sum() / pairs.sum()
    assert result.measures().filter(measure="auc", model="adjusted")["estimate"][0] == pytest.approx(area)


def test_a_clustered_covariate_has_about_the_linearised_standard_error():
    rng, table = np.random.default_rng(1), survey(people=6000)
    psu = rng.integers(200, size=len(table))
    x = rng.normal(size=200)[psu]
    y, w = x + rng.normal(size=200)[psu] + rng.normal(size=len(x)), table["weight"].to_numpy()
    table = table.with_columns(x=x, score=y, psu=psu, region=psu // 10)
    columns = np.column_stack([np.ones(len(x)), x])
    bread = np.linalg.inv(columns.T * w @ columns)
    scores = (columns @ bread[1]) * w * (y - columns @ bread @ (w * y @ columns))
    linearised = np.sqrt(10 * np.bincount(psu, scores).reshape(20, 10).var(axis=1, ddof=1).sum())
    result = fit(table, weights="weight", psu="psu", design_strata="region", covariates="x", draws=2000)
    row = result.coefficients().filter(model="adjusted", term="x").row(0, named=True)
    assert row["std_error"] == pytest.approx(linearised, rel=0.1)
    assert (row["conf_high"] - row["conf_low"]) / 3.95 == pytest.approx(linearised, rel=0.12)
    assert row["df"] == 180
    assert fit(table, covariates="x").coefficients().filter(term="x")["std_error"][1] < linearised / 3


def copies(count=4, seed=0):
    """A fifth of the scores and of one dimension differ between copies, and one stratum is in only the first."""
    table, rng, parts = (
        survey(people=600).filter(~((pl.col("a") == 0) & (pl.col("b") == 0) & (pl.col("c") == 0))),
        np.random.default_rng(seed),
        [],
    )
    for copy in range(1, count + 1):
        redrawn = pl.Series(rng.random(len(table)) < 0.2)
        score = table["score"] + redrawn * pl.Series(rng.normal(size=len(table)))
        c = table["c"].to_numpy().copy()
        c[redrawn] = rng.integers(1, 4, redrawn.sum())
        if copy == 1:
            c[((table["a"] == 0) & (table["b"] == 0)).arg_max()] = 0
        parts.append(table.with_columns(score=score, c=c, x=pl.col("x") + redrawn * 0.1 * copy, copy=copy))
    return parts


def test_copies_are_pooled_by_rubins_rules():
    parts = copies()
    pooled, each = (
        fit(pl.concat(parts), imputation="copy", covariates="x"),
        [fit(part, covariates="x") for part in parts],
    )
    estimates, errors = (np.array([one.coefficients()[name] for one in each]) for name in ("estimate", "std_error"))
    assert_allclose(pooled.coefficients()["estimate"], estimates.mean(axis=0), atol=1e-4)
    total = (errors**2).mean(axis=0) + 1.25 * estimates.var(axis=0, ddof=1)
    assert_allclose(pooled.coefficients()["std_error"], np.sqrt(total), rtol=1e-3)
    assert_allclose(
        pooled.variances()["estimate"], np.mean([one.variances()["estimate"] for one in each], axis=0), rtol=1e-3
    )
    assert (len(pooled.strata()), len(each[1].strata())) == (24, 23)
    assert pooled.overview.people == pytest.approx(len(parts[0]), abs=5)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "ordinal"])
def test_identical_copies_give_the_complete_datas_result(family):
    table = survey()
    stacked = pl.concat(
        [table.with_columns(case=None, score=None, grade=None, copy=0), *(table.with_columns(copy=k) for k in (1, 2))],
        how="vertical_relaxed",
    )
    pooled, plain = fit(stacked, family, imputation="copy", draws=3000), fit(table, family, draws=3000)
    assert_same(pooled, plain, ("variances", "coefficients", "strata", "measures"))
    widths = [(result.strata()["conf_high"] - result.strata()["conf_low"]).mean() for result in (pooled, plain)]
    assert widths[0] == pytest.approx(widths[1], rel=0.03)
    assert pooled.strata()["n"].equals(plain.strata()["n"])


def test_people_are_counted_once_however_they_move_between_copies():
    parts = copies()
    result = fit(pl.concat(parts), imputation="copy")
    assert result.overview.people == dict(result.sample().rows())["people analysed"] == len(parts[0])
    assert result.missingness().filter(dimension="a")["people"].to_list() == np.bincount(parts[0]["a"]).tolist()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_simple_mean_has_the_limits_of_the_copies_that_hold_its_stratum(family):
    table = survey()
    moved = table.with_columns(c=pl.when(a=0, b=0, c=0).then(1).otherwise("c"))
    stacked = pl.concat(part.with_columns(copy=copy) for copy, part in enumerate([moved, table, table], 1))
    pooled, alone = (
        result.strata().filter(a="0", b="0", c="0").select("observed", "observed_low", "observed_high").row(0)
        for result in (fit(stacked, family, imputation="copy", draws=200), fit(table, family, draws=200))
    )
    assert_allclose(pooled, alone)


def test_copies_of_a_panel_do_not_make_a_small_category_large(tmp_path):
    table = survey(people=600, waves=3).with_columns(rare=pl.col("id") < 3, enough=pl.col("id").is_between(3, 7))
    stacked = pl.concat(table.with_columns(copy=copy) for copy in (1, 2, 3))
    result = fit(stacked, imputation="copy", person="id", time="wave", covariates=["rare", "enough"], min_cell=5)
    result.save(tmp_path / "results.json")
    saved = json.loads((tmp_path / "results.json").read_bytes())
    assert list(saved["overview"]["covariates"]) == ["enough"]
    assert saved["overview"]["people"] == 597


def test_groups_may_themselves_be_imputed():
    stacked = pl.concat(copies()).with_columns(side=pl.col("x") > 0)
    keywords = {"by": "side", "outcome": "score", "strata": STRATA, "imputation": "copy", "draws": 0}
    groups = maihda.fit_groups(stacked, **keywords)
    assert not groups.failures
    assert_same(list(groups.values())[1], fit(stacked, imputation="copy", where={"side": True}))
    with pytest.raises(maihda.MaihdaError, match="differ in size"):
        maihda.fit_groups(stacked[1:], **keywords)


@pytest.mark.parametrize("design", [{}, {"psu": "psu"}, {"design_strata": "region"}])
def test_cases_out_of_trials_cost_the_design_what_their_people_do(design):
    table = survey().with_columns(pl.col("weight").ceil())
    totals = table.group_by(*STRATA, "weight", *design.values()).agg(pl.col("case").sum(), trials=pl.len())
    keywords = {"family": "binomial", "weights": "weight", "draws": 200} | design
    people, trials = fit(table, **keywords), fit(totals, trials="trials", **keywords)
    assert_same(people, trials)
    assert people.overview.sampling == trials.overview.sampling
    assert_allclose(people.coefficients()["std_error"], trials.coefficients()["std_error"], rtol=1e-4)


def test_one_weight_that_outweighs_the_rest_gets_a_note():
    table = survey()
    slipped = table.with_columns(weight=pl.when(id=3).then(9876).otherwise("weight"))
    warned = ["One person has" in " ".join(fit(each, weights="weight").notes) for each in (table, slipped)]
    assert warned == [False, True]


def test_a_category_in_only_some_copies_is_named():
    first, second = (survey().with_columns(copy=k) for k in (1, 2))
    with pytest.raises(maihda.MaihdaError, match="'3' of 'c' occurs in only some"):
        fit(pl.concat([first, second.with_columns(pl.col("c").clip(0, 2))]), imputation="copy")


@pytest.mark.parametrize("errors", ["normal", "skewed", "unequal"])
def test_a_log_outcome_has_its_arithmetic_means(errors):
    rng, table = np.random.default_rng(2), survey(people=60_000)
    level, sd = (0.5 * table["a"] + 0.2 * table["b"] * table["c"]).to_numpy(), 0.4 + 0.5 * table["a"].to_numpy()
    noise = {
        "normal": rng.normal(0, 0.7, len(sd)),
        "skewed": np.log(rng.exponential(size=len(sd))),
        "unequal": rng.normal(0, sd),
    }
    table = table.with_columns(score=np.exp(level + noise[errors]))
    factor = {"normal": np.exp(0.7**2 / 2), "skewed": 1, "unequal": np.exp(sd**2 / 2)}[errors]
    truth = table.with_columns(truth=np.exp(level) * factor).group_by(STRATA).mean().sort(STRATA)
    result = fit(table, transform="log")
    assert_allclose(result.strata()["estimate"], truth["truth"], rtol=0.07)
    assert_allclose(result.strata()["observed"], truth["score"])
    logged = fit(table.with_columns(pl.col("score").log()))
    assert_same(result, logged, ("variances", "coefficients", "measures"))
    assert_allclose(
        result.strata(scale="link").select("observed", "estimate"), logged.strata().select("observed", "estimate")
    )


CASES = {
    "design": lambda: (survey(), {"family": "binomial", "weights": "weight", "psu": "psu", "design_strata": "region"}),
    "clusters": lambda: (survey(), {"psu": "region", "slopes": "x", "method": "bayes"}),
    "panel": lambda: (survey(people=300, waves=3), {"weights": "weight", "person": "id", "time": "wave"}),
    "imputed": lambda: (
        pl.concat(copies()),
        {"imputation": "copy", "weights": "weight", "psu": "region", "covariates": "x"},
    ),
    "imputed bayes": lambda: (pl.concat(copies(2)), {"family": "poisson", "imputation": "copy", "method": "bayes"}),
    "log": lambda: (survey().with_columns(pl.col("score").exp()), {"transform": "log", "context": "region"}),
}


@pytest.mark.parametrize("name", CASES)
def test_every_table_and_the_report(name, tmp_path):
    table, keywords = CASES[name]()
    result = fit(table, **keywords, draws=400)
    result.save(tmp_path / "results.json", tmp_path / "report.html", include="all")
    saved = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))
    assert ("weighting" in saved) == ("weights" in keywords or "psu" in keywords)
    assert {"depth", "contributions", "diagnostics"} <= set(saved)
    for part in (
        result.strata(),
        result.interactions(),
        result.measures().drop_nulls("conf_low"),
        result.coefficients(),
    ):
        assert part.select(pl.col("estimate").is_between("conf_low", "conf_high").all(ignore_nulls=False)).item()
    with pytest.raises(maihda.MaihdaError, match="cannot allow for"):
        result.compare()


def test_the_unweighted_measures_stand_beside_the_weighted():
    table = survey()
    both = fit(table, weights="weight", psu="region").weighting()
    assert both.filter(weighting="unweighted").drop("weighting").equals(fit(table).measures())


@pytest.mark.parametrize("roles", [{"covariates": ["region"]}, {"context": ["region"]}])
def test_a_design_stratum_keeps_its_role_in_the_unweighted_model(roles):
    keywords = {"outcome": "activity", "strata": ["sex", "income"], "draws": 0} | roles
    weighted = maihda.fit(maihda.example(2000), weights="weight", design_strata="region", **keywords)
    plain = weighted.weighting().filter(weighting="unweighted").drop("weighting")
    assert plain.equals(maihda.fit(maihda.example(2000), **keywords).measures())
