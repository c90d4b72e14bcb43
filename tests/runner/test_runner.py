import base64
import io
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import maihda
from maihda import MaihdaError
from maihda.runner import Failure, places, progress, replicate
from maihda.runner.checkpoint import Checkpoint
from maihda.runner.together import together

DESIGN = {"dimensions": {"a": 3, "b": [0.7, 0.3], "c": 2}, "vpc": 0.1, "pcv": 0.7, "rows": 600}
BINARY = DESIGN | {"family": "binomial", "mean": 0.3}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def noise(seed):
    if seed == 3:
        raise MaihdaError("Three is unlucky.")
    return {"values": np.random.default_rng(seed).normal(size=(2, 3)), "ratio": 1 / seed, "absent": None}


def wait_until(is_ready, seconds=120):
    deadline = time.monotonic() + seconds
    while not is_ready():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def saved(path):
    return path.read_bytes().count(b"\n") - 1 if path.exists() else 0


def started(stack, *arguments):
    process = stack.enter_context(
        subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    )
    stack.callback(process.kill)
    return process


def test_results_follow_the_seeds_and_failures_keep_their_reasons():
    results = replicate(noise, [5, 3, 0, 2], label="Noise")
    assert [results[0]["ratio"], results[3]["ratio"]] == [0.2, 0.5]
    assert results[1:3] == [Failure(3, "Three is unlucky."), Failure(0, "ZeroDivisionError: division by zero")]


def test_short_work_starts_no_process_and_long_work_does(monkeypatch):
    def process(seed):
        time.sleep(0.01)
        return os.getpid()

    assert set(replicate(process, range(40), label="Short")) == {os.getpid()}
    monkeypatch.setattr(places, "PILOT", 0.0)
    monkeypatch.setattr(places, "WORTH_PROCESSES", 0.1)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    assert set(replicate(process, range(40), label="Long")) - {os.getpid()}


def test_a_worker_uses_one_thread_and_starts_no_workers_of_its_own():
    def threads(seed):
        import polars
        import scipy.linalg  # noqa: F401
        from threadpoolctl import threadpool_info

        inner = replicate(lambda _: os.getpid(), range(3), label="Inner", jobs=2)
        return {polars.thread_pool_size(), *(each["num_threads"] for each in threadpool_info())}, {*inner, os.getpid()}

    for counts, processes in replicate(threads, range(2), label="Threads", jobs=2):
        assert counts == {1} and len(processes) == 1


@pytest.mark.parametrize("design", [DESIGN, BINARY])
def test_two_cores_give_the_numbers_of_one(design):
    one, two = (maihda.simulate(design, ["adjusted", "ctree"], 10, draws=200, jobs=jobs) for jobs in (1, 2))
    assert one.replicates().equals(two.replicates()) and one.strata().equals(two.strata())


def test_a_checkpoint_cut_anywhere_costs_only_the_cut_replicate(tmp_path):
    path, calls = tmp_path / "run.jsonl", []
    expected = replicate(noise, range(1, 6), label="Noise", checkpoint=Checkpoint(path))
    whole = path.read_bytes()

    def counted(seed):
        calls.append(seed)
        return noise(seed)

    for cut in (2, 30, 200):
        path.write_bytes(whole[:-cut])
        calls.clear()
        for _ in range(2):
            np.testing.assert_equal(
                replicate(counted, range(1, 6), label="Noise", checkpoint=Checkpoint(path)), expected
            )
        assert calls == [5]


def test_another_designs_checkpoint_or_another_file_is_refused_and_kept(tmp_path):
    path = tmp_path / "run.jsonl"
    settings = {"methods": "simple", "replicates": 3, "draws": 0, "checkpoint": path}
    maihda.simulate(DESIGN, **settings)
    before = path.read_bytes()
    for change in ({"rows": 601}, {"pcv": 0.7000001}, {"seed": 1}, {"methods": "null"}, {"draws": 100}):
        with pytest.raises(MaihdaError, match="different design"):
            maihda.simulate(DESIGN, **settings | change)
        assert path.read_bytes() == before
    for content, cause in ((before.replace(b": 2,", b": 3,", 1), "another version"), (b"a,b\n1,2", "not a checkpoint")):
        path.write_bytes(content)
        with pytest.raises(MaihdaError, match=cause):
            maihda.simulate(DESIGN, **settings)
        assert path.read_bytes() == content
    with pytest.raises(MaihdaError, match="Cannot write the checkpoint"):
        maihda.simulate(DESIGN, **settings | {"checkpoint": tmp_path / "absent" / "run.jsonl"})


