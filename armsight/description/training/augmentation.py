"""Teaching data is scarce, so the tape is replayed: at other speeds, with other grips and with a tracker's noise.

A user's own word is only known to survive small changes. Where the words are the default predicates, the rule can name
any variation, so most replays are also reversed, stilled, tilted or given an idle hand, and named anew.
"""

from typing import NamedTuple

import numpy as np

from armsight.description.features import OFFSETS_S, TICK_S
from armsight.description.signals import CLOSURE, HEIGHT, JOINTS, TOOL
from armsight.description.training.default_labels import default_predicates
from armsight.description.training.sequences import UNLABELLED, Tape, cut
from armsight.values import DEFAULT_PREDICATES, Array

SPEED_FACTOR, VARIED_SPEED_FACTOR = 1.35, 1.9
GRIP_FACTORS, NOISE_FACTORS = (0.5, 1.15), (0.2, 2.0)
VARIED_SHARE = 0.7
LEAST_AGREEMENT, LEAST_FOR_A_WORD = 0.7, 0.4
_TOOL_NOISE, _CLOSURE_NOISE, _JOINT_NOISE = 0.0005, 0.025, 0.003
_STEP_BOUNDS_S = OFFSETS_S[-1] + TICK_S * np.arange(-2, 2)


class Replays(NamedTuple):
    rows: Array
    """Where on the tape each window has its middle."""
    windows: Array
    words: Array
    steps: Array
    """Without noise: the joints' last two steps in each window, and the one that follows it."""
    by_rule: bool
    """Whether the words are the default predicates, in their usual sense."""


def replay(tape: Tape, count: int, random: np.random.Generator) -> Replays:
    rows = _draw_rows(tape, count, random)
    words = tape.words[rows]
    by_rule = _follows_default_rule(tape, rows[words != UNLABELLED])
    varied = random.random(count) < VARIED_SHARE * by_rule
    speeds = np.where(varied, VARIED_SPEED_FACTOR, SPEED_FACTOR) ** random.uniform(-1, 1, count)
    speeds[varied] *= random.choice((-1, 0, 1), varied.sum(), p=(0.48, 0.04, 0.48))
    windows = cut(tape.signals, rows, speeds)
    windows[..., CLOSURE] *= random.uniform(*GRIP_FACTORS, (count, 1))
    windows[varied] = _vary(windows[varied], random)
    renamed = default_predicates(windows[varied])
    words[varied] = np.where(np.isin(renamed, list(set(words))) | tape.derived, renamed, UNLABELLED)
    steps = np.diff(cut(tape.signals[:, JOINTS], rows, speeds, _STEP_BOUNDS_S), axis=1)
    return Replays(rows, windows + _noise(tape.errors, windows.shape, random), words, steps, by_rule)


def _draw_rows(tape: Tape, count: int, random: np.random.Generator) -> Array:
    """The rarer of waiting, moving and gripping are drawn more often, so that long waits crowd nothing out."""
    change = np.abs(tape.signals[tape.logged + 6] - tape.signals[tape.logged - 6])
    kinds = np.where(change[:, CLOSURE] > 0.05, 2, change[:, TOOL].sum(axis=1) > 0.005)
    chances = np.bincount(kinds)[kinds] ** -0.5
    return random.choice(tape.logged, count, p=chances / chances.sum())


def _follows_default_rule(tape: Tape, labelled: Array) -> bool:
    words = tape.words[labelled]
    if not len(words) or not set(words) <= set(DEFAULT_PREDICATES):
        return False
    agree = default_predicates(cut(tape.signals[:, : JOINTS.start], labelled)) == words
    return agree.mean() > LEAST_AGREEMENT and all(agree[words == word].mean() > LEAST_FOR_A_WORD for word in set(words))


def _vary(windows: Array, random: np.random.Generator) -> Array:
    """Make each path steeper or flatter, and give half of them a hand that stays as it was at some other moment."""
    middles = windows[..., HEIGHT].mean(axis=1, keepdims=True)
    windows[..., HEIGHT] = middles + (windows[..., HEIGHT] - middles) * random.lognormal(0, 0.5, middles.shape)
    swapped = np.flatnonzero(random.random(len(windows)) < 0.5)
    windows[swapped, :, CLOSURE] = windows[random.permutation(swapped), :1, CLOSURE]
    return windows


def _noise(errors: Array, shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """A little jitter and drift, and stretches of the tracker's own errors, which are larger on new footage."""
    sizes = np.full(shape[2], _JOINT_NOISE, np.float32)
    sizes[TOOL], sizes[CLOSURE] = _TOOL_NOISE, _CLOSURE_NOISE
    jitter, drift = random.standard_normal((2, *shape), np.float32)
    noise = sizes * (jitter + 0.25 * drift.cumsum(axis=1))
    if len(errors):
        noise += cut(errors, random.integers(len(errors), size=shape[0]))
    noise *= (random.choice((-1, 1), shape[0]) * random.uniform(*NOISE_FACTORS, shape[0]))[:, None, None]
    return noise
