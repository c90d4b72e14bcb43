"""What an analysis asks for: one frozen record behind keywords, flags and analysis files."""

from maihda.spec.conditions import Condition
from maihda.spec.limits import LINKS, MAX_CATEGORIES, MAX_ORDINAL_CATEGORIES, MAX_STRATA
from maihda.spec.record import DESCRIBING, Spec
from maihda.spec.values import Value, nested_names, terms_of

__all__ = [
    "DESCRIBING",
    "LINKS",
    "MAX_CATEGORIES",
    "MAX_ORDINAL_CATEGORIES",
    "MAX_STRATA",
    "Condition",
    "Spec",
    "Value",
    "nested_names",
    "terms_of",
]
