"""Resample joint logs into one evenly spaced sequence of signals, and cut windows from it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from armsight.description.features import OFFSETS_S, SAMPLE_S
from armsight.description.signals import JOINTS, SignalScaler
from armsight.description.track import LONGEST_GAP_S
from armsight.description.training.default_labels import WIDE_OFFSETS_S, default_predicates, looks_programmed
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
    is_programmed: bool
    """Whether the arm moves as smoothly as under a programme."""


def split_log(times: Array, joints: Array, labels: tuple[Movement, ...]) -> list[UnbrokenLog]:
    """Split a joint log at its gaps."""
    return [UnbrokenLog(times[rows], joints[rows], labels) for rows in unbroken_rows(times, joints)]


def resample_logs(arm: Arm, scaler: SignalScaler, logs: Sequence[UnbrokenLog], has_labels: bool) -> SignalSequence:
    """Join logs into one sequence. Unless they have labels, the default rule labels it."""
    parts = []
    for log in logs:
        times = np.arange(log.times[0] - _MARGIN_S, log.times[-1] + _MARGIN_S, SAMPLE_S)
        held_times = times.clip(log.times[0], log.times[-1])
        joints = PchipInterpolator(log.times, unwrap_joints(arm, log.joints))(held_times)
        signals = scaler.signals(arm, joints).astype(np.float32)
        is_logged = np.abs(times - held_times) <= SAMPLE_S / 2
        parts.append((signals, _labels_at(log.labels, times), is_logged))
    signals, labels, is_logged = map(np.concatenate, zip(*parts, strict=True))
    logged_rows = np.flatnonzero(is_logged)
    is_programmed = looks_programmed(wide_windows(signals, logged_rows[:: 1 + len(logged_rows) // _ROWS_AT_ONCE]))
    if not has_labels:
        labels = _default_labels(signals, is_programmed)
    return SignalSequence(signals, labels, logged_rows, has_labels, is_programmed)


def windows(values: Array, rows: Array, speeds: Array | float = 1.0, offsets: Array = OFFSETS_S) -> Array:
    """Cut a window about each of these rows of a sequence, played at these speeds: (rows, offsets, columns)."""
    places = rows[:, None] + np.outer(speeds, offsets) / SAMPLE_S
    return resample(np.arange(len(values)), values, places)


def wide_windows(signals: Array, rows: Array) -> Array:
    """Cut the tool's and the hand's signals about each of these rows, as the default rule reads them."""
    return windows(signals[:, : JOINTS.start], rows, offsets=WIDE_OFFSETS_S)


def unbroken_rows(times: Array, values: Array) -> list[Array]:
    """Give the indices of each stretch of two or more complete rows, at rising times and with no long pause."""
    complete = np.flatnonzero(np.isfinite(values).all(axis=1) & np.isfinite(times))
    steps = np.diff(times[complete])
    breaks = np.flatnonzero((steps <= 0) | (steps > LONGEST_GAP_S)) + 1
    return [rows for rows in np.split(complete, breaks) if len(rows) > 1]


def _default_labels(signals: Array, is_programmed: bool) -> Array:
    chunks = np.array_split(np.arange(len(signals)), 1 + len(signals) // _ROWS_AT_ONCE)
    labels = [default_predicates(wide_windows(signals, rows), is_programmed) for rows in chunks]
    return np.concatenate(labels).astype(object)


def _labels_at(movements: tuple[Movement, ...], times: Array) -> Array:
    labels = np.full(len(times), UNLABELLED, object)
    for movement in movements:
        end = np.inf if movement.end is None else movement.end
        first, last = np.searchsorted(times, (movement.start, end))
        labels[first:last] = movement.predicate
    return labels
