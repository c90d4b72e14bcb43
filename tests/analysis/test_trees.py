import json
import sys

import numpy as np
import polars as pl
import pytest
from builders import ORACLES
from scipy.stats import chi2_contingency
from sklearn.ensemble import RandomForestClassifier

from maihda.analysis.comparison.trees.cart import grow_cart
from maihda.analysis.comparison.trees.chaid import multiplier
from maihda.analysis.comparison.trees.ctree import independence
from maihda.analysis.comparison.trees.forest import Settings, out_of_bag_error
from maihda.analysis.comparison.trees.learn import learn
from maihda.analysis.comparison.trees.tallies import NodeTallies, Tallies
from maihda.analysis.comparison.trees.tree import Tree
from maihda.data.sample import Factor, Numeric
from maihda.errors import MaihdaError

PEOPLE = pl.read_csv(ORACLES / "trees.csv")
ANSWERS = json.loads((ORACLES / "answers_trees.json").read_text())
METHODS = ("cart", "ctree", "chaid", "forest")
against_r = pytest.mark.parametrize(
    "answer", ANSWERS, ids=lambda a: f"{a['outcome']}-{len(a['inputs'])}-{a['weighted']}"
)


def factor(name, codes, ordered=False):
    size = max(codes) + 1
    return Factor(name, tuple("abcdefghijklmnopqrst"[:size]), np.asarray(codes), edges=tuple(range(size - 1)) * ordered)


def inputs(names, table=PEOPLE):
    columns = {name: table[name].to_numpy() for name in names}
    return [Numeric(k, v) if v.dtype == float else factor(k, v, k == "band") for k, v in columns.items()]


def arguments(answer):
    weights = PEOPLE["weight"].to_numpy() if answer["weighted"] else None
    return inputs(answer["inputs"]), PEOPLE[answer["outcome"]].to_numpy(), weights, answer["outcome"] == "case"


def assert_same_leaves(tree, expected):
    leaves = tree.nodes().filter(pl.col("variable").is_null()).select("n", "estimate").rows()
    assert len(leaves) == len(expected["n"]) > 1
    np.testing.assert_allclose(sorted(leaves), sorted(zip(expected["n"], expected["estimate"], strict=True)), atol=1e-8)


def from_counts(method, cases, people, ordered=False):
    """A learner of one input, from each category's cases and people."""
    cases = np.array(cases)
    x = factor("x", np.tile(np.arange(len(cases)), 2), ordered)
    return learn(method, [x], np.repeat([1.0, 0.0], len(cases)), np.concatenate([cases, people - cases]), True, 0)


def branches(tree):
    return tree.nodes().filter(depth=1)["condition"].to_list()


@against_r
def test_ctree_is_partykits(answer):
    cells = Tallies.of(*arguments(answer))
    root = NodeTallies(cells, np.arange(cells.size))
    statistics = [independence(root, index)[0] for index in range(len(cells.variables))]
    np.testing.assert_allclose(statistics, answer["statistics"], rtol=1e-7)
    assert_same_leaves(learn("ctree", *arguments(answer), 0), answer["ctree"])


@against_r
def test_cart_before_cross_validation_is_rparts(answer):
    cells = Tallies.of(*arguments(answer))
    y = np.repeat(cells.y, cells.count)
    risk = min(y.sum(), (1 - y).sum()) if cells.is_binary else y.var() * len(y)
    assert_same_leaves(Tree(cells.variables, grow_cart(cells, 0.01 * risk)), answer["cart"])


def test_cross_validation_prunes_noise_and_keeps_a_step():
    rng = np.random.default_rng(0)
    sizes = []
    for seed in range(9):
        x = rng.uniform(size=(3, 200))
        columns = [Numeric(name, values) for name, values in zip("abc", x, strict=True)]
        tree = learn("cart", columns, 3.0 * (x[0] > 0.5) + rng.normal(size=200) * 1.5, None, False, seed)
        assert tree.nodes()["variable"][0] == "a"
        sizes.append(len(tree.nodes()))
    assert np.median(sizes) == 3


