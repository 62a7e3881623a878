"""A perceptron's hidden layer: h = tanh(x A + b)."""

from typing import Any

import numpy as np

from armsight.values import Array


def initial(inputs: Array, units: int, rng: np.random.Generator) -> dict[str, Array]:
    width = inputs.shape[1]
    return {"input": rng.normal(0, 0.3 / np.sqrt(width), (width, units)), "bias": rng.uniform(-1, 1, units)}


def hidden(library: Any, weights: dict[str, Any], inputs: Any) -> Any:
    return library.tanh(inputs @ weights["input"] + weights["bias"])
