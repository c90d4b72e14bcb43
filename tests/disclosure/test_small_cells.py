"""From what is shown or saved, nobody can work out the outcomes of fewer than `min_cell` people."""

import json
from functools import partial
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from builders import RELEASED, known, saved_json
from oracles import solving
from oracles.solving import DIMENSIONS, LABELS, ROUTES, Reader, survey, true_means
from scipy import sparse

import maihda
from maihda.disclosure.ledger import NOWHERE, Ledger, Sums

STRATA = list(product(*LABELS))
LONE = {("q", "t", "y"): 1}
MINORITY = {stratum: (1, 2, 3, 4, 3)[place % 5] for place, stratum in enumerate(s for s in STRATA if s[0] == "r")}
MOSTLY_SMALL = {stratum: 1 + place % 4 for place, stratum in enumerate(s for s in STRATA if s[0] != "p")}


fit = partial(maihda.fit, outcome="y", strata=DIMENSIONS, draws=0)


def with_outcome(data, where, value):
    return data.with_columns(y=pl.when(where).then(value).otherwise("y"))


def is_in(stratum):
    return pl.all_horizontal(pl.col(name) == label for name, label in zip(DIMENSIONS, stratum, strict=True))


# The reader


@pytest.mark.parametrize(("route", "within"), [("models", 0.01), ("trees", 0.05), ("pairs", 2)])
def test_the_reader_solves_for_a_lone_person_in_the_first_release(route, within):
    results = json.loads((RELEASED / "lone_person.json").read_text(encoding="utf-8"))
    reader, truth = Reader(results, LONE), true_means(survey(LONE, seed=4), LONE)
    assert abs(reader.solve([route]) - truth) < within < abs(reader.guess - truth) / 2


@pytest.mark.parametrize(
    "sizes", [LONE, LONE | {("q", "s", "y"): 4}, LONE | {("p", "s", "x"): 2, ("r", "v", "z"): 3}], ids=len
)
def test_a_few_small_strata_can_only_be_guessed(sizes):
    reader = Reader(saved_json(fit(survey(sizes, seed=0)), **solving.OPTIONS), sizes)
    for routes in (*([route] for route in ROUTES), ROUTES):
        np.testing.assert_array_equal(reader.solve(routes), reader.guess)


@pytest.mark.parametrize("sizes", [MINORITY, MOSTLY_SMALL], ids=["minority", "mostly small"])
def test_small_strata_that_stay_in_the_fit_cannot_be_solved_for(sizes):
    """The mean of all their people may be known, so the reader gains a little on a guess, but pins down no stratum."""
    errors, guesses = [], []
    for seed in range(12):
        data = survey(sizes, seed)
        results = saved_json(fit(data, draws=200 * (seed % 2)), **solving.OPTIONS)
        assert results["overview"]["people"] == len(data)
        reader, truth = Reader(results, sizes), true_means(data, sizes)
        errors.append([reader.solve(ROUTES, ridge) - truth for ridge in (1e-12, 1e-6, 1e-4, 1e-3, 1e-2, 0.1)])
        guesses.append(reader.guess - truth)
    assert (np.square(errors).mean(axis=0) / np.square(guesses).mean(axis=0)).min() > 0.1


def test_no_file_depends_on_a_lone_person(tmp_path):
    endings, contents = ("json", "html", "md", "tex", "csv", "npz"), []
    for value in (-500.0, 157.7):
        folder = tmp_path / str(value)
        folder.mkdir()
        result = fit(with_outcome(survey(LONE, seed=1), is_in(*LONE), value), draws=100)
        result.save(*(folder / f"out.{ending}" for ending in endings), include="all", permutations=0, folds=2)
        contents.append({path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".npz"})
        contents[-1] |= {name: array.tobytes() for name, array in np.load(folder / "out.npz").items()}
        contents[-1] |= {"summary": str(result), "draft": result.draft()}
        assert result.strata().filter(n=1)["observed"].item() == value
    assert [name for name in contents[0] if contents[0][name] != contents[1][name]] == []


# The ledger


