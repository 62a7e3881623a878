"""Gaussian radial basis functions: h_j = exp(-|w x - c_j|^2), with one learned width w for each input."""

from typing import Any

import numpy as np

from armsight.values import Array

INITIAL_WIDTH = 0.4
"""The length of a typical input after scaling by the first widths, so that each unit responds to most samples."""


def initial(inputs: Array, units: int, rng: np.random.Generator) -> dict[str, Array]:
    """Make the first weights, with each centre at a random sample."""
    widths = np.full(inputs.shape[1], INITIAL_WIDTH / np.sqrt(inputs.shape[1]))
    chosen = rng.choice(len(inputs), units, replace=units > len(inputs))
    return {"widths": widths, "centres": widths * inputs[chosen]}


def hidden(library: Any, weights: dict[str, Any], inputs: Any) -> Any:
    """Compute the layer's activity. `library` is NumPy or torch."""
    points = inputs * weights["widths"]
    centres = weights["centres"]
    return library.exp(2 * points @ centres.T - (points * points).sum(-1)[..., None] - (centres * centres).sum(-1))
