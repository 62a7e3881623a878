"""Compute the features of a window: 0.9 s of signals, resampled so that the frame rate does not matter.

Rates are taken about the window's middle. A velocity v enters as v / sqrt(v'v + s^2), where s is a slow speed. That is
its direction once the tool is clearly faster than s, and nearly zero at rest, so that one unit serves a movement at any
pace.

Direction and grip do not show how violent a movement is. Its *exertions* do: the tool's speed, the tool's shaking, the
hand's flutter and each joint's twisting. One feature rises when any of them exceeds what teaching showed.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armsight.description.signals import CLOSURE, HEIGHT, JOINTS, TOOL
from armsight.values import Array

TICK_S = 0.1
"""The ARSOM takes a window, and its AR filters take a step, this often."""
SAMPLES_A_TICK = 3
SAMPLE_S = TICK_S / SAMPLES_A_TICK
WINDOW_SAMPLES = 28
OFFSETS_S = (np.arange(WINDOW_SAMPLES) - (WINDOW_SAMPLES - 1) / 2) * SAMPLE_S
"""The times of a window's samples, from its middle."""
ASPECTS = ("heading", "reach", "place", "pace", "turn")
"""Optional features. A user's own labels may depend on them, though the default predicates do not."""

TOOL_SPAN_S = 0.9
"""The tool's velocity is its mean over the whole window, to be steady."""
HAND_SPAN_S = 0.6
"""The fingers' movements are briefer."""

_TOOL_BLUR_S = 0.04
_HAND_BLUR_S = 0.06
"""The ends of a span are averaged over about so long. The hand is read with more noise."""
_RATE_WIDTH_S = 0.5
"""Exertions and aspects use the least-squares slope of nearly the whole window."""
_BRIEF_RATE_WIDTH_S = 0.12
"""A second rate is taken near the middle alone, to place a change of direction in time."""

# Speeds are in arm lengths a second.
_MOVING_SPEED = 0.008
"""A slower window is a pause, which says nothing of the arm's pace."""
_FALLBACK_SPEED = 0.02
"""The pace of an arm that was only shown at rest."""
_SLOW_SHARE = 0.4
"""The slow speed as a share of the median, so that most movements show their full direction."""
_LEAST_SLOW_SPEED = 0.01
"""The tracker's noise on a resting arm stays below this."""
_BRIEF_SLOW_FACTOR = 1.5
"""The brief rate is noisier, so more of it counts as rest."""
SLOW_GRIP = 0.5
"""The slow speed of the hand, in closures a second."""
_SLOW_SPAN_GRIP = 0.25
"""The same for its mean over `HAND_SPAN_S`. It is low enough to show a grasp that closes only a little."""
_SLOW_TURN = 0.3
"""The slow speed of a joint, in radians a second."""
_HALF_CLOSED = 0.25
"""The closure that parts an open hand from one that holds something."""
_LEAST_SPREAD = 0.02
"""In arm lengths. It keeps the noise of a tool that stays in one place from being magnified."""
_NEAR_AXIS = 0.01
"""Within this many arm lengths of the base's axis, no direction is outward."""

# What each group of features counts for, against 1 for the tool's direction.
_BRIEF_WEIGHT = 0.4
_GRIP_WEIGHT = 1.2
_CLOSURE_WEIGHT = 0.4
_EXCESS_WEIGHT = 2
_ASPECT_WEIGHT = 0.8

_LEAST_LIMITS = (0.4, 0.008, 0.2)
"""Of speed, shaking and flutter. However gentle the teaching was, so much is ordinary."""
_LEAST_TWISTING_LIMIT = 0.4
_USUAL_PERCENTILE = 99
"""Whatever fills a hundredth of the teaching windows is ordinary."""
_LIMIT_MARGIN = 1.5
_EXCESS_POWER = 8
"""It keeps the excess near zero until an exertion is close to its limit."""
_OUTLIER_SHARE = 0.8
"""The share of a limit at which the excess begins to show."""
_TWISTING_DISCOUNT = 15
"""Joints may turn fast when the tool moves: at a speed of 1/15, their turning counts half."""


def _slope_filter(width_s: float) -> Array:
    """The weights that give a window's slope by least squares, under a Gaussian of this width."""
    weights = OFFSETS_S * np.exp(-0.5 * (OFFSETS_S / width_s) ** 2)
    return weights / (weights @ OFFSETS_S)


def _span_filter(span_s: float, blur_s: float) -> Array:
    """The weights that give the mean rate over a span about a window's middle."""
    end = np.exp(-0.5 * ((OFFSETS_S - span_s / 2) / blur_s) ** 2)
    weights = end - end[::-1]
    return weights / (weights @ OFFSETS_S)


