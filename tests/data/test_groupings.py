"""Contexts, slopes, people and times."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from builders import sample_of, spec

from maihda.data.cleaning import times
from maihda.data.cleaning.identifiers import keys_of
from maihda.data.cleaning.labels import key
from maihda.data.encode import encode
from maihda.data.prepare import prepare
from maihda.errors import MaihdaError

DAYS = [date(2019, 12, 25), date(2020, 3, 4), date(2021, 7, 1), date(2022, 11, 30)]
YEARS = np.array([(day - date(1970, 1, 1)).days / 365.25 for day in DAYS])
GROWTH = {"person": "id", "time": "t"}
ROW = pl.int_range(pl.len())


def panel(occasions=(0, 1, 2, 3), people=60):
    rng = np.random.default_rng(0)
    person, wave = np.divmod(np.arange(people * len(occasions)), len(occasions))
    numbers = {"y": rng.normal(size=len(wave)), "x": rng.normal(size=len(wave))}
    groups = {"a": person % 2, "b": person % 3, "school": 10 + person % 7, "room": rng.integers(1, 4, len(wave))}
    return pl.DataFrame({"id": person + 100, "t": pl.Series(occasions).gather(wave), **numbers, **groups})


def ranks(frame, *names):
    rows = frame.select(names).rows()
    return [sorted(set(rows)).index(row) for row in rows]


def has_note(sample, words):
    return any(words in note for note in sample.notes)


@pytest.mark.parametrize(
    "written",
    [
        pl.col("school"),
        pl.col("school") / 4,
        pl.col("school").cast(pl.Float32),
        pl.col("school").cast(pl.Int8) * 7 - 100,
        pl.col("school") + 2**62,
        pl.col("school").cast(pl.UInt64) + 2**63,
        pl.col("school").cast(pl.Int128) + 10**22,
        pl.col("school").cast(pl.String).cast(pl.Categorical),
        pl.col("school").cast(pl.Date),
        pl.format("École {}", "school"),
        pl.format("1234567890123456789012{}", "school"),
    ],
)
def test_identifiers_of_any_type_in_any_format(written, tmp_path):
    frame = panel().with_columns(school=written).sample(fraction=1, shuffle=True, seed=0)
    frame.write_csv(tmp_path / "data.csv")
    for source in (frame, tmp_path / "data.csv"):
        (context,) = sample_of(source, context="school").contexts
        assert (context.name, context.levels, context.codes.tolist()) == ("school", 7, ranks(frame, "school"))


def test_spellings_and_gaps_of_identifiers(tmp_path):
    cells = pl.Series(["A1", "a1 ", "7", "007", "7.0", "B", None, "NA", " ", "N/A", "-9", "B"])
    panel().with_columns(school=cells.gather(np.arange(240) % 12)).write_csv(tmp_path / "a.csv")
    sample = sample_of(tmp_path / "a.csv", context="school", missing={"school": -9})
    assert np.bincount(sample.contexts[0].codes).tolist() == [60, 40, 40]
    assert sample.exclusions == (("missing school", 100),)
    assert has_note(sample, "one identifier")


def test_identifiers_have_the_keys_of_categories():
    texts = ["Ab", "a  b", "007", "+7", "-07", "1.0", "1,5", "St.", "É", "ß", "A-1/b", "0A", "x\u00a0", "", "1e3"]
    assert keys_of(pl.Series(texts)).to_list() == [key(text) for text in texts]


@pytest.mark.parametrize("context", [["school/room"], ["school", "school / room"], ["school/room", "room"]])
def test_numbered_within(context):
    frame = panel()
    sample = sample_of(frame, context=context)
    assert [(c.name, c.codes.tolist()) for c in sample.contexts] == [
        ("school", ranks(frame, "school")),
        ("room", ranks(frame, "school", "room")),
    ]
    assert not sample.notes


@pytest.mark.parametrize("context", [["area/school/room"], ["school/room", "area/school"]])
def test_nesting_is_inherited(context):
    frame = panel().with_columns(area=pl.col("id") % 5)
    room = next(c for c in sample_of(frame, context=context).contexts if c.name == "room")
    assert room.codes.tolist() == ranks(frame, "area", "school", "room")


def test_names_of_contexts():
    frame = panel().with_columns(pl.col("school").alias("school/room"), person="room")
    contexts = sample_of(frame, context=["school/room", "person"]).contexts
    assert [(c.name, c.levels) for c in contexts] == [("school/room", 7), ("person_context", 3)]


def test_note_on_unwritten_nesting():
    assert has_note(sample_of(panel(), context=["school", "room"]), "'school/room'")
    own_numbers = panel().with_columns(room=pl.col("school") * 4 + pl.col("room"))
    assert not sample_of(own_numbers, context=["school", "room"]).notes


def test_a_row_for_each_level_may_stand_for_many():
    frame = panel().with_columns(row=ROW, n=3, y=pl.col("room") - 1)
    for keyword in ("frequency", "trials"):
        assert sample_of(frame, context="row", **{keyword: "n"}).contexts[0].levels == 240


@pytest.mark.parametrize(
    ("columns", "keywords", "message"),
    [
        ({"c": 1}, {"context": "c"}, "'c' has one level"),
        ({"c": ROW}, {"context": "c"}, "'c' has one row for each"),
        ({"c": pl.col("id") % 6}, {"context": "c"}, "'c' groups the rows exactly as the strata"),
        ({"c": -pl.col("b")}, {"context": "c"}, "exactly as the dimension 'b'"),
        ({"c": -pl.col("id")}, {"context": "c", **GROWTH}, "exactly as the people in 'id'"),
        ({"c": -pl.col("school")}, {"context": ["school", "c"]}, "exactly as the context 'school'"),
        ({}, {"context": "school/a"}, "one role"),
        ({}, {"context": "school/rom"}, "'rom'"),
        ({"x": 2}, {"slopes": "x"}, "constant.*`slopes`"),
        ({"x": pl.col("a") * 1.5}, {"slopes": "x"}, "never varies within a stratum"),
        ({"x": pl.col("room") * pl.col("a")}, {"slopes": "x", "categorical": "x"}, "'0' never shares"),
        ({}, {"slopes": "school", "categorical": "school"}, "7 effects"),
        ({}, {"slopes": ["x", "room"], "degree": 4, **GROWTH}, "7 effects"),
        ({}, {"slopes": "t", **GROWTH}, "one role"),
        ({}, {"person": "id"}, "needs `time`"),
        ({}, {"time": "t"}, "needs `person`"),
        ({}, {"degree": 2}, "`degree` is for growth"),
        ({}, {"stratum_slope": False}, "`stratum_slope` is for growth"),
        ({}, {"reference_time": 0}, "`reference_time` is for growth"),
        ({}, {"date_format": "%Y"}, "`date_format` is for growth"),
        ({}, {"degree": 5, **GROWTH}, "from 1 to 4"),
        ({}, {"frequency": "room", **GROWTH}, "no `frequency`"),
        ({}, {"degree": 3, **GROWTH}, "too few times in 't'"),
        ({}, {"reference_time": date(2020, 1, 1), **GROWTH}, "holds numbers"),
        ({"id": ROW}, GROWTH, "seen once"),
        ({"t": pl.format("wave {}", "t")}, GROWTH, "'wave 0' in row 1"),
        ({"a": pl.when(ROW == 6).then(0).otherwise("a")}, GROWTH, "101 .* two strata: 'a' is '1' in row 5.* row 7"),
        ({"t": pl.when(ROW == 6).then(1).otherwise("t")}, GROWTH, "101 .* repeated where 't' is 1: in row 6.* row 7"),
    ],
)
def test_refusals(columns, keywords, message):
    with pytest.raises(MaihdaError, match=message):
        sample_of(panel().with_columns(**columns), **keywords)


def test_repeats_in_a_large_file_are_not_hidden():
    with pytest.raises(MaihdaError, match="repeated"):
        sample_of(pl.concat([panel()] * 500).lazy(), **GROWTH)


def test_two_occasions_identify_a_line_only_if_they_are_irregular():
    frame = panel((0, 1))
    with pytest.raises(MaihdaError, match="too few times"):
        sample_of(frame, **GROWTH)
    with pytest.raises(MaihdaError, match="too few times"):  # from 0 alone, G22 and G13 only occur as a sum
        sample_of(frame.with_columns(t=pl.col("t") * pl.col("school")), degree=3, **GROWTH)
    assert has_note(sample_of(frame.with_columns(t=pl.col("t") + pl.col("school")), **GROWTH), "weakly determined")


def test_panel_with_slopes():
    frame = panel((10, 11, 13, 17))
    keywords = {"slopes": ["room"], "categorical": "room", "reference": {"room": 2}, **GROWTH}
    analysis = spec(covariates=["t", "x", "room"], **keywords)
    sample = prepare(frame, analysis)
    assert [column.name for column in sample.covariates] == ["x"]
    assert (sample.slopes[0].labels, sample.slopes[0].reference) == (("1", "2", "3"), 1)
    assert (sample.person.levels, sample.person.codes.tolist()) == (60, ranks(frame, "id"))
    assert (sample.time.reference, sample.time.values.tolist()) == (10, frame["t"].to_list())
    x, room, t = encode(frame.drop("x"), analysis, sample)[1]
    assert x is None
    assert (room.tolist(), t.tolist()) == (ranks(frame, "room"), frame["t"].to_list())
    assert encode(frame.select("a", "b"), analysis, sample)[1] == [None] * 3
    assert has_note(sample_of(frame, reference_time=0, **GROWTH), "far outside")
    assert not sample_of(frame, reference_time=12, **GROWTH).notes


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d %B %Y",
        "%b %d, %Y",
        "%d%b%Y",
        "%d-%b-%y",
        "%Y%m%d",
        "%Y-%m-%dT00:00:00Z",
        "%m/%d/%Y 12:00 AM",
    ],
)
def test_dates_as_text(spelling):
    frame = panel([day.strftime(spelling) for day in DAYS])
    sample = sample_of(frame, reference_time=DAYS[1], **GROWTH)
    assert sample.time.values[:4] == pytest.approx(YEARS, abs=1e-12)
    assert sample.time.reference == pytest.approx(YEARS[1], abs=1e-12)
    assert has_note(sample, "measured in years")
    assert encode(frame[1], spec(**GROWTH), sample)[1][0] == pytest.approx(YEARS[1:2], abs=1e-12)


def test_stored_dates(tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = panel(DAYS)
    clock = frame.with_columns(pl.col("t").cast(pl.Datetime("ns")))
    zoned = clock.with_columns(pl.col("t").dt.replace_time_zone("Asia/Tokyo"))
    objects = pandas.DataFrame(frame.to_dict(as_series=False))
    seconds = objects.astype({"t": "datetime64[s]"})
    seconds.to_stata(tmp_path / "days.dta", convert_dates={"t": "td"})
    seconds.to_stata(tmp_path / "clock.dta", convert_dates={"t": "tc"})
    numbers = frame.with_columns(pl.col("t").dt.strftime("%Y%m%d").cast(pl.Int32))
    in_pandas = [objects, seconds, seconds.assign(t=seconds["t"].dt.tz_localize("Asia/Tokyo"))]
    for source in (frame, clock, zoned, numbers, *in_pandas, tmp_path / "days.dta", tmp_path / "clock.dta"):
        time = sample_of(source, **GROWTH).time
        assert time.is_date
        assert time.values[:4] == pytest.approx(YEARS, abs=1e-12)
    assert sample_of(frame, missing={"t": "2020-03-04"}, **GROWTH).exclusions == (("missing t", 60),)


@pytest.mark.parametrize(
    ("texts", "date_format", "second"),
    [
        (["01/02/2019", "03/04/2020", "05/06/2021"], "%d/%m/%Y", date(2020, 4, 3)),
        (["01/02/2019", "03/04/2020", "05/06/2021"], "%m/%d/%Y", date(2020, 3, 4)),
        (["25/02/19", "13/04/20", "05/06/21"], "%d/%m/%y", date(2020, 4, 13)),
        (["2009-10", "2010-11", "2011-12"], "%Y-%m", date(2010, 11, 1)),
    ],
)
def test_ambiguous_dates_need_a_format(texts, date_format, second):
    with pytest.raises(MaihdaError, match="`date_format`"):
        sample_of(panel(texts), **GROWTH)
    time = sample_of(panel(texts), date_format=date_format, **GROWTH).time
    assert times.to_series(time.values, time)[1] == second


def test_dates_as_numbers():
    assert has_note(sample_of(panel([43_831, 44_200, 44_562]), **GROWTH), "per day")
    frame = panel([201911, 201912, 202001])
    assert has_note(sample_of(frame, **GROWTH), "'%Y%m'")
    time = sample_of(frame, date_format="%Y%m", **GROWTH).time
    assert times.to_series(time.values, time)[2] == date(2020, 1, 1)


@pytest.mark.parametrize(
    "texts",
    [["25/01/2020", "26/01/2021", wrong] for wrong in ("01/27/2022", "31/02/2022", "soon", "27/01/22")]
    + [["25/01/20", "26/01/21", "31/02/22"]],
)
def test_a_bad_date_is_named(texts):
    with pytest.raises(MaihdaError, match=f"row 3.*{texts[2]}"):
        sample_of(panel(texts), **GROWTH)


def test_a_dropped_row_does_not_settle_or_spoil_dates():
    def without_last(texts):
        return panel(texts).with_columns(y=pl.when(pl.col("t") != texts[-1]).then("y"))

    assert len(sample_of(without_last([*map(str, DAYS), "soon"]), **GROWTH).time.values) == 240
    with pytest.raises(MaihdaError, match="`date_format`"):
        sample_of(without_last(["01/02/2019", "03/04/2020", "05/06/2021", "25/06/2022"]), **GROWTH)


def test_times_to_numbers_and_back():
    time = sample_of(panel(DAYS), **GROWTH).time
    days = [date(1950, 1, 1) + timedelta(days) for days in range(0, 40_000, 7)]
    assert times.to_series(times.to_numbers(days, time), time).to_list() == days
    for given in (DAYS[1], "2020-03-04", "4 March 2020", datetime(2020, 3, 4), np.datetime64("2020-03-04")):
        assert times.to_numbers(given, time) == pytest.approx(YEARS[1:2], abs=1e-12)
    assert times.to_numbers("2020-03-04 6:00 pm", time)[0] == pytest.approx(YEARS[1] + 0.75 / 365.25, abs=1e-12)
    for wrong in (2020, "03/04/2020", []):
        with pytest.raises(MaihdaError):
            times.to_numbers(wrong, time)
    waves = sample_of(panel(), **GROWTH).time
    assert times.to_series(times.to_numbers([0, "1.5", np.int64(2)], waves), waves).to_list() == [0, 1.5, 2]
