"""Each format is read back by a program other than the one that wrote it."""

import csv
import errno
import io
import json
import os
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import docx
import numpy as np
import openpyxl
import polars as pl
import pytest
from markdown_it import MarkdownIt
from PIL import Image

import maihda
from maihda import MaihdaError
from maihda.present.document import COUNT, P_VALUE, PERCENT, Column, Document, Passage, Style, Table
from maihda.present.formats import FORMATS
from maihda.present.reports.analysis_report import describe
from maihda.present.save import save_document

PLAIN = [
    "$5k-$10k",
    "[bold]",
    "=1+1",
    "<b>",
    "a|b",
    r"\end{x}\\",
    "_a_ *b* `c`",
    "<r>x</r>",
    "50% & #1 ~^",
    "a--b",
    "Māori",
]
LABELS = [*PLAIN, "two\nlines", "bell\x07"]
PRINTED = [*PLAIN, "two lines", r"bell\x07"]
TEXTUAL = [".docx", ".xlsx", ".csv", ".tex", ".md", ".json"]


def document(*tables, **fields):
    return replace(Document("Title", "About.", (), (), tables, (), {}, "", (), "maihda"), **fields)


def labelled(labels=LABELS):
    table = pl.DataFrame({"=label": labels, "value": np.linspace(-1, 1, len(labels)) / 3})
    columns = Column("=label", table["=label"]), Column("Value", table["value"], Style(2))
    return document(Table("a:b/c?" * 9, "$1 <i>", columns, "5% *note*"), data={"labels": lambda: table})


def survey():
    """One stratum has a single person, whose value is 157.7."""
    random = np.random.default_rng(3)
    means = {(a, b): random.normal(100, 10) for a in ("$5k-$10k", "<b>", "r") for b in "stuv" if (a, b) != ("r", "v")}
    rows = [(a, b, random.normal(mean, 5)) for (a, b), mean in means.items() for _ in range(30)]
    return pl.DataFrame([*rows, ("r", "v", 157.7)], schema=["a", "b", "y"], orient="row")


def fit(data, **keywords):
    return maihda.fit(data, outcome="y", strata=["a", "b"], draws=100, **keywords)


def saved(described, path):
    return save_document(described, path)[0]


