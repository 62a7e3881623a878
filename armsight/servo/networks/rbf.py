"""Gaussian radial basis functions: h_j = exp(-|w x - c_j|^2), with one learned width w for each input."""

from typing import Any

import numpy as np

from armsight.values import Array


def initial(inputs: Array, units: int, rng: np.random.Generator) -> dict[str, Array]:
    widths = np.full(inputs.shape[1], 0.4 / np.sqrt(inputs.shape[1]))
    return {"widths": widths, "centres": widths * inputs[rng.choice(len(inputs), units, replace=units > len(inputs))]}


def hidden(library: Any, weights: dict[str, Any], inputs: Any) -> Any:
    points = inputs * weights["widths"]
    centres = weights["centres"]
    return library.exp(2 * points @ centres.T - (points * points).sum(-1)[..., None] - (centres * centres).sum(-1))
