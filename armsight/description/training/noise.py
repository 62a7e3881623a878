"""Make noise like the tracker's, from the errors that it made on the teaching recordings.

Those errors depend on what the arm does. Most of the hand's come from lagging behind fingers that move, and would look
like a grasp if they were added to a still hand. An open hand is seen better than one that holds something. So a window
gets an error that was made in the same *situation*.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from armsight.description.features import SAMPLE_S, WINDOW_SAMPLES
from armsight.description.signals import CLOSURE, JOINTS, TOOL, SignalScaler
from armsight.description.training.default_labels import CLOSED
from armsight.description.training.sequences import unbroken_rows, windows
from armsight.geometry.arm import Arm
from armsight.geometry.joint_series import resample
from armsight.values import Array

# The jitter of a good tracker, in the signals' units.
_TOOL_NOISE = 0.0005
_CLOSURE_NOISE = 0.01
_JOINT_NOISE = 0.003
_DRIFT_SHARE = 0.25
"""Each sample adds this share of the jitter to a random walk."""
NOISE_FACTORS = (0.2, 1.6)
"""The range by which noise is scaled. New footage may be tracked better or worse than the teaching footage."""
_MOST_WINDOWS = 2000
"""Of each unbroken stretch of errors. It bounds the memory that a long one takes."""

_GRIPPING_CHANGE = 0.05
_MOVING_CHANGE = 0.005
_WAITING, _MOVING, _GRIPPING = _ACTIVITIES = range(3)


class TrackingErrors(NamedTuple):
    """The tracker's errors in teaching. There may be none."""

    windows: Array
    """Shaped (windows, samples, signals)."""
    situations: Array


def activities(signals: Array) -> Array:
    """Number each of these windows by whether the arm waits, moves or grips in it."""
    change = np.ptp(signals[..., : JOINTS.start], axis=1)
    is_gripping = change[:, CLOSURE] > _GRIPPING_CHANGE
    is_moving = change[:, TOOL].sum(axis=1) > _MOVING_CHANGE
    return np.select([is_gripping, is_moving], [_GRIPPING, _MOVING], _WAITING)


def tracking_errors(arm: Arm, scaler: SignalScaler, tracks: Iterable[tuple[Array, Array, Array]]) -> TrackingErrors:
    """Cut windows from the errors of these tracks. Each is its times, the logged joints and those that were seen."""
    errors = [np.zeros((0, WINDOW_SAMPLES, JOINTS.start + len(arm.joints)))]
    situations = [np.zeros(0, int)]
    for times, logged, seen in tracks:
        nearest = logged + arm.difference(seen, logged)
        for rows in unbroken_rows(times, nearest):
            even_times = np.arange(times[rows[0]], times[rows[-1]], SAMPLE_S)
            middles = np.arange(0, len(even_times), 1 + len(even_times) // _MOST_WINDOWS)
            truth = scaler.signals(arm, logged[rows])
            error = scaler.signals(arm, nearest[rows]) - truth
            errors.append(windows(resample(times[rows], error, even_times), middles))
            situations.append(_situations(windows(resample(times[rows], truth, even_times), middles)))
    return TrackingErrors(np.concatenate(errors, dtype=np.float32), np.concatenate(situations))


def tracker_noise(errors: TrackingErrors, clean: Array, random: np.random.Generator, jitter_share: float = 1) -> Array:
    """Draw noise for each of these clean windows: a little jitter and drift, and one of the tracker's errors."""
    count, _, columns = clean.shape
    stds = np.full(columns, _JOINT_NOISE, np.float32)
    stds[TOOL] = _TOOL_NOISE
    stds[CLOSURE] = _CLOSURE_NOISE
    jitter, drift = random.standard_normal((2, count, WINDOW_SAMPLES, columns), np.float32)
    noise = jitter_share * stds * (jitter + _DRIFT_SHARE * drift.cumsum(axis=1))
    if len(errors.windows):
        noise += errors.windows[_matching(errors.situations, _situations(clean), random)]
    factors = random.choice((-1, 1), count) * random.uniform(*NOISE_FACTORS, count)
    noise *= factors[:, None, None]
    return noise


def _situations(signals: Array) -> Array:
    """Number each of these windows by its activity, and by whether a hand that stays still is closed."""
    done = activities(signals)
    is_holding = (signals[..., CLOSURE].mean(axis=1) > CLOSED) & (done != _GRIPPING)
    return done + len(_ACTIVITIES) * is_holding


def _matching(known: Array, wanted: Array, random: np.random.Generator) -> Array:
    """For each wanted situation, draw the index of a known one that is the same, or of any if none is."""
    chosen = random.integers(len(known), size=len(wanted))
    for situation in np.unique(known):
        chosen[wanted == situation] = random.choice(np.flatnonzero(known == situation), np.sum(wanted == situation))
    return chosen
