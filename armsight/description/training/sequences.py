"""Resample joint logs into one evenly spaced sequence of signals, and cut windows from it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from armsight.description.features import OFFSETS_S, SAMPLE_S
from armsight.description.signals import JOINTS, SignalScaler
from armsight.description.track import LONGEST_GAP_S
from armsight.description.training.default_labels import default_predicates
from armsight.geometry.arm import Arm
from armsight.geometry.joint_series import resample, unwrap_joints
from armsight.values import Array, Movement

UNLABELLED = ""
_MARGIN_S = 1.2
"""Each log is held still for this long at both ends, so that no window reaches into the next, even when sped up."""
_ROWS_AT_ONCE = 4000
"""It bounds the memory that the windows of a long log take."""


class UnbrokenLog(NamedTuple):
    """A part of a joint log that has no gap, with the labels of the whole log."""

    times: Array
    joints: Array
    labels: tuple[Movement, ...]


class SignalSequence(NamedTuple):
    """All logs end to end, with one row every `SAMPLE_S` and a still margin around each log."""

    signals: Array
    labels: Array
    """Each row's label, or `UNLABELLED`."""
    logged_rows: Array
    """The indices of the rows outside the margins."""
    has_user_labels: bool
    """If not, the labels are the default predicates."""


def split_log(times: Array, joints: Array, labels: tuple[Movement, ...]) -> list[UnbrokenLog]:
    """Split a joint log at its gaps."""
    return [UnbrokenLog(times[rows], joints[rows], labels) for rows in _unbroken_rows(times, joints)]


def resample_logs(arm: Arm, scaler: SignalScaler, logs: Sequence[UnbrokenLog], has_labels: bool) -> SignalSequence:
    """Join logs into one sequence. Unless they have labels, the default rule labels it."""
    parts = []
    for log in logs:
        times = np.arange(log.times[0] - _MARGIN_S, log.times[-1] + _MARGIN_S, SAMPLE_S)
        held_times = times.clip(log.times[0], log.times[-1])
        joints = PchipInterpolator(log.times, unwrap_joints(arm, log.joints))(held_times)
        signals = scaler.signals(arm, joints).astype(np.float32)
        labels = _labels_at(log.labels, times) if has_labels else _default_labels(signals)
        is_logged = np.abs(times - held_times) <= SAMPLE_S / 2
        parts.append((signals, labels, is_logged))
    signals, labels, is_logged = map(np.concatenate, zip(*parts, strict=True))
    return SignalSequence(signals, labels, np.flatnonzero(is_logged), has_labels)


def tracking_errors(arm: Arm, scaler: SignalScaler, times: Array, logged: Array, seen: Array) -> list[Array]:
    """Compute the tracker's errors in the signals, with one row every `SAMPLE_S`, for each part that has no gap."""
    seen = logged + arm.difference(seen, logged)
    parts = []
    for rows in _unbroken_rows(times, seen):
        errors = scaler.signals(arm, seen[rows]) - scaler.signals(arm, logged[rows])
        even_times = np.arange(times[rows[0]], times[rows[-1]], SAMPLE_S)
        parts.append(resample(times[rows], errors, even_times))
    return parts


def windows(values: Array, rows: Array, speeds: Array | float = 1.0, offsets: Array = OFFSETS_S) -> Array:
    """Cut a window about each of these rows of a sequence, played at these speeds: (rows, offsets, columns)."""
    places = rows[:, None] + np.outer(speeds, offsets) / SAMPLE_S
    return resample(np.arange(len(values)), values, places)


def _unbroken_rows(times: Array, values: Array) -> list[Array]:
    """The indices of each stretch of two or more complete rows, at rising times and with no long pause."""
    complete = np.flatnonzero(np.isfinite(values).all(axis=1) & np.isfinite(times))
    steps = np.diff(times[complete])
    breaks = np.flatnonzero((steps <= 0) | (steps > LONGEST_GAP_S)) + 1
    return [rows for rows in np.split(complete, breaks) if len(rows) > 1]


def _default_labels(signals: Array) -> Array:
    tool_and_hand = signals[:, : JOINTS.start]
    chunks = np.array_split(np.arange(len(signals)), 1 + len(signals) // _ROWS_AT_ONCE)
    return np.concatenate([default_predicates(windows(tool_and_hand, rows)) for rows in chunks]).astype(object)


def _labels_at(movements: tuple[Movement, ...], times: Array) -> Array:
    labels = np.full(len(times), UNLABELLED, object)
    for movement in movements:
        end = np.inf if movement.end is None else movement.end
        first, last = np.searchsorted(times, (movement.start, end))
        labels[first:last] = movement.predicate
    return labels