def exposed_by_search(equations, sizes, min_cell):
    """Whether some combination of the equations is a sum over too few people."""
    rank = np.linalg.matrix_rank(equations)
    for count in range(1, min_cell):
        for chosen in combinations(range(len(sizes)), count):
            is_few = sizes[list(chosen)].sum() < min_cell
            if is_few and np.linalg.matrix_rank(np.delete(equations, chosen, axis=0)) < rank:
                return True
    return False


def test_the_ledger_finds_what_an_exhaustive_search_finds():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(150):
        codes = np.unique(rng.integers(0, [2, 3, 3], (rng.integers(8, 60), 3)), axis=0)
        sizes = rng.choice([1.0, 1, 2, 3, 4], len(codes))
        equations = np.hstack([column[:, None] == np.arange(3) for column in codes.T]) / (1 + sizes[:, None])
        ledger = Ledger.of_strata(np.full(len(codes), NOWHERE), sizes, 5)
        ledger = ledger.plus(Sums(np.arange(len(codes)), sparse.csr_array(equations)))
        verdicts.append((exposed_by_search(equations, sizes, 5), bool(ledger.exposed().any())))
    assert (True, False) not in verdicts
    assert verdicts.count((True, True)) > 20
    assert verdicts.count((False, False)) > 20


@pytest.mark.parametrize("min_cell", [2, 5, 20])
def test_a_sum_over_exactly_enough_people_is_allowed(min_cell):
    for people, is_exposed in ((min_cell, False), (min_cell - 1, True)):
        ledger = Ledger.of_strata(np.full(people, NOWHERE), np.ones(people), min_cell)
        ledger = ledger.plus(Sums(np.arange(people), sparse.csr_array(np.ones((people, 1)))))
        assert ledger.exposed().tolist() == [is_exposed] * people


# What survives


def test_a_stratum_that_is_left_out_keeps_its_row_and_is_accounted_for():
    data = survey(LONE, seed=0)
    result, without = fit(data, draws=200), fit(data.filter(~is_in(*LONE)), draws=200)
    results = saved_json(result)
    (row,) = (row for row in results["strata"] if row["suppressed"])
    assert known(row) == {*DIMENSIONS, "expected", "expected_low", "expected_high", "suppressed"}
    assert row["expected"] == pytest.approx(without.predict().filter(is_in(*LONE))["estimate"].item())
    assert [each for each in results["strata"] if each != row] == saved_json(without)["strata"]
    assert (results["eligible_people"], results["overview"]["people"]) == (1051, 1050)
    assert {"item": "people left out to protect small cells", "count": 1} in results["sample"]
    for text in (" ".join(str(result).split()), " ".join(results["notes"])):
        assert "1,050 of the 1,051 eligible people" in text
        assert "min_cell=0" in text
    assert "Of the 1,051 eligible people, we left out 1 " in result.draft()
    assert saved_json(fit(data, min_cell=0))["strata"][16]["observed"] == result.strata().filter(n=1)["observed"].item()


def test_a_tiny_stratum_costs_neither_the_number_of_cases_nor_the_first_figure():
    data = survey(LONE, seed=0).with_columns(pl.col("y") > 50)
    results, cases = saved_json(fit(data)), data.filter(~is_in(*LONE))["y"].sum()
    assert [row["n"] for row in results["distribution"]] == [1050 - cases, cases]
    assert results["characteristics"][0]["outcome"] == pytest.approx(cases / 1050)
    assert len(fit(data).plot("distributions").axes[0].patches) == 2


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_minority_spread_over_small_strata_survives(is_binary):
    data = survey(MINORITY, seed=2).with_columns(y=pl.col("y") > pl.median("y") if is_binary else "y")
    result = fit(data, draws=400)
    results = saved_json(result, include="contrasts")
    assert results["overview"]["people"] == len(data)
    shown = next(row for row in results["coefficients"] if row["term"] == "a=r")
    own = result.coefficients().filter(term="a=r").row(0, named=True)
    assert abs(shown["estimate"] - own["estimate"]) < own["std_error"] / 10
    row = next(row for row in results["characteristics"] if row["category"] == "r")
    assert (row["n"], row["outcome"]) == (29, pytest.approx(data.filter(a="r")["y"].mean(), abs=data["y"].std() / 20))
    assert next(row for row in results["contrasts"] if row["group"] == "a=r")["estimate"] is not None
    assert sum(not row["suppressed"] for row in results["strata"]) == 24


