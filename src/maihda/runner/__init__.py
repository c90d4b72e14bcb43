"""Long work: its progress, and a function mapped over seeds on cores or a cluster."""

from maihda.runner.attempts import Failure
from maihda.runner.bars import show_progress
from maihda.runner.replicates import replicate
from maihda.runner.watching import progress, stage

__all__ = ["Failure", "progress", "replicate", "show_progress", "stage"]