def test_cart_splits_only_where_the_majority_changes():
    assert from_counts("cart", [100, 400], 1000).splits() == []
    assert from_counts("cart", [100, 700], 1000).splits() == ["x"]


def test_chaid_merges_alike_categories_and_ordered_ones_only_with_neighbours():
    assert branches(from_counts("chaid", [10, 50, 11, 90], 100)) == ["x = a or c", "x = b", "x = d"]
    assert branches(from_counts("chaid", [10, 50, 11, 12], 100, ordered=True)) == ["x = a", "x = b", "x = c or d"]


def test_chaid_pays_for_its_merging():
    assert [multiplier(4, 2, True), multiplier(4, 2, False), multiplier(5, 3, False)] == [3, 7, 25]
    p = chi2_contingency([[60, 140], [85, 115]], correction=False).pvalue
    assert 3 * p < 0.05 < 7 * p
    assert branches(from_counts("chaid", [30, 30, 42, 43], 100, ordered=True)) == ["x = a or b", "x = c or d"]
    assert from_counts("chaid", [30, 30, 42, 43], 100).splits() == []


def test_chaid_leaves_no_tiny_group():
    assert branches(from_counts("chaid", [0, 50, 6], np.array([100, 100, 6]))) == ["x = a", "x = b or c"]


