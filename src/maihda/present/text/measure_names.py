"""How each summary measure is named and shown. The table of the models has a row for each that an analysis has."""

from typing import NamedTuple

from maihda.analysis.variance.measures import MEDIAN_RATIOS
from maihda.disclosure.protected import Protected
from maihda.present.document import PERCENT, Style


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


def median_ratio(result: Protected) -> tuple[str, str, str] | None:
    """The null model's median odds or rate ratio: its abbreviation, its name and its value as text."""
    for key in MEDIAN_RATIOS.values():
        if ratio := result.measure(key, "null"):
            return key.upper(), MEASURES[key].name.lower(), MEASURES[key].style.text(*ratio)
    return None
