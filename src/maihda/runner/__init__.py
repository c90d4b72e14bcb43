"""Long work: progress bars, and a function mapped over seeds on cores or a cluster."""

from maihda.runner.attempts import Failure
from maihda.runner.bars import progress, show_progress, stage
from maihda.runner.replicates import replicate

__all__ = ["Failure", "progress", "replicate", "show_progress", "stage"]