@pytest.mark.parametrize(("people", "splits"), [((10, 10), True), ((10, 9), False), ((30, 7), True), ((30, 6), False)])
def test_node_sizes_count_people(people, splits):
    data = [factor("x", [0, 1])], np.array([0.0, 1.0]), np.array(people), True
    assert bool(grow_cart(Tallies.of(*data), 0).split) == splits  # before the folds, which have fewer people
    assert bool(learn("ctree", *data, 0).splits()) == splits
    assert bool(learn("chaid", *data, 0).splits()) == splits


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("categories", [4, 20])
def test_nominal_codes_have_no_order(method, categories):
    tree = from_counts(method, [10, 90] * (categories // 2), 100)
    assert len(tree.nodes()) == 3
    np.testing.assert_allclose(tree.predict([np.arange(4)]), [0.1, 0.9, 0.1, 0.9])


def test_a_forest_does_not_depend_on_the_coding():
    forest = from_counts("forest", [10, 90] * 10, 100)
    assert np.mean([member.structure.threshold[0] == 9.5 for member in forest.members]) == 1


@pytest.mark.parametrize("method", METHODS)
def test_counts_give_the_answer_of_rows(method):
    names = ["group", "band", "sex"]
    counted = PEOPLE.group_by(*names, "case").len()
    by_row = learn(method, inputs(names), PEOPLE["case"].to_numpy(), None, True, 3)
    by_count = learn(method, inputs(names, counted), counted["case"].to_numpy(), counted["len"].to_numpy(), True, 3)
    columns = [PEOPLE[name].to_numpy() for name in names]
    np.testing.assert_array_equal(by_row.predict(columns), by_count.predict(columns))


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_outcome_is_predicted(method):
    learner = from_counts(method, [0, 0, 0], 50)
    assert learner.splits() == []
    assert learner.predict([np.arange(3)]).tolist() == [0, 0, 0]


@pytest.mark.parametrize("method", ["cart", "ctree", "forest"])
def test_units_do_not_matter(method):
    age, y = PEOPLE["age"].to_numpy()[:300], PEOPLE["score"].to_numpy()[:300]
    plain = learn(method, [Numeric("age", age)], y, None, False, 0).predict([age])
    scaled = learn(method, [Numeric("age", age + 1e9)], y * 1e-9, None, False, 0).predict([age + 1e9])
    np.testing.assert_allclose(scaled * 1e9, plain, atol=1e-6)


def test_nodes_describe_the_tree():
    x = np.repeat([1.0, 2.5, 4.0], 20)
    assert learn("ctree", [Numeric("age", x)], 1.0 * (x > 3), None, True, 0).nodes().rows() == [
        (1, None, 0, "all", "age", 60, pytest.approx(1 / 3)),
        (2, 1, 1, "age ≤ 2.5", None, 40, 0),
        (3, 1, 1, "age > 2.5", None, 20, 1),
    ]


def test_an_unseen_category_gets_its_parents_mean():
    tree = from_counts("ctree", [10, 0, 70], np.array([100, 0, 100]))
    np.testing.assert_allclose(tree.predict([np.arange(3)]), [0.1, 0.4, 0.7])


def test_a_forest_on_cells_is_scikit_learns_on_rows():
    table = PEOPLE.with_columns(young=(pl.col("age") < 50).cast(int))
    names, y = ["band", "sex", "young"], table["case"].to_numpy()
    ours = learn("forest", inputs(names, table), y, None, True, 0)
    tried, leaf = ours.settings.inputs_tried, ours.settings.smallest_leaf
    rows = table.select(names).to_numpy()
    theirs = RandomForestClassifier(
        500, max_features=tried, min_weight_fraction_leaf=(leaf - 0.5) / len(y), oob_score=True, random_state=0
    ).fit(rows, y)
    np.testing.assert_allclose(ours.predict(list(rows.T)), theirs.predict_proba(rows)[:, 1], atol=0.015)
    error = np.mean((y - theirs.oob_decision_function_[:, 1]) ** 2)
    assert out_of_bag_error(ours.cells, Settings(tried, leaf), 0, 500) == pytest.approx(error, abs=0.001)
    falls = [tree.tree_.compute_feature_importances(normalize=False) * len(y) for tree in theirs.estimators_]
    np.testing.assert_allclose(ours.importance(0)["impurity"], np.mean(falls, axis=0), rtol=0.1)


def test_a_forest_groups_the_inputs_of_a_large_sample():
    rng = np.random.default_rng(0)
    x = rng.exponential(size=25_000)
    forest = learn("forest", [Numeric("x", x)], 1.0 * (rng.random(len(x)) < np.where(x > 1, 0.8, 0.1)), None, True, 0)
    assert forest.cells.size == 1024
    np.testing.assert_allclose(forest.predict([np.array([-1, 0.98, 1.02, 99])]), [0.1, 0.1, 0.8, 0.8], atol=0.04)


def test_permutation_importance_is_the_rise_in_squared_error():
    importance = from_counts("forest", [2000, 6000], 10_000).importance(0)
    assert importance["permutation"][0] == pytest.approx(0.4**2 / 2, rel=0.02)  # half get the other's risk
    assert importance["p_value"].to_list() == [None]


@pytest.mark.parametrize("outcome", ["case", "score"])
def test_shuffled_outcomes_tell_signal_from_noise(outcome):
    forest = learn("forest", inputs(["group", "age", "noise"]), PEOPLE[outcome].to_numpy(), None, outcome == "case", 0)
    group, age, noise = forest.importance(19)["p_value"]
    assert group == age == 0.05 < noise


def test_methods_that_do_not_apply_say_why(monkeypatch):
    case = PEOPLE["case"].to_numpy()
    with pytest.raises(MaihdaError, match="binary outcome"):
        learn("chaid", inputs(["sex"]), PEOPLE["score"].to_numpy(), None, False, 0)
    with pytest.raises(MaihdaError, match="'age' is continuous"):
        learn("chaid", inputs(["age"]), case, None, True, 0)
    monkeypatch.setitem(sys.modules, "sklearn", None)
    for method in ("cart", "forest"):
        with pytest.raises(MaihdaError, match=r"pip install .maihda\[trees\]"):
            from_counts(method, [10, 20], 100)
