"""Several analyses as one report: an overview, and then each one's own report."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from maihda.analysis import across_groups as across
from maihda.disclosure.protected import Protected
from maihda.disclosure.protected_groups import ProtectedGroups
from maihda.present.document import COUNT, PERCENT, Column, Document, Figure, Finding, Table
from maihda.present.figures import canvas, dot_plot
from maihda.present.figures.canvas import font
from maihda.present.sections.shared_columns import interval
from maihda.present.text import wording
from maihda.present.text.estimation_words import interval_name
from maihda.present.text.measure_names import MEASURES, range_finding
from maihda.present.text.prose import counted, sentences
from maihda.present.text.scales import on_latent

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing

_MEASURES = {"vpc": "null", "pcv": "adjusted", "auc": "null"}
_ENDS = ("", "_low", "_high")
_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("analysis", "group", "outcome", "dimensions", "family"), pl.String),
    **dict.fromkeys(("n", "strata"), pl.Int64),
    **{name + end: pl.Float64 for name in _MEASURES for end in _ENDS},
    "converged": pl.Boolean,
    "status": pl.String,
}
_MOST_DRAWN = 30  # more rows than this do not fit a page


class Reported(NamedTuple):
    shown: Protected | ProtectedGroups
    document: Document

    @property
    def results(self) -> list[Protected]:
        return list(self.shown.results.values()) if isinstance(self.shown, ProtectedGroups) else [self.shown]


Parts = Mapping[str, Reported | str]  # by label; an analysis that failed has its reason


def overview(parts: Parts) -> pl.DataFrame:
    return pl.DataFrame([{"analysis": label} | row for label, part in parts.items() for row in _rows(part)], _SCHEMA)


def describe(parts: Parts, source: str) -> Document:
    done = {label: part for label, part in parts.items() if isinstance(part, Reported)}
    results, table = [result for part in done.values() for result in part.results], overview(parts)
    warnings = tuple(
        f"{label}: {warning}"
        for label, part in parts.items()
        for warning in (part.document.warnings if isinstance(part, Reported) else [f"Not analysed. {part}"])
    )
    seeds = dict.fromkeys(str(part.shown.spec.seed) for part in done.values())
    note = sentences(_intervals(results, "Lines"), _scales(results), *warnings)
    figure = Figure("overview", "The VPC and PCV of each analysis", note, partial(_draw, table))
    places = {label: place for place, label in enumerate(done, 1)}
    # Notes name the analyses by number, because a dozen labels would bury what they say.
    own = {f"No. {places[label]}": part.document for label, part in done.items()}
    hidden = {name: list(filter(None, [document.small_cells])) for name, document in own.items()}
    return Document(
        title=f"MAIHDA: the analyses of {source}",
        description=sentences(
            counted(len(done), "analysis", "analyses") + (f" (of {len(parts)})." if len(done) < len(parts) else "."),
            "Each leaves out the people who lack a value that it needs, and some people are also left out to protect "
            "small cells, so their samples may differ."
            if any(result.left_out for result in results)
            else "Each leaves out only the people who lack a value that it needs, so their samples may differ.",
            _intervals(results, "Brackets"),
        ),
        warnings=warnings,
        findings=tuple(_findings(table)),
        tables=(_table(table, places, results, warnings),),
        figures=(figure,) if len(table) <= _MOST_DRAWN else (),
        data={"overview": lambda: table},
        small_cells=sentences(*across.merged(hidden)),
        notes=tuple(across.merged({name: document.notes for name, document in own.items()})),
        software=", ".join([wording.software(next(iter(done.values())).shown.spec.seed), *list(seeds)[1:]]),
        parts=tuple(_titled(label, part.document) for label, part in done.items()),
    )


def for_terminal(document: Document) -> Document:
    """The overview with the names last, so that a long one cannot push the numbers off the screen."""
    (table,) = document.tables
    place, name, *rest = table.columns
    return replace(document, tables=(replace(table, columns=(place, *rest, name)),))


def _titled(label: str, document: Document) -> Document:
    description = f"{document.title}. {document.description}"
    return replace(document, title=label, description=description, settings={"label": label, **document.settings})


def _rows(part: Reported | str) -> Iterator[dict[str, Any]]:
    if isinstance(part, str):
        yield {"status": f"Not analysed. {part}"}
    elif isinstance(shown := part.shown, ProtectedGroups):
        for group in shown.labels:
            found = _row(shown.results[group]) if group in shown.results else {"status": shown.reasons[group]}
            yield {"group": group} | found
    else:
        yield _row(shown)


def _row(result: Protected) -> dict[str, Any]:
    about = result.overview
    row: dict[str, Any] = {
        "outcome": about.outcome,
        "dimensions": " × ".join(result.spec.strata),
        "family": about.family,
        "n": about.people,
        "strata": about.strata,
        "converged": about.converged,
    }
    for name, model in _MEASURES.items():
        row |= {name + end: value for end, value in zip(_ENDS, result.measure(name, model) or (), strict=False)}
    return row


def _names(table: pl.DataFrame) -> pl.Series:
    return table.select(pl.concat_str("analysis", "group", separator=": ", ignore_nulls=True)).to_series()


def _fates(table: pl.DataFrame) -> pl.Series:
    fate = pl.col("status").str.extract(r"^([^.:]+)").str.to_lowercase()
    return table.select(pl.when(~pl.col("converged")).then(pl.lit("not converged")).otherwise(fate)).to_series()


def _findings(table: pl.DataFrame) -> Iterator[Finding]:
    for name in across.COMPARED:
        rows = table.filter("converged").drop_nulls(name).sort(name, maintain_order=True)
        ends = [f"{PERCENT.text(value)} ({who})" for value, who in zip(rows[name], _names(rows), strict=True)]
        if len(ends) > 1:
            yield range_finding(name, "adjusted model's fixed effects", ends)


def _table(
    table: pl.DataFrame, places: Mapping[str, int], results: list[Protected], warnings: tuple[str, ...]
) -> Table:
    has_auc, fates = table["auc"].is_not_null().any(), _fates(table)
    columns = (
        Column("No.", pl.Series(list(map(places.get, table["analysis"])), dtype=pl.Int64), COUNT),
        Column("Analysis", _names(table)),
        Column("People", table["n"], COUNT),
        Column("Strata", table["strata"], COUNT),
        interval("VPC", table, PERCENT, "vpc"),
        interval("PCV", table, PERCENT, "pcv"),
        *([interval("AUC", table, MEASURES["auc"].style, "auc")] if has_auc else []),
        *([Column("Status", fates.fill_null(""))] if fates.is_not_null().any() else []),
    )
    note = sentences(
        "VPC: variance partition coefficient, of the null model. PCV: proportional change in the variance between "
        "strata, from the null to the adjusted model.",
        "AUC: area under the ROC curve, of the null model for a binary outcome." if has_auc else "",
        _scales(results),
        _intervals(results, "Brackets"),
        *warnings,
    )
    return Table("overview", "Overview of the analyses", columns, note, in_summary=True)


def _scales(results: list[Protected]) -> str:
    abouts = [result.overview for result in results]
    scales: dict[str, dict[str, None]] = {}
    for about in abouts:
        scales.setdefault(on_latent(about), {})[wording.named(about, about.outcome)] = None
    return sentences(
        *(f"The VPC is{scale} for {', '.join(outcomes)}." for scale, outcomes in scales.items() if scale),
        "VPCs on different scales are not directly comparable." if len(scales) > 1 else "",
        "Models with slopes are summarised at baseline, or at those columns' means."
        if any(map(wording.where, abouts))
        else "",
    )


def _intervals(results: list[Protected], shown_as: str) -> str:
    kinds = dict.fromkeys(filter(None, (interval_name(result.overview, of_variances=True) for result in results)))
    which = ", as each analysis's own report says" if len(kinds) > 1 else ""
    return f"{shown_as} show {' or '.join(kinds)}{which}." if kinds else "Point estimates only."


def _draw(table: pl.DataFrame) -> "Drawing":
    labels = [textwrap.fill(canvas.short(name, 80), 50, max_lines=2) for name in _names(table)]
    left = 0.3 + 0.06 * max(len(line) for label in labels for line in label.splitlines())
    height = 0.26 * len(labels) + 0.2
    figure = canvas.page(None, height + 0.85)
    # A model that did not converge gets its word, and no dot that could be copied without the warning.
    sound = table.select(pl.when(_fates(table).is_null()).then(pl.col(pl.Float64)))
    shares = [100 * canvas.limits(sound, [name + end for end in _ENDS]) for name in across.COMPARED]
    absent = _fates(table).fill_null("undefined").to_list()
    dot_plot.vpc_and_pcv(figure, shares, labels, absent, left=left, height=height, label_size=7, dot_size=4.5)
    for axes, name in zip(figure.axes, across.COMPARED, strict=True):
        axes.set_xlabel(f"{name.upper()} (%)", **font())
    return figure
