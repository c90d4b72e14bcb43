"""Simple means beside those of the null and adjusted models: their accuracy in closed form, and their values."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from maihda.disclosure.protected import Protected, protect
from maihda.disclosure.release import Releasable
from maihda.errors import MaihdaError, unknown
from maihda.present.figures import canvas, dot_plot, ranked_figures
from maihda.present.figures.canvas import ACCENT, DARK, GREY, MID, font, numbers
from maihda.present.text import wording
from maihda.present.text.prose import capital
from maihda.present.text.scales import units
from maihda.simulation.accuracy import accuracy, checked, single, stratum_accuracy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINES: dict[str, dict[str, Any]] = {
    "simple": {"label": "Simple mean", "color": MID, "linewidth": 3},
    "null": {"label": "Null model", "color": ACCENT, "linewidth": 1.4, "linestyle": "--"},
    "adjusted": {"label": "Adjusted model", "color": DARK, "linewidth": 1.6},
}
_ACROSS = {"variance": "Variance of the means", "correlation": "Correlation with the true means"}
_ONE = {"bias": "Bias", "variance": "Variance over samples", "mse": "Mean squared error"}
_FIGURES = {**_ACROSS, "mse": _ONE["mse"]} | {f"stratum_{name}": label for name, label in _ONE.items()}
_SMALL = 20  # people, as in the paper's figure


def plot_accuracy(
    name: str = "mse", *, vpc: float, pcv: float, n: float | Iterable[float] | None = None, cv: float = 0
) -> "Figure":
    """Draw the closed forms.

    "variance", "correlation" and "mse" are across strata, along the sizes `n` (by default up to 100). "stratum_bias",
    "stratum_variance" and "stratum_mse" are for one stratum of `n` people (by default 10), along the middle 95% of the
    distances between its true mean and the mean that each model implies.
    """
    if name not in _FIGURES:
        raise unknown("figure", name, _FIGURES)
    vpc, pcv, cv = single("vpc", vpc), single("pcv", pcv), single("cv", cv)
    setting = f"VPC {100 * vpc:.3g}%, PCV {100 * pcv:.3g}%, outcome of variance 1"
    if is_one := name.startswith("stratum_"):
        if cv:
            raise MaihdaError(f"The {name} figure is about one stratum, so leave `cv` out.")
        n = single("n", 10 if n is None else n)
        curves = _one_stratum(name.removeprefix("stratum_"), vpc, pcv, n)
        along, setting = "True mean less the mean that the model implies", f"{setting}, a stratum of {n:,}"
    else:
        sizes = sorted(set(checked("n", range(2 if cv else 1, 101) if n is None else n)))
        if len(sizes) < 2:
            raise MaihdaError(f"The {name} figure runs along `n`, so give several sizes, such as range(2, 101).")
        table = accuracy(vpc=vpc, pcv=pcv, n=sizes, cv=cv)
        curves = {method: table.filter(method=method).select("n", name) for method in _LINES}
        along = "People in each stratum" + (f", on average (coefficient of variation {cv:g})" if cv else "")

    figure = canvas.page(None, 3.9)
    axes = canvas.panel(figure, 1.2, 0.55, canvas.width() - 2, 2.8, across=along, up=_FIGURES[name])
    canvas.rule(axes)
    for method, curve in curves.items():
        axes.plot(*map(numbers, curve), **_LINES[method])
    if name == "variance":
        axes.axhline(vpc, color="black", linewidth=0.8, linestyle=":", label="True means", zorder=3)
    if name not in ("correlation", "stratum_bias"):
        axes.set_ylim(bottom=0)
    if not is_one:
        axes.set_xlim(left=0)
    axes.legend(ncols=4, frameon=False, fontsize=8, loc="lower center", bbox_to_anchor=(0.5, 1), borderaxespad=0.1)
    axes.text(0.5, 1.12, setting, **font(ha="center", color=GREY, transform=axes.transAxes))
    return figure


def _one_stratum(measure: str, vpc: float, pcv: float, n: float) -> dict[str, pl.DataFrame]:
    """Without an additive part both models imply 0, so the interaction is the distance for each."""
    return {
        method: stratum_accuracy(vpc=vpc, pcv=pcv, n=n, interaction=np.linspace(-1.96, 1.96, 61) * between**0.5)
        .filter(method=method)
        .select("interaction", measure)
        for method, between in zip(_LINES, (vpc, vpc, vpc * (1 - pcv)), strict=True)
    }


def plot_means(result: Releasable, stratum: Mapping[str, object] | None = None) -> "Figure":
    """Every stratum's simple, null and adjusted mean or, for one `stratum`, how each model shrinks its simple mean.

    `stratum` gives a category of each dimension. Strata below the analysis's `min_cell` are hidden.
    """
    shown = protect(result)
    if shown.overview.time:
        raise MaihdaError('A panel has no simple mean at one time to compare. Plot "trajectories" instead.')
    return _all_means(shown) if stratum is None else _weighing(shown, stratum)


def _all_means(result: Protected) -> "Figure":
    table = result.strata().with_columns(result.strata(model="null")["estimate"].alias("null estimate"))
    table = table.sort("estimate", nulls_last=True, maintain_order=True)
    factor, unit = units(result.overview, "outcome", "%")
    label = capital(wording.quantity(result.overview))
    figure, axes = ranked_figures.frame(result, table, label, unit, result.hidden)
    size, dense = float(np.clip(260 / len(table), 1.6, 5.5)), len(table) > canvas.MOST_VECTORS
    small = numbers((table["n"] < _SMALL).arg_true())
    if len(small) and len(table) <= canvas.MOST_DOTS:
        key = f"Fewer than {_SMALL} people"
        axes.bar(small, 1, 1, color="#fcf1e4", transform=axes.get_xaxis_transform(), zorder=0, label=key)
    for column, method, marker in (
        ("observed", "simple", "o"),
        ("null estimate", "null", "x"),
        ("estimate", "adjusted", "^"),
    ):
        style = {key: _LINES[method][key] for key in ("label", "color")}
        axes.plot(
            factor * numbers(table[column]), marker, ms=size, mew=0.8 if marker == "x" else 0, rasterized=dense, **style
        )
    ranked_figures.legend(axes)
    return figure


def _weighing(result: Protected, stratum: Mapping[str, object]) -> "Figure":
    dimensions = result.overview.dimensions
    if not isinstance(stratum, Mapping) or set(stratum) != {each.name for each in dimensions}:
        example = {each.name: each.labels[0] for each in dimensions}
        raise MaihdaError(f"`stratum` must give one category of each dimension, such as {example}.")
    labels = {each.column: str(stratum[each.name]) for each in dimensions}
    for each in dimensions:
        if labels[each.column] not in each.labels:
            raise unknown(f"category of {each.name} called", stratum[each.name], each.labels)
    chosen = [pl.col(column).cast(pl.String) == label for column, label in labels.items()]
    rows = [row for model in ("null", "adjusted") for row in result.strata(model=model).filter(*chosen).to_dicts()]
    if not rows:
        raise MaihdaError("Nobody in the sample is in that stratum. Choose another.")
    if rows[0]["suppressed"]:
        raise MaihdaError(f"That stratum has {wording.too_few(result)}. To show it, fit with min_cell=0.")

    factor, unit = units(result.overview, "outcome", "%")
    figure = canvas.page(result.overview, 2.6)
    axes = canvas.panel(
        figure,
        1.35,
        0.55,
        canvas.width() - 1.7,
        1.4,
        across=canvas.axis_label(capital(wording.quantity(result.overview)), unit, canvas.width() - 1.7),
    )
    simple, implied, shrunken = (
        factor * np.array([row[name] for row in rows]) for name in ("observed", "expected", "estimate")
    )
    axes.hlines([0, 1], simple, implied, color=GREY, linewidth=0.8, zorder=1)
    axes.plot(simple, [0, 1], "o", ms=8, color=MID, label="Simple mean")
    axes.plot(implied, [0, 1], "s", ms=8, color=ACCENT, fillstyle="none", label="Mean that the fixed part implies")
    axes.plot(shrunken, [0, 1], "^", ms=7, color=DARK, label="Shrunken estimate")
    names = [
        f"{model} model\nreliability {row['reliability']:.2f}"
        for model, row in zip(("Null", "Adjusted"), rows, strict=True)
    ]
    dot_plot.label_rows(axes, names)
    title = f"{canvas.short(', '.join(labels.values()), 76)} (n = {rows[0]['n']:,})"
    axes.text(0, 1.28, title, **font(weight="bold", transform=axes.transAxes))
    ranked_figures.legend(axes)
    return figure
