"""A perceptron's hidden layer: h = tanh(x A + b)."""

from typing import Any

import numpy as np

from armsight.values import Array

INITIAL_STD = 0.3
"""The standard deviation of a unit's first input sum, which keeps it in the linear part of tanh."""


def initial(inputs: Array, units: int, rng: np.random.Generator) -> dict[str, Array]:
    """Draw the first weights."""
    width = inputs.shape[1]
    return {"input": rng.normal(0, INITIAL_STD / np.sqrt(width), (width, units)), "bias": rng.uniform(-1, 1, units)}


def hidden(library: Any, weights: dict[str, Any], inputs: Any) -> Any:
    """Compute the layer's activity. `library` is NumPy or torch."""
    return library.tanh(inputs @ weights["input"] + weights["bias"])
