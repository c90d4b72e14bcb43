"""The families that can be asked for, and what each takes."""

from typing import Literal, NamedTuple


class FamilyOptions(NamedTuple):
    values: Literal["measurements", "cases", "counts", "ordered"]  # how the outcome's column is read
    links: tuple[str, ...]  # the default comes first
    is_exact: bool = False  # whether its likelihood needs no approximation


FAMILIES = {
    "gaussian": FamilyOptions("measurements", ("identity",), is_exact=True),
    "binomial": FamilyOptions("cases", ("logit", "probit", "cloglog")),
    "poisson": FamilyOptions("counts", ("log",)),
    "negative_binomial": FamilyOptions("counts", ("log",)),
    "ordinal": FamilyOptions("ordered", ("logit", "probit")),
}
LINKS = tuple(dict.fromkeys(link for family in FAMILIES.values() for link in family.links))


def families_for(values: str | None) -> list[str]:
    """The families that read the outcome in this way. A keyword for such outcomes implies the first."""
    return [name for name, family in FAMILIES.items() if family.values == values]
