"""Who was dropped, and the warning that the loss is uneven."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact

import maihda
from maihda.analysis.sample import missingness
from maihda.data.prepare import prepare
from maihda.spec import Spec

KEYWORDS = {"outcome": "y", "strata": ["sex", "race", "age"], "bins": {"age": [30, 50]}, "draws": 0}


def people(n, seed=0):
    rng = np.random.default_rng(seed)
    race = rng.choice(["A", "B", "C", "D"], n, p=[0.6, 0.3, 0.08, 0.02])
    columns = {"sex": rng.choice(["F", "M"], n), "race": race, "age": rng.integers(18, 70, n)}
    return pl.DataFrame(columns | {"id": range(n), "y": rng.normal(size=n), "u": rng.random(n)})


def losing(data, share):
    return data.with_columns(pl.when(pl.col("u") >= share).then("y"))


def warnings(data, **keywords):
    return list(missingness.notes(prepare(data, Spec(**KEYWORDS | keywords)), 5))


def test_the_table_is_a_count_by_hand():
    data = losing(people(3000), pl.when(race="D").then(1).otherwise(0.1))
    data = data.with_columns(pl.when(pl.col("id") % 20 > 0).then("age"))
    table = maihda.fit(data, where={"id": {"min": 100}}, recode={"race": {"C": "B"}}, **KEYWORDS).missingness()
    data = data[100:].with_columns(
        pl.col("race").replace("C", "B"),
        age=((pl.col("age") >= 30) + (pl.col("age") >= 50)).replace_strict({0: "<30", 1: "30 to <50", 2: "50+"}),
        lost=pl.col("y").is_null() | pl.col("age").is_null(),
    )
    for name in KEYWORDS["strata"]:
        by_hand = data.group_by(name).agg(pl.len(), pl.col("lost").sum(), share=pl.col("lost").mean())
        assert set(table.filter(dimension=name).select("category", "rows", "dropped", "share").rows()) == set(
            by_hand.rows()
        )


def test_counted_rows_give_the_same_table():
    data = losing(people(2000), 0.2).select("sex", "race", "age", y=pl.col("y") > 0)
    counted = data.group_by(pl.all()).len()
    assert (
        maihda.fit(counted, frequency="len", **KEYWORDS)
        .missingness()
        .equals(maihda.fit(data, **KEYWORDS).missingness())
    )


def test_complete_data_lose_nobody():
    table = maihda.fit(people(500), **KEYWORDS).missingness()
    assert (table["rows"].sum(), table["dropped"].sum()) == (1500, 0)


def test_uneven_loss_is_a_note_that_names_the_category():
    data = losing(people(3000), pl.when(race="B").then(0.3).otherwise(0.1))
    share = data.filter(race="B")["y"].is_null().mean()
    assert any(f"{share:.0%} where 'race' is 'B'" in note for note in maihda.fit(data, **KEYWORDS).notes)


def test_loss_that_no_dimension_shows_is_found_in_the_strata():
    crossed = (pl.col("sex") == "F") == (pl.col("id") % 2 == 0)
    data = people(6000).with_columns(race=pl.col("id") % 2)
    (note,) = warnings(losing(data, pl.when(crossed).then(0.3).otherwise(0.1)))
    assert "unevenly on the strata:" in note


def test_a_sure_but_trivial_difference_is_no_warning():
    assert not warnings(losing(people(100_000), pl.when(sex="F").then(0.12).otherwise(0.1)))


@pytest.mark.parametrize("waves", [1, 5])
def test_chance_loss_seldom_warns_even_when_whole_people_drop_out(waves):
    found = 0
    for seed in range(100):
        data = losing(people(400, seed), 0.03 if seed % 2 else 0.3)
        data = pl.concat(data.with_columns(wave=wave) for wave in range(waves))
        found += bool(warnings(data, **({"person": "id", "time": "wave"} if waves > 1 else {})))
    assert found <= 3


def test_the_tails_are_no_smaller_than_fishers():
    for size, dropped, everyone, lost in [(1, 1, 1000, 2), (20, 9, 500, 50), (250, 45, 500, 60), (300, 2, 900, 60)]:
        counts = [[dropped, size - dropped], [lost - dropped, everyone - size - lost + dropped]]
        exact = 2 * min(fisher_exact(counts, side).pvalue for side in ("less", "greater"))
        for trials, chance in ((size, lost / everyone), (lost, size / everyone)):
            assert missingness.tail_bound(np.array([dropped]), trials, chance)[0] >= exact


def test_files_hide_small_categories(tmp_path):
    data = losing(people(2000), 0.1)
    rare = data[:9].with_columns(race=pl.Series(["E"] * 8 + ["Jo Bloggs"]), y=pl.Series([1.0, 2.0] + [None] * 7))
    result = maihda.fit(pl.concat([data, rare]), **KEYWORDS)
    assert result.missingness().filter(category="E").select("rows", "dropped").row(0) == (8, 6)
    result.save(tmp_path / "results.json", tmp_path / "report.html")
    saved, page = ((tmp_path / name).read_text(encoding="utf-8") for name in ("results.json", "report.html"))
    (row,) = (row for row in json.loads(saved)["missingness"] if row["category"] == "E")
    assert [row[name] for name in ("people", "rows", "dropped", "share", "suppressed")] == [None] * 4 + [True]
    assert "Rows dropped for missing data" in page
    assert "Bloggs" not in saved + page
