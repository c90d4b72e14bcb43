"""The one error that a user's mistake raises."""

import difflib
from collections.abc import Iterable


class MaihdaError(Exception):
    """Something in the data or the request prevents the analysis. The message names the cause and the remedy."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> MaihdaError:
    """The error for a name that is not among `valid`, with the nearest one or else the choices."""
    by_folded = {choice.casefold(): choice for choice in valid}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest:
        return MaihdaError(f"There is no {kind} {name!r}. Did you mean {by_folded[nearest[0]]!r}?")
    choices = ", ".join(repr(choice) for choice in list(by_folded.values())[:12])
    return MaihdaError(f"There is no {kind} {name!r}. Choose from {choices}{', ...' * (len(by_folded) > 12)}.")