def test_a_pickled_object_in_a_checkpoint_is_never_loaded(tmp_path, monkeypatch):
    path, buffer, loads = tmp_path / "run.jsonl", io.BytesIO(), []
    replicate(noise, [1], label="Noise", checkpoint=Checkpoint(path))
    np.save(buffer, np.array([Path("an object")]), allow_pickle=True)
    with path.open("a") as file:
        print(json.dumps({"seed": 2, "result": {"npy": base64.b64encode(buffer.getvalue()).decode()}}), file=file)
    monkeypatch.setattr(pickle, "load", lambda *given, **_: loads.append(given))
    assert replicate(noise, [2], label="Noise", checkpoint=Checkpoint(path))[0]["ratio"] == 0.5
    assert not loads


@posix
@pytest.mark.parametrize(("ending", "jobs"), [("SIGINT", 2), ("SIGKILL", 1)])
def test_an_interrupted_run_goes_on_to_the_same_numbers(tmp_path, ending, jobs):
    path = tmp_path / "run.jsonl"
    script = (
        "import maihda, signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"maihda.simulate({DESIGN}, replicates=100_000, draws=0, jobs={jobs}, checkpoint={str(path)!r})"
    )
    with ExitStack() as stack:
        process = started(stack, "-c", script)
        wait_until(lambda: saved(path) > 10)
        process.send_signal(getattr(signal, ending))
        assert process.wait(60) != 0
    kept = path.read_bytes()
    count = saved(path) + 10
    resumed = maihda.simulate(DESIGN, replicates=count, draws=0, checkpoint=path)
    assert resumed.replicates().equals(maihda.simulate(DESIGN, replicates=count, draws=0).replicates())
    assert path.read_bytes().startswith(kept) and saved(path) < 2 * count - 10


def test_a_cluster_that_loses_a_worker_gives_the_numbers_of_one_core(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    card, path, count = tmp_path / "scheduler.json", tmp_path / "run.jsonl", 200
    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        started(stack, "-m", "dask", "scheduler", *loopback, "--port", 0, "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("\n}"))
        address = json.loads(card.read_text())["address"]
        with monkeypatch.context() as patch, pytest.raises(MaihdaError, match="no workers"):
            patch.setattr(places, "WORKER_WAIT", 0.2)
            maihda.simulate(BINARY, scheduler=address)

        options = (*loopback, "--no-nanny", "--nthreads", 2, "--local-directory", tmp_path)
        doomed, _ = (started(stack, "-m", "dask", "worker", address, *options, "--name", name) for name in "ab")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        script = f"import maihda; maihda.simulate({BINARY}, 'adjusted', {count}, scheduler={address!r}, "
        run = started(stack, "-c", script + f"checkpoint={str(path)!r})")
        wait_until(lambda: saved(path) >= 30)
        assert doomed.poll() is None
        doomed.kill()
        assert saved(path) < count / 2
        assert run.wait(180) == 0
        short = maihda.simulate(BINARY, "adjusted", 5, scheduler=address)
    assert saved(path) == count
    expected = maihda.simulate(BINARY, "adjusted", count, jobs=1).replicates()
    assert maihda.simulate(BINARY, "adjusted", count, checkpoint=path).replicates().equals(expected)
    assert short.replicates().equals(expected.head(5))


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(places, "SCHEDULER_WAIT", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(MaihdaError, match="No Dask scheduler answers"):
            replicate(noise, [1], label="Noise", scheduler=address)
        with pytest.raises(MaihdaError, match="Remove `jobs`"):
            replicate(noise, [1], label="Noise", scheduler=address, jobs=2)
        monkeypatch.setitem(sys.modules, "distributed", None)
        for options, message in (({"scheduler": address}, r"maihda\[cluster\]"), ({"scheduler": ""}, "HOST:PORT")):
            with pytest.raises(MaihdaError, match=message):
                replicate(noise, [1], label="Noise", **options)


@pytest.mark.parametrize("jobs", [0, -1, 1.5, "2"])
def test_bad_jobs_are_refused(jobs):
    with pytest.raises(MaihdaError, match="`jobs`"):
        replicate(noise, [1], label="Noise", jobs=jobs)


def test_drawing_both_models_at_once_changes_no_number(monkeypatch):
    def tables():
        result = maihda.fit(maihda.example(), outcome="hypertension", strata=["sex", "ethnicity", "income"], draws=500)
        return result.strata(), result.strata("null"), result.measures()

    alone, shared_jobs = tables(), []
    monkeypatch.setattr("maihda.model.pair.SLOW", 0)
    monkeypatch.setattr("maihda.model.pair.has_spare_core", lambda: True)
    monkeypatch.setattr("maihda.model.pair.together", lambda *jobs: shared_jobs.append(together(*jobs)))
    assert all(left.equals(right) for left, right in zip(alone, tables(), strict=True))
    assert len(shared_jobs) == 1


def test_an_interruption_ends_the_job_on_the_other_core():
    steps = []

    def interrupted():
        raise KeyboardInterrupt

    def endless():
        for step in progress(range(10**8), "Counting"):
            steps[:] = [step]

    with pytest.raises(KeyboardInterrupt):
        together(interrupted, endless)
    assert steps[0] < 10**7
