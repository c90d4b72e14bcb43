"""What a report is asked to hold beyond the analysis itself."""

from collections.abc import Mapping
from dataclasses import dataclass

Selection = Mapping[str, object]  # a category, or a list of categories, for some of the dimensions


@dataclass(frozen=True)
class Options:
    """The keywords of `save`. `report.requested` makes and checks them."""

    include: tuple[str, ...] = ()  # the optional sections
    versus: Selection | None = None
    group: Selection | None = None
