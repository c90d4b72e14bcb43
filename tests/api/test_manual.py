"""Runs every example of the README and the manual, as docs/architecture.md describes."""

import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from builders import ROOT

from maihda import MaihdaError
from maihda.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```(.*)\n((?s:.*?))^ *```$", re.MULTILINE)
EXEMPT = "# Not run by CI: "
NOT_EXAMPLES = ("text", "json", "latex", "r", "stata")
LONG_SCRIPT = re.compile(r"python ((?:validation|benchmarks)/\S+)")


def run_page(page):
    text, names = page.read_text(encoding="utf-8"), {}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if code.startswith(EXEMPT) or language.startswith("{") or language in NOT_EXAMPLES:
            continue
        if language == "python":
            padding = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback gives the page's line
            exec(compile(padding + code, page, "exec"), names)
        elif language == "toml":
            if name := re.match(r"# (\S+\.toml)\n", code):
                Path(name[1]).write_text(code, encoding="utf-8")
        else:
            assert language in ("sh", "console"), f"Nothing runs a block of {language!r}:\n{code}"
            for line in code.replace("\\\n", " ").splitlines():
                run_command(line)


def run_command(line):
    if script := LONG_SCRIPT.search(line):
        assert (ROOT / script[1]).is_file()
    elif (words := shlex.split(line, comments=True)) and not line.startswith("python3 -m venv"):  # .ci/run runs those
        assert Path(words[0]).name == "maihda", f"Nothing runs {line!r}"
        main(words[1:])


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    """The files that the manual's front page tells the reader to make."""
    folder = tmp_path_factory.mktemp("examples")
    with chdir(folder):
        run_page(ROOT / "docs" / "index.md")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, example_files, tmp_path):
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    with chdir(tmp_path):
        run_page(page)


@pytest.mark.parametrize(
    ("block", "failure"),
    [
        ("python\nimport maihda\nmaihda.example(rows=0)", MaihdaError),
        ("sh\nmaihda run absent.csv \\\n  --outcome y --strata a b", SystemExit),
        ("sh\nls", AssertionError),
        ("py\nprint()", AssertionError),
    ],
)
def test_a_broken_or_unknown_example_fails(block, failure, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```{block}\n```\n")
    with pytest.raises(failure):
        run_page(page)
