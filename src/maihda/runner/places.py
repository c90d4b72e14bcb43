"""Where replicates run: in this process, on this machine's cores, or on a Dask cluster. Results come as they end."""

import re
import signal
import time
import warnings
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, CancelledError
from functools import partial

from maihda.errors import MaihdaError
from maihda.runner.attempts import Attempt, Function, attempt, in_replicate
from maihda.runner.checkpoint import release

Attempts = Generator[Attempt, None, None]

PILOT = 0.3  # seconds of work, from which the rest is timed
WORTH_PROCESSES = 4.0  # seconds of work left; starting processes takes about one
IDLE = 30  # seconds after which an unused process ends, as it must if its parent was killed
SCHEDULER_WAIT = 10  # seconds
WORKER_WAIT = 60  # seconds; a queue may still be starting them
BATCHES_PER_THREAD = 16  # enough that the workers end at about the same time
LARGEST_BATCH = 100  # replicates, which is the most that a worker's death can cost


def on_this_machine(function: Function, seeds: list[int], jobs: int | None) -> Attempts:
    jobs = 1 if in_replicate.get() else jobs  # the cores are taken already
    started = time.monotonic()
    for done, seed in enumerate(seeds):
        spent, left = time.monotonic() - started, len(seeds) - done
        is_long = spent > PILOT and spent * left > WORTH_PROCESSES * done
        if left > 1 and (is_long if jobs is None else jobs > 1):
            yield from _on_cores(function, seeds[done:], jobs)
            return
        yield attempt(function, seed)


def _on_cores(function: Function, seeds: list[int], jobs: int | None) -> Attempts:
    import joblib

    backend = joblib.parallel.LokyBackend(
        inner_max_num_threads=1,
        idle_worker_timeout=IDLE,
        initializer=signal.signal,  # Ctrl-C is for this process, which then ends the others
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    backend.MAX_NUM_THREADS_VARS = [*backend.MAX_NUM_THREADS_VARS, "POLARS_MAX_THREADS"]
    count = min(jobs or joblib.cpu_count(), len(seeds))
    parallel = joblib.Parallel(count, backend, return_as="generator_unordered", max_nbytes=None)
    results = parallel(joblib.delayed(attempt)(function, seed) for seed in seeds)
    try:
        for finished in results:  # noqa: UP028  `yield from` would close it, with the warning below
            yield finished
    except BrokenExecutor as error:
        raise MaihdaError("A worker process died, perhaps for lack of memory. Try fewer `jobs`.") from error
    finally:
        with warnings.catch_warnings(action="ignore"):  # that an interrupted run leaves tasks undone
            results.close()


def on_cluster(function: Function, seeds: list[int], scheduler: str) -> Attempts:
    """Each task holds all it needs, so the scheduler can give a dead worker's tasks to another."""
    if not (isinstance(scheduler, str) and re.fullmatch(r"\S+:\d+", scheduler)):
        raise MaihdaError(f"`scheduler` must be an address such as tcp://HOST:PORT, not {scheduler!r}.")
    try:
        import distributed
    except ImportError:
        raise MaihdaError("A cluster needs Dask. Install it with: pip install 'maihda[cluster]'") from None
    try:
        client = distributed.Client(scheduler, timeout=SCHEDULER_WAIT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise MaihdaError(
            f"No Dask scheduler answers at {scheduler!r}. Give the address that `dask scheduler` prints, as "
            "tcp://HOST:PORT."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT)
        except TimeoutError:
            raise MaihdaError(f"The cluster has no workers. Start some with: dask worker {scheduler}") from None
        size = min(len(seeds) // (BATCHES_PER_THREAD * sum(client.nthreads().values())) + 1, LARGEST_BATCH)
        batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
        futures = client.map(partial(_batch, function, release()), batches, key="replicates", pure=False)
        try:
            for _, finished in distributed.as_completed(futures, loop=client.loop, with_results=True):
                if isinstance(finished, CancelledError):
                    raise finished
                yield from finished
        except (distributed.KilledWorker, CancelledError, OSError, ImportError, RuntimeError) as error:
            raise MaihdaError(
                f"The cluster could not finish ({type(error).__name__}). Check that the scheduler is running, and that "
                f"every worker has enough memory and maihda {release()}."
            ) from error


def _batch(function: Function, wanted: str, seeds: list[int]) -> list[Attempt]:
    from threadpoolctl import threadpool_limits

    if release() != wanted:
        raise MaihdaError(f"A worker has maihda {release()}, but this machine has {wanted}. Install the same on all.")
    threadpool_limits(1)  # for good, as Dask's default is: a worker's threads would undo each other's limits
    return [attempt(function, seed) for seed in seeds]
