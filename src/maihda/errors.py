"""The one error that a user's mistake raises, and the exception that cancels work."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

_MOST_CHOICES = 12  # about a line of them


class Answer(NamedTuple):
    """One way to settle an error: what it means in words, and the keywords to add."""

    meaning: str
    keywords: Mapping[str, Any]


class MaihdaError(Exception):
    """Something in the data or the request prevents the analysis. The message names the cause and the remedy.

    A front end need not read the message. Where they are known, `keyword` is the option at fault, `column` is the
    column, and `answers` are the settings that would settle it.
    """

    def __init__(
        self, message: str, *, keyword: str | None = None, column: str | None = None, answers: Sequence[Answer] = ()
    ) -> None:
        super().__init__(message)
        self.keyword, self.column, self.answers = keyword, column, tuple(answers)

    def reworded(self, message: str) -> "MaihdaError":
        """The same error with another message, such as one that says where it arose."""
        return MaihdaError(message, keyword=self.keyword, column=self.column, answers=self.answers)


class NotAnalysed(MaihdaError, KeyError):
    """A group or an analysis was looked up that failed, or that was never asked for."""

    __str__ = MaihdaError.__str__  # a KeyError would quote the message


class Cancelled(BaseException):
    """A listener given to `watch` raises this to stop the work.

    Like KeyboardInterrupt it is not an Exception, so it is never taken for the failure of one group or replicate.
    """


def unknown(
    kind: str, name: object, valid: Iterable[str], *, keyword: str | None = None, column: str | None = None
) -> MaihdaError:
    """The error for a name that is not among `valid`, with the nearest one or else the choices."""
    by_folded = {choice.casefold(): choice for choice in valid}
    choices = [repr(choice) for choice in by_folded.values()]
    if nearest := difflib.get_close_matches(str(name).casefold(), by_folded, n=1):
        advice = f"Did you mean {by_folded[nearest[0]]!r}?"
    else:
        shown = choices if len(choices) <= _MOST_CHOICES else [*choices[:_MOST_CHOICES], "..."]
        advice = f"Choose from {', '.join(shown)}."
    return MaihdaError(f"There is no {kind} {name!r}. {advice}", keyword=keyword, column=column)
