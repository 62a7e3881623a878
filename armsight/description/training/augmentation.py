"""Draw many varied windows from little teaching data: at other speeds, with other grips and with a tracker's noise.

A user's own label is only known to survive such mild changes. Where the labels follow the default rule, that rule can
label any variation. Half or more are then varied strongly: reversed, stopped, tilted or given another hand.
"""

from typing import NamedTuple

import numpy as np

from armsight.description.arsom import TAPS
from armsight.description.features import OFFSETS_S, TICK_S
from armsight.description.signals import CLOSURE, HEIGHT, JOINTS
from armsight.description.training.default_labels import NARROW, WIDE_OFFSETS_S, default_predicates
from armsight.description.training.noise import TrackingErrors, activities, tracker_noise
from armsight.description.training.sequences import UNLABELLED, SignalSequence, wide_windows, windows
from armsight.values import DEFAULT_PREDICATES, Array

MILD_SPEED_FACTOR = 1.35
"""A window is played up to this much faster or slower. More might turn a user's "slow" into their "fast"."""
GRIP_FACTORS = (0.5, 1.15)
"""The range by which closure is scaled, as by larger and smaller objects."""

STRONG_SHARE = 0.75
"""The share of windows that are varied strongly, where the rule allows it."""
PROGRAMMED_STRONG_SHARE = 0.5
"""A programme repeats itself more closely than an operator does."""
STRONG_SPEED_FACTOR = 1.9
_DIRECTIONS = (-1, 0, 1)
_DIRECTION_PROBABILITIES = (0.48, 0.04, 0.48)
"""Backwards is as likely as forwards. A few windows are stopped, so that rest is learned in every posture."""
_TILT_LOG_STD = 0.5
_IDLE_HAND_SHARE = 0.1

LEAST_AGREEMENT = 0.7
"""Labels follow the rule if it gives the same for this share of the windows. People place boundaries loosely."""
LEAST_AGREEMENT_FOR_A_LABEL = 0.4
"""Where it agrees on less of any one label, the user means something else by that word."""

_ACTIVITY_ROWS = 6
"""A row's activity is judged by the change from 0.2 s before it to 0.2 s after it."""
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


def augment(
    sequence: SignalSequence, errors: TrackingErrors, count: int, random: np.random.Generator
) -> TrainingWindows:
    """Draw `count` varied windows."""
    rows = draw_rows(sequence, count, random)
    labels = sequence.labels[rows]
    follows_rule = not sequence.has_user_labels or _follows_default_rule(sequence, rows[labels != UNLABELLED])
    strong_share = PROGRAMMED_STRONG_SHARE if sequence.is_programmed else STRONG_SHARE
    is_strong = random.random(count) < strong_share * follows_rule

    speeds = np.where(is_strong, STRONG_SPEED_FACTOR, MILD_SPEED_FACTOR) ** random.uniform(-1, 1, count)
    speeds[is_strong] *= random.choice(_DIRECTIONS, is_strong.sum(), p=_DIRECTION_PROBABILITIES)
    varied = windows(sequence.signals, rows, speeds, WIDE_OFFSETS_S)
    varied[..., CLOSURE] *= random.uniform(*GRIP_FACTORS, (count, 1))
    varied[is_strong] = _tilt_and_idle(varied[is_strong], random)

    ruled = default_predicates(varied, sequence.is_programmed).astype(object)
    if sequence.has_user_labels:
        labels[is_strong] = np.where(np.isin(ruled, list(set(labels))), ruled, UNLABELLED)[is_strong]
    else:
        labels = ruled

    steps = np.diff(windows(sequence.signals[:, JOINTS], rows, speeds, _STEP_BOUNDS_S), axis=1)
    narrow = varied[:, NARROW]
    noisy = narrow + tracker_noise(errors, narrow, random)
    return TrainingWindows(rows, noisy, labels, steps, is_strong, follows_rule)


def draw_rows(sequence: SignalSequence, count: int, random: np.random.Generator) -> Array:
    """Draw logged rows. The rarer of waiting, moving and gripping come more often, lest long waits crowd them out."""
    rows = sequence.logged_rows
    done = activities(sequence.signals[np.add.outer(rows, (-_ACTIVITY_ROWS, _ACTIVITY_ROWS))])
    weights = np.bincount(done)[done] ** -0.5
    return random.choice(rows, count, p=weights / weights.sum())


def _follows_default_rule(sequence: SignalSequence, labelled_rows: Array) -> bool:
    labels = sequence.labels[labelled_rows]
    used = set(labels)
    if not used or not used <= set(DEFAULT_PREDICATES):
        return False
    agrees = default_predicates(wide_windows(sequence.signals, labelled_rows), sequence.is_programmed) == labels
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
