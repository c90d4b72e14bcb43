"""What a report is asked to hold beyond the analysis itself, and the files that it can be saved as."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from maihda.spec import option_kinds as kinds
from maihda.spec.schema import Option, declared, either

Selection = Mapping[str, object]  # a category, or a list of categories, for some of the dimensions

# These names are here, and not beside their code, so that help can list them without a numerical library.
METHODS = (
    *("simple", "null", "adjusted", "structured", "main_effects", "main_effects_logistic", "saturated", "regression"),
    *("cart", "ctree", "chaid", "forest"),
)
CONVENTIONAL = {"null_conventional": "null", "adjusted_conventional": "adjusted"}  # only a simulation has these
SIMULATED_METHODS = ("simple", "null", "adjusted")  # unless others are named
ENDINGS = {  # of files' names, by what the files hold
    "The report": (".html", ".docx", ".md", ".tex"),
    "Tables": (".xlsx", ".csv", ".json"),
    "Figures": (".png", ".svg", ".pdf", ".tiff", ".tif"),
    "Draws": (".npz",),
}
ENDINGS_HELP = " ".join(f"{held}: {either(endings)}." for held, endings in ENDINGS.items())


@dataclass(frozen=True)
class ReportOptions:
    """The keywords of `save`. The annotations give the normalised types."""

    include: Annotated[  # present/further_analyses.py adds its choices
        tuple[str, ...],
        Option(
            kinds.CHOICES,
            "Output",
            "Further analyses to add, or all that apply: all.",
            flag="--with",
            choice_noun="further analysis",
        ),
    ] = ()
    versus: Annotated[
        Selection | None,
        Option(
            kinds.SELECTION,
            "Output",
            "Compare every stratum with these: sex=Male race=White.",
            "Compare every stratum with these: `{'sex': 'Male', 'race': 'White'}`.",
        ),
    ] = None
    group: Annotated[
        Selection | None,
        Option(
            kinds.SELECTION,
            "Output",
            "Compare just these strata with --versus: race=Black race=Asian.",
            "Compare just these strata with `versus`: `{'race': ['Black', 'Asian']}`.",
        ),
    ] = None
    methods: Annotated[
        tuple[str, ...] | None,
        Option(
            kinds.CHOICES,
            "Other methods",
            "The methods to compare or cross-validate, if not all that apply: {choices}.",
            choices=METHODS,
            choice_noun="method",
        ),
    ] = None
    interactions: Annotated[
        Sequence[str | Sequence[str]] | None,
        Option(
            kinds.TERMS,
            "Other methods",
            "Add a regression with these: sex:race age:income.",
            "Add a regression with these: `['sex:race', 'age:income']`.",
        ),
    ] = None
    folds: Annotated[
        int,
        Option(
            kinds.WHOLE,
            "Other methods",
            "The folds of the cross-validation.",
            span=(2, math.inf),
        ),
    ] = 10
    permutations: Annotated[
        int,
        Option(kinds.WHOLE, "Other methods", "The shuffles behind the forest's p-values."),
    ] = 100
    figures: Annotated[
        tuple[str, ...],
        Option(
            kinds.FIGURES,
            "Output",
            f"The figures to save as {either(ENDINGS['Figures'])}, by name or number, if not all: strata 3.",
            f"The figures to save as {either(ENDINGS['Figures'])}, by name or number, if not all: `['strata', 3]`.",
        ),
    ] = ()
    width: Annotated[
        float | None,  # in millimetres
        Option(kinds.WIDTH, "Output", "Those files' width: single, middle or double (the default), or millimetres."),
    ] = None


REPORT_OPTIONS = declared(ReportOptions)
