"""The report as Markdown with pipe tables, and its figures as PNG files beside it."""

import re
from pathlib import Path
from urllib.parse import quote

from maihda.present.document import Document, Table
from maihda.present.formats import images, outline
from maihda.present.formats.outline import Heading, Paragraph, PlacedFigure, PlacedTable

# Markup anywhere, in CommonMark or in GitHub's and Pandoc's dialects, and then what would start a list.
_MARKUP = re.compile(r"[\\`*\[\]<>|$~^&#@]|(?<![^\W_])_|_(?![^\W_])|-(?=-)|^[-+:](?= )")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def files(document: Document, path: Path) -> dict[Path, bytes]:
    paragraphs, pictures = list[str](), {}
    for block in outline.blocks(document):
        match block:
            case Heading():
                paragraphs.append(f"{'#' * (block.level + 1)} {_text(block.text)}")
            case Paragraph():
                paragraphs.append(("- " if block.listed else "") + _led(block.lead, block.text))
            case PlacedTable(label, _, table):
                paragraphs += [_led(f"{label}.", table.caption), _table(table), _text(table.note)]
            case PlacedFigure(label, key, figure):
                picture = outline.beside(path, key, ".png")
                pictures[picture] = images.rendered(figure.draw(), ".png", images.PAGE_DPI)
                link = f"![{label}]({quote(picture.name)})"
                paragraphs += [_led(f"{label}.", figure.caption), link, _text(figure.note)]
    return {path: ("\n\n".join(filter(None, paragraphs)) + "\n").encode(), **pictures}


def _table(table: Table) -> str:
    rows = [
        [_text(column.heading) for column in table.columns],
        [":--" if column.style is None else "--:" for column in table.columns],
        *([_text(" ".join(cell)) for cell in row] for row in table.rows()),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _led(lead: str, text: str) -> str:
    return f"**{_text(lead)}** {_text(text)}" if lead else _text(text)


def _text(text: str) -> str:
    return _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", outline.printable(text).strip()))
