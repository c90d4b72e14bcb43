"""An error about the data names its keyword and its column, and the answers that it offers settle it."""

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from builders import sample_of

import maihda

ROWS = np.arange(600)
PANEL = {"person": "id", "time": "day"}


def people(**columns):
    rng, person = np.random.default_rng(0), ROWS // 3
    data = {"a": person % 2, "b": person % 3, "y": rng.normal(size=len(ROWS)), "id": person}
    return pl.DataFrame(data | {name: np.resize(values, len(ROWS)) for name, values in columns.items()})


def refusal(data, **keywords):
    with pytest.raises(maihda.MaihdaError) as caught:
        sample_of(data, **keywords)
    return caught.value


@pytest.mark.parametrize(
    ("columns", "keywords", "keyword", "column", "answers"),
    [
        ({}, {"covariates": "absent"}, "covariates", "absent", 0),
        ({}, {"context": "id/absent"}, "context", "absent", 0),
        ({}, {"where": {"absent": 1}}, "where", "absent", 0),
        ({}, {"where": {"a": 5}}, "where", "a", 0),
        ({}, {"reference": {"b": 5}}, "reference", "b", 0),
        ({"y": [1.5]}, {}, "outcome", "y", 0),
        ({"w": [1.5, -0.3]}, {"weights": "w"}, "weights", "w", 0),
        ({"n": [1.5]}, {"frequency": "n"}, "frequency", "n", 0),
        ({"m": [1]}, {"imputation": "m"}, "imputation", "m", 0),
        ({"day": [1, 1, 2]}, PANEL, "person", "id", 0),
        ({"day": [1, 2, 3]}, PANEL | {"reference_time": "2020-01-01"}, "reference_time", "day", 0),
        ({}, {"decimal": ","}, "decimal", None, 1),
        ({}, {"sheet": 1}, "sheet", None, 1),
        ({"y": ["ill", "well"]}, {}, "event", "y", 2),
        ({"y": ["ill", "fair", "well"]}, {}, "event", "y", 3),
        ({"c": range(100, 140)}, {"strata": ["a", "c"]}, "bins", "c", 2),
        ({"x": [1, 2, 3]}, {"covariates": "x", "reference": {"x": 2}}, "reference", "x", 1),
        ({"x": ["1", "2", "3", "more"]}, {"covariates": "x"}, "covariates", "x", 1),
        ({"day": ["01/02/2020", "01/03/2020", "01/04/2020"]}, PANEL, "date_format", "day", 2),
        ({"day": ["2009-10", "2010-11", "2011-12"]}, PANEL, "date_format", "day", 1),
    ],
)
def test_an_error_says_what_to_change(columns, keywords, keyword, column, answers):
    data = people(**columns)
    error = refusal(data, **keywords)
    assert (error.keyword, error.column, len(error.answers)) == (keyword, column, answers)
    for answer in error.answers:
        assert sample_of(data, **keywords | answer.keywords).rows_read == len(ROWS)


def test_the_answers_about_a_file_choose_its_mark_and_its_sheet(tmp_path):
    people(y=["1,250", "2,500", "3,750"]).write_csv(text := tmp_path / "marks.csv", separator=";")
    values = [sample_of(text, **answer.keywords).outcome.values.min() for answer in refusal(text).answers]
    assert values == [1250, 1.25]
    with xlsxwriter.Workbook(path := tmp_path / "two.xlsx") as book:
        people().write_excel(book, "all")
        people().head(90).write_excel(book, "some")
    assert [sample_of(path, **answer.keywords).rows_read for answer in refusal(path).answers] == [600, 90]


def test_an_error_in_all_groups_names_its_keyword():
    with pytest.raises(maihda.MaihdaError) as caught:
        maihda.fit_groups(people(g=[1]), by="g", outcome="y", strata=["a", "b"])
    assert (caught.value.keyword, caught.value.column) == ("by", "g")
