"""Times as numbers, and back. Dates become years of 365.25 days since 1970."""

import contextlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from maihda.arrays import Bools, Floats
from maihda.data.blame import without
from maihda.data.cleaning import codes
from maihda.data.cleaning.columns import CellReader, Measured, Rows
from maihda.data.cleaning.labels import number_label
from maihda.data.files.raw_table import RawColumn
from maihda.data.sample import Time
from maihda.errors import Answer, MaihdaError
from maihda.spec import Spec

DAYS_IN_YEAR = 365.25
_MICROSECONDS_IN_DAY = 86_400e6
_ISO = "%Y-%m-%d"
_SHORT_ISO = "%y-%m-%d"  # fits almost any mistyped date, so it can raise a doubt but is never chosen
_MONTH = r"\d{4}-\d\d"
_COMPACT = "%Y%m%d"
_SPELLINGS = {  # a pattern, and the ways to read what matches it once each separator is a hyphen
    r"\d{4}-\d\d?-\d\d?": (_ISO,),
    r"\d\d?-\d\d?-\d{4}": ("%d-%m-%Y", "%m-%d-%Y"),
    r"\d\d?-\d\d?-\d\d": ("%d-%m-%y", "%m-%d-%y", _SHORT_ISO),
    r"\d\d?-[a-z]+-\d{4}": ("%d-%B-%Y",),
    r"\d\d?-[a-z]+-\d\d": ("%d-%B-%y",),
    r"\d\d?[a-z]{3}\d{4}": ("%d%b%Y",),
    r"[a-z]+-\d\d?-\d{4}": ("%B-%d-%Y",),
    r"[a-z]+-\d{4}": ("%B-%Y",),
    _MONTH: ("%Y-%m",),
    r"\d\d?-\d{4}": ("%m-%Y",),
    r"(?:19|20)\d{6}": (_COMPACT,),
}
_CLOCK = r"(?i)[ T:]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)?$"


class _Origin(NamedTuple):
    """Where some dates in text come from, for an error about one of them."""

    column: str
    describe: Callable[[int], str]  # the start of a message about the date in one place
    keyword: str | None = None

    @classmethod
    def of(cls, column: Measured, rows: Rows) -> "_Origin":
        return cls(column.name, lambda row: f"Column {column.name!r}, in {rows.describe(row)},")

    def error(self, place: int, text: str, problem: str, formats: Sequence[str] = ()) -> MaihdaError:
        """`formats` are the values of `date_format` that would settle it."""
        return MaihdaError(
            f"{self.describe(place)} has {text[:60]!r}, {problem}",
            keyword="date_format" if formats else self.keyword,
            column=self.column,
            answers=[Answer(f"The dates are written as {way}", {"date_format": way}) for way in formats],
        )


def holds_dates(raw: RawColumn) -> bool:
    return isinstance(raw.series.dtype, (pl.Date, pl.Datetime))


def read_time(raw: RawColumn, reader: CellReader, date_format: str | None) -> Measured:
    """The cells and their gaps. Dates in text stay text until the rows are chosen."""
    if holds_dates(raw):
        series = raw.series.alias("")
        years = _years(series)
        is_gap = np.isnan(years)
        if reader.missing:
            is_gap |= series.dt.to_string(_ISO).is_in(list(map(str, reader.missing))).fill_null(True).to_numpy()
        return Measured(reader.name, years, is_gap)
    column = reader.measured(raw)
    if date_format and not raw.series.dtype.is_numeric():  # as numbers, 03.2020 and 01022020 would lose a zero
        return replace(column, values=np.full(len(column.values), np.nan), text=raw.series.alias("").cast(pl.String))
    return column


def make_time(column: Measured, is_date: bool, spec: Spec, rows: Rows) -> Time:
    """`is_date` says that the column was stored as dates."""
    name, spelling = column.name, spec.date_format
    if is_date and spelling:
        raise MaihdaError(
            f"`date_format` has no effect, because {name!r} is stored as dates. Remove it.",
            keyword="date_format",
            column=name,
            answers=[without("date_format")],
        )
    if not is_date and (spelling or _is_written_as_dates(column)):
        values, spelling = read_dates(column, spelling, rows)
        column, is_date = Measured(name, values), True
    low, high = column.span(rows, ". Time must be numbers or dates (see `date_format`)")
    time = Time(name, column.floats(), low, is_date, spelling)
    span = f"from {label(low, time)} to {label(high, time)}"
    if is_date:
        rows.notes.append(f"{name!r} holds dates, {span}. Time is measured in years, so slopes are changes per year.")
    else:
        if not spec.has_no_codes(name):
            codes.note_numbers(column, rows.notes)
        _note_coded_dates(column, low, high, rows.notes)
    if spec.reference_time is None:
        return time
    reference = float(to_numbers(spec.reference_time, time, "`reference_time`", "reference_time")[0])
    if max(low - reference, reference - high) > (high - low) / 2:
        rows.notes.append(
            f"The `reference_time`, {label(reference, time)}, is far outside the times in {name!r}, {span}. "
            "Intercepts and baseline results are extrapolations."
        )
    return replace(time, reference=reference)