def test_without_small_strata_the_saved_numbers_are_pythons():
    result = fit(survey({}, seed=0), draws=100)
    results = saved_json(result)
    assert pl.DataFrame(results["strata"]).drop("suppressed").equals(result.strata())
    assert "min_cell" not in str(result)


def test_ranks_leave_no_gap_where_a_small_stratum_would_be():
    rows = [row for row in saved_json(fit(survey(MINORITY, seed=0), draws=200))["strata"] if not row["suppressed"]]
    assert sorted(row["rank"] for row in rows) == list(range(1, 25))
    assert all(1 <= row["rank_low"] <= row["rank"] <= row["rank_high"] <= 24 for row in rows)


@pytest.mark.parametrize("name", ["strata", "interactions", "shrinkage"])
def test_figures_hide_the_values(name):
    result = fit(survey(LONE, seed=0), draws=100)
    own = (result.interactions() if name == "interactions" else result.strata()).filter(n=1)["estimate"].item()

    def is_drawn(**options):
        axes = result.plot(name, **options).axes[0]
        points = [line.get_xydata() for line in axes.lines] + [each.get_offsets() for each in axes.collections]
        return (np.concatenate(points) == own).any()

    assert is_drawn(min_cell=0)
    assert not is_drawn()


def test_people_count_and_rows_do_not():
    results = saved_json(fit(survey(LONE, seed=0).with_columns(times=5), frequency="times"))
    assert not any(row["suppressed"] for row in results["strata"])


