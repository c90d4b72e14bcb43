"""The report of a planned study."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from maihda.present.document import PERCENT, Column, Document, Figure, Finding, Style, Table, resolving
from maihda.present.figures import simulation_figures
from maihda.present.text import design_words, wording
from maihda.present.text.prose import capital, counted, sentences
from maihda.simulation.planning import Planned


def describe(plan: Planned, curve: Callable[[], pl.DataFrame]) -> Document:
    """`curve` gives the plan's curve, which takes further simulations."""
    design, goal, summary, strata = plan.design, plan.goal, plan.summary(), plan.strata()
    names = {
        "half_width": f"half-width of the {100 * design.level:g}% interval",
        "rmse": "root mean squared error",
        "power": "power to flag the interaction",
    }
    factor = 100 if design.is_binary else 1
    precision = replace(resolving(factor * summary.filter(measure="half_width")["estimate"][0], 3), factor=factor)
    styles = {"half_width": precision, "rmse": precision, "power": PERCENT}
    points = "percentage points" if design.is_binary else ""
    unit, style = "%" if goal.measure == "power" else points, styles[goal.measure]

    def amount(value: float) -> str:
        return sentences(style.text(value), points * (goal.measure != "power"))

    wanted = f" The aim was {amount(goal.wanted)}." if goal.wanted is not None else ""
    where = "There" if strata["target"].sum() == 1 else "On average there"
    findings = (
        Finding("Sample size", f"{design.rows:,} people."),
        Finding("Target", _target(plan, strata.filter("target"))),
        Finding(
            "Power" if goal.measure == "power" else "Precision",
            f"{where}, the adjusted model's {names[goal.measure]} is expected to be {amount(plan.estimate)}.{wanted}",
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
            for name, column in zip(plan.design.dimensions, plan.labels.columns, strict=True)
        ),
        Column("Share", strata["share"], replace(PERCENT, decimals=2)),
        Column("Expected people", strata["n"], Style(1)),
        Column("Half-width", strata["half_width"], precision),
        Column("Root mean squared error", strata["rmse"], precision),
        Column("Target", strata["target"].replace_strict({True: "yes", False: ""})),
    )
    label = capital(names[goal.measure]) + (f"\n({unit})" if unit else "")
    figure = Figure(
        "curve",
        f"{capital(names[goal.measure])} in the target strata, by sample size",
        "The band shows two Monte Carlo errors either side." + (" The dashed line is the aim." if wanted else ""),
        lambda: simulation_figures.curve(curve(), label, style.factor, (design.rows, plan.estimate), goal.wanted),
    )
    asked = {
        "rows": design.rows,
        "measure": goal.measure,
        "wanted": goal.wanted,
        "interaction": goal.interaction,
        "level": design.level,
    }
    return Document(
        title="Plan for a study",
        description=design_words.in_words(design),
        warnings=(),
        findings=findings,
        tables=(
            Table("plan", "In the target strata", columns, in_summary=True),
            Table("strata", "Every stratum", every, f"Precision is in {points}." if points else "", supplement=True),
        ),
        figures=(figure,),
        data={"plan": lambda: pl.DataFrame([asked]), "summary": plan.summary, "strata": plan.strata, "curve": curve},
        small_cells="",
        notes=tuple(plan.notes),
        software=wording.software(goal.seed),
    )


def _target(plan: Planned, targets: pl.DataFrame) -> str:
    first = ", ".join(
        f"{name} = {targets[column][0]}"
        for name, column in zip(plan.design.dimensions, plan.labels.columns, strict=True)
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
