"""A stand-in for the tracker: the built-in programme, seen with errors that are correlated and heavy-tailed."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import lfilter

from armsight.agent.faults.camera_check import Wobble
from armsight.agent.faults.monitor import FaultMonitor
from armsight.perception.conditions import Conditions
from armsight.simulation.programme import pick_and_place
from armsight.simulation.spider import spider
from armsight.values import Posture

ARM = spider()
NAMES = ARM.joint_names
DEVIATIONS = np.where(ARM.slides, 0.001, np.radians(0.4))


@dataclass
class Episode:
    times: np.ndarray
    truth: np.ndarray
    seen: np.ndarray
    covariance: np.ndarray

    def log(self, joint=0, change=lambda values, since: values, onset=8.0, end=np.inf):
        """The true log, with one joint's values changed for a while."""
        log = self.truth.copy()
        during = (self.times >= onset) & (self.times < end)
        log[during, joint] = change(log[during, joint], self.times[during] - onset)
        return log

    def late(self, delay):
        return np.column_stack([np.interp(self.times - delay, self.times, column) for column in self.truth.T])

    def during(self, start, end):
        return (self.times >= start) & (self.times < end)

    def replay(self, log, wobble_px=0.5, wobble_zoom=0.0, stills=False, rows=None, **conditions):
        """Each fault as it was closed. `news` keeps all that was told, and `unchecked` each frame's joints.

        `conditions` are fields of `Conditions`, for all frames or for each. `rows` are the log's own, frame by frame.
        """
        monitor = FaultMonitor(ARM, {"": Wobble(wobble_px, wobble_zoom)}, stills=stills)
        self.news = []
        self.unchecked = []
        columns = {name: np.broadcast_to(values, self.times.shape) for name, values in conditions.items()}
        for frame, (time, seen) in enumerate(zip(self.times, self.seen, strict=True)):
            faults, unchecked = monitor.observe(
                time,
                None if np.isnan(seen).any() else Posture(seen, self.covariance),
                None if log is None else log[frame],
                {"": Conditions(**{name: column[frame] for name, column in columns.items()})},
                None if rows is None else rows[frame],
            )
            self.news += faults
            self.unchecked.append(unchecked)
        self.news += monitor.finish()
        return sorted((fault for fault in self.news if fault.end is not None), key=lambda fault: fault.id)


@cache
def _truth(seconds, fps):
    times = np.arange(0, seconds, 1 / fps)
    return times, pick_and_place(0, seconds).joints(times)


def episode(seed=0, seconds=24, fps=15, covariance=None, truth=None):
    times, programme = _truth(seconds, fps)
    truth = programme if truth is None else truth(times, programme.copy())
    covariance = np.diag(DEVIATIONS**2) if covariance is None else covariance
    random = np.random.default_rng(seed)
    keep = np.exp(-1 / fps)
    slow = lfilter([np.sqrt(1 - keep**2)], [1, -keep], random.normal(size=truth.shape), axis=0)
    quick = random.standard_t(3, (len(times), 1)) * random.normal(size=truth.shape)
    return Episode(times, truth, truth + (0.9 * slow + 0.2 * quick) @ np.linalg.cholesky(covariance).T, covariance)


def confounded(a, b, degrees=6.0):
    """The covariance of a view in which only the sum of two joints is seen well."""
    direction = np.radians(degrees) * (np.eye(len(NAMES))[a] - np.eye(len(NAMES))[b])
    return np.diag(DEVIATIONS**2) + np.outer(direction, direction)


def offset(degrees):
    return lambda values, since: values + np.radians(degrees)


def stuck(values, since):
    return values[0]


def flipped(values, since):
    return -values


def summary(faults):
    return [(fault.kind, fault.nature, *fault.joints) for fault in faults]
