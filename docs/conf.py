"""Sphinx's settings. Build with: sphinx-build -W docs docs/_build"""

import sys
from pathlib import Path

import maihda

sys.path.insert(0, str(Path(__file__).parent))

project = "maihda"
release = maihda.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "cyclopts.ext.sphinx", "generate"]
exclude_patterns = ["_build", "_generated"]
myst_heading_anchors = 3
default_role = "literal"  # docstrings mark code as Markdown does
smartquotes = False  # which would turn the flags' -- into a dash

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_class_signature = "separated"
autodoc_default_options = {"exclude-members": "__init__, __new__"}
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]
html_title = f"maihda {release}"
html_show_copyright = False
html_copy_source = False
