"""A tree as an indented outline with a row for each node, which stays legible however many leaves there are."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.disclosure.protected import Protected
from maihda.present.figures import canvas, fonts
from maihda.present.figures.canvas import DARK, GREY, MID, font
from maihda.present.text import wording
from maihda.present.text.number_styles import outcome_style
from maihda.present.text.prose import capital
from maihda.present.text.scales import units

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_NODES = 130
_LINE, _OUTLINE, _CHARACTER = 0.135, 4.15, 0.058  # inches


def drawn_nodes(nodes: pl.DataFrame) -> pl.DataFrame:
    """The nodes of as many whole levels as there is room for."""
    return nodes.filter(pl.col("depth").rank("max") <= MOST_NODES)


def tree(result: Protected, method: str = "ctree") -> "Figure":
    nodes, style = _in_outline_order(drawn_nodes(result.tree(method=method))), outcome_style(result)
    factor, unit = units(result.overview, "outcome", "%")
    indent = min(0.2, 1.8 / max(1, *(node["depth"] for node in nodes)))
    parents = {node["parent"] for node in nodes}
    texts = [_label(node, node["node"] in parents, _OUTLINE - indent * node["depth"] - 0.15) for node in nodes]
    edges = np.cumsum([0, *(_LINE * (text.count("\n") + 1) + 0.025 for text in texts)])
    middles = dict(zip((node["node"] for node in nodes), (edges[:-1] + edges[1:]) / 2, strict=True))
    figure = canvas.page(result.overview, edges[-1] + 0.95)
    outline = canvas.panel(figure, 0.1, 0.65, canvas.width() - 0.2, edges[-1])
    outline.set(xlim=(0, canvas.width() - 0.2), ylim=(edges[-1], 0))
    outline.set_axis_off()
    columns, branches = (_OUTLINE + 0.5, _OUTLINE + 1.15), []
    for node, text in zip(nodes, texts, strict=True):
        x, y, is_leaf = 0.05 + indent * node["depth"], middles[node["node"]], node["node"] not in parents
        if node["parent"] is not None:
            branches += [(x - indent, middles[node["parent"]]), (x - indent, y), (x, y), (np.nan, np.nan)]
        if is_leaf:  # leads the eye across to the numbers
            half = _LINE * (text.count("\n") + 1) / 2
            outline.axhspan(
                y - half, y + half, (x - 0.05) / (canvas.width() - 0.2), color="#f1f4f7", linewidth=0, zorder=0
            )
        look = font(7, va="center", color="black" if is_leaf else GREY)
        outline.text(x + 0.07, y, text, **look)
        values = ("hidden", "hidden") if node["suppressed"] else (f"{node['n']:,.0f}", style.text(node["estimate"]))
        for right, value in zip(columns, values, strict=True):
            outline.text(right, y, value, ha="right", **look)
    for right, heading in zip(columns, ("People", "Mean"), strict=True):
        outline.text(right, -0.06, heading, **font(7, ha="right", weight="bold"))
    outline.plot(*np.reshape(branches, (-1, 2)).T, color=MID, linewidth=0.8)
    axes = canvas.panel(figure, columns[1] + 0.3, 0.65, canvas.width() - columns[1] - 0.5, edges[-1])
    for is_leaf, face in ((False, "white"), (True, DARK)):
        own = [node for node in nodes if (node["node"] not in parents) == is_leaf]
        heights = [middles[node["node"]] for node in own]
        dot: dict[str, Any] = {"color": DARK, "mfc": face, "ms": 3.5, "mew": 0.7}
        outline.plot([0.05 + indent * node["depth"] for node in own], heights, "o", **dot)
        axes.plot(factor * np.array([node["estimate"] for node in own], float), heights, "o", **dot)
    axes.set_facecolor("none")
    if nodes[0]["estimate"] is not None:
        axes.axvline(factor * nodes[0]["estimate"], color=GREY, linewidth=0.6, linestyle="--", zorder=1)
    axes.set(ylim=(edges[-1], 0), yticks=[])
    axes.margins(x=0.08)
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=4)
    axes.tick_params(labelsize=7, labeltop=len(nodes) > 30)
    axes.set_xlabel(canvas.axis_label(capital(wording.quantity(result.overview)), unit, 1.9), **font(7))
    return figure


def _label(node: dict[str, Any], has_children: bool, inches: float) -> str:
    text = "Everyone" if node["parent"] is None else node["condition"]
    if node["variable"] is not None and not has_children:
        text += " [splits further]"
    character = max(_CHARACTER, fonts.inches(text, 7) / len(text))
    return textwrap.fill(text, int(inches / character), max_lines=4, placeholder=" …")


def _in_outline_order(nodes: pl.DataFrame) -> list[dict[str, Any]]:
    children = nodes.rows_by_key("parent", named=True, include_key=True)
    waiting, ordered = list(children[None]), []
    while waiting:
        ordered.append(waiting.pop())
        waiting += reversed(children.get(ordered[-1]["node"], []))
    return ordered
