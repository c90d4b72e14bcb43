"""How each summary measure is named and shown. The table of the models has a row for each that an analysis has."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from maihda.analysis.variance.measures import MEDIAN_RATIOS
from maihda.disclosure.protected import Protected
from maihda.present.document import PERCENT, Finding, Style
from maihda.present.text.prose import span


class Measure(NamedTuple):
    name: str
    style: Style
    row: tuple[str, str] | None = None  # its group and label in the table of the models, if not its name


MEASURES = {
    "vpc": Measure("Variance partition coefficient (VPC)", PERCENT, ("VPC", "")),
    "vpc_outcome": Measure("VPC on the outcome's own scale", PERCENT, ("VPC", "On the outcome's own scale")),
    "pcv": Measure("Proportional change in variance (PCV)", PERCENT, ("PCV", "")),
    "auc": Measure("Area under the ROC curve (AUC)", Style(3), ("AUC", "")),
    "auc_fixed": Measure("AUC of the fixed part alone", Style(3), ("AUC", "Fixed part alone")),
    "mor": Measure("Median odds ratio", Style(2)),
    "mrr": Measure("Median rate ratio", Style(2)),
    "theta": Measure("Dispersion (θ)", Style(3)),
}


def median_ratios(result: Protected) -> Iterator[tuple[str, str, str]]:
    """The null model's median odds or rate ratio, if it has one: its abbreviation, its name and its value as text."""
    for key in MEDIAN_RATIOS.values():
        if ratio := result.measure(key, "null"):
            yield key.upper(), MEASURES[key].name.lower(), MEASURES[key].style.text(*ratio)


def range_finding(measure: str, fixed_part: str, ends: Sequence[str]) -> Finding:
    """The VPC or the PCV of several analyses, whose values and names are `ends`, the lowest first."""
    label, meaning = {
        "vpc": ("Inequality", "The share of the variation that lies between strata (VPC)"),
        "pcv": ("Additivity", f"The part of that which the {fixed_part} explain (PCV)"),
    }[measure]
    return Finding(label, f"{meaning} {'runs' if len(ends) > 1 else 'is'} {span(ends)}.")
