"""The report of a planned study."""

from dataclasses import replace
from typing import Protocol

import polars as pl

from maihda.present.document import PERCENT, Column, Document, Figure, Finding, Style, Table, resolving
from maihda.present.figures import simulation_figures
from maihda.present.text import design_words, wording
from maihda.present.text.prose import capital, counted, sentences
from maihda.simulation.described import Described


class PlanResult(Protocol):
    design: Described
    rows: int
    measure: str
    wanted: float | None
    interaction: float | None
    estimate: float
    level: float
    notes: list[str]
    dimensions: tuple[str, ...]
    seed: int

    def summary(self) -> pl.DataFrame: ...
    def strata(self) -> pl.DataFrame: ...
    def curve(self) -> pl.DataFrame: ...


def describe(plan: PlanResult) -> Document:
    summary, strata = plan.summary(), plan.strata()
    names = {
        "half_width": f"half-width of the {100 * plan.level:g}% interval",
        "rmse": "root mean squared error",
        "power": "power to flag the interaction",
    }
    factor = 100 if plan.design.is_binary else 1
    precision = replace(resolving(factor * summary.filter(measure="half_width")["estimate"][0], 3), factor=factor)
    styles = {"half_width": precision, "rmse": precision, "power": PERCENT}
    points = "percentage points" if plan.design.is_binary else ""
    unit, style = "%" if plan.measure == "power" else points, styles[plan.measure]

    def amount(value: float) -> str:
        return sentences(style.text(value), points * (plan.measure != "power"))

    wanted = f" The aim was {amount(plan.wanted)}." if plan.wanted is not None else ""
    where = "There" if strata["target"].sum() == 1 else "On average there"
    findings = (
        Finding("Sample size", f"{plan.rows:,} people."),
        Finding("Target", _target(plan, strata.filter("target"))),
        Finding(
            "Power" if plan.measure == "power" else "Precision",
            f"{where}, the adjusted model's {names[plan.measure]} is expected to be {amount(plan.estimate)}.{wanted}",
        ),
    )
    rows = tuple(styles[measure] for measure in summary["measure"])
    labels = [
        capital(names[each]) + (f" ({points})" if points and each != "power" else "") for each in summary["measure"]
    ]
    columns = (
        Column("Measure", pl.Series(labels)),
        Column("Expected", summary["estimate"], rows),
        Column("Monte Carlo error", summary["mc_error"], rows),
    )
    every = (
        *(
            Column(name, strata[column], is_dimension=True)
            for name, column in zip(plan.design.dimensions, plan.dimensions, strict=True)
        ),
        Column("Share", strata["share"], replace(PERCENT, decimals=2)),
        Column("Expected people", strata["n"], Style(1)),
        Column("Half-width", strata["half_width"], precision),
        Column("Root mean squared error", strata["rmse"], precision),
        Column("Target", strata["target"].replace_strict({True: "yes", False: ""})),
    )
    label = capital(names[plan.measure]) + (f"\n({unit})" if unit else "")
    figure = Figure(
        "curve",
        f"{capital(names[plan.measure])} in the target strata, by sample size",
        "The band shows two Monte Carlo errors either side." + (" The dashed line is the aim." if wanted else ""),
        lambda: simulation_figures.curve(plan.curve(), label, style.factor, (plan.rows, plan.estimate), plan.wanted),
    )
    return Document(
        title="Plan for a study",
        description=design_words.in_words(plan.design),
        warnings=(),
        findings=findings,
        tables=(
            Table("plan", "In the target strata", columns, in_summary=True),
            Table("strata", "Every stratum", every, f"Precision is in {points}." if points else "", supplement=True),
        ),
        figures=(figure,),
        data={
            "plan": lambda: pl.DataFrame(
                [{name: getattr(plan, name) for name in ("rows", "measure", "wanted", "interaction", "level")}]
            ),
            "summary": plan.summary,
            "strata": plan.strata,
            "curve": plan.curve,
        },
        small_cells="",
        notes=tuple(plan.notes),
        software=wording.software(plan.seed),
    )


def _target(plan: PlanResult, targets: pl.DataFrame) -> str:
    first = ", ".join(
        f"{name} = {targets[column][0]}" for name, column in zip(plan.design.dimensions, plan.dimensions, strict=True)
    )
    fewest, most = (f"{size:,.0f}" for size in targets["n"].sort()[[0, -1]])
    people = fewest if fewest == most else f"{fewest} to {most}"
    if len(targets) == 1:
        return f"The stratum {first}, with about {people} people."
    return f"{counted(len(targets), 'stratum', 'strata')}, such as {first}, with about {people} people each."


def closed_forms(table: pl.DataFrame) -> Table:
    """The table of `accuracy`."""
    style = resolving(table.select(pl.col("mse").min()).item(), 3)
    columns = (
        Column("People", table["n"], Style(0 if (table["n"] % 1 == 0).all() else 1)),
        Column("Method", wording.method_names(table["method"])),
        Column("Variance of the means", table["variance"], style),
        Column("Correlation with the truth", table["correlation"], Style(3)),
        Column("Mean squared error", table["mse"], style),
    )
    return Table("accuracy", "Accuracy across strata, for an outcome of variance 1", columns)