def text_of(paths):
    def read(path):
        if path.suffix not in (".docx", ".xlsx"):
            return path.read_text(encoding="utf-8")
        with zipfile.ZipFile(path) as archive:
            return "".join(archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml"))

    return "".join(map(read, paths))


@pytest.fixture(scope="module")
def result():
    return fit(survey())


def test_word_has_real_tables_with_repeating_headers_and_whole_rows(tmp_path):
    passage = Passage("Methods", ("We fitted <two> models.",))
    file = docx.Document(saved(replace(labelled(), draft=lambda: (passage,)), tmp_path / "a.docx"))
    (table,) = file.tables
    assert [cell.text for cell in table.columns[0].cells] == ["=label", *PRINTED]
    assert table.cell(1, 1).text == "−0.33"
    assert [bool(row._tr.xpath("w:trPr/w:tblHeader")) for row in table.rows] == [True] + [False] * len(LABELS)
    assert all(row._tr.xpath("w:trPr/w:cantSplit") for row in table.rows)
    styles = {each.text: each.style.name for each in file.paragraphs}
    assert styles["Table 1. $1 <i>"] == "Caption"
    assert (styles["Methods"], styles["We fitted <two> models."]) == ("Heading 1", "Normal")


def test_a_wide_table_lies_sideways_in_panels_that_keep_every_column_and_the_labels(tmp_path):
    values = pl.Series([1234.5, 2.5])
    models = [Column(f"Model {number}", values, Style(2), (values - 1, values + 1)) for number in range(14)]
    wide = Table("wide", "Wide", (Column("Term", pl.Series(["a", "b"])), *models))
    file = docx.Document(saved(document(wide, *labelled().tables), tmp_path / "a.docx"))
    assert [each.page_width > each.page_height for each in file.sections] == [False, True, False]
    headers = [[cell.text for cell in table.rows[0].cells] for table in file.tables[:-1]]
    assert len(headers) > 1
    assert all(header[0] == "Term" for header in headers)
    assert [name for header in headers for name in header[1:]] == [each.heading for each in models]
    page = file.sections[1]
    room = page.page_width - page.left_margin - page.right_margin
    assert all(sum(each.width for each in table.columns) <= 1.001 * room for table in file.tables[:-1])


def test_excel_holds_unrounded_numbers_with_formats_and_limits_apart(tmp_path):
    values = pl.Series([0.12345, None])
    columns = (
        Column("Share", values, PERCENT, (pl.Series([0.1, 0.3]), pl.Series([0.2, 0.4]))),
        Column("Points", values, Style(1, 100, signed=True)),
        Column("p", pl.Series([1e-9, float("inf")]), P_VALUE),
        Column("People", pl.Series([1200, None]), COUNT, missing="<5"),
    )
    path = saved(document(Table("t", "Caption", columns, "A note.")), tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(path)["Table 1 t"]
    rows = list(sheet.values)
    assert rows[1] == ("Share", "Share: lower limit", "Share: upper limit", "Points", "p", "People")
    assert rows[2] == pytest.approx((0.12345, 0.1, 0.2, 12.345, 1e-9, 1200))
    assert rows[3] == (None, None, None, None, "inf", "<5")
    assert [sheet[name].number_format for name in ("A3", "D3")] == ["#,##0.0%", "+#,##0.0;-#,##0.0;#,##0.0"]
    assert (sheet.freeze_panes, rows[0][0], rows[5][0]) == ("A3", "Table 1. Caption", "A note.")


def test_labels_stay_text_in_excel(tmp_path):
    book = openpyxl.load_workbook(saved(labelled(), tmp_path / "a.xlsx"))
    cells = book.worksheets[1]["A"][1 : len(LABELS) + 2]
    assert [openpyxl.utils.escape.unescape(cell.value) for cell in cells] == ["=label", *LABELS]
    assert {cell.data_type for cell in cells} == {"s"}


def test_csv_disarms_formulas_and_leaves_numbers_alone(tmp_path):
    described = labelled([*LABELS, "-1", "+2.5", "-1+1", "@x", " =2"])
    written = save_document(described, tmp_path / "r.csv")
    assert [path.name for path in written] == ["r.csv", "r-labels.csv", "r-notes.csv"]
    header, *rows = csv.reader(io.StringIO(written[0].read_text(encoding="utf-8-sig")))
    assert header == ["'=label", "value"]
    kept = ["'=1+1" if label == "=1+1" else label for label in LABELS]
    assert [row[0] for row in rows] == [*kept, "-1", "+2.5", "'-1+1", "'@x", "' =2"]
    assert [float(row[1]) for row in rows] == described.data["labels"]()["value"].to_list()


def test_the_named_csv_file_holds_the_strata(result, tmp_path):
    result.save(tmp_path / "results.csv")
    result = fit(survey().filter(pl.len().over(result.spec.strata) >= 5))
    table = pl.read_csv(tmp_path / "results.csv")
    assert table["estimate"].to_list() == [*result.strata()["estimate"], None]
    assert pl.read_csv(tmp_path / "results-measures.csv")["estimate"][0] == result.vpc.estimate


def test_labels_stay_text_in_markdown(tmp_path):
    described = replace(labelled(), notes=("1. first", "- second", "# third"))
    text = saved(described, tmp_path / "a.md").read_text(encoding="utf-8")
    page = ElementTree.fromstring(f"<p>{MarkdownIt().enable(['table', 'strikethrough']).render(text)}</p>")
    assert [row[0].text for row in page.find("table/tbody")] == PRINTED
    assert [item.find("p").text for item in page.find("ul")][:3] == list(described.notes)


def test_markdown_and_latex_name_the_figures_beside_them(result, tmp_path):
    described = describe(result)
    described = replace(described, figures=described.figures[:1])
    name = described.figures[0].name
    files = save_document(described, tmp_path / "my 5%.md", tmp_path / "my 5%.tex")
    assert f"](my%205%25-{name}.png)" in files[0].read_text(encoding="utf-8")
    assert files[1].name == f"my 5%-{name}.png"
    assert f"{{{files[3].name}}}" in files[2].read_text(encoding="utf-8")
    assert re.fullmatch(r"[\w-]+\.pdf", files[3].name)


def test_latex_escapes_what_it_would_obey(tmp_path):
    text = saved(labelled(), tmp_path / "a.tex").read_text(encoding="utf-8")
    for escaped in (r"\$5k-\$10k", "{[}bold{]}", r"\textbackslash{}end\{x\}", r"50\% \& \#1", "a-{}-b"):
        assert escaped in text
    assert "xelatex" not in text
    assert "program = xelatex" in saved(labelled(["Женщины"]), tmp_path / "b.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize("ending", TEXTUAL)
def test_a_small_stratum_is_hidden_in_every_format(result, tmp_path, ending):
    def shows(analysis):
        text = text_of(save_document(replace(describe(analysis), figures=()), tmp_path / f"a{ending}"))
        return bool(re.search(r"(?<![\d.])157\.7(?!\d)", text)), "results are hidden" in text

    assert shows(result) == (False, True)
    assert shows(fit(survey(), min_cell=0)) == (True, False)


def test_a_second_run_writes_the_same_bytes(result, tmp_path):
    def run(folder):
        folder.mkdir()
        described = describe(fit(survey()))
        paths = [folder / f"a{ending}" for ending in FORMATS if ending != ".tif"]
        return [each.read_bytes() for each in save_document(replace(described, figures=described.figures[1:2]), *paths)]

    assert run(tmp_path / "first") == run(tmp_path / "second")


def test_a_combined_report_keeps_its_parts_apart(tmp_path):
    combined = document(parts=(labelled(), replace(labelled(), settings={"label": "b"})))
    names = [path.name for path in save_document(combined, *(tmp_path / f"a{ending}" for ending in TEXTUAL))]
    assert {"a-1-labels.csv", "a-2-labels.csv"} <= set(names)
    assert len(docx.Document(tmp_path / "a.docx").tables) == 2
    assert [name[:9] for name in openpyxl.load_workbook(tmp_path / "a.xlsx").sheetnames[1:]] == [
        "1-Table 1",
        "2-Table 1",
    ]
    parts = json.loads((tmp_path / "a.json").read_bytes())["analyses"]
    assert [(part["format"], part.get("label"), len(part["labels"])) for part in parts] == [(1, None, 13), (1, "b", 13)]


def test_each_figure_gets_a_file_with_its_text_as_text(result, tmp_path):
    result.save(tmp_path / "figure.svg")
    assert {path.name for path in tmp_path.iterdir()} == {
        f"figure-{each.name}.svg" for each in describe(result).figures
    }
    texts = {each.text for each in ElementTree.parse(tmp_path / "figure-strata.svg").iterfind(".//{*}text")}
    assert {"$5k-$10k", "<b>"} <= texts


def test_one_figure_takes_the_name_and_the_width_given(result, tmp_path):
    result.save(tmp_path / "a.tiff", tmp_path / "a.pdf", figures="strata", width="single")
    with Image.open(tmp_path / "a.tiff") as image:
        assert (image.mode, image.info["compression"], image.info["dpi"]) == ("RGB", "tiff_lzw", (600, 600))
        assert image.width / 600 * 25.4 == pytest.approx(89, abs=0.1)
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_bad_choices_of_figures_are_refused(result, tmp_path):
    with pytest.raises(MaihdaError, match="strata"):
        result.save(tmp_path / "a.png", figures="stata")
    with pytest.raises(MaihdaError, match=r"millimetres, not 3\.5"):
        result.save(tmp_path / "a.png", width=3.5)
    long = fit(survey().with_columns(a="A label that takes up most of a narrow column " + pl.col("a")))
    with pytest.raises(MaihdaError, match="cut off in strata"):
        long.save(tmp_path / "a.png", figures="strata", width=70)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["survey.csv", "survey-strata.csv"])
def test_neither_a_file_nor_a_side_file_replaces_the_data(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    pl.concat(survey().with_columns(g=pl.lit(group)) for group in "xy").write_csv(name)
    before = Path(name).read_bytes()
    results = fit(name), maihda.fit_groups(name, "g", outcome="y", strata=["a", "b"], draws=0)
    monkeypatch.chdir(tmp_path.parent)
    for each in results:
        with pytest.raises(MaihdaError, match="it is the data file"):
            each.save(tmp_path / "survey.csv")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.fixture
def old_files(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "a.docx"]
    for path in paths:
        path.write_text("old")
    yield paths
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": "old", "a.docx": "old"}


def test_a_full_disk_leaves_every_old_file_intact(old_files, monkeypatch):
    def fill_up(descriptor):
        if os.fstat(descriptor).st_size > 10_000:  # the CSV files fit, and the Word file does not
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(MaihdaError, match=r"a\.docx: No space left on device\. Every file is unchanged\. Free"):
        save_document(labelled(), *old_files)


def test_a_file_open_in_word_leaves_every_old_file_intact(old_files, monkeypatch):
    unlocked = Path.open

    def as_on_windows(path, mode="r", *arguments, **keywords):
        if path.name == "a.docx" and mode != "r":
            raise PermissionError(errno.EACCES, "Permission denied")
        return unlocked(path, mode, *arguments, **keywords)

    monkeypatch.setattr(Path, "open", as_on_windows)
    with pytest.raises(
        MaihdaError, match=r"a\.docx: Permission denied\. Every file is unchanged\. If it is open in Word"
    ):
        save_document(labelled(), *old_files)
