"""One column's cells as gaps, numbers or categories. Text is cleaned once for each distinct value."""

import contextlib
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from maihda.arrays import Bools, Floats, Ints, either, outside
from maihda.data.cleaning import numerals
from maihda.data.cleaning.labels import ALL_GAPS, OTHER_GAPS, as_number, key, listing, natural_order, number_label, tidy
from maihda.data.files.raw_table import RawColumn
from maihda.data.sample import Factor
from maihda.errors import Answer, MaihdaError
from maihda.spec import MAX_CATEGORIES, Code, Range, RealValues

MAX_SPELLINGS = 20 * MAX_CATEGORIES  # more distinct values than this are refused before any is looked at
_WITH_UNIT = r"^[$€£¥]?\s?[+-]?[0-9][0-9.,]*\s?[%$€£\p{L}]{0,6}$"
_FEW_AMOUNTS = 12  # up to this many, values such as `5 mg` or `$100` may be categories
_LARGEST = 1e100  # sums of squares stay finite
_SAS_ZERO = (5.39e-79, 5.41e-79)  # pandas reads the zeros of a SAS transport file as 16**-65, which exports may round
SAS_ZEROS = "5.4e-79, which is how pandas reads the zeros of a SAS transport file"
_NARROW_SPAN = 256  # codes this close together are used as they are, without a search for the distinct ones


@dataclass
class Rows:
    """The rows in hand: how to name one in a message, and the notes made about them so far."""

    describe: Callable[[int], str]
    notes: list[str]
    weights: Floats | None = None  # the observations that each stands for
    is_part: bool = False  # as in `RawTable`

    def take(self, rows: Ints) -> "Rows":
        weights = None if self.weights is None else self.weights[rows]
        return Rows(lambda index: self.describe(int(rows[index])), self.notes, weights, self.is_part)


@dataclass(frozen=True)
class Coded:
    """Cells as codes into a list of texts, which may hold unused texts and several spellings of one category."""

    name: str
    codes: Ints
    texts: Sequence[str]
    gaps: Bools | None = None
    numbers: Sequence[float] = ()  # the value behind each text, if the texts are value labels
    declared: bool = False  # the texts are in their proper order
    ordered: bool = False  # which is known to run from low to high
    text_codes: Mapping[str, str] = field(default_factory=dict)  # as in `Factor`

    def take(self, rows: Ints) -> "Coded":
        return replace(self, codes=self.codes.take(rows), gaps=None)

    def coded(self) -> "Coded":
        return self

    def factor(self, weights: Floats | None, notes: list[str]) -> Factor:
        """The categories that occur, in order, each under its most common spelling."""
        counts = np.bincount(self.codes, weights, len(self.texts)).tolist()
        spellings: dict[str, list[int]] = {}
        for code, count in enumerate(counts):
            if count:
                spellings.setdefault(key(self.texts[code]), []).append(code)
        if len(spellings) > MAX_CATEGORIES:
            raise too_many_categories(self.name, len(spellings))
        categories = [(self._label(codes, counts, notes), codes) for codes in spellings.values()]
        if not self.declared:
            categories.sort(key=lambda category: natural_order(category[0]))
        recode = np.zeros(len(self.texts), np.int16)
        for position, (_, codes) in enumerate(categories):
            recode[codes] = position
        return Factor(
            self.name,
            tuple([label for label, _ in categories]),
            recode.take(self.codes),
            coded_as=tuple([self.numbers[codes[0]] for _, codes in categories]) if self.numbers else (),
            text_codes=self.text_codes,
        )

    def _label(self, codes: list[int], counts: list[float], notes: list[str]) -> str:
        text = self.texts[codes[0]]
        if len(codes) > 1:
            written = [self.texts[code] for code in sorted(codes, key=lambda code: (-counts[code], self.texts[code]))]
            text = written[0]
            notes.append(f"In {self.name!r}, {listing(written)} were read as one category.")
        label = tidy(text)
        is_number = label[-1:].isdigit() and as_number(label) is not None
        return key(label) if is_number and not re.match("0[0-9]", label) else label  # 1.0 is 1, but 01 stays


