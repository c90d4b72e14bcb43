"""The families that can be asked for, and what each takes."""

from typing import Literal, NamedTuple


class Family(NamedTuple):
    values: Literal["measurements", "cases", "counts", "ordered"]  # how the outcome's column is read
    links: tuple[str, ...]  # the default comes first
    is_exact: bool = False  # whether its likelihood needs no approximation


FAMILIES = {
    "gaussian": Family("measurements", ("identity",), is_exact=True),
    "binomial": Family("cases", ("logit", "probit", "cloglog")),
    "poisson": Family("counts", ("log",)),
    "negative_binomial": Family("counts", ("log",)),
    "ordinal": Family("ordered", ("logit", "probit")),
}
FAMILIES_OF = {  # keywords that only some families take, and that imply the first of them
    keyword: tuple(name for name, family in FAMILIES.items() if family.values == values)
    for keyword, values in (
        ("trials", "cases"),
        ("event", "cases"),
        ("exposure", "counts"),
        ("order", "ordered"),
        ("transform", "measurements"),
    )
}
