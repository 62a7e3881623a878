"""An Elman network's hidden layer: h_t = tanh(x A + h_(t-1) C + b), trained through time.

A hand-off has no history. So the context starts empty, and the same input is shown for `STEPS` steps.
"""

from typing import Any

import numpy as np

from armsight.servo.networks import mlp
from armsight.values import Array

STEPS = 3


def initial(inputs: Array, units: int, rng: np.random.Generator) -> dict[str, Array]:
    """Draw the first weights."""
    return mlp.initial(inputs, units, rng) | {
        "context": rng.normal(0, mlp.INITIAL_STD / np.sqrt(units), (units, units))
    }


def hidden(library: Any, weights: dict[str, Any], inputs: Any) -> Any:
    """Compute the layer's activity. `library` is NumPy or torch."""
    drive = inputs @ weights["input"] + weights["bias"]
    context = library.tanh(drive)
    for _ in range(STEPS - 1):
        context = library.tanh(drive + context @ weights["context"])
    return context
