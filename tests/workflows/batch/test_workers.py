import os
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import pytest

from armsight.workflows.batch.workers import Crash, run_jobs


def square(job, tell):
    tell(0.5)
    if job == 2:
        os._exit(9)
    return job * job, os.getpid()


def wait_for_ever(path, tell):
    try:
        tell(0.5)
        time.sleep(600)
    finally:
        Path(path).write_text("cleaned up")


def miss_the_signal(path, tell):
    with suppress(SystemExit):
        tell(0.5)
        time.sleep(600)
    try:
        for share in cycle((0, 1)):
            time.sleep(0.01)
            tell(share)
    finally:
        Path(path).write_text("cleaned up")


def test_a_crash_costs_only_its_own_job():
    news = list(run_jobs(square, range(7), 2))
    results = {index: result for index, result in news if not isinstance(result, float)}
    assert results.pop(2) == Crash(9) and (6, 0.5) in news
    assert {index: value for index, (value, _) in results.items()} == {i: i * i for i in (0, 1, 3, 4, 5, 6)}
    assert 2 <= len({process for _, process in results.values()}) <= 3


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")
@pytest.mark.parametrize("work", [wait_for_ever, miss_the_signal])
def test_workers_clean_up_and_end_with_their_caller(work, tmp_path):
    reports = run_jobs(work, [tmp_path / "note"], 1)
    next(reports)
    reports.close()
    assert (tmp_path / "note").read_text() == "cleaned up"
