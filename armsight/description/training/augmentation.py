"""Draw many varied windows from little teaching data: at other speeds, with other grips and with a tracker's noise.

A user's own label is only known to survive such mild changes. Where the labels follow the default rule, that rule can
label any variation. Half of the windows are then varied strongly: reversed, stopped, tilted or given another hand.
"""

from typing import NamedTuple

import numpy as np

from armsight.description.arsom import TAPS
from armsight.description.features import OFFSETS_S, TICK_S
from armsight.description.signals import CLOSURE, HEIGHT, JOINTS, TOOL
from armsight.description.training.default_labels import default_predicates
from armsight.description.training.sequences import UNLABELLED, SignalSequence, windows
from armsight.values import DEFAULT_PREDICATES, Array

MILD_SPEED_FACTOR = 1.35
"""A window is played up to this much faster or slower. More might turn a user's "slow" into their "fast"."""
GRIP_FACTORS = (0.5, 1.15)
"""The range by which closure is scaled, as by larger and smaller objects."""

STRONG_SHARE = 0.5
"""The share of windows that are varied strongly, where the rule allows it."""
STRONG_SPEED_FACTOR = 1.9
_DIRECTIONS = (-1, 0, 1)
_DIRECTION_PROBABILITIES = (0.48, 0.04, 0.48)
"""Backwards is as likely as forwards. A few windows are stopped, so that rest is learned in every posture."""
_TILT_LOG_STD = 0.5
_IDLE_HAND_SHARE = 0.3

LEAST_AGREEMENT = 0.7
"""Labels follow the rule if it gives the same for this share of the windows. People place boundaries loosely."""
LEAST_AGREEMENT_FOR_A_LABEL = 0.4
"""Where it agrees on less of any one label, the user means something else by that word."""

# The jitter of a good tracker, in the signals' units.
_TOOL_NOISE = 0.0005
_CLOSURE_NOISE = 0.01
_JOINT_NOISE = 0.003
_DRIFT_SHARE = 0.25
"""Each sample adds this share of the jitter to a random walk."""
NOISE_FACTORS = (0.2, 2.0)
"""The range by which noise is scaled. New footage may be tracked better or worse than the teaching footage."""

_ACTIVITY_ROWS = 6
"""A row's activity is judged by the change from 0.2 s before it to 0.2 s after it."""
_GRIPPING_CHANGE = 0.05
_MOVING_CHANGE = 0.005
_WAITING, _MOVING, _GRIPPING = range(3)
_STEP_BOUNDS_S = OFFSETS_S[-1] + TICK_S * np.arange(-TAPS, 2)


class TrainingWindows(NamedTuple):
    """The augmented windows, with what the map is to learn from each."""

    rows: Array
    """The row of the sequence on which each window is centred."""
    windows: Array
    """Shaped (windows, samples, signals)."""
    labels: Array
    steps: Array
    """The joints' last two steps in each window and the one that follows it, without noise: (windows, 3, joints)."""
    is_strong: Array
    """Marks the windows that were varied strongly."""
    follows_rule: bool
    """Whether the labels are the default predicates, in their usual sense."""


def augment(sequence: SignalSequence, errors: Array, count: int, random: np.random.Generator) -> TrainingWindows:
    """Draw `count` varied windows. `errors` are the tracker's own, shaped (rows, signals), and may have no rows."""
    rows = draw_rows(sequence, count, random)
    labels = sequence.labels[rows]
    follows_rule = _follows_default_rule(sequence, rows[labels != UNLABELLED])
    is_strong = random.random(count) < STRONG_SHARE * follows_rule

    speeds = np.where(is_strong, STRONG_SPEED_FACTOR, MILD_SPEED_FACTOR) ** random.uniform(-1, 1, count)
    speeds[is_strong] *= random.choice(_DIRECTIONS, is_strong.sum(), p=_DIRECTION_PROBABILITIES)
    varied = windows(sequence.signals, rows, speeds)
    varied[..., CLOSURE] *= random.uniform(*GRIP_FACTORS, (count, 1))
    varied[is_strong] = _tilt_and_idle(varied[is_strong], random)

    new_labels = default_predicates(varied[is_strong])
    if sequence.has_user_labels:
        new_labels = np.where(np.isin(new_labels, list(set(labels))), new_labels, UNLABELLED)
    labels[is_strong] = new_labels

    steps = np.diff(windows(sequence.signals[:, JOINTS], rows, speeds, _STEP_BOUNDS_S), axis=1)
    varied += tracker_noise(errors, varied.shape, random)
    return TrainingWindows(rows, varied, labels, steps, is_strong, follows_rule)


def draw_rows(sequence: SignalSequence, count: int, random: np.random.Generator) -> Array:
    """Draw logged rows. The rarer of waiting, moving and gripping come more often, lest long waits crowd them out."""
    rows = sequence.logged_rows
    change = np.abs(sequence.signals[rows + _ACTIVITY_ROWS] - sequence.signals[rows - _ACTIVITY_ROWS])
    is_gripping = change[:, CLOSURE] > _GRIPPING_CHANGE
    is_moving = change[:, TOOL].sum(axis=1) > _MOVING_CHANGE
    activities = np.select([is_gripping, is_moving], [_GRIPPING, _MOVING], _WAITING)
    weights = np.bincount(activities)[activities] ** -0.5
    return random.choice(rows, count, p=weights / weights.sum())


def _follows_default_rule(sequence: SignalSequence, labelled_rows: Array) -> bool:
    labels = sequence.labels[labelled_rows]
    used = set(labels)
    if not used or not used <= set(DEFAULT_PREDICATES):
        return False
    agrees = default_predicates(windows(sequence.signals[:, : JOINTS.start], labelled_rows)) == labels
    least_for_a_label = min(agrees[labels == label].mean() for label in used)
    return bool(agrees.mean() > LEAST_AGREEMENT and least_for_a_label > LEAST_AGREEMENT_FOR_A_LABEL)


def _tilt_and_idle(varied: Array, random: np.random.Generator) -> Array:
    """Make each path steeper or flatter, and give it another window's hand, which in some stays still."""
    middles = varied[..., HEIGHT].mean(axis=1, keepdims=True)
    tilts = random.lognormal(0, _TILT_LOG_STD, middles.shape)
    varied[..., HEIGHT] = middles + (varied[..., HEIGHT] - middles) * tilts
    varied[..., CLOSURE] = random.permutation(varied[..., CLOSURE])
    idle = np.flatnonzero(random.random(len(varied)) < _IDLE_HAND_SHARE)
    varied[idle, :, CLOSURE] = varied[idle, :1, CLOSURE]
    return varied


def tracker_noise(errors: Array, shape: tuple[int, ...], random: np.random.Generator, jitter_share: float = 1) -> Array:
    """Draw noise for windows: a little jitter and drift, and stretches of the tracker's own errors."""
    count, _, columns = shape
    stds = np.full(columns, _JOINT_NOISE, np.float32)
    stds[TOOL] = _TOOL_NOISE
    stds[CLOSURE] = _CLOSURE_NOISE
    jitter, drift = random.standard_normal((2, *shape), np.float32)
    noise = jitter_share * stds * (jitter + _DRIFT_SHARE * drift.cumsum(axis=1))
    if len(errors):
        noise += windows(errors, random.integers(len(errors), size=count))
    factors = random.choice((-1, 1), count) * random.uniform(*NOISE_FACTORS, count)
    noise *= factors[:, None, None]
    return noise
