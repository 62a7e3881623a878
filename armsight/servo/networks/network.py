"""One hidden layer of some kind, a linear output layer, and the scaling around them."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from armsight.servo.networks import elman, mlp, rbf
from armsight.values import Array

KINDS: dict[str, ModuleType] = {"mlp": mlp, "rbf": rbf, "elman": elman}
"""Each has `initial(inputs, units, rng)` and `hidden(library, weights, inputs)`, for NumPy and torch alike."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Network:
    """A trained network, which maps inputs (..., inputs) to outputs in their own units when it is called."""

    kind: str
    weights: dict[str, Array]
    input_mean: Array
    whitening: Array
    output_mean: Array
    output_scale: Array

    def __call__(self, inputs: Array) -> Array:
        scaled = (inputs - self.input_mean) @ self.whitening
        return self.output_mean + self.output_scale * forward(np, self.kind, self.weights, scaled)


def forward(library: Any, kind: str, weights: dict[str, Any], inputs: Any) -> Any:
    """Compute the scaled outputs for whitened inputs. `library` is NumPy or torch."""
    return KINDS[kind].hidden(library, weights, inputs) @ weights["output"] + weights["offset"]
