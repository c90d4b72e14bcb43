"""A name means one thing in the source."""

import ast
from collections import Counter

from builders import ROOT

MODULES = [path for path in (ROOT / "src").rglob("*.py") if path.stem != "__init__"]


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_no_two_files_have_one_name():
    assert len(MODULES) > 100
    assert repeated(path.name for path in MODULES) == []


def test_no_two_public_classes_have_one_name():
    nodes = (node for path in MODULES for node in ast.parse(path.read_bytes()).body)
    assert repeated(node.name for node in nodes if isinstance(node, ast.ClassDef) and node.name[0] != "_") == []