def read_dates(column: Measured, spelling: str | None, rows: Rows) -> tuple[Floats, str]:
    """A column of dates that were not stored as such, with their spelling."""
    return _parse(_text(column), spelling, _Origin.of(column, rows))


def encode_time(column: Measured, is_date: bool, time: Time, rows: Rows) -> Floats:
    """A column of new rows on the scale of the analysed times."""
    if time.is_date and not is_date:
        return _parse_like(_text(column), time, _Origin.of(column, rows))
    if is_date and not time.is_date:
        raise MaihdaError(
            f"Column {time.name!r} holds dates, but held numbers in the analysed data. Give numbers.", column=time.name
        )
    column.span(rows)
    return column.floats()


def to_numbers(values: Any, time: Time, what: str = "The list of times", keyword: str | None = None) -> Floats:
    """A user's time or times on the scale of `time.values`, as a vector."""
    is_several = isinstance(values, Iterable) and not isinstance(values, str) and getattr(values, "ndim", None) != 0
    given = list(values) if is_several else [values]
    if not given:
        raise MaihdaError(f"{what} is empty. Give at least one time.", keyword=keyword)
    if time.is_date:
        texts = [number_label(value) if isinstance(value, Real) else str(value) for value in given]
        return _parse_like(pl.Series(texts), time, _Origin(time.name, lambda _: what, keyword))
    numbers = pl.Series([str(value).strip() for value in given]).cast(pl.Float64, strict=False).to_numpy(writable=True)
    if not np.isfinite(numbers).all():
        wrong = given[int(np.isfinite(numbers).argmin())]
        raise MaihdaError(
            f"{what} has {str(wrong)!r}, but {time.name!r} holds numbers. Give a number in its unit.",
            keyword=keyword,
            column=time.name,
        )
    return numbers


def to_series(values: Floats, time: Time) -> pl.Series:
    """Times as the user knows them: numbers, or the days that they fall on."""
    numbers = pl.Series(time.name, np.atleast_1d(values), pl.Float64)
    if not time.is_date:
        return numbers
    days = np.floor(numbers.to_numpy() * DAYS_IN_YEAR + 1e-7)  # midnight may have been rounded down
    return pl.Series(time.name, days, nan_to_null=True).cast(pl.Int32).cast(pl.Date)


def label(value: float, time: Time) -> str:
    """One time, for a message."""
    if time.is_date:
        return str(to_series(np.array([value]), time).alias("").cast(pl.String)[0])
    return f"{value:.12g}"


def _years(dates: pl.Series) -> Floats:
    """By the local clock, so that a date stays the same day in any time zone."""
    if isinstance(dates.dtype, pl.Date):
        return np.asarray(dates.to_physical().cast(pl.Float64).to_numpy() / DAYS_IN_YEAR)
    microseconds = dates.dt.replace_time_zone(None).dt.epoch("us").cast(pl.Float64).to_numpy()
    return np.asarray(microseconds / _MICROSECONDS_IN_DAY / DAYS_IN_YEAR)


def _text(column: Measured) -> pl.Series:
    if column.text is not None:
        return column.text
    return pl.Series(column.values).cast(pl.String).str.strip_suffix(".0")


