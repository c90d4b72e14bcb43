"""What an error tells a front end: the keyword to point to, and the setting that would settle it."""

from collections.abc import Iterator
from contextlib import contextmanager

from maihda.errors import Answer, MaihdaError
from maihda.spec import Spec
from maihda.spec.record import WITH_ROLES
from maihda.spec.schema import names_in


@contextmanager
def naming_keywords(spec: Spec) -> Iterator[None]:
    """Give an error that has a column, but no keyword of its own, the first keyword that names the column."""
    try:
        yield
    except MaihdaError as error:
        if error.column and not error.keyword:
            keywords = spec.to_keywords()
            error.keyword = next((each.name for each in WITH_ROLES if error.column in names_in(each, keywords)), None)
        raise


def without(keyword: str) -> Answer:
    """The answer that removes a keyword whose default is None."""
    return Answer(f"Leave out `{keyword}`", {keyword: None})