@dataclass(frozen=True)
class Measured:
    """Cells as numbers, in the type that they were stored in."""

    name: str
    values: NDArray[Any]
    gaps: Bools | None = None
    value_labels: Mapping[float, str] = field(default_factory=dict)
    text: pl.Series | None = None  # the cells as written, kept while any is not a number; its value is NaN
    text_codes: Mapping[str, str] = field(default_factory=dict)  # as in `Factor`
    has_labels: bool = False  # the text was stored as categories, so its words may be the labels of numbers

    def take(self, rows: Ints) -> "Measured":
        values = self.values.take(rows)
        text = self.text.gather(rows) if self.text is not None and np.isnan(values).any() else None
        return replace(self, values=values, gaps=None, text=text)

    def coded(self) -> Coded:
        if self.text is not None:
            return Coded(self.name, *_text_codes(self.name, self.text), text_codes=self.text_codes)
        codes, distinct = _distinct(self.name, self.values)
        texts = [number_label(value) for value in distinct]
        if not self.value_labels:
            return Coded(self.name, codes, texts, declared=True)
        numbers = distinct.astype(float).tolist()
        labels = [tidy(self.value_labels.get(number, "")) or text for number, text in zip(numbers, texts, strict=True)]
        uses = Counter(map(key, labels))  # different codes stay different categories
        labels = [f"{own} ({text})" if uses[key(own)] > 1 else own for own, text in zip(labels, texts, strict=True)]
        return Coded(self.name, codes, labels, numbers=numbers, declared=True)

    def is_words(self, rows: Rows) -> bool:
        """Whether the cells are categories, as opposed to numbers with stray text or with units."""
        if self.text is None:
            return False
        is_text = np.isnan(self.values)
        words = self.text.filter(is_text).unique().str.strip_chars()
        if words.str.contains(numerals.AMBIGUOUS).any() or words.str.contains(_WITH_UNIT).sum() > _FEW_AMOUNTS:
            return False
        share = np.average(is_text, weights=rows.weights)
        return bool(share >= 0.5) and len(words) >= len(np.unique(self.values[~is_text]))

    def span(self, rows: Rows, remedy: str = "", answers: Sequence[Answer] = ()) -> tuple[float, float]:
        """The least and greatest value, once every cell is known to be a finite number.

        `remedy` ends the message about one that is not, and `answers` are the settings that it offers.
        """
        low, high = float(self.values.min()), float(self.values.max())
        if math.isfinite(low) and math.isfinite(high):
            if max(-low, high) > _LARGEST:
                self.refuse(abs(self.values) > _LARGEST, rows, "that is too large. Correct it, or list it in `missing`")
            return low, high
        row = int(np.isfinite(self.values).argmin())
        cell = tidy(self.text[row]) if self.text is not None else str(self.values[row])
        where = f"Column {self.name!r} has {cell[:60]!r} in {rows.describe(row)}"
        if re.match(numerals.AMBIGUOUS, cell):
            raise MaihdaError(
                f"{where}, where the mark may separate decimals or thousands. "
                "Set `decimal` to the file's decimal mark, '.' or ','.",
                keyword="decimal",
                column=self.name,
                answers=[Answer(f"The decimal mark is {mark!r}", {"decimal": mark}) for mark in ".,"],
            )
        if self.has_labels and self.text is not None:
            raise MaihdaError(
                f"{where}, where a finite number is needed. It may be the label of a number, which pandas puts in the "
                "number's place. Pass the Stata or SPSS file itself, read it with convert_categoricals=False, or give "
                "each label its number with `recode`.",
                column=self.name,
            )
        raise MaihdaError(
            f"{where}, where a finite number is needed. Correct it, or if it means no answer list it in "
            f"`missing`{remedy}.",
            column=self.name,
            answers=answers,
        )

    def refuse(self, wrong: Bools, rows: Rows, reason: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            value = number_label(self.values[row])
            raise MaihdaError(
                f"Column {self.name!r} has {value} in {rows.describe(row)}, but {reason}.", column=self.name
            )

    def is_number(self) -> Bools:
        """Which cells are finite numbers, and not gaps."""
        return outside(np.isfinite(self.values), self.gaps)

    def is_positive(self) -> Bools:
        return self.is_number() & (self.values > 0)

    def floats(self) -> Floats:
        return self.values.astype(np.float64, copy=False)


Column = Coded | Measured


def too_many_categories(name: str, count: int) -> MaihdaError:
    return MaihdaError(
        f"Column {name!r} has {count:,} different values, and the limit is {MAX_CATEGORIES} categories. "
        "Merge some, cut numbers into groups with `bins`, or check that this is the column you meant.",
        column=name,
    )


@dataclass(frozen=True)
class CellReader:
    """Finds one column's gaps, and reads its other cells."""

    name: str
    missing: tuple[Code, ...]
    decimal: str | None
    likely_decimal: str | None
    notes: list[str]
    has_no_codes: bool = False  # the user says that only empty cells are gaps

    def read(self, raw: RawColumn, *, as_numbers: bool) -> Column:
        """Numbers are always Measured. Text is Coded unless it is wanted `as_numbers`."""
        series, dtype = raw.series, raw.series.dtype
        if series.name.startswith(("^", "*")):  # Polars would take the name for a pattern
            return self.read(replace(raw, series=series.alias("")), as_numbers=as_numbers)
        if raw.is_text:
            return self._numerals_or_words(raw) if as_numbers else self._words(raw)
        if dtype.is_numeric():
            return self._numbers(series, raw.value_labels)
        if isinstance(dtype, pl.Boolean):
            return self._numbers(series.cast(pl.UInt8), {0: "False", 1: "True"})
        if isinstance(dtype, pl.Null) or (isinstance(dtype, (pl.Date, pl.Datetime, pl.Time)) and not as_numbers):
            return self.read(RawColumn(series.cast(pl.String)), as_numbers=as_numbers)
        raise MaihdaError(
            f"Column {self.name!r} holds {dtype.base_type()} values. Convert it to numbers or text.", column=self.name
        )

    def measured(self, raw: RawColumn) -> Measured:
        """The column as numbers, among which NA and the like are always gaps."""
        if raw.is_text:
            return self._numerals(raw, ALL_GAPS)
        column = self.read(raw, as_numbers=True)
        assert isinstance(column, Measured)
        return column

    def gap_words(self, raw: RawColumn) -> frozenset[str]:
        """The texts that are gaps among this column's categories, though `missing` does not list them."""
        if raw.is_literal or self.has_no_codes:
            return frozenset({""})
        real = {tidy(str(value)) for code in self.missing if isinstance(code, RealValues) for value in code.values}
        return ALL_GAPS - (real - {""})

    @cached_property
    def listed_keys(self) -> frozenset[str]:
        return frozenset(key(str(code)) for code in self.missing if not isinstance(code, Range | RealValues))

    @cached_property
    def ranges(self) -> list[Range]:
        return [code for code in self.missing if isinstance(code, Range)]

    def lists(self, text: str) -> bool:
        """Whether `missing` has this text, in any spelling, or a range around its number."""
        number = as_number(text) if self.ranges else None
        return key(text) in self.listed_keys or (number is not None and any(r.holds(number) for r in self.ranges))

    def listed_labels(self, raw: RawColumn) -> list[str]:
        """The labels of the text codes that `missing` has."""
        return [label for label, code in raw.text_codes.items() if self.lists(code)]

    def _gap_texts(self, texts: Sequence[str], raw: RawColumn, gap_words: frozenset[str]) -> list[int]:
        """Which of some distinct texts stand for a missing value."""
        labels = self.listed_labels(raw)
        return [
            position
            for position, text in enumerate(texts)
            if tidy(text) in gap_words or (self.missing and (self.lists(text) or text in labels))
        ]

    def note_gaps(self, texts: Sequence[str]) -> None:
        if unusual := sorted(set(map(tidy, texts)) & OTHER_GAPS):
            self.notes.append(f"In {self.name!r}, {listing(unusual)} was read as a missing value.")

    def _words(self, raw: RawColumn) -> Coded:
        codes, texts = _text_codes(self.name, raw.series)
        gaps = None
        if gap_codes := self._gap_texts(texts, raw, self.gap_words(raw)):
            gaps = np.isin(np.arange(len(texts)), gap_codes).take(codes)
            self.note_gaps([texts[code] for code in gap_codes if texts[code] and (codes == code).any()])
        return Coded(self.name, codes, texts, gaps, (), raw.declared, raw.ordered, text_codes_of(raw))

    def _numbers(self, series: pl.Series, value_labels: Mapping[float, str]) -> Measured:
        if isinstance(series.dtype, (pl.Decimal, pl.Int128, pl.UInt128, pl.Float16)):
            series = series.cast(pl.Float64)
        gaps = None
        if series.dtype.is_float():
            values = series.to_numpy()
            values = self._with_true_zeros(values) if values.dtype == np.float64 else values
            gaps = np.isnan(values)
        elif series.null_count():
            values, gaps = series.fill_null(0).to_numpy(), series.is_null().to_numpy()
        else:
            values = series.to_numpy()
        return Measured(self.name, values, self._with_missing_codes(gaps, values, value_labels), value_labels)

    def _with_true_zeros(self, values: Floats) -> Floats:
        is_zero = (values > _SAS_ZERO[0]) & (values < _SAS_ZERO[1])
        if not is_zero.any():
            return values
        self.notes.append(sas_zeros_note(self.name))
        return np.where(is_zero, 0.0, values)

    def _with_missing_codes(
        self, gaps: Bools | None, values: NDArray[Any], value_labels: Mapping[float, str]
    ) -> Bools | None:
        found = [each.holds(values) for each in self.ranges]
        for code in self.missing:
            if isinstance(code, Range | RealValues):
                continue
            numbers = [number for number, label in value_labels.items() if key(label) == key(str(code))]
            with contextlib.suppress(ValueError):
                numbers = [float(key(code)) if isinstance(code, str) else code]
            found += [values == number for number in numbers]
        return either(gaps, *found)

    def _numerals_or_words(self, raw: RawColumn) -> Measured:
        """Text that may be numbers or categories. Only among categories can NA be a value."""
        if (gap_words := self.gap_words(raw)) != ALL_GAPS:
            column = replace(self, notes=[]).measured(raw)
            if column.text is not None and column.gaps is not None:
                answers = column.take(np.flatnonzero(~column.gaps))
                if answers.is_words(Rows(str, [])):
                    return self._numerals(raw, gap_words)
        return self.measured(raw)

    def _numerals(self, raw: RawColumn, gap_words: frozenset[str]) -> Measured:
        text = raw.series.alias("").cast(pl.String)
        if labels := self.listed_labels(raw):
            text = text.set(text.is_in(labels).fill_null(False), None)
        numbers = text.cast(pl.Float64, strict=False)
        is_point = (self.decimal or self.likely_decimal) == "."
        if numbers.null_count() == text.null_count() and (is_point or not text.str.contains(".", literal=True).any()):
            return self._numbers(numbers, {})
        distinct = text.drop_nulls().unique()
        parsed = numerals.parse(distinct.str.strip_chars(), self.decimal, self.likely_decimal)
        words = distinct.filter(parsed.is_null())
        if len(words) > MAX_SPELLINGS:
            words = words.filter(words.str.strip_chars().is_in([*gap_words, *map(str, self.missing)]))
        gap_texts = words.gather(self._gap_texts(words.to_list(), raw, gap_words)).to_list()
        self.note_gaps(gap_texts)
        values = text.replace_strict(distinct, parsed, default=None, return_dtype=pl.Float64)
        column = self._numbers(values, {})
        stray = (values.is_null() & ~text.is_in(gap_texts)).fill_null(False).to_numpy()
        if column.gaps is None or not stray.any():
            return column
        return replace(
            column, gaps=column.gaps & ~stray, text=text, text_codes=text_codes_of(raw), has_labels=raw.is_categorical
        )


def text_codes_of(raw: RawColumn) -> dict[str, str]:
    return {key(label): code for label, code in raw.text_codes.items()}


def sas_zeros_note(name: str) -> str:
    return f"In {name!r}, {SAS_ZEROS}, was read as zero."


def _text_codes(name: str, series: pl.Series) -> tuple[Ints, list[str]]:
    """Each cell's position in a list of texts, in which null is the empty text."""
    if isinstance(series.dtype, pl.String):
        series = series.cast(pl.Categorical(pl.Categories.random()))  # its own mapping, so that codes are dense
    dtype, has_nulls = series.dtype, series.null_count() > 0
    if series.null_count() == len(series):
        return np.zeros(len(series), np.uint8), [""]
    physical = series.to_physical()
    codes, distinct = _distinct(name, (physical.fill_null(strategy="min") if has_nulls else physical).to_numpy())
    assert isinstance(dtype, (pl.Categorical, pl.Enum))
    texts = [str(dtype.categories[code]) for code in distinct.tolist()]
    if has_nulls:
        codes = np.where(series.is_null().to_numpy(), np.int16(len(texts)), codes)
        texts.append("")
    return codes, texts


def _distinct(name: str, values: NDArray[Any]) -> tuple[Ints, NDArray[Any]]:
    """Codes into an ascending array that holds every value, and perhaps others between them."""
    low, high = values.min(), values.max()
    if high.item() - low.item() < _NARROW_SPAN and (values.dtype.kind != "f" or (values == np.rint(values)).all()):
        codes = np.subtract(values, low, out=np.empty(len(values), np.uint8), casting="unsafe")
        return codes, low + np.arange(int(high) - int(low) + 1).astype(values.dtype)
    distinct = pl.Series(values).unique().sort().to_numpy()
    if len(distinct) > MAX_SPELLINGS:
        raise too_many_categories(name, len(distinct))
    return np.searchsorted(distinct, values).astype(np.int16), distinct
