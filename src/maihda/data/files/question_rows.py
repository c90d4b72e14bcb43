"""The rows of question text that survey platforms put between the header and the first respondent."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from maihda.data.cleaning.code_labels import says_no_answer
from maihda.data.cleaning.labels import ALL_GAPS, fold, tidy

_QUALTRICS_TAG = '{"ImportId"'
_SURVEYMONKEY_START = ["respondentid", "collectorid"]
_SURVEYMONKEY_WORDS = ("response", "open-ended response")
_NUMBER_OR_DATE = re.compile(r"[\W_]*\d[\W\d_etz]*(?:[ap]m)?")  # in lower case
_FEWEST_ANSWERS = 4  # fewer cannot show what a column usually holds
_ALL_UNLIKE = 3  # no respondent is alone in every answer, if there are this many columns with few values


def count_question_rows(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    """How many of the `rows` that follow the header hold no respondent: none, one or two."""
    for position, row in enumerate(rows[:2]):
        if any(cell.startswith(_QUALTRICS_TAG) for cell in row):
            return position + 1
    if rows and is_surveymonkey(titles) and not "".join(rows[0][:1]).strip():  # every respondent has a number
        return 1
    return 1 if rows and _holds_questions(titles, rows[0], rows[1:]) else 0


def is_surveymonkey(titles: Sequence[str]) -> bool:
    return [_letters(title) for title in titles[:2]] == _SURVEYMONKEY_START


def skipped_note(count: int, source: str) -> str:
    if count == 1:
        return f"The row under the header in {source} describes the questions, so it was skipped."
    return f"The {count} rows under the header in {source} describe the questions, so they were skipped."


def _holds_questions(titles: Sequence[str], row: Sequence[str], later: Sequence[Sequence[str]]) -> bool:
    """Whether a row has nothing that a respondent would give, and something that only a question would say.

    One number, or one answer that somebody else gave too, makes it a respondent. Short wordings, such as Gender, tell
    only if every column has one.
    """
    unlike: list[str] = []
    above_numbers = set()
    is_worded_as_question = False
    for title, cell, cells in zip(titles, row, zip_longest(*later, fillvalue=""), strict=False):
        if not _is_answer(cell):
            continue
        answers = [fold(other) for other in cells if _is_answer(other)]
        if _NUMBER_OR_DATE.fullmatch(fold(cell)) or fold(cell) in answers:
            return False
        if len(answers) < _FEWEST_ANSWERS:
            continue
        is_numeric = all(_NUMBER_OR_DATE.fullmatch(answer) for answer in answers)
        if not is_numeric and 2 * len(set(answers)) > len(answers):  # free text, where anything may be said
            continue
        unlike.append(fold(cell))
        if is_numeric:
            above_numbers.add(fold(cell))
        if re.search(r"\w ?[?？]", cell) or _restates(cell, title) or fold(cell) in _SURVEYMONKEY_WORDS:
            is_worded_as_question = True
    is_all_unlike = len(set(unlike)) >= _ALL_UNLIKE and all(map(_is_answer, row)) and not any(map(says_no_answer, row))
    return len(unlike) >= 2 and (is_worded_as_question or len(above_numbers) >= 2 or is_all_unlike)


def _restates(cell: str, title: str) -> bool:
    """Whether a cell is a column's name spelled out, as `Start Date` for StartDate or `Sex at birth` for sex."""
    return _letters(title) in (_letters(cell), _letters(cell.split()[0])) and bool(_letters(title))


def _is_answer(cell: str) -> bool:
    return tidy(cell) not in ALL_GAPS


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", fold(text))
