"""A taught ARSOM: a grid of units, each an AR filter with the prototype of the movement that it continues."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from armsight.description.features import SAMPLES_A_TICK, Features
from armsight.description.signals import JOINTS, Gauge
from armsight.values import UNKNOWN, Array

AR_WEIGHT, SOFTNESS = 0.05, 0.02


def step_moments(steps: Array) -> Array:
    """The nine products of three steps in a row, summed over the joints: (n, 3, joints) gives (n, 9).

    They are relative to the steps' size, so that slow and fast movements count alike.
    """
    products = steps @ steps.swapaxes(1, 2)
    return products.reshape(-1, 9) / (np.einsum("nii->n", products)[:, None] + 1e-3)


def stimuli(features: Features, windows: Array) -> Array:
    """What the units are shown of each window: its features, then the nine moments of its last three steps."""
    steps = np.diff(windows[:, -1 - 3 * SAMPLES_A_TICK :: SAMPLES_A_TICK, JOINTS], axis=1)
    return np.concatenate([features.of(windows), step_moments(steps)], axis=1, dtype=np.float32)


def mismatches(stimuli: Array, weights: Array) -> Array:
    """Shaped (stimuli, units): the squared distance from the prototype plus the AR filter's squared error.

    A unit's weights are its prototype, then (a, b) of `next step = a * step before last + b * last step`.
    """
    features, prototypes = stimuli[:, :-9], weights[:, :-2]
    taps = np.column_stack([weights[:, -2:], -np.ones(len(weights))])
    errors = AR_WEIGHT * (taps[:, :, None] * taps[:, None]).reshape(-1, 9)
    crossed = stimuli @ np.hstack([-2 * prototypes, errors]).T.astype(stimuli.dtype)
    crossed += (prototypes**2).sum(axis=1, dtype=stimuli.dtype)
    crossed += (features**2).sum(axis=1, keepdims=True)
    return crossed


def responses(mismatch: Array) -> Array:
    """Each unit's share in a stimulus: most to the winner, the rest to units that nearly won."""
    nearness = np.exp(np.maximum((mismatch.min(axis=-1, keepdims=True) - mismatch) / SOFTNESS, -30))
    return nearness / nearness.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Arsom:
    shape: tuple[int, int]
    gauge: Gauge
    features: Features
    weights: Array
    """One row a unit, counted row by row; see `mismatches`."""
    innovations: Array
    """For each unit, the covariance of its AR filter's error over the joints, in the gauge's scales."""
    predicates: tuple[str, ...]
    names: Array
    """For each unit, the chance of each predicate and, last, of Unknown."""
    familiar: float
    """A stimulus that even the winner mismatches by more than this is unlike any taught."""
    training_errors: tuple[float, ...]
    """The root of the winners' mean mismatch, after each epoch."""
    roughness: float = 0.0
    """The share of a prediction's variance that comes from jerks which do not carry on."""

    @cached_property
    def words(self) -> tuple[str, ...]:
        return (*self.predicates, UNKNOWN)

    @cached_property
    def unit_predicates(self) -> tuple[str, ...]:
        return tuple(self.words[word] for word in self.names.argmax(axis=1))

    def respond(self, window: Array) -> tuple[int, Array]:
        """The winning unit for a window of signals, and the chance of each of `words`."""
        mismatch = mismatches(stimuli(self.features, window[None]), self.weights)[0]
        winner = int(mismatch.argmin())
        known = 1 / (1 + (mismatch[winner] / self.familiar) ** 4)
        chances = known * responses(mismatch) @ self.names
        chances[-1] += 1 - known
        return winner, chances

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {name: tuple(stored[name]) for name in ("shape", "predicates", "training_errors")}
        features = Features(**{**stored["features"], "aspects": tuple(stored["features"]["aspects"])})
        return cls(**{**stored, **parts, "gauge": Gauge(**stored["gauge"]), "features": features})
