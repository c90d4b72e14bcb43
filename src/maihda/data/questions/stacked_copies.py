"""Imputed copies that are stacked in one table, though `imputation` does not name them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from maihda.arrays import Ints
from maihda.data.cleaning.columns import CellReader
from maihda.data.cleaning.labels import fold
from maihda.data.files.raw_table import RawTable, Request
from maihda.data.questions.question import Question, as_flag
from maihda.data.roles.copies import read_copies
from maihda.errors import Answer
from maihda.spec import Spec

# What mice, Stata, SPSS, SAS, IVEware and surveys call the column, and what becomes of those names in other programs.
_NAME = r"[._x]*(?:imp|imput(?:e|ed|ation)|implicate|mi[._]m|mj|mult)[._ ]*(?:n|no|nr|num|number|id|index)?"
_VAGUE_NAME = r"[._]?(?:m|mi|copy)[._ ]*(?:num|number|id)?"  # which may well mean something else
_NEARLY_EQUAL = 0.8  # copies stay this close in size when some rows are deleted by their imputed values


@dataclass(frozen=True)
class RequestWithCopies(Request):
    """Also asks for any column that is named as if it numbered imputed copies, unless it is asked for already."""

    def locate(self, header: Sequence[str]) -> dict[str, int]:
        found = super().locate(header)
        return found | {title: i for i, title in enumerate(header) if _is_named_so(title) and i not in found.values()}


def check_stacking(table: RawTable, spec: Spec, kept: Ints | None) -> None:
    """`kept` are the rows to be analysed, which may be of one copy."""
    if spec.imputation or "unstacked" in spec.confirm:
        return
    for name, raw in table.columns.items():
        is_readable = raw.is_text or raw.series.dtype.is_numeric()
        if not (_is_named_so(name) and is_readable) or name in (*spec.modelled, *spec.design):
            continue
        numbers = read_copies(raw, CellReader(name, (), None, ".", [])).values
        copies = _count_copies(numbers, table.repeats)
        are_analysed = copies and np.ptp(numbers if kept is None else numbers[kept])
        if are_analysed and (re.fullmatch(_NAME, fold(name)) or _are_alike(table, spec, numbers)):
            raise _question(name, copies, spec)


def _is_named_so(title: str) -> bool:
    return bool(re.fullmatch(f"{_NAME}|{_VAGUE_NAME}", fold(title)))


def _are_alike(table: RawTable, spec: Spec, numbers: Ints) -> bool:
    """Whether the last two copies are of one size, and most of their rows agree in the model's columns."""
    one, other = (table.take(np.flatnonzero(numbers == number)) for number in np.unique(numbers)[-2:])
    if len(one) != len(other) or table.repeats is not None:  # collapsed rows have lost their order
        return one.rows_in_source() == other.rows_in_source()
    pairs = [(one.columns[name].series, other.columns[name].series) for name in spec.modelled if name in table.columns]
    return bool(np.mean(np.all([first.eq_missing(second) for first, second in pairs], axis=0)) > 1 / 2)


def _count_copies(numbers: Ints, repeats: Ints | None) -> int:
    """The number of copies, or 0 unless the rows are numbered as copies are: 1, 2, 3 and so on, equally often."""
    if not (numbers.min() >= 0 and numbers.max() <= len(numbers)) or (numbers % 1).any():
        return 0
    sizes = np.bincount(numbers.astype(np.intp), repeats)[1:]
    sizes = sizes[sizes > 0]
    if len(sizes) < 2 or sizes.max() < 2:
        return 0
    is_in_blocks = (numbers[1:] >= numbers[:-1]).all()
    return len(sizes) if sizes.min() >= sizes.max() * (_NEARLY_EQUAL if is_in_blocks else 1) else 0


def _question(name: str, copies: int, spec: Spec) -> Question:
    return Question(
        f"Column {name!r} seems to number {copies} imputed copies of the data, so each person would be counted several "
        "times.\n"
        f"To pool the copies, add imputation={name!r} or {as_flag('imputation', [name])}\n"
        "If the rows are all different people, say so with confirm='unstacked' or --confirm unstacked",
        keyword="imputation",
        column=name,
        answers=[
            Answer("They are imputed copies", {"imputation": name}),
            Answer("They are different people", {"confirm": [*spec.confirm, "unstacked"]}),
        ],
    )
