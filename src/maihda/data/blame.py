"""What an error tells a front end: the keyword to point to, and the setting that would settle it."""

from collections.abc import Iterator
from contextlib import contextmanager

from maihda.errors import Answer, MaihdaError
from maihda.spec import Spec, nested_names

# A column with two roles is blamed on the first.
_ROLES = (
    *("outcome", "strata", "covariates", "slopes", "context", "person", "time", "trials", "exposure", "frequency"),
    *("weights", "psu", "design_strata", "imputation", "where"),
)


@contextmanager
def naming_keywords(spec: Spec) -> Iterator[None]:
    """Give an error that has a column, but no keyword of its own, the keyword that named the column."""
    try:
        yield
    except MaihdaError as error:
        if error.column and not error.keyword:
            error.keyword = next((role for role in _ROLES if error.column in _columns_of(role, spec)), None)
        raise


def without(keyword: str) -> Answer:
    """The answer that removes a keyword whose default is None."""
    return Answer(f"Leave out `{keyword}`", {keyword: None})


def _columns_of(role: str, spec: Spec) -> list[str]:
    given = getattr(spec, role) or ()
    names = [given] if isinstance(given, str) else list(given)
    return [*names, *(part for name in names if name in spec.nestable for part in nested_names(name))]
