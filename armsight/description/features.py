"""The features of a window: the last 0.9 s of signals, resampled so that the frame rate does not matter.

Rates are least-squares slopes about the window's middle. A velocity v enters as v / sqrt(v'v + s^2): its direction once
the tool is clearly faster than s, and nearly nothing at rest, so that one unit serves a movement at any pace.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armsight.description.signals import CLOSURE, JOINTS, TOOL
from armsight.values import Array

TICK_S = 0.1
"""The ARSOM takes a window, and its AR filters a step, this often."""
SAMPLES_A_TICK = 3
SAMPLE_S = TICK_S / SAMPLES_A_TICK
OFFSETS_S = (np.arange(28) - 13.5) * SAMPLE_S
"""The times of a window's samples, from its middle."""
ASPECTS = ("heading", "reach", "place", "pace", "turn")
"""What a user's words may depend on, though the default predicates do not."""

_SLOW_GRIP, _HALF_CLOSED = 0.5, 0.25
_BRIEF_WEIGHT, _GRIP_WEIGHT, _CLOSURE_WEIGHT, _ASPECT_WEIGHT = 0.4, 1.2, 0.4, 0.8
_LEAST_LIMITS = (0.4, 0.008, 0.2, 0.4)
"""Of the tool's speed, its shaking, the hand's flutter and each joint's twisting."""


def _slope(width_s: float) -> Array:
    weights = OFFSETS_S * np.exp(-0.5 * (OFFSETS_S / width_s) ** 2)
    return weights / (weights @ OFFSETS_S)


_FILTERS = np.array([np.full(len(OFFSETS_S), 1 / len(OFFSETS_S)), _slope(0.5), _slope(0.12)])
_OFF_PARABOLA = np.eye(len(OFFSETS_S)) - np.vander(OFFSETS_S, 3) @ np.linalg.pinv(np.vander(OFFSETS_S, 3))


@dataclass(frozen=True, eq=False)
class Features:
    slow: float
    """The s above, in arm lengths a second."""
    spread: float
    """How far the tool strays from its mean place, in arm lengths."""
    chain: Array
    """The joints that move the tool."""
    limits: Array
    """Speed, shaking, flutter and twisting beyond these are strange."""
    aspects: tuple[str, ...] = ()

    @classmethod
    def scaled_to(cls, windows: Array, chain: Array) -> Self:
        """Whatever fills as little as a hundredth of these windows is not strange."""
        mean, rate, _ = np.moveaxis(_FILTERS @ windows[..., TOOL], 1, 0)
        speeds = _length(rate)
        slow = max(0.01, 0.4 * float(np.median(np.append(speeds[speeds > 0.008], 0.02))))
        least = np.repeat(_LEAST_LIMITS, (1, 1, 1, len(chain)))
        features = cls(slow, max(0.02, float(np.linalg.norm(mean.std(axis=0)))), chain, least)
        usual = np.percentile(features._exertions(windows, speeds), 99, axis=0)
        return replace(features, limits=np.maximum(least, 1.5 * usual))

    def of(self, windows: Array) -> Array:
        """Shaped (windows, features), for windows shaped (windows, samples, signals)."""
        mean, rate, brief_rate = (_FILTERS @ windows).swapaxes(0, 1)
        speed, direction = _length(rate[:, TOOL]), _squash(rate[:, TOOL], self.slow)
        grip = _squash(rate[:, CLOSURE, None], _SLOW_GRIP)
        idle_hand = 1 - grip**2 / 2
        excess = (self._exertions(windows, speed) / self.limits).max(axis=1, keepdims=True) ** 8
        columns = [
            idle_hand * _rise_and_sweep(direction),
            idle_hand * _BRIEF_WEIGHT * _rise_and_sweep(_squash(brief_rate[:, TOOL], 1.5 * self.slow)),
            idle_hand * _CLOSURE_WEIGHT * np.tanh(mean[:, CLOSURE, None] / _HALF_CLOSED - 1),
            _GRIP_WEIGHT * grip,
            2 * excess / (1 + excess),
        ]
        columns += [_ASPECT_WEIGHT * self._aspect(name, mean, rate, direction) for name in self.aspects]
        return np.concatenate(columns, axis=1)

    def finds_strange(self, windows: Array) -> Array:
        speeds = _length(_FILTERS[1] @ windows[..., TOOL])
        return (self._exertions(windows, speeds) / self.limits).max(axis=1) > 0.8

    def _aspect(self, name: str, mean: Array, rate: Array, direction: Array) -> Array:
        match name:
            case "heading":
                return direction[:, :2]
            case "reach":
                (x, y), (along_x, along_y) = _squash(mean[:, :2], 0.01).T, direction[:, :2].T
                return np.column_stack([x * along_x + y * along_y, x * along_y - y * along_x])
            case "place":
                return mean[:, TOOL] / self.spread
            case "pace":
                return np.log1p(_length(rate[:, TOOL]) / self.slow)
            case _:
                return _squash(rate[:, JOINTS][:, self.chain], 0.3)

    def _exertions(self, windows: Array, speed: Array) -> Array:
        """What direction and grip do not show. A joint twists by as much as it turns while the tool stays put."""
        wobble = _OFF_PARABOLA @ windows[..., : JOINTS.start]
        shaking, flutter = _length(wobble[..., TOOL]).mean(axis=1), np.abs(wobble[..., CLOSURE, None]).mean(axis=1)
        steps = np.sort(np.abs(np.diff(windows[:, ::SAMPLES_A_TICK, JOINTS.start + self.chain], axis=1)), axis=1)
        twisting = steps[:, steps.shape[1] // 2] / TICK_S / (1 + 15 * speed)
        return np.concatenate([speed, shaking, flutter, twisting], axis=1)


def _length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]


def _squash(vectors: Array, small: float) -> Array:
    return vectors / np.hypot(_length(vectors), small)


def _rise_and_sweep(direction: Array) -> Array:
    return np.concatenate([direction[:, 2:], _length(direction[:, :2])], axis=1)
