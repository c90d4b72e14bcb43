"""What an analysis asks for: one frozen record behind keywords, flags and analysis files."""

from maihda.spec.conditions import Condition
from maihda.spec.family_options import FAMILIES
from maihda.spec.limits import MAX_CATEGORIES, MAX_ORDINAL_CATEGORIES, MAX_STRATA
from maihda.spec.missing_codes import Code, Range, RealValues, as_written, is_range
from maihda.spec.record import DESCRIBING, OPTIONS, Spec
from maihda.spec.rules import check_family, check_stratum_effects
from maihda.spec.values import Value, nested_names, terms_of

__all__ = [
    "DESCRIBING",
    "FAMILIES",
    "MAX_CATEGORIES",
    "MAX_ORDINAL_CATEGORIES",
    "MAX_STRATA",
    "OPTIONS",
    "Code",
    "Condition",
    "Range",
    "RealValues",
    "Spec",
    "Value",
    "as_written",
    "check_family",
    "check_stratum_effects",
    "is_range",
    "nested_names",
    "terms_of",
]
