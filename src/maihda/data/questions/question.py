"""The error that asks how the data are meant."""

from collections.abc import Iterable

from maihda.errors import MaihdaError


class Question(MaihdaError):
    """Only the user can settle this. It concerns all the rows, so it is never the failure of one group."""


def as_flag(keyword: str, words: Iterable[str]) -> str:
    """A flag to paste. Double quotes are the only ones that every shell respects."""
    return " ".join([f"--{keyword}", *map(_quoted, words)])


def _quoted(word: str) -> str:
    if all(character.isalnum() or character in "=,.-_/" for character in word):
        return word
    return '"' + word.replace('"', '\\"') + '"'