_TOOL_FILTER = _span_filter(TOOL_SPAN_S, _TOOL_BLUR_S)
_HAND_FILTER = _span_filter(HAND_SPAN_S, _HAND_BLUR_S)
_MEAN_FILTER = np.full(WINDOW_SAMPLES, 1 / WINDOW_SAMPLES)
_RATE_FILTER = _slope_filter(_RATE_WIDTH_S)
_FILTERS = np.array([_MEAN_FILTER, _RATE_FILTER, _slope_filter(_BRIEF_RATE_WIDTH_S)])
_PARABOLAS = np.vander(OFFSETS_S, 3)
_OFF_PARABOLA = np.eye(WINDOW_SAMPLES) - _PARABOLAS @ np.linalg.pinv(_PARABOLAS)


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureExtractor:
    """Computes features of windows, which are shaped (windows, samples, signals), on the scales of one station."""

    slow_speed: float
    """The speed that parts rest from movement, in arm lengths a second."""
    spread: float
    """The standard deviation of the tool's position in teaching, in arm lengths."""
    chain: Array
    """The indices of the joints that move the tool."""
    limits: Array
    """For each exertion, the most that is ordinary."""
    aspects: tuple[str, ...] = ()
    """Those of `ASPECTS` that are used."""
    uses_spans: bool = True
    """If not, as in older stations, the tool's and the hand's rates are least-squares slopes."""

    @classmethod
    def fit(cls, windows: Array, chain: Array) -> Self:
        """Take the scales and the limits from teaching windows."""
        positions, velocities, _ = (_FILTERS @ windows[..., TOOL]).swapaxes(0, 1)
        speeds = _length(velocities)
        usual_speed = float(np.median(np.append(speeds[speeds > _MOVING_SPEED], _FALLBACK_SPEED)))
        extractor = cls(
            slow_speed=max(_LEAST_SLOW_SPEED, _SLOW_SHARE * usual_speed),
            spread=max(_LEAST_SPREAD, float(np.linalg.norm(positions.std(axis=0)))),
            chain=chain,
            limits=np.append(_LEAST_LIMITS, np.full(len(chain), _LEAST_TWISTING_LIMIT)),
        )
        usual = np.percentile(extractor._exertions(windows, speeds), _USUAL_PERCENTILE, axis=0)
        return replace(extractor, limits=np.maximum(extractor.limits, _LIMIT_MARGIN * usual))

    def extract(self, windows: Array) -> Array:
        """Compute the features, shaped (windows, features)."""
        mean, rate, brief_rate = (_FILTERS @ windows).swapaxes(0, 1)
        if self.uses_spans:
            direction = soft_direction(_TOOL_FILTER @ windows[..., TOOL], self.slow_speed)
            grip = soft_direction(_HAND_FILTER @ windows[..., CLOSURE, None], _SLOW_SPAN_GRIP)
        else:
            direction = soft_direction(rate[:, TOOL], self.slow_speed)
            grip = soft_direction(rate[:, CLOSURE, None], SLOW_GRIP)
        brief_direction = soft_direction(brief_rate[:, TOOL], _BRIEF_SLOW_FACTOR * self.slow_speed)
        closure = np.tanh(mean[:, CLOSURE, None] / _HALF_CLOSED - 1)
        idle_hand = 1 - grip**2 / 2  # While the fingers move, the rest counts for less.
        exertions = self._exertions(windows, _length(rate[:, TOOL]))
        excess = (exertions / self.limits).max(axis=1, keepdims=True) ** _EXCESS_POWER
        columns = [
            idle_hand * vertical_and_horizontal(direction),
            idle_hand * _BRIEF_WEIGHT * vertical_and_horizontal(brief_direction),
            idle_hand * _CLOSURE_WEIGHT * closure,
            _GRIP_WEIGHT * grip,
            _EXCESS_WEIGHT * excess / (1 + excess),
        ]
        columns += [_ASPECT_WEIGHT * self._aspect(name, mean, rate, direction) for name in self.aspects]
        return np.concatenate(columns, axis=1)

    def is_outlier(self, windows: Array) -> Array:
        """Mark the windows in which an exertion is near its limit or beyond it."""
        speeds = _length(_RATE_FILTER @ windows[..., TOOL])
        return (self._exertions(windows, speeds) / self.limits).max(axis=1) > _OUTLIER_SHARE

    def _aspect(self, name: str, mean: Array, rate: Array, direction: Array) -> Array:
        heading = direction[:, :HEIGHT]
        match name:
            case "heading":
                return heading
            case "reach":
                out_x, out_y = soft_direction(mean[:, :HEIGHT], _NEAR_AXIS).T
                along_x, along_y = heading.T
                outward = out_x * along_x + out_y * along_y
                around = out_x * along_y - out_y * along_x
                return np.column_stack([outward, around])
            case "place":
                return mean[:, TOOL] / self.spread
            case "pace":
                return np.log1p(_length(rate[:, TOOL]) / self.slow_speed)
            case _:
                return soft_direction(rate[:, JOINTS][:, self.chain], _SLOW_TURN)

    def _exertions(self, windows: Array, speed: Array) -> Array:
        """Shaped (windows, 3 + chain). A joint twists by as much as it turns while the tool stays in place."""
        wobble = _OFF_PARABOLA @ windows[..., : JOINTS.start]
        shaking = _length(wobble[..., TOOL]).mean(axis=1)
        flutter = np.abs(wobble[..., CLOSURE, None]).mean(axis=1)
        joints = windows[:, ::SAMPLES_A_TICK, JOINTS.start + self.chain]
        steps = np.sort(np.abs(np.diff(joints, axis=1)), axis=1)
        median_step = steps[:, steps.shape[1] // 2]
        twisting = median_step / TICK_S / (1 + _TWISTING_DISCOUNT * speed)
        return np.concatenate([speed, shaking, flutter, twisting], axis=1)


def _length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]


def soft_direction(vectors: Array, small: float) -> Array:
    """Unit vectors, which shrink to zero where the vectors are shorter than `small`."""
    return vectors / np.hypot(_length(vectors), small)


def vertical_and_horizontal(direction: Array) -> Array:
    """Split directions into their upward part and the length of the rest."""
    return np.concatenate([direction[..., HEIGHT:], _length(direction[..., :HEIGHT])], axis=-1)