def _is_written_as_dates(column: Measured) -> bool:
    if column.text is not None:
        days = _split(column.text.gather_every(len(column.text) // 100 + 1))[0]
        return bool(days.str.contains(f"^(?:{'|'.join(_SPELLINGS)})$").sum() * 2 >= len(days))
    # As numbers, 20191231 and 20200101 would be 8,870 apart.
    if not 19_000_101 <= column.values[0].item() <= 20_991_231:
        return False
    return bool(np.isfinite(_read(_text(column).unique(), _COMPACT)).mean() >= 0.9)


def _split(texts: pl.Series) -> tuple[pl.Series, Floats]:
    """The date in each text, with hyphens as separators, and its time of day in years."""
    texts = texts.str.strip_chars()
    hour, minute, second, half = texts.str.extract_groups(_CLOCK).struct.unnest().get_columns()
    hours, minutes, seconds = (part.cast(pl.Float64).fill_null(0).to_numpy() for part in (hour, minute, second))
    is_afternoon = (half.str.to_lowercase() == "pm").fill_null(False).to_numpy()
    hours = np.where(half.is_null().to_numpy(), hours, hours % 12 + np.where(is_afternoon, 12, 0))
    days = texts.str.replace(_CLOCK, "").str.to_lowercase().str.replace_all(r"[\s/.,-]+", "-")
    return days, (hours + minutes / 60 + seconds / 3600) / 24 / DAYS_IN_YEAR


def _read(texts: pl.Series, spelling: str) -> Floats:
    """Texts in one spelling as years, with NaN for those that do not follow it."""
    if not re.search("%-?[dejFDs]", spelling):  # a month stands for its first day
        texts, spelling = texts + " 1", spelling + " %d"
    try:
        years = _years(texts.str.to_datetime(spelling, time_unit="us", strict=False))
    except pl.exceptions.PolarsError:
        raise MaihdaError(
            "`date_format` cannot be understood. Write it like '%d/%m/%Y' or '%m/%d/%Y'.", keyword="date_format"
        ) from None
    return np.where(years < 1000 - 1970, np.nan, years)  # %Y would take 20 for the year 20


def _parse(texts: pl.Series, spelling: str | None, origin: _Origin) -> tuple[Floats, str]:
    """Dates in text as years, with their spelling: the one given, or the only one that fits them all."""
    distinct = texts.unique(maintain_order=True)
    days, clock = _split(distinct)
    readings: dict[str, Floats] = {}
    if spelling:
        readings[spelling] = _read(distinct.str.strip_chars(), spelling)
        if np.isnan(readings[spelling]).any():  # other separators, or a time of day, leave no doubt
            loose = _read(days, re.sub(r"[\s/.,-]+", "-", spelling)) + clock
            readings[spelling] = np.where(np.isnan(readings[spelling]), loose, readings[spelling])
    else:
        pattern = max(_SPELLINGS, key=lambda pattern: days.str.contains(f"^{pattern}$").sum())
        matches = days.str.contains(f"^{pattern}$").to_numpy()
        if pattern == _MONTH and matches.all() and _are_year_spans(days):
            remedy = (
                "Give each span one number, such as its first year, "
                "or set `date_format` to '%Y-%m' if these are months."
            )
            raise origin.error(0, days[0], f"which may be a span of years. {remedy}", ["%Y-%m"])
        readings = {way: np.where(matches, _read(days, way) + clock, np.nan) for way in _SPELLINGS[pattern]}

    def at_first(wrong: Bools, problem: str, formats: Sequence[str] = ()) -> MaihdaError:
        text = distinct[int(wrong.argmax())]
        return origin.error(int((texts == text).arg_true()[0]), text, problem, formats)

    best, *rivals = sorted(readings, key=lambda way: (way == _SHORT_ISO, np.isnan(readings[way]).sum()))
    if (unread := np.isnan(readings[best])).any():
        if spelling:
            raise at_first(unread, f"which is not a date written as {spelling!r}. Write it in that way.")
        raise at_first(
            unread,
            "which is not a date, or is written unlike the others. "
            "Correct it, list it in `missing`, or set `date_format`, such as '%d/%m/%Y'.",
        )
    for rival in rivals:
        differs = readings[rival] != readings[best]
        if differs.any() and not np.isnan(readings[rival]).any():
            mark = next(character for character in distinct[0].strip() if not character.isdigit())
            ways = [way.replace("-", mark) for way in (best, rival)]
            problem = "and no date shows the order of day, month and year. Set `date_format` to {!r} or {!r}."
            raise at_first(differs, problem.format(*ways), ways)
    return texts.replace_strict(distinct, pl.Series(readings[best])).to_numpy(), best


def _parse_like(texts: pl.Series, time: Time, origin: _Origin) -> Floats:
    """Dates in the analysed column's spelling, or in any that leaves no doubt."""
    try:
        return _parse(texts, time.date_format or _ISO, origin)[0]
    except MaihdaError:
        with contextlib.suppress(MaihdaError):
            return _parse(texts, None, origin)[0]
        raise


def _are_year_spans(days: pl.Series) -> bool:
    """2010-11 and 2011-12 are survey cycles or school years more often than November and December."""
    return len(days) > 1 and all(int(day[5:]) == (int(day[:4]) + 1) % 100 for day in days)


def _note_coded_dates(column: Measured, low: float, high: float, notes: list[str]) -> None:
    if 190_001 <= low <= high <= 209_912 and np.isin(column.values % 100, range(1, 13)).all():
        notes.append(
            f"{column.name!r} was analysed as plain numbers. If {low:.0f} is a year and month, "
            "set `date_format` to '%Y%m', or each new year counts as 89 months."
        )
    elif 25_569 <= low <= high <= 54_789:  # 1970 to 2050, as a spreadsheet counts days
        notes.append(
            f"{column.name!r} was analysed as plain numbers. If they are a spreadsheet's dates, slopes are changes "
            "per day. Save them as dates for changes per year."
        )
