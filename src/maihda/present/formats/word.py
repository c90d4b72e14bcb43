"""The report as a Word file, with real tables in a journal's three-rule style."""

import io
import zipfile
from html import escape
from pathlib import Path

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from maihda.present.document import Document
from maihda.present.formats import images, outline, page_layout
from maihda.present.formats.outline import Heading, Paragraph, PlacedFigure, PlacedTable, printable

_FONT = "Times New Roman"
_STYLES = {  # size, bold, space before and after, and whether it stays with what follows
    "Normal": (11, False, 0, 6, False),
    "List Bullet": (10, False, 0, 3, False),
    "Title": (17, True, 0, 10, True),
    "Heading 1": (14, True, 16, 6, True),
    "Heading 2": (12, True, 14, 6, True),
    "Caption": (10, False, 14, 4, True),
    "Table Text": (page_layout.SIZE, False, 1.5, 1.5, False),
    "Table Note": (page_layout.SIZE, False, 4, 10, False),
}
_TALLEST_FIGURE = 580  # points, which leaves room for a heading, the caption and the note
_W = nsdecls("w")
_TABLE_STYLE = f"""<w:style {_W} w:type="table" w:customStyle="1" w:styleId="ThreeRules"><w:name w:val="Three Rules"/>
<w:tblPr><w:tblBorders><w:top w:val="single" w:sz="8"/><w:bottom w:val="single" w:sz="8"/></w:tblBorders>
<w:tblCellMar><w:left w:w="{20 * page_layout.PADDING}" w:type="dxa"/>
<w:right w:w="{20 * page_layout.PADDING}" w:type="dxa"/>
</w:tblCellMar></w:tblPr></w:style>"""
_HEADER_CELL = '<w:tcBorders><w:bottom w:val="single" w:sz="4"/></w:tcBorders><w:vAlign w:val="bottom"/>'


def files(document: Document, path: Path) -> dict[Path, bytes]:
    pages = _Pages(document)
    for block in outline.blocks(document):
        match block:
            case Heading():
                pages.headings.append(block)
            case Paragraph():
                pages.turn(sideways=False)
                pages.paragraph(block.text, "List Bullet" if block.listed else "Normal", block.lead)
            case PlacedTable():
                pages.table(block)
            case PlacedFigure():
                pages.figure(block)
    return {path: pages.content()}


