"""Layouts that would give a wrong number: stacked copies, clusters numbered afresh, and means with `frequency`."""

import numpy as np
import polars as pl
import pytest

import maihda
from maihda.data.prepare import prepare
from maihda.errors import MaihdaError
from maihda.spec import Spec

KEYWORDS = {"outcome": "y", "strata": ["a", "b"], "draws": 0}


def sample_of(data, **keywords):
    return prepare(data, Spec.from_keywords(**KEYWORDS | keywords))


def question(data, words, **keywords):
    with pytest.raises(MaihdaError, match=words) as caught:
        sample_of(data, **keywords)
    return caught.value


def people(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(3, size=rows), rng.integers(4, size=rows)
    return pl.DataFrame({"a": a, "b": b, "y": rng.normal(0, 0.5, (3, 4))[a, b] + rng.normal(size=rows)})


def stacked(name, numbers=range(4)):
    return pl.concat(people().with_columns(pl.lit(number).alias(name)) for number in numbers)


@pytest.mark.parametrize(
    "name", [".imp", "_mi_m", "Imputation_", "_Imputation_", "IMPNUM", "implicate", "imp_id", "imputation_number"]
)
def test_stacked_copies_need_imputation(name, tmp_path):
    stacked(name).sample(fraction=1, shuffle=True, seed=0).write_csv(path := tmp_path / "a.csv")
    error = question(path, "3 imputed copies")
    assert (error.keyword, error.column) == ("imputation", name)
    assert [len(sample_of(path, **answer.keywords).stratum) for answer in error.answers] == [1800, 2400]
    assert len(sample_of(path, where={name: 2}).stratum) == 600
    question(path, "imputed copies", where={name: {"min": 1}})


def test_a_vague_name_makes_copies_only_of_rows_that_agree():
    question(stacked("m"), "3 imputed copies")
    months = pl.concat(people(seed=month).with_columns(m=month) for month in range(1, 13))
    assert len(sample_of(months).stratum) == 12 * 600


def test_stacked_copies_in_groups():
    data = stacked(".imp", (1, 2)).with_columns(g=pl.int_range(pl.len()) % 2)
    with pytest.raises(MaihdaError, match=r"^Column '\.imp'"):
        maihda.fit_groups(data, "g", **KEYWORDS)
    assert list(maihda.fit_groups(data, ".imp", **KEYWORDS)) == ["1", "2"]


@pytest.mark.parametrize("cells", [[0, 1], [1, 2, 2, 3], [1.5, 2.5], ["hot deck", "none"], [1], [None]])
def test_a_name_alone_makes_no_copies(cells):
    data = people().with_columns(imputation=pl.Series(cells).gather(np.arange(600) % len(cells)))
    assert len(sample_of(data).stratum) == 600


def clustered(seed, countries=4, clusters=40, *, crossed=False, sd=0.6, binary=False):
    rng, data = np.random.default_rng([seed, 1]), people(3000, seed)
    country, cluster = rng.integers(countries, size=3000), rng.integers(clusters, size=3000)
    effects = rng.normal(0, sd, (countries, clusters))[0 if crossed else country, cluster]
    y = data["y"].to_numpy() + effects + rng.normal(0, 0.3, countries)[country]
    return data.with_columns(
        y=y > 1 if binary else y, country=np.char.add("C", country.astype(str)), cluster=cluster + 1
    )


@pytest.mark.parametrize(
    "keywords",
    [
        {"context": ["country", "cluster"]},
        {"context": ["cluster", "country"]},
        {"context": "cluster", "covariates": "country"},
        {"context": "cluster", "strata": ["a", "b", "country"]},
        {"psu": "cluster", "covariates": "country"},
        {"psu": "cluster", "context": "country"},
        {"psu": "cluster", "context": ["country", "cluster"]},
    ],
)
@pytest.mark.parametrize(("countries", "clusters", "binary"), [(4, 40, False), (4, 40, True), (60, 3, False)])
def test_clusters_numbered_afresh_are_questioned(keywords, countries, clusters, binary):
    data = clustered(0, countries, clusters, binary=binary)
    error = question(data, "'cluster' seems to be numbered afresh in each 'country'", **keywords)
    for answer, levels in zip(error.answers, (countries * clusters, clusters), strict=True):
        made = sample_of(data, **keywords | answer.keywords)
        groupings = [*made.contexts, *([made.survey.psu] if made.survey else [])]
        assert {each.levels for each in groupings if each.name == "cluster"} == {levels}


@pytest.mark.parametrize("shape", [(4, 40), (2, 5), (30, 30), (60, 3)])
@pytest.mark.parametrize("sd", [0, 0.15, 1])
def test_crossed_designs_are_not(shape, sd):
    for seed in range(6):
        data = clustered(seed, *shape, crossed=True, sd=sd, binary=seed % 2)
        assert sample_of(data, context=["country", "cluster"]).contexts[1].levels == shape[1]


def test_nor_are_they_if_strata_are_segregated_between_both():
    for seed in range(20):
        rng, data = np.random.default_rng([seed, 2]), people(3000, seed)
        country = np.where(rng.random(3000) < 0.9, data["a"], rng.integers(3, size=3000))
        cluster = np.where(rng.random(3000) < 0.7, 5 * data["b"], 0) + rng.integers(5, size=3000)
        y = data["y"] + rng.normal(size=3)[country] + rng.normal(size=20)[cluster]
        made = sample_of(data.with_columns(y=y, country=country, cluster=cluster), context=["country", "cluster"])
        assert made.contexts[1].levels == 20


@pytest.mark.parametrize("role", ["context", "psu"])
def test_country_and_cluster_are_as_good_as_one_identifier(role):
    data = clustered(1).with_columns(own=pl.format("{} {}", "country", "cluster"))
    nested, own = (maihda.fit(data, **KEYWORDS, covariates="country", **{role: n}) for n in ("country/cluster", "own"))
    np.testing.assert_allclose(nested.variances()["estimate"], own.variances()["estimate"], rtol=1e-4, atol=1e-6)
    assert not maihda.fit_groups(data, "country", **KEYWORDS, **{role: "country/cluster"}).failures


@pytest.mark.parametrize(("years", "scale", "digits"), [(1, 1, 3), (4, 1, 3), (4, 1, 1), (30, 1, 2), (4, 20, 0)])
def test_means_with_frequency_are_questioned(years, scale, digits):
    rows = people(360 * years).with_columns(year=pl.int_range(pl.len()) % years)
    means = rows.group_by("a", "b", "year").agg((pl.col("y").mean() * scale + 200).round(digits), n=pl.len())
    error = question(means, "look like means", frequency="n")
    assert error.keyword == "frequency"
    assert sample_of(means, frequency="n", **error.answers[0].keywords).frequency.sum() == len(rows)


@pytest.mark.parametrize("rows", [300, 5000, 100_000])
@pytest.mark.parametrize("digits", [0, 1, 2, 3])
@pytest.mark.parametrize("skewed", [False, True])
def test_tables_of_frequencies_are_not(rows, digits, skewed):
    y = pl.col("y").exp() if skewed else pl.col("y")
    table = people(rows).group_by("a", "b", y.round(digits)).agg(n=pl.len())
    assert sample_of(table, frequency="n").frequency.sum() == rows


@pytest.mark.parametrize("confirm", ["crossed", "identical", "nested"])
def test_an_idle_confirmation_is_refused(confirm):
    question(people(), "confirm", confirm=confirm)
