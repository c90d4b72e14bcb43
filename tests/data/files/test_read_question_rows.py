"""Question text under the header is skipped, and a first respondent never is."""

import csv

import numpy as np
import pandas as pd
import pytest
from test_read_files import workbook

from maihda.data.files.raw_table import Request
from maihda.data.files.read import read

NAMES = ["sex", "eth", "age", "score", "ill"]
RNG = np.random.default_rng(5)
PEOPLE = [
    [str(RNG.choice(["F", "M"])), str(RNG.choice(["A", "B", "C"])), 20 + i, i / 4, str(RNG.choice(["Yes", "No"]))]
    for i in range(30)
]
QUESTIONS = ["What is your sex?", "Which group,\nif any, is yours?", "How old are you?", "Score", "Were you ill?"]
TAGS = [f'{{"ImportId":"QID{i}"}}' for i in range(5)]


@pytest.fixture(params=["csv", "tsv", "xlsx"])
def table_of(request, tmp_path):
    def table_of(rows, names=()):
        path = tmp_path / f"a.{request.param}"
        if request.param == "xlsx":
            workbook(path, Data=rows)
        else:
            encoding, separator = ("utf-8", ",") if request.param == "csv" else ("utf-16", "\t")
            with path.open("w", encoding=encoding, newline="") as file:
                csv.writer(file, delimiter=separator).writerows(rows)
        return read(path, Request(names, every=not names))

    return table_of


@pytest.mark.parametrize("names", [(), ("sex", "age")])
@pytest.mark.parametrize(
    "extra",
    [
        [QUESTIONS, TAGS],
        [QUESTIONS],
        [TAGS],
        [[], QUESTIONS],
        [["Sex of respondent", "Ethnic group", "", "", "Recent illness"]],
        [["Response", "Response", "Open-Ended Response", "Open-Ended Response", "Response"]],
        [["Gender", "Ethnicity", "Years", "Years", "Sickness"]],
        [["", "", "years", "points", ""]],
    ],
)
def test_rows_that_describe_the_questions_are_skipped(table_of, extra, names):
    table = table_of([NAMES, *extra, *PEOPLE], names)
    assert table.columns["sex"].series.to_list() == [person[0] for person in PEOPLE]
    assert table.columns["age"].series.cast(float).to_list() == [person[2] for person in PEOPLE]
    assert "skipped" in table.notes[0]


def test_a_message_still_names_the_right_line(table_of):
    assert "row 2 (line 5 " in table_of([NAMES, ["Sex?", "Group?", "Age?", "", ""], TAGS, *PEOPLE]).describe_row(1)


def test_surveymonkey_repeats_its_choices_under_the_header(table_of):
    header = [["Respondent ID", "Collector ID", "Your pets", "", "", ""], ["", "", "Cat", "Dog", "Fish", "Bird"]]
    table = table_of([*header, *[[100 + i, 7, "Cat", "Dog", "Fish", "Bird"] for i in range(9)]])
    assert (list(table.columns), len(table)) == (header[0][:3], 9)


@pytest.mark.parametrize(
    "first",
    [
        ["Non-binary", "Another ethnic group", 44, 1.5, "Not sure?"],
        ["Non-binary", "Why do you ask?", "refused", "don't know", "Yes"],
        ["Non-binary", "Another ethnic group", "", "", "Prefer not to say"],
        ["Non-binary", "Another ethnic group", "Prefer not to say", "Prefer not to say", "Prefer not to say"],
        ["?", "?", "?", "?", "?"],
        ["NA", "NA", "NA", "NA", "NA"],
        ["", "Why do you ask?", "", "", ""],
    ],
)
def test_an_unusual_first_respondent_is_kept(table_of, first):
    table = table_of([NAMES, first, *PEOPLE], ("sex", "age"))
    assert (len(table), table.notes) == (len(PEOPLE) + 1, ())


@pytest.mark.parametrize(
    "extra", [[QUESTIONS], [QUESTIONS, TAGS], [["Gender", "Ethnicity", "Years", "Total", "Sickness"]]]
)
def test_question_text_that_pandas_read_as_people_is_skipped(extra, tmp_path):
    frame = pd.DataFrame([*extra, *PEOPLE], columns=NAMES).astype(str)
    frame.to_parquet(path := tmp_path / "a.parquet")
    for source in (frame, path):
        table = read(source, Request(("sex", "eth", "ill")))
        assert table.columns["sex"].series.to_list() == [person[0] for person in PEOPLE]
        assert "skipped" in table.notes[0]
        assert table.describe_row(0) == f"row {len(extra) + 1}"
    assert len(read(frame[len(extra) :], Request(("sex", "eth", "ill")))) == len(PEOPLE)
