"""Map a function over seeds. A result depends on its seed alone, so neither place nor order changes a number."""

from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from numbers import Integral
from typing import Any, TypeVar

from maihda.errors import MaihdaError
from maihda.runner.attempts import Failure
from maihda.runner.checkpoint import Checkpoint
from maihda.runner.places import on_cluster, on_this_machine
from maihda.runner.watching import progress

Result = TypeVar("Result")


def replicate(
    function: Callable[[int], Result],
    seeds: Sequence[int],
    *,
    label: str,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: Checkpoint | None = None,
) -> list[Result | Failure]:
    """Results in the order of the seeds.

    Without `jobs`, all cores are used once the work proves long enough. With a `checkpoint`, results must be made of
    dicts, lists, text, numbers and arrays.
    """
    if jobs is not None and (not isinstance(jobs, Integral) or jobs < 1):
        raise MaihdaError(f"`jobs` must be a whole number of 1 or more, not {jobs!r}. Leave it out to use all cores.")
    if jobs is not None and scheduler is not None:
        raise MaihdaError("With a `scheduler`, the cluster's workers run the replicates. Remove `jobs`.")
    seeds = [int(seed) for seed in seeds]
    unrecorded: Any = nullcontext(({}, lambda _: None))
    with unrecorded if checkpoint is None else checkpoint.resumed(seeds) as (done, record):
        left = [seed for seed in dict.fromkeys(seeds) if seed not in done]
        if left:
            run = on_this_machine(function, left, jobs) if scheduler is None else on_cluster(function, left, scheduler)
            with closing(run):
                for finished in progress(run, label, len(left)):
                    record(finished)
                    done[finished[0]] = finished[1]
        return [done[seed] for seed in seeds]
