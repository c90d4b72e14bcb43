"""The report of a simulation."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from maihda.present.document import COUNT, PERCENT, Column, Document, Figure, Finding, Style, Table, resolving
from maihda.present.figures import simulation_figures
from maihda.present.text import design_words, wording
from maihda.present.text.prose import counted, sentences, span
from maihda.present.text.wording import METHODS, method_names
from maihda.simulation.described import Described
from maihda.simulation.drawn import Drawn
from maihda.simulation.replicating import ReplicateResults

_OF_ESTIMATES = {
    "bias": "Bias",
    "variance": "Variance",
    "absolute_error": "Absolute error",
    "relative_error": "Relative error",
    "mse": "Mean squared error",
}
_OF_INTERVALS = {"coverage": "Coverage", "half_width": "Half-width", "false_flags": "False flags", "power": "Power"}
_HEADINGS = _OF_ESTIMATES | _OF_INTERVALS | {"convergence": "Converged"}
_SHARES = ("relative_error", "coverage", "false_flags", "power", "convergence")
_MEANINGS = {
    "absolute_error": "Errors are in the outcome's units, averaged over the strata that have people in a replicate.",
    "relative_error": "The relative error is the absolute error over the sample's mean outcome.",
    "coverage": "Coverage is the share of the strata's intervals that hold the true mean.",
    "false_flags": "False flags are the share of strata without an interaction that are flagged for one.",
    "power": "Power is the share of strata with an interaction, however slight, that are flagged.",
}
_UNDEFINED = {
    "false_flags": "False flags cannot be measured, because every stratum of this design has some interaction.",
    "power": "Power cannot be measured, because no stratum of this design has an interaction.",
}
_MONTE_CARLO = "The Monte Carlo error is the uncertainty that comes from a finite number of replicates."
_FAVOURED = "This design draws interactions just as the adjusted model assumes, which favours that method."
_UNSETTLED = "The model that the studies are drawn from did not converge, so these results should not be relied on."
_ERROR = "Monte Carlo error, at most"
_FIGURES = {"error": "absolute_error", "coverage": "coverage", "false_flags": "false_flags", "power": "power"}


def describe(result: ReplicateResults) -> Document:
    summary, failures, splits = result.summary(), result.failures(), result.splits()
    design, (strata, small_cells) = result.design, _protected(result.design, result.strata())
    means, measured = _protected(design, result.means())[0], summary.drop_nulls("estimate")
    undefined = [
        text for name, text in _UNDEFINED.items() if name in summary["measure"] and name not in measured["measure"]
    ]
    tables = [
        _table(summary, "errors", "Error of the stratum estimates", [*_OF_ESTIMATES]),
        _table(summary, "intervals", "Intervals, flags and convergence", [*_OF_INTERVALS, "convergence"]),
    ]
    if len(splits):
        tables.append(_splits(splits))
    if len(failures):
        columns = Column("Method", method_names(failures["method"])), Column("Reason", failures["reason"])
        tables.append(Table("failures", "Failures", (*columns, Column("Replicates", failures["replicates"], COUNT))))
    return Document(
        title=f"Simulation with {counted(len(result.records), 'replicate', 'replicates')}",
        description=design_words.in_words(design),
        warnings=tuple(_warnings(result)),
        findings=tuple(_findings(result, measured, failures)),
        tables=tuple(tables),
        figures=(*_figures(result, measured, strata), _example(means)),
        data={name: getattr(result, name) for name in ("summary", "splits", "replicates", "failures")}
        | {"strata": lambda: strata, "means": lambda: means},
        small_cells=small_cells,
        notes=(_MONTE_CARLO, *undefined, *([_FAVOURED] if isinstance(design, Drawn | Described) else [])),
        software=wording.software(result.seed),
    )


def _warnings(result: ReplicateResults) -> Iterator[str]:
    if isinstance(result.design, Drawn) and not result.design.model.fit.optimum.converged:
        yield _UNSETTLED
    if result.made_by:
        yield (
            f"These replicates were made by {result.made_by}, whose statistical methods differ from this version's. "
            "To run them afresh, choose another checkpoint."
        )


def _protected(design: object, table: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """A design drawn from real data has its strata's real sizes, which their errors would give away too."""
    if not isinstance(design, Drawn) or table.is_empty():
        return table, ""
    min_cell = design.model.spec.min_cell
    small = pl.Series(design.model.cells.sizes < min_cell)
    hide = pl.concat([small] * (len(table) // len(small)))
    table = table.with_columns(pl.when(~hide).then(pl.selectors.numeric()), suppressed=hide)
    return table, f"{wording.hidden_strata(int(small.sum()), min_cell)} {wording.SHOW_ALL}" if small.any() else ""


def _style(summary: pl.DataFrame, measure: str) -> Style:
    if measure in _SHARES:
        return PERCENT
    like = "absolute_error" if measure == "bias" else measure
    return resolving(summary.filter(measure=like).select(pl.col("estimate").min()).item(), 3)


def _with_error(heading: str, rows: pl.DataFrame, name: str, style: Style) -> Column:
    """The largest Monte Carlo error is the last row, because limits for every number would not fit a screen."""
    return Column(heading, pl.Series([*rows[name], rows["mc_error"].max()], dtype=pl.Float64), style)


def _table(summary: pl.DataFrame, name: str, caption: str, measures: list[str]) -> Table:
    methods = summary.select("method").unique(maintain_order=True)
    measures = [measure for measure in measures if measure in summary["measure"]]
    columns = [Column("Method", pl.Series([*method_names(methods["method"]), _ERROR]))]
    for measure in measures:
        own = methods.join(summary.filter(measure=measure), on="method", how="left", maintain_order="left")
        columns.append(_with_error(_HEADINGS[measure], own, "estimate", _style(summary, measure)))
    note = sentences(*(_MEANINGS.get(measure, "") for measure in measures), "The JSON has every Monte Carlo error.")
    return Table(name, caption, tuple(columns), note, in_summary=True)


def _splits(splits: pl.DataFrame) -> Table:
    variables = splits.select("variable").unique(maintain_order=True)
    columns = [Column("Variable", pl.Series([*variables["variable"], _ERROR]))]
    for own in splits.partition_by("method", maintain_order=True):
        rows = variables.join(own, on="variable", how="left", maintain_order="left")
        columns.append(_with_error(METHODS[own["method"][0]], rows, "share", PERCENT))
    return Table("splits", "How often each tree splits on each variable", tuple(columns), in_summary=True)


def _findings(result: ReplicateResults, summary: pl.DataFrame, failures: pl.DataFrame) -> Iterator[Finding]:
    texts = {
        "absolute_error": ("Error", "The mean absolute error of a stratum's estimate is {}."),
        "coverage": ("Coverage", f"The coverage of the {100 * result.level:g}% intervals is {{}}."),
        "false_flags": ("False flags", "The share of additive strata that are flagged is {}."),
    }
    for measure, (label, text) in texts.items():
        rows = summary.filter(measure=measure).sort("estimate", maintain_order=True).to_dicts()
        if ends := [f"{_style(summary, measure).text(row['estimate'])} ({METHODS[row['method']]})" for row in rows]:
            yield Finding(label, text.format(span(ends)))
    commonest = failures.sort("replicates", descending=True, maintain_order=True).group_by(
        "method", maintain_order=True
    )
    for method, count, reason in commonest.agg(pl.col("replicates").sum(), pl.col("reason").first()).iter_rows():
        text = f"{METHODS[method]} failed in {count:,} of {len(result.records):,} replicates, which are left out."
        yield Finding("Failures", f"{text} The commonest reason: {reason}")


def _example(means: pl.DataFrame) -> Figure:
    note = "Each mark is a stratum. The nearer it lies to the diagonal, the better its estimate."
    return Figure(
        "means", "Estimates against the true means, in one replicate", note, partial(simulation_figures.means, means)
    )


def _figures(result: ReplicateResults, summary: pl.DataFrame, strata: pl.DataFrame) -> Iterator[Figure]:
    for name, measure in _FIGURES.items():
        if measure not in summary["measure"]:
            continue
        heading, style = _HEADINGS[measure], _style(summary, measure)
        bands = simulation_figures.by_size(strata.filter(measure=measure))
        nominal = {"coverage": result.level, "false_flags": 1 - result.level}.get(measure)
        note = sentences(
            _MEANINGS[measure],
            "Lines through the methods' marks show two Monte Carlo errors either side.",
            "On the right, strata of like size are averaged." if len(bands) else "",
            "The dashed line is the nominal level." if nominal is not None else "",
        )
        caption = f"{heading} by method" + (" and stratum size" if len(bands) else "")
        draw = partial(simulation_figures.by_method, summary.filter(measure=measure), bands, heading, style, nominal)
        yield Figure(name, caption, note, draw)
