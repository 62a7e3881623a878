import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from armsight.errors import ArmsightError
from armsight.workflows.batch.workers import Failure, open_workers

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")


def square(job, progress):
    number, folder = job
    with (folder / str(number)).open("a") as tries:
        tries.write(f"{os.getpid()}\n")
    is_first_try = len((folder / str(number)).read_text().split()) == 1
    if number == 2 or (number == 4 and is_first_try):
        os.kill(os.getpid(), signal.SIGKILL)
    if number == 5:
        raise ArmsightError("Five is bad.")
    return number * number


def wait_for_ever(path, progress):
    try:
        progress("Waiting", 0.5)
        time.sleep(600)
    finally:
        path.write_text("cleaned up")


def miss_the_signal(path, progress):
    with suppress(SystemExit):
        progress("Waiting", 0.5)
        time.sleep(600)
    try:
        while True:
            time.sleep(0.01)
            progress("Waiting", 0.5)
    finally:
        path.write_text("cleaned up")


def tries_in(folder):
    return {int(path.name): path.read_text().split() for path in folder.glob("[0-9]*")}


def test_a_worker_that_dies_costs_only_its_own_job_a_retry(tmp_path):
    with open_workers(tmp_path, 2) as workers:
        results = dict(enumerate(workers.map(square, ((number, tmp_path) for number in range(9)), 9, "Squaring")))
    assert "died" in results.pop(2).message
    assert results.pop(5) == Failure("Five is bad.", is_bad_input=True)
    assert results == {number: number * number for number in (0, 1, 3, 4, 6, 7, 8)}
    tries = tries_in(tmp_path)
    assert {number for number, processes in tries.items() if len(processes) > 1} == {2, 4}
    assert len({process for processes in tries.values() for process in processes}) <= 2 + 3


def test_items_are_taken_only_as_workers_come_free(tmp_path):
    items = iter([(1, tmp_path)] * 1000)
    with open_workers(tmp_path, 1) as workers:
        assert next(workers.map(square, items, 1000, "Squaring")) == 1
    assert len(list(items)) == 999


@pytest.mark.parametrize("work", [wait_for_ever, miss_the_signal])
def test_workers_clean_up_and_end_with_their_caller(work, tmp_path):
    def interrupt(stage, share):
        assert (stage, share) == ("Waiting", 0.5)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), open_workers(tmp_path, 1) as workers:
        next(workers.map(work, [tmp_path / "note"], 1, "All", interrupt))
    assert [path.name for path in tmp_path.iterdir()] == ["note"]


def test_a_cluster_gives_the_same_results_although_one_of_its_two_workers_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    numbers = [0, 1, 3, 4, 6, 7, 8]
    with ExitStack() as stack:
        cluster = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None)
        address = stack.enter_context(cluster).scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        root = Path(__file__).parents[3]
        processes = [stack.enter_context(subprocess.Popen(command, cwd=root)) for _ in range(2)]
        for process in processes:
            stack.callback(process.kill)
        with open_workers(tmp_path, scheduler=address) as workers:
            results = list(workers.map(square, [(number, tmp_path) for number in numbers], 7, "Squaring"))
        assert [process.poll() for process in processes].count(-signal.SIGKILL) == 1
    assert results == [number * number for number in numbers]
    assert len(set(tries_in(tmp_path)[4])) == 2
