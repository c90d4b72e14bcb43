"""Writes the keywords' type hints and help from their declarations, for editors and type checkers."""

import textwrap
from pathlib import Path

from maihda.present.further_analyses import SAVE_OPTIONS
from maihda.spec import OPTIONS

PATH = Path(__file__).resolve().parents[1] / "src" / "maihda" / "api" / "keyword_hints.pyi"
HEAD = '''"""The keywords for editors and mypy. Written by scripts/write_keyword_hints.py: do not edit."""

# fmt: off
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Any, Required, SupportsFloat, SupportsIndex, TypedDict

import numpy as np

from maihda.api.fitting import Analysis
'''
RECORDS = {
    "FitKeywords": list(OPTIONS.values()),
    "DescribeKeywords": [option for option in OPTIONS.values() if option.in_describe and not option.is_required],
    "SaveKeywords": list(SAVE_OPTIONS.values()),
}


def text():
    lines = [HEAD]
    for name, options in RECORDS.items():
        lines.append(f"class {name}(TypedDict, total=False):")
        for option in options:
            hint = f"Required[{option.kind.accepts}]" if option.is_required else f"{option.kind.accepts} | None"
            default = f" By default, {option.shown_default}." if option.shown_default else ""
            lines.append(f"    {option.name}: {hint}")
            lines.append(textwrap.indent(textwrap.fill(f'"""{option.python_help}{default}"""', 116), "    "))
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PATH.write_text(text(), encoding="utf-8")
