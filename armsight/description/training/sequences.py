"""Demonstrations, and the one evenly sampled tape of signals that is made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from armsight.description.features import OFFSETS_S, SAMPLE_S
from armsight.description.signals import JOINTS, Gauge, resample
from armsight.description.training.default_labels import default_predicates
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.values import Array, Movement

UNLABELLED = ""
LONGEST_STEP_S = 1.05
_MARGIN_S = 1.2


@dataclass(frozen=True, eq=False)
class Demonstration:
    times: Array
    joints: Array
    """The joint log at those times. A row with NaN is a gap."""
    labels: tuple[Movement, ...] | None = None
    seen: Array | None = None
    """The tracker's estimates at those times, with NaN where it has none. Their errors are replayed as noise."""


class Tape(NamedTuple):
    """All logs end to end, one row every `SAMPLE_S`, with a still margin around each unbroken run."""

    gauge: Gauge
    signals: Array
    words: Array
    logged: Array
    """The rows outside the margins."""
    errors: Array
    """The tracker's errors in the signals, end to end at the same rate."""
    derived: bool
    """Whether no demonstration has labels, so that the words are the default predicates."""


def record(arm: Arm, demonstrations: Sequence[Demonstration]) -> Tape:
    unbroken = [(shown, run) for shown in demonstrations for run in runs(shown.times, shown.joints)]
    if not unbroken:
        raise ArmsightError(
            f"No recording has logged joints for two frames within {LONGEST_STEP_S:.0f} s, so no movement can be "
            "learned. Teach from a video and its joint log."
        )
    gauge = Gauge.from_log(arm, np.concatenate([shown.joints[run] for shown, run in unbroken]))
    derived, parts = all(shown.labels is None for shown in demonstrations), []
    for shown, run in unbroken:
        times, joints = shown.times[run], shown.joints[run]
        unwrapped = np.cumsum([joints[0], *arm.difference(joints[1:], joints[:-1])], axis=0)
        grid = np.arange(times[0] - _MARGIN_S, times[-1] + _MARGIN_S, SAMPLE_S)
        held = grid.clip(times[0], times[-1])
        signals = gauge.read(arm, PchipInterpolator(times, unwrapped)(held)).astype(np.float32)
        words = _derive(signals) if derived else _words(shown.labels or (), grid)
        parts.append((signals, words, np.abs(grid - held) <= SAMPLE_S / 2))
    signals, words, logged = map(np.concatenate, zip(*parts, strict=True))
    return Tape(gauge, signals, words, np.flatnonzero(logged), _errors(arm, gauge, demonstrations), derived)


def cut(values: Array, rows: Array, speeds: Array | float = 1.0, offsets: Array = OFFSETS_S) -> Array:
    """A window about each of these rows of a tape, played at these speeds."""
    return resample(np.arange(len(values)), values, rows[:, None] + np.outer(speeds, offsets) / SAMPLE_S)


def _derive(signals: Array) -> Array:
    chunks = np.array_split(np.arange(len(signals)), 1 + len(signals) // 4000)
    return np.concatenate([default_predicates(cut(signals[:, : JOINTS.start], rows)) for rows in chunks]).astype(object)


def _words(labels: tuple[Movement, ...], times: Array) -> Array:
    words = np.full(len(times), UNLABELLED, object)
    for label in labels:
        first, last = np.searchsorted(times, (label.start, np.inf if label.end is None else label.end))
        words[first:last] = label.predicate
    return words


def _errors(arm: Arm, gauge: Gauge, demonstrations: Sequence[Demonstration]) -> Array:
    errors = [np.zeros((0, JOINTS.start + len(arm.joints)))]
    for shown in demonstrations:
        if shown.seen is not None:
            seen = shown.joints + arm.difference(shown.seen, shown.joints)
            for run in runs(shown.times, seen):
                times, error = shown.times[run], gauge.read(arm, seen[run]) - gauge.read(arm, shown.joints[run])
                errors.append(resample(times, error, np.arange(times[0], times[-1], SAMPLE_S)))
    return np.concatenate(errors).astype(np.float32)


def runs(times: Array, values: Array) -> list[Array]:
    """The indices of each stretch of two or more complete rows, at rising times and with no long pause."""
    complete = np.flatnonzero(np.isfinite(values).all(axis=1) & np.isfinite(times))
    steps = np.diff(times[complete])
    return [
        run for run in np.split(complete, np.flatnonzero((steps <= 0) | (steps > LONGEST_STEP_S)) + 1) if len(run) > 1
    ]
