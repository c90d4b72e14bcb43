"""Letters and signs come out as they were typed, from text files and from the files of statistical packages."""

import pandas as pd
import pyreadstat
import pytest

from maihda.data.files.raw_table import Request
from maihda.data.files.read import read
from maihda.errors import MaihdaError

LABELS = [
    ("cp1252", ["£0-£9", "£10–£19", "£20+"]),
    ("cp1252", ["< 1000 €", "1000\xa0€ or more"]),
    ("cp1252", ["Niño", "Niña"]),
    ("cp1252", ["Educação", "Saúde"]),
    ("cp1252", ["Größe", "Fläche"]),
    ("cp1252", ["Don’t know", "18–24"]),
    ("cp1251", ["Мужской", "Женский"]),
    ("cp932", ["東京", "大阪"]),
    ("gb18030", ["城市", "农村"]),
    ("cp949", ["남성", "여성"]),
    ("cp950", ["國中", "大學"]),
    *[(name, ["£0-£9", "Māori"]) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")],
]


@pytest.mark.parametrize("plain_rows", [0, 40_000])
@pytest.mark.parametrize(("encoding", "labels"), LABELS)
def test_a_text_file_is_decoded_wherever_its_first_accent_is(tmp_path, encoding, labels, plain_rows):
    cells = ["plain"] * plain_rows + labels * 10
    text = "y;group\r\n" + "".join(f"0.{i};{cell}\r\n" for i, cell in enumerate(cells))
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    table = read(tmp_path / "a.csv", Request(("y", "group")))
    assert table.columns["group"].series.to_list() == cells
    assert len(table.notes) == (0 if encoding.startswith("utf") else 1)


def saved(path, texts, **options):
    """A file whose text, its label and its variable's label are these bytes, which no writer would accept."""
    slots = {letter * len(text): text for letter, text in zip("QZJ", texts, strict=True)}
    cell, label, unused = slots
    frame = pd.DataFrame({"text": [cell, "x"], "code": [1, 2], "unused": [1, 2]})
    if path.suffix != ".xport":
        options["variable_value_labels"] = {"code": {1: label}, "unused": {1: unused}}
    getattr(pyreadstat, f"write_{path.suffix[1:]}")(frame, path, column_labels={"code": label}, **options)
    content = path.read_bytes()
    for slot, text in slots.items():
        content = content.replace(slot.encode(), text)
    path.write_bytes(content)
    return path


def texts_in(path, encoding=None):
    columns = read(path, Request(("text", "code"), encoding=encoding)).columns
    code = columns["code"]
    assert code.value_labels == ({} if path.suffix == ".xport" else {1: code.label})
    return [columns["text"].series[0], code.label]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    ("name", "options"), [*[("a.dta", {"version": version}) for version in (12, 13, 14)], ("a.xport", {})]
)
def test_stata_and_sas_files_may_be_in_utf8_or_a_western_code_page(tmp_path, name, options, encoding):
    texts = ["Université", "Déjà", "Don’t know"]  # the last byte of à is a space in Latin-1
    path = saved(tmp_path / name, [text.encode(encoding) for text in texts], **options)
    assert texts_in(path) == texts[:2]


@pytest.mark.parametrize("name", ["a.dta", "a.sav"])
def test_a_label_cut_within_a_letter_spoils_nothing_else(tmp_path, name):
    cut = "unsur’".encode()[:-1] + b" x"
    assert texts_in(saved(tmp_path / name, ["Māori".encode(), "Métis".encode(), cut])) == ["Māori", "Métis"]
    assert texts_in(saved(tmp_path / name, ["Māori".encode(), cut, b"plain"])) == ["Māori", r"unsur\xe2\x80 x"]


@pytest.mark.parametrize("name", ["a.dta", "a.sav", "a.xport"])
@pytest.mark.parametrize(("encoding", "word"), [("latin-1", "Café"), ("cp1250", "Łódź"), ("shift_jis", "東京都")])
def test_encoding_takes_any_of_pythons_names(tmp_path, name, encoding, word):
    path = saved(tmp_path / name, [word.encode(encoding)] * 3)
    assert texts_in(path, encoding) == [word, word]
    with pytest.raises(MaihdaError, match="not in utf-8"):
        texts_in(path, "utf-8")


def test_long_text_and_names_are_decoded_once(tmp_path):
    frame = pd.DataFrame({"année": ["Māori"], "story": ["Métis"]})
    frame.to_stata(tmp_path / "a.dta", version=118, convert_strl=["story"], write_index=False)
    columns = read(tmp_path / "a.dta", Request(("année", "story"), encoding="utf-8")).columns
    assert [column.series[0] for column in columns.values()] == ["Māori", "Métis"]
