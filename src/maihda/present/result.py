"""What this layer needs of a fitted analysis."""

from maihda.disclosure.release import Releasable as Result

__all__ = ["Result"]
