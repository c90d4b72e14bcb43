"""A document as the run of headings, paragraphs, tables and figures that Word, LaTeX and Markdown all set."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from maihda.present.document import Document, Figure, Table
from maihda.present.text.prose import sentences

MOST_ROWS = 5_000  # about a hundred pages
NO_DATE = datetime(1980, 1, 1)  # for files that must hold one, so that a second run writes the same bytes
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Heading:
    text: str
    level: int  # 0 for the title


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # in bold, before the text
    listed: bool = False


@dataclass(frozen=True)
class PlacedTable:
    label: str
    key: str  # unique in a combined report
    table: Table


@dataclass(frozen=True)
class PlacedFigure:
    label: str
    key: str
    figure: Figure


Block = Heading | Paragraph | PlacedTable | PlacedFigure


def blocks(document: Document) -> Iterator[Block]:
    for prefix, member in members(document):
        level = 0 if member is document else 1
        yield Heading(member.title, level)
        yield Paragraph(member.description)
        yield from (Paragraph(warning, "Warning.") for warning in member.warnings)
        for heading, contents in _sections(member, prefix):
            if contents:
                yield Heading(heading, level + 1)
                yield from contents


def members(document: Document) -> list[tuple[str, Document]]:
    """The document and its parts, each with the prefix that keeps its names apart from the others'."""
    return [("", document), *((f"{number}-", part) for number, part in enumerate(document.parts, 1))]


def notes(document: Document) -> list[str]:
    return [*filter(None, (*document.notes, document.small_cells)), f"Made with {document.software}."]


def beside(path: Path, key: str, ending: str = "") -> Path:
    """report.md's figure "strata" is report-strata.png."""
    safe = re.sub(r"[^\w-]", "_", key)
    return path.with_name(f"{path.stem}-{safe}{ending or path.suffix}")


def printable(text: str) -> str:
    """The text on one line, with each control character spelt out, so that different labels look different."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], re.sub("[\t-\r\u2028\u2029]+", " ", text))


def _sections(document: Document, prefix: str) -> Iterator[tuple[str, list[Block]]]:
    yield "Findings", [_prose(sentences(each.text, each.detail), f"{each.label}:") for each in document.findings]
    for passage in document.draft():
        yield passage.heading, [_prose(text) for text in passage.paragraphs]
    yield "Notes", [Paragraph(note, listed=True) for note in notes(document)]
    yield "Tables", [_table(label, prefix, table) for label, table in document.numbered_tables()]
    yield "Figures", [*figures(document, prefix)]
    yield "Supplement", [_table(label, prefix, table) for label, table in document.numbered_tables(supplement=True)]


def figures(document: Document, prefix: str) -> list[PlacedFigure]:
    return [PlacedFigure(label, prefix + figure.name, figure) for label, figure in document.numbered_figures()]


def _prose(text: str, lead: str = "") -> Paragraph:
    """A paragraph with true minus signs, at which a line cannot break."""
    return Paragraph(re.sub(r"(?<=[ (])-(?=\d[\d,]*\.\d)", "−", text), lead)


def _table(label: str, prefix: str, table: Table) -> Block:
    if len(table) > MOST_ROWS:
        remedy = f"Its {len(table):,} rows are too many to print: save the results as .xlsx or .csv."
        return Paragraph(f"{table.caption.rstrip('.')}. {remedy}", f"{label}.")
    return PlacedTable(label, prefix + table.name, table)
