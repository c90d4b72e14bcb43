"""Which of a file's first rows holds the column names."""

from collections.abc import Sequence

from maihda.data.cleaning.labels import fold
from maihda.data.files.question_rows import is_surveymonkey
from maihda.data.files.raw_table import Request
from maihda.spec import nested_names

HEAD_ROWS = 100  # the header is among these


def find_header(rows: Sequence[Sequence[str]], request: Request) -> tuple[int, float]:
    """The position of the first row with most of the wanted names, and the share of them that it has.

    Failing any name, it is the first row that is about as full as the fullest. Titles are shorter.
    """
    shares = [_share_named({fold(cell) for cell in row}, request) for row in rows] if request.names else []
    if any(shares):
        return shares.index(max(shares)), max(shares)
    if is_surveymonkey(rows[0]):  # which names only the first column of a question that has several
        return 0, 0
    counts = list(map(filled, rows))
    return next(i for i, count in enumerate(counts) if 3 * count >= 2 * max(counts)), 0


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _share_named(titles: set[str], request: Request) -> float:
    def is_there(name: str) -> bool:
        return fold(name) in titles or (name in request.nested and titles.issuperset(map(fold, nested_names(name))))

    return sum(map(is_there, request.names)) / len(request.names)
