"""Which variables matter, according to the trees and the forest."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from maihda.disclosure.protected import Protected
from maihda.errors import MaihdaError
from maihda.present.document import P_VALUE, Column, Figure, Finding, Section, Table, resolving
from maihda.present.figures import method_figures, tree_figure
from maihda.present.sections.compare_section import EVIDENCE, cited, is_large, tree_cautions
from maihda.present.text.prose import counted, sentences
from maihda.present.text.scales import is_probability
from maihda.present.text.wording import METHODS, further_sample

_SIZE = 0.05
_RARE = 0.1


def importance(result: Protected) -> Section:
    splits = result.splits()
    variables = splits.select("variable").unique(maintain_order=True)
    whole, columns, shown = Section(), [Column("Variable", variables["variable"])], set()
    for method in (*splits["method"].unique(maintain_order=True), "forest"):
        try:
            section, own = _forest(result, variables) if method == "forest" else _tree(result, method)
        except MaihdaError as error:
            whole += Section((Finding(METHODS[method], f"Not available. {error}"),))
        else:
            whole, columns = whole + section, columns + own
            shown.add(method)
    note = sentences(
        further_sample(result),
        "A tree's column says whether it splits on the variable anywhere.",
        "Impurity is how much the forest's splits on a variable reduce the outcome's variation. Permutation is how "
        "much its error rises when the variable is shuffled."
        if "forest" in shown
        else "",
        f"The p-value is that of the permutation importance, from {result.options.permutations:,} shuffles of the "
        f"outcome, so it is at least 1/{result.options.permutations + 1:,}."
        if "forest" in shown and result.options.permutations > 0
        else "",
    )
    table = Table("importance", "Which variables the trees and the forest use", tuple(columns), note)
    return whole + Section(tables=(table,), data={"splits": result.splits}, notes=cited(_cautions(result, shown)))


def _tree(result: Protected, method: str) -> tuple[Section, list[Column]]:
    nodes, splits, name = result.tree(method=method), result.splits().filter(method=method), METHODS[method]
    used, leaves = splits.filter("used")["variable"], counted(nodes["variable"].null_count(), "leaf", "leaves")
    text = f"The tree has {leaves}, and splits on {', '.join(used)}." if len(used) else "The tree makes no split."
    drawn = tree_figure.drawn_nodes(nodes)
    note = sentences(
        "Each row divides the one that it hangs from. Filled dots are the final groups, and the dashed line is the "
        "overall mean.",
        f"There is room for {len(drawn)} of {len(nodes):,} nodes, and the JSON has all."
        if len(drawn) < len(nodes)
        else "",
        f"A group is hidden if, beside the strata and the other groups, it would reveal fewer than {result.min_cell} "
        "people."
        if drawn["suppressed"].any()
        else "",
    )
    figure = Figure(method, f"The {name} tree", note, partial(tree_figure.tree, result, method))
    section = Section((Finding(name, text),), (), (figure,) if len(used) else (), {f"{method}_tree": lambda: nodes})
    return section, [Column(name, splits["used"].replace_strict({True: "yes", False: "no"}))]


def _forest(result: Protected, variables: pl.DataFrame) -> tuple[Section, list[Column]]:
    table = variables.join(result.importance(), on="variable", how="left", maintain_order="left")
    ranked = table.sort("permutation", descending=True, maintain_order=True)
    text = f"By permutation, the most important variable is {ranked['variable'][0]}."
    columns = [
        Column(f"Forest: {name}", table[name], resolving(table.select(pl.col(name).abs().max()).item(), 3))
        for name in ("impurity", "permutation")
    ]
    if table["p_value"].count():
        clear = ", ".join(ranked.filter(pl.col("p_value") < _SIZE)["variable"])
        text += f" With p < {_SIZE}: {clear or 'none'}."
        columns.append(Column("p-value", table["p_value"], P_VALUE))
    note = "Compare variables within a panel: the two measures have different units."
    figure = Figure("importance", "Importance in the random forest", note, partial(method_figures.importance, result))
    return Section((Finding(METHODS["forest"], text),), (), (figure,), {"importance": result.importance}), columns


def _cautions(result: Protected, shown: set[str]) -> Iterator[str]:
    overview = result.overview
    yield from tree_cautions(shown)
    if shown & {"ctree", "chaid"}:
        yield (
            f"CTree and CHAID often split on variables that had no effect {EVIDENCE}, and more so in larger samples."
            + (" In small samples they also missed variables that had one." if not is_large(result) else "")
            + " A split does not show an interaction: additive effects make a tree branch too."
        )
    if "forest" not in shown:
        return
    numeric = result.coefficients().filter(pl.col("category").is_null())["variable"]
    has_numbers = bool(result.spec.bins) or numeric.is_in([*overview.covariates, *overview.slopes]).any()
    if has_numbers or len({len(each.labels) for each in overview.dimensions}) > 1:
        yield (
            "Importance by impurity favours variables with more distinct values, and these variables differ in that. "
            "Rely on the permutation importance."
        )
    elif not is_large(result) or (is_probability(overview) and (result.strata()["estimate"] < _RARE).all()):
        yield f"Importance by impurity was dependable only for large samples and common outcomes {EVIDENCE}."
    if not has_numbers:
        yield (
            f"When all variables were categorical, as here, the permutation test passed too many that had no effect "
            f"{EVIDENCE}."
        )
