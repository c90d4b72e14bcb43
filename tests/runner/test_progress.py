import io
import sys
import time

import pytest

from maihda.runner import bars, progress, show_progress, stage

SHOW_CURSOR = "\x1b[?25h"


def interrupted(monkeypatch, is_terminal):
    """What standard error gets from work that Ctrl-C ends during its first step."""
    screen, deadline = io.StringIO(), time.monotonic() + 60
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(bars, "PATIENCE", 0)
    monkeypatch.setenv("TERM", "xterm")
    with pytest.raises(KeyboardInterrupt), show_progress(), stage("Writing [red].html"):
        for _ in progress([1, 2], "Counting"):
            while is_terminal and "Counting" not in screen.getvalue() and time.monotonic() < deadline:
                time.sleep(0.01)
            raise KeyboardInterrupt
    assert sys.stderr is screen
    return screen.getvalue()


def test_bars_show_during_the_first_step_and_give_the_cursor_back(monkeypatch):
    shown = interrupted(monkeypatch, is_terminal=True)
    assert "Writing [red].html" in shown and "Counting" in shown and SHOW_CURSOR in shown


def test_a_log_file_gets_no_bars(monkeypatch):
    assert not interrupted(monkeypatch, is_terminal=False)
