"""What a report is asked to hold beyond the analysis itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Selection = Mapping[str, object]  # a category, or a list of categories, for some of the dimensions
OPTIONS_OF = {  # the further analyses that take options
    "contrasts": ("versus", "group"),
    "compare": ("methods", "interactions"),
    "cross_validate": ("methods", "interactions", "folds"),
    "importance": ("permutations",),
}


@dataclass(frozen=True)
class ReportOptions:
    """The keywords of `save`. `further.requested` makes and checks them."""

    include: tuple[str, ...] = ()  # the optional sections
    versus: Selection | None = None
    group: Selection | None = None
    methods: str | Sequence[str] | None = None  # to compare and to cross-validate
    interactions: Sequence[str | Sequence[str]] | None = None  # of the method "regression"
    folds: int = 10
    permutations: int = 100
    figures: str | int | Sequence[str | int] | None = None  # to save as files of their own
    width: str | float | None = None  # of those files