class _Pages:
    def __init__(self, document: Document) -> None:
        self.file, self.sideways = docx.Document(), False
        self.headings: list[Heading] = []  # they wait to learn which way the page of their first item lies
        about = self.file.core_properties
        about.title, about.author, about.comments = printable(document.title)[:255], "", document.software[:255]
        about.created = about.modified = outline.NO_DATE
        self._define_styles()
        self._size_page()
        footer = self.file.sections[0].footer.paragraphs[0]
        footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
        footer._p.append(parse_xml(f'<w:fldSimple {_W} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))

    def turn(self, sideways: bool) -> None:
        if sideways != self.sideways:
            self.sideways = sideways
            self.file.add_section()
            # The break goes in the last paragraph, since in one of its own it can spill on to a blank page.
            *_, last, breaking, _ = self.file.element.body
            if last.tag == breaking.tag:
                last.set_sectPr(breaking.pPr.sectPr)
                self.file.element.body.remove(breaking)
            self._size_page()
        for heading in self.headings:
            self.paragraph(heading.text, f"Heading {heading.level}" if heading.level else "Title")
        self.headings.clear()

    def paragraph(self, text: str, style: str, lead: str = "") -> WordParagraph:
        paragraph = self.file.add_paragraph()
        paragraph._p.style = style.replace(" ", "")  # by name, python-docx would search all styles each time
        if lead:
            paragraph.add_run(printable(lead) + " ").bold = True
        paragraph.add_run(printable(text))
        return paragraph

    def table(self, placed: PlacedTable) -> None:
        for number, panel in enumerate(page_layout.panels(placed.table)):
            self.turn(panel.sideways)
            caption = self.paragraph(
                placed.table.caption, "Caption", f"{placed.label}{', continued' if number else ''}."
            )
            caption._p.addnext(parse_xml(_table(panel, bool(placed.table.note))))
        self.paragraph(placed.table.note, "Table Note").paragraph_format.keep_together = True

    def figure(self, placed: PlacedFigure) -> None:
        self.turn(sideways=False)
        self.paragraph(placed.figure.caption, "Caption", f"{placed.label}.")
        # One paragraph for the picture and its note: LibreOffice strands the caption if three must stay together.
        holder, drawing = self.paragraph("", "Table Note"), placed.figure.draw()
        holder.paragraph_format.keep_together = True
        width = min(page_layout.UPRIGHT, _TALLEST_FIGURE * drawing.get_figwidth() / drawing.get_figheight())
        picture = holder.add_run().add_picture(io.BytesIO(images.rendered(drawing, ".png", images.PAGE_DPI)), Pt(width))
        picture._inline.docPr.set("descr", printable(placed.figure.caption))
        holder.add_run("\n" + printable(placed.figure.note))

    def content(self) -> bytes:
        dated, undated = io.BytesIO(), io.BytesIO()
        self.file.save(dated)
        with zipfile.ZipFile(dated) as source, zipfile.ZipFile(undated, "w") as target:
            for name in source.namelist():
                target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
        return undated.getvalue()

    def _define_styles(self) -> None:
        styles = self.file.styles
        for name, (size, bold, before, after, stays) in _STYLES.items():
            style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            for themed in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:contextualSpacing"):
                themed.getparent().remove(themed)
            font, spacing = style.font, style.paragraph_format
            font.name, font.size, font.bold, font.color.rgb = _FONT, Pt(size), bold, RGBColor(0, 0, 0)
            spacing.space_before, spacing.space_after = Pt(before), Pt(after)
            spacing.line_spacing, spacing.keep_with_next = 1.1 if name == "Normal" else 1, stays
        styles.element.append(parse_xml(_TABLE_STYLE))

    def _size_page(self) -> None:
        section = self.file.sections[-1]
        section.orientation = WD_ORIENT.LANDSCAPE if self.sideways else WD_ORIENT.PORTRAIT
        section.page_width, section.page_height = map(Pt, sorted(page_layout.PAGE, reverse=self.sideways))
        section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Pt(page_layout.MARGIN)
        section.footer_distance = Pt(page_layout.MARGIN / 2)


def _table(panel: page_layout.SetTable, has_note: bool) -> str:
    """The table as XML, because python-docx takes time in proportion to the whole table to reach each cell."""
    widths, rows = [round(20 * width) for width in panel.widths], panel.rows()

    def row(texts: tuple[str, ...], stays: bool, header: bool = False) -> str:
        cells = (
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{_HEADER_CELL if header else ""}</w:tcPr>'
            f'<w:p><w:pPr><w:pStyle w:val="TableText"/>{"<w:keepNext/>" if stays else ""}'
            f'<w:ind w:left="{20 * column.indent}"/><w:jc w:val="{column.align}"/></w:pPr>'
            f"<w:r>{'<w:rPr><w:b/></w:rPr>' if header else ''}{_lines(text)}</w:r></w:p></w:tc>"
            for text, column, width in zip(texts, panel.columns, widths, strict=True)
        )
        return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' if header else ''}</w:trPr>{''.join(cells)}</w:tr>"

    def stays(place: int) -> bool:
        if place == len(rows) - 1:
            return has_note
        return len(rows) <= page_layout.SHORT or place < 2 or place == len(rows) - 2

    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return (
        f'<w:tbl {_W}><w:tblPr><w:tblStyle w:val="ThreeRules"/><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f'<w:tblLayout w:type="fixed"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>'
        + row(tuple(column.heading for column in panel.columns), stays=True, header=True)
        + "".join(row(texts, stays(place)) for place, texts in enumerate(rows))
        + "</w:tbl>"
    )


def _lines(text: str) -> str:
    return "<w:br/>".join(f'<w:t xml:space="preserve">{escape(line)}</w:t>' for line in text.split("\n"))
