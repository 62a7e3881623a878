"""Forecast the posture up to a second ahead, with units that are matrix-valued AR filters.

A *history* is the signals at the last ten ticks. Units compete for it by its *phase*: how the tool and the hand move
now, how they moved just before, and where they are. A unit's filter is one matrix, from every joint's recent steps to
every joint's change at each of `HORIZONS_S`. The units that respond share the forecast.
"""

from dataclasses import dataclass

import numpy as np

from armsight.description.competition import responses, squared_distances
from armsight.description.features import (
    SLOW_GRIP,
    TICK_S,
    FeatureExtractor,
    soft_direction,
    vertical_and_horizontal,
)
from armsight.description.signals import CLOSURE, HEIGHT, JOINTS, TOOL
from armsight.values import Array

HORIZONS_S = np.array([0.1, 0.2, 0.35, 0.5, 0.75, 1.0])
"""A forecast between two of these is interpolated."""
HISTORY_S = TICK_S * np.arange(-9, 1)
"""The times of a history's rows, from now."""
LEAST_RESPONSE = 0.01
"""A unit that responds less is left out."""


def _mean_steps(*spans: tuple[int, int]) -> Array:
    """The filters that give a history's mean step between each two of its rows."""
    rows = np.eye(len(HISTORY_S), dtype=np.float32)
    return np.array([(rows[last] - rows[first]) / (last - first) for first, last in spans])


LAGS = _mean_steps((8, 9), (7, 8), (6, 7), (4, 6), (0, 4))
"""Older steps matter less, so they are taken together."""
_STAGES = _mean_steps((8, 9), (6, 7), (0, 4)) / TICK_S
_STAGE_WEIGHTS = np.array([[1.0], [0.8], [0.4]], np.float32)

# What each part of the phase counts for, against 1 for the steepness of the tool's path.
_HEADING_WEIGHT = 0.6
_PACE_WEIGHT = 0.7
_HAND_WEIGHT = 0.7
_PLACE_WEIGHTS = (0.3, 0.3, 0.6)
_POSTURE_WEIGHT = 0.05
"""In a filter's input, a joint's value counts for this much of a step. It sets how far the ridge lets it matter."""


def phases(features: FeatureExtractor, histories: Array) -> Array:
    """Compute the features by which the units compete, for histories shaped (histories, ticks, signals)."""
    rates = _STAGES @ histories[..., : JOINTS.start]
    direction = soft_direction(rates[..., TOOL], features.slow_speed)
    speed = np.linalg.norm(rates[..., TOOL], axis=-1, keepdims=True)
    motion = [
        vertical_and_horizontal(direction),
        _HEADING_WEIGHT * direction[..., :HEIGHT],
        _PACE_WEIGHT * np.log1p(speed / features.slow_speed),
        _HAND_WEIGHT * soft_direction(rates[..., CLOSURE, None], SLOW_GRIP),
    ]
    stages = (_STAGE_WEIGHTS * np.concatenate(motion, axis=-1)).reshape(len(histories), -1)
    now = histories[:, -1]
    return np.hstack([stages, _HAND_WEIGHT * now[:, CLOSURE, None], now[:, TOOL] * _PLACE_WEIGHTS / features.spread])


def filter_inputs(histories: Array) -> Array:
    """List the joints' steps at each of `LAGS`, and then their values now."""
    joints = histories[..., JOINTS]
    return np.hstack([(LAGS @ joints).reshape(len(joints), -1), _POSTURE_WEIGHT * joints[:, -1]])


@dataclass(frozen=True, eq=False, kw_only=True)
class Forecaster:
    """The trained units. Joints are in the scaler's scales. A station stores the fields under their names."""

    prototypes: Array
    """Each unit's phase."""
    temperature: float
    filters: Array
    """Shaped (units, inputs, horizons * joints)."""
    offsets: Array
    """What each filter gives for an input of zero, shaped (units, horizons * joints)."""
    covariances: Array
    """Of each filter's errors on held-out motion, shaped (units, horizons, joints, joints)."""
    input_means: Array
    input_stds: Array
    """These two are shaped (units, inputs), and say what each unit was taught."""

    def novelty(self, histories: Array) -> Array:
        """Say how far each history is from the nearest unit's usual inputs. Above 1, it is unlike what was taught."""
        squares = ((filter_inputs(histories)[:, None] - self.input_means) / self.input_stds) ** 2
        return np.sqrt(squares.mean(axis=2).min(axis=1))

    def responses(self, features: FeatureExtractor, histories: Array) -> Array:
        """Share each history among the units, shaped (histories, units)."""
        return responses(squared_distances(phases(features, histories), self.prototypes), self.temperature)

    def forecast(self, features: FeatureExtractor, history: Array, seconds: float) -> tuple[Array, Array]:
        """Forecast the joints' change over so many seconds after a history, with the covariance of its error."""
        shares = self.responses(features, history[None])[0]
        units = np.flatnonzero(shares >= min(LEAST_RESPONSE, shares.max()))
        shares = shares[units] / shares[units].sum()
        changes = shares @ (filter_inputs(history[None])[0] @ self.filters[units] + self.offsets[units])
        weights = _horizon_weights(seconds)
        covariance = np.einsum("u,h,uhij->ij", shares, weights * seconds**2 / HORIZONS_S**2, self.covariances[units])
        widening = max(1.0, self.novelty(history[None])[0]) ** 2
        return (weights * seconds / HORIZONS_S) @ changes.reshape(len(HORIZONS_S), -1), widening * covariance


def _horizon_weights(seconds: float) -> Array:
    """The weights that interpolate between the horizons. They are for mean velocities, which vary least."""
    place = np.interp(seconds, HORIZONS_S, np.arange(len(HORIZONS_S)))
    return (1 - np.abs(np.arange(len(HORIZONS_S)) - place)).clip(0)