def test_with_nobody_left_only_the_measures_are_shown(tmp_path):
    result = fit(survey({}, seed=0), min_cell=1000, draws=100)
    results = saved_json(result, include="all", permutations=0, folds=2)
    assert results["measures"][0]["estimate"] == pytest.approx(result.vpc.estimate, rel=1e-3)
    assert all(known(row) == {*DIMENSIONS, "suppressed"} for row in results["strata"] + results["interactions"])
    assert all(row["estimate"] is None for row in results["coefficients"] + results["contrasts"])
    assert [row["role"] for row in results["characteristics"] if row["outcome"] is not None] == ["sample"]
    assert not {"structured_strata", "compare", "ctree_tree"} & set(results)
    result.save(tmp_path / "out.html", tmp_path / "out.npz")
    assert "only measures of the whole sample" in (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "adjusted.a=q" not in np.load(tmp_path / "out.npz")


# Other ways in


@pytest.mark.parametrize(("reference", "terms"), [("p", {"a=q", "a=r"}), ("zebra", {"a=p", "a=q"})])
def test_a_small_category_is_left_out_whole(reference, terms):
    data = survey({}, seed=0)
    data = pl.concat([data, data.head(2).with_columns(a=pl.lit("zebra"))])
    results = saved_json(fit(data, reference={"a": reference}))
    assert {row["term"] for row in results["coefficients"] if row["variable"] == "a"} == terms
    assert "zebra" not in json.dumps(results)


@pytest.mark.parametrize("column", [pl.col("odd"), pl.format("kind {}", "odd")], ids=["number", "category"])
def test_a_covariate_that_marks_one_person_tells_nothing_of_them(column):
    data = survey({}, seed=0).with_columns(odd=(pl.int_range(pl.len()) == 7).cast(pl.Int8))
    first, second = (
        saved_json(fit(with_outcome(data, pl.col("odd") == 1, value).with_columns(odd=column), covariates=["odd"]))
        for value in (0.0, 99.0)
    )
    assert first == second
    assert first["overview"]["people"] == len(data) - 1


def test_a_covariate_that_all_but_repeats_a_dimension_does_not_give_the_exceptions():
    is_exception = pl.int_range(pl.len()) < 2
    data = survey({}, seed=0).with_columns(retired=(pl.col("a") == "r") ^ is_exception, smoker=pl.col("y") % 2 < 1)
    results = saved_json(fit(data, covariates=["retired", "smoker"]))
    assert all(row["estimate"] is None for row in results["coefficients"] + results["strata"])
    assert all(row["outcome"] is None for row in results["characteristics"][1:])


def test_a_stratum_with_few_exposed_people_shows_one_estimate_and_no_slope():
    is_first = is_in(STRATA[0])
    data = survey({}, seed=0).with_columns(smoker=pl.int_range(pl.len()) % 30 < pl.when(is_first).then(1).otherwise(12))
    is_thin = pl.col("c") == "x"  # so many that the slopes' own sums give away none of them
    thinned = data.with_columns(smoker=pl.col("smoker") & ~(is_thin & (pl.int_range(pl.len()) % 30 >= 3)))
    results = saved_json(fit(thinned, slopes=["smoker"]))
    for stratum, slope in zip(results["strata"], results["slopes"], strict=True):
        assert stratum["estimate"] is not None
        assert (stratum["observed"] is None) == (slope["estimate"] is None) == (stratum["c"] == "x")
    lone = is_first & pl.col("smoker")
    first, second = (saved_json(fit(with_outcome(data, lone, value), slopes=["smoker"])) for value in (0.0, 99.0))
    assert first == second


def test_a_slope_over_a_number_does_not_give_the_one_person_who_differs():
    place = pl.int_range(pl.len()) % 30
    is_first = is_in(STRATA[0])
    dose = pl.when(is_first).then(3.0 * (place == 0)).otherwise(place % 4)
    data = survey({}, seed=0).with_columns(dose=dose)
    lone = is_first & (pl.col("dose") > 0)
    first, second = (saved_json(fit(with_outcome(data, lone, value), slopes=["dose"])) for value in (0.0, 99.0))
    assert first == second
    assert first["overview"]["people"] == len(data) - 1


def test_a_trajectory_does_not_give_the_one_person_who_came_back():
    people = survey({}, seed=0).with_row_index("id")
    waves = pl.concat(people.with_columns(t=t, y=pl.col("y") + (pl.col("id") * (t + 1)).sin()) for t in range(3))
    data = waves.filter((pl.col("t") == 0) | ~is_in(STRATA[0]) | (pl.col("id") == 0))
    later = (pl.col("id") == 0) & (pl.col("t") > 0)
    first, second = (saved_json(fit(with_outcome(data, later, value), person="id", time="t")) for value in (0.0, 99.0))
    assert first == second
    assert first["overview"]["people"] == len(people) - 1


def test_the_total_less_the_bars_does_not_give_an_outlier():
    data = survey({}, seed=0).with_columns(y=pl.int_range(pl.len()) % 6)
    bars = saved_json(fit(with_outcome(data, pl.int_range(pl.len()) == 7, 23), family="poisson"))["distribution"]
    assert len(bars) == 5
    assert len(data) - sum(bar["n"] for bar in bars) >= 5


def test_a_minority_with_one_case_keeps_its_people():
    sizes = MINORITY | {STRATA[30]: 6}  # one of its strata is large enough to be shown
    data = survey(sizes, seed=0).with_columns(y=(pl.col("y") > 55) & (pl.col("a") != "r"))
    result = fit(with_outcome(data, is_in(STRATA[24]), True))
    row = next(row for row in saved_json(result)["characteristics"] if row["category"] == "r")
    assert row["n"] == sum(sizes.values())


def test_two_minorities_each_keep_their_own_cases():
    data = survey(MINORITY, seed=0).with_columns(y=(pl.col("y") > 55) & (pl.col("a") != "r"))
    first = with_outcome(data, is_in(STRATA[24]), True)
    second = with_outcome(data, is_in(STRATA[25]), True).filter(a="r").with_columns(a=pl.lit("s"))
    rows = saved_json(fit(pl.concat([first, second])))["characteristics"]
    rows = [row for row in rows if row["variable"] == "a"][2:]
    assert [(row["n"], round(row["n"] * row["outcome"])) for row in rows] == [(29, 1), (29, 2)]


def test_the_only_case_among_the_small_strata_cannot_be_placed():
    """The margins would give its category in each dimension."""
    data = survey(MINORITY, seed=0).with_columns(y=(pl.col("y") > 55) & (pl.col("a") != "r"))
    first, second = (saved_json(fit(with_outcome(data, is_in(stratum), True))) for stratum in (STRATA[24], STRATA[29]))
    assert first == second
    assert saved_json(fit(data))["overview"]["people"] == len(data)  # that none of 29 people is a case may be said


def test_a_set_that_adds_one_small_stratum_to_large_ones_is_not_contrasted():
    result = fit(survey(MINORITY, seed=0))
    for versus, is_shown in (({"b": "s", "c": "x"}, False), ({"a": "q", "b": "s"}, True)):
        rows = saved_json(result, versus=versus, group={"a": "p"})["contrasts"]
        assert all((row["estimate"] is not None) == is_shown for row in rows if row["contrast"] == "sets")


def test_a_tree_that_cuts_one_person_off_a_stratum_does_not_give_them():
    """Age is cut at 60 for the strata. The tree cuts just below, where the outcome jumps, with one person between."""
    rng = np.random.default_rng(0)
    age = np.r_[rng.integers(30, 50, 300), 59, rng.integers(60, 80, 299)]
    data = pl.DataFrame({"a": rng.integers(0, 2, 600), "b": rng.integers(0, 2, 600), "age": age})
    data = data.with_columns(y=rng.normal(size=600) + 8 * (age > 55))
    result = fit(data, strata=["a", "b", "age"], bins={"age": [60]})
    assert result.tree("ctree")["n"].to_list() == [600, 300, 300]
    nodes = saved_json(result, include="importance", permutations=0)["ctree_tree"]
    assert [(node["n"], node["estimate"] is None) for node in nodes] == [(600, False), (None, True), (None, True)]


def test_notes_do_not_tell_that_a_small_category_has_no_events():
    data = survey({}, seed=0).with_columns(pl.col("y") > 50)
    data = pl.concat([data, data.head(2).with_columns(a=pl.lit("zebra"), y=False)])
    assert any("zebra" in note for note in saved_json(fit(data, min_cell=0))["notes"])
    assert not any("zebra" in note for note in fit(data).notes + saved_json(fit(data))["notes"])


def test_each_group_protects_its_own_people():
    data = pl.concat(survey(sizes, seed=0).with_columns(g=pl.lit(name)) for name, sizes in (("A", LONE), ("B", {})))
    lone = is_in(*LONE) & (pl.col("g") == "A")
    first, second = (
        saved_json(maihda.fit_groups(with_outcome(data, lone, value), "g", outcome="y", strata=DIMENSIONS, draws=0))
        for value in (0.0, 99.0)
    )
    assert first == second
    assert [row["n"] for row in first["groups"]] == [1050, 1080]
    assert first["eligible_people"] == {"A": 1051, "B": 1080}


@pytest.mark.parametrize(
    "analyses",
    [
        'strata = [["a", "b"], ["a", "b", "c"]]',
        'strata = ["a", "b"]\n[[analysis]]\n[[analysis]]\ncovariates = ["x"]',
        'strata = ["a", "b"]\n[[analysis]]\n[[analysis]]\nby = "c"',
    ],
    ids=["finer strata", "a covariate with a gap", "groups"],
)
def test_the_analyses_of_one_file_cannot_be_subtracted_from_each_other(tmp_path, analyses):
    data = survey(LONE, seed=0).with_columns(x=pl.when(~is_in(*LONE)).then(pl.int_range(pl.len()).sin()))
    (tmp_path / "all.toml").write_text(f'data = "data.csv"\noutcome = "y"\ndraws = 0\nout = "out.json"\n{analyses}\n')
    texts = []
    for value in (20.5, 99.5):
        with_outcome(data, is_in(*LONE), value).write_csv(tmp_path / "data.csv")
        assert not maihda.run(tmp_path / "all.toml").failures
        texts.append((tmp_path / "out.json").read_text(encoding="utf-8"))
    assert texts[0] == texts[1]
    assert json.loads(texts[0])["analyses"][0]["overview"]["people"] == len(data) - 1


def test_a_finer_analysis_costs_a_coarser_one_none_of_its_large_strata(tmp_path):
    data = survey(MOSTLY_SMALL | LONE, seed=0)
    data.write_csv(tmp_path / "data.csv")
    (tmp_path / "all.toml").write_text(
        'data = "data.csv"\noutcome = "y"\ndraws = 0\nout = "out.json"\nstrata = [["a", "b"], ["a", "b", "c"]]\n'
    )
    assert not maihda.run(tmp_path / "all.toml").failures
    coarse = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))["analyses"][0]
    assert sum(not row["suppressed"] for row in coarse["strata"]) == 12
