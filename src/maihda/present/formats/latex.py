"""The report as a LaTeX document, with its figures as PDF files beside it. Each table can be lifted out."""

import re
import string
import unicodedata
from pathlib import Path
from urllib.parse import quote

from maihda.present.document import Document
from maihda.present.figures import fonts
from maihda.present.formats import images, outline, page_layout
from maihda.present.formats.outline import Heading, Paragraph, PlacedFigure, PlacedTable

_PREAMBLE = r"""\documentclass[10pt,a4paper]{article}
\usepackage[margin=1.7cm,footskip=22pt]{geometry}
\usepackage{array,booktabs,longtable} % all that the tables need
\usepackage{graphicx,pdflscape,iftex}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \usepackage{times}
\else
  \usepackage{fontspec}
  \IfFontExistsTF{texgyretermes-regular.otf}{\setmainfont{texgyretermes}[Extension=.otf,
    UprightFont=*-regular,BoldFont=*-bold]}{\renewcommand{\small}{\fontsize{8}{10}\selectfont}}
  \tracinglostchars=3 % a character that the font lacks is an error, not a gap
\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\emergencystretch}{3em}
"""
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi _ pi rho varsigma sigma tau upsilon"
_MATHS = {"−": "-", "≥": r"\geq", "≤": r"\leq", "≈": r"\approx", "≠": r"\neq", "∞": r"\infty", "√": r"\surd"}
_MATHS |= {"→": r"\rightarrow", "χ": r"\chi", "φ": r"\phi", "Δ": r"\Delta", "Φ": r"\Phi", "′": "'"}
_MATHS |= {chr(code): f"\\{name}" for code, name in enumerate(_GREEK.split(), ord("α")) if name != "_"}
_COMMANDS = {
    **{character: f"\\{character}" for character in "#$%&{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # a line break would take these for its options
    **{character: f"\\ensuremath{{{maths}}}" for character, maths in _MATHS.items()},
    "_": r"\_\allowbreak{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "\n": r"\par ",  # \newline would spoil the centring
}
_TRANSLATION = str.maketrans(_COMMANDS)
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_BEYOND_PDFLATEX = re.compile(
    "[^\n -\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e–—‘’“”…•€†‡]"
)
_ALIGN = {"left": r"\raggedright", "center": r"\centering", "right": r"\raggedleft"}


def files(document: Document, path: Path) -> dict[Path, bytes]:
    paragraphs, pictures, headings = list[str](), {}, list[str]()
    for block in outline.blocks(document):
        match block:
            case Heading(text, level):
                command = (r"\section*{\LARGE ", r"\section*{", r"\subsection*{")[level]
                headings.append(f"{command}{_text(text)}}}\n")
                continue
            case Paragraph(text, lead, listed):
                paragraphs.append("".join(headings) + (r"\textbullet~" if listed else "") + _led(lead, text))
            case PlacedTable():
                paragraphs.append(_table(block, "".join(headings)))
            case PlacedFigure(_, key, figure):
                # \includegraphics cannot read every name that a file can have.
                plain = path.with_stem(quote(path.stem.replace(" ", "_")).replace("%", "").replace("~", "_"))
                picture = outline.beside(plain, key, ".pdf")
                pictures[picture] = images.rendered(figure.draw(), ".pdf")
                paragraphs.append("".join(headings) + _figure(block, picture))
        headings.clear()
    return {path: _whole("\n\n".join(paragraphs)).encode(), **pictures}


def _whole(body: str) -> str:
    """Labels that pdfLaTeX cannot set need XeLaTeX, and an installed font for each script."""
    preamble, text = _PREAMBLE, f"\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"
    if unusual := frozenset(_BEYOND_PDFLATEX.findall(body)):
        preamble = f"% !TeX program = xelatex\n{preamble}"
        for (family, supplied), letter in zip(fonts.covering(unusual)[0].items(), string.ascii_uppercase, strict=False):
            own = "".join(sorted(supplied))
            preamble += f"\\newfontfamily\\labelfont{letter}{{{family}}} % or any font that has {own[:20]}\n"
            text = re.sub(f"[{own}]+", rf"{{\\labelfont{letter} \g<0>}}", text)
    return preamble + text


def _table(placed: PlacedTable, headings: str) -> str:
    table, lines = placed.table, []
    panels = page_layout.panels(table)
    for number, panel in enumerate(panels):
        shapes = "".join(
            (f"@{{\\hspace{{{2 * page_layout.PADDING + column.indent}pt}}}}" if column.indent else "")
            + f">{{{_ALIGN[column.align]}\\arraybackslash}}p{{{width - 2 * page_layout.PADDING - column.indent:.1f}pt}}"
            for column, width in zip(panel.columns, panel.widths, strict=True)
        )
        across = f"\\multicolumn{{{len(panel.columns)}}}{{@{{}}p{{{sum(panel.widths):.1f}pt}}@{{}}}}"
        header = " & ".join(f"\\textbf{{{_text(column.heading)}}}" for column in panel.columns)
        head = [r"\toprule", header + r" \\", r"\midrule"]
        continued = _led(f"{placed.label}, continued.", table.caption)
        rows = panel.rows()
        ending = r" \\*" if len(rows) <= page_layout.SHORT else r" \\"
        lines += [
            rf"{{\small\setlength{{\tabcolsep}}{{{page_layout.PADDING}pt}}\renewcommand{{\arraystretch}}{{1.15}}",
            rf"\begin{{longtable}}[l]{{{shapes}}}",
            rf"{across}{{{continued if number else _led(f'{placed.label}.', table.caption)}}} \\",
            *head,
            r"\endfirsthead",
            rf"{across}{{{continued}}} \\",
            *head,
            r"\endhead",
            r"\bottomrule\endfoot",
            r"\bottomrule",
            *([rf"{across}{{\footnotesize {_text(table.note)}}} \\"] if table.note else []),
            r"\endlastfoot",
            *(" & ".join(map(_escaped, row)) + ending for row in rows),
            r"\end{longtable}}",
        ]
    text = "\n".join([f"{headings}% {placed.label}: {placed.key!a}", *lines])
    return (
        f"\\begin{{landscape}}\n{text}\n\\end{{landscape}}"
        if panels[0].sideways
        else ("\\clearpage\n" if headings else "") + text
    )


def _figure(placed: PlacedFigure, picture: Path) -> str:
    return "\n".join(
        [
            r"\begin{minipage}{\linewidth}\small",
            _led(f"{placed.label}.", placed.figure.caption) + r"\par\smallskip",
            rf"\includegraphics[width=\linewidth,height=0.8\textheight,keepaspectratio]{{{picture.name}}}\par",
            rf"\footnotesize {_text(placed.figure.note)}",
            r"\end{minipage}\bigskip",
        ]
    )


def _led(lead: str, text: str) -> str:
    return f"\\textbf{{{_text(lead)}}} {_text(text)}" if lead else _text(text)


def _text(text: str) -> str:
    return _escaped(outline.printable(text))


def _escaped(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", unicodedata.normalize("NFC", text).translate(_TRANSLATION))
