"""How a map's units compete for an input."""

import numpy as np

from armsight.values import Array

_LEAST_LOG_RESPONSE = -30
"""It keeps responses clear of denormal numbers, which are slow."""


def squared_distances(inputs: Array, prototypes: Array) -> Array:
    """Compute each input's squared distance from each prototype, shaped (inputs, units)."""
    distances = inputs @ (-2 * prototypes.T).astype(inputs.dtype)
    distances += (prototypes**2).sum(axis=1, dtype=inputs.dtype)
    distances += (inputs**2).sum(axis=1, keepdims=True)
    return distances


def responses(mismatch: Array, temperature: float) -> Array:
    """Share each input among the units by a softmax: most goes to the winner, and the rest to those that nearly won.

    A unit whose mismatch exceeds the winner's by `temperature` responds 1/e times as strongly.
    """
    logits = (mismatch.min(axis=-1, keepdims=True) - mismatch) / temperature
    weights = np.exp(np.maximum(logits, _LEAST_LOG_RESPONSE))
    return weights / weights.sum(axis=-1, keepdims=True)
