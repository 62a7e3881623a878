import gc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.agent.faults.camera_check import Wobble
from armsight.agent.faults.comparison import Comparison
from armsight.agent.faults.monitor import FaultMonitor
from armsight.perception.conditions import Conditions
from armsight.values import Posture
from tests.agent.faults.simulated import ARM, NAMES, episode, offset


@given(st.integers(0, 1000))
def test_each_joint_s_error_is_that_of_whitened_least_squares(seed):
    random = np.random.default_rng(seed)
    root = random.normal(size=(5, 7))
    difference = random.normal(size=5)
    now = Comparison.of(0.0, difference, difference, root @ root.T, np.arange(5) == 4)
    whiten = np.linalg.inv(np.linalg.cholesky(root[:4] @ root[:4].T))
    for joint in range(4):
        error, leftover, *_ = np.linalg.lstsq(whiten[:, [joint]], whiten @ difference[:4])
        assert now.errors[joint] == pytest.approx(error[0], abs=0.05)
        assert now.leftovers[joint] == pytest.approx(leftover[0], rel=0.02, abs=0.05)
        assert now.stds[joint] == pytest.approx(1 / np.linalg.norm(whiten[:, joint]), rel=0.02)


@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans())
def test_any_log_gives_well_formed_faults(seed, stills):
    random = np.random.default_rng(seed)
    run = episode(fps=10)
    log = run.late(random.choice([0, 0, 0.3, -0.3, 3]))
    for _ in range(random.integers(6)):
        rows = run.during(*np.sort(random.uniform(-5, 29, 2)))
        columns = random.random(len(NAMES)) < random.random() ** 2
        target, cells = (log, np.ix_(rows, columns)) if random.random() < 0.8 else (run.seen, rows)
        wild = [0.0, np.inf, 1e300, 1e3 * target[cells], -target[cells]] if target is log else []
        choices = [np.nan, target[cells] + 0.2, *wild]
        target[cells] = choices[random.integers(len(choices))]
    run.times = np.cumsum(random.choice([0.001, 0.1, 5.0], len(run.times), p=[0.1, 0.88, 0.02]))
    faults = run.replay(log, stills=stills)
    assert [fault.id for fault in faults] == list(range(1, len(faults) + 1))
    assert list({told.id: told for told in run.news}.values()) == faults
    for fault in faults:
        assert run.times[0] - 2 <= fault.start <= fault.raised <= fault.end <= run.times[-1]
        assert np.isfinite(fault.size) and set(fault.joints) <= set(NAMES) and "nan" not in fault.message


def test_a_clock_of_unix_seconds_gives_the_same_faults():
    run = episode()
    log = run.log(1, offset(5))
    (plain,) = run.replay(log)
    run.times = run.times + 1.8e9
    (fault,) = run.replay(log)
    assert (fault.raised - 1.8e9, fault.size) == pytest.approx((plain.raised, plain.size), abs=1e-3)


def _footprint(root):
    """The number of objects that the monitor keeps alive."""
    found = set()
    waiting = [root]
    while waiting:
        thing = waiting.pop()
        if id(thing) not in found and not isinstance(thing, type):
            found.add(id(thing))
            waiting += gc.get_referents(thing)
    return len(found)


def test_memory_stays_flat_while_a_fault_lasts():
    run = episode(fps=10)
    monitor = FaultMonitor(ARM, {"": Wobble(0.5)})
    sizes = []
    log = run.log(1, offset(5), onset=0)
    for lap in range(10):
        for time, seen, encoders in zip(run.times + 24 * lap, run.seen, log, strict=True):
            monitor.observe(time, Posture(seen, run.covariance), encoders, {"": Conditions()})
        sizes.append(_footprint(monitor))
    assert max(sizes[6:]) < 1.05 * max(sizes[:6]) and len(monitor.finish()) == 1
