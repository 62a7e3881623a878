"""The snakes' image energy, as teach learned it: where on its search line each point belongs.

The energy of an offset is Kass's edge term, the slope of the smoothed picture, plus a region term: a small network's
judgement of how well the colours to either side fit the arm drawn over the background there. The network also places
the point between offsets and says how surely, so a line yields a mixture of Gaussians, and a share for "not here".
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armsight.perception.profiles import FEATURES, OFFSETS, REACH, Profiles, compare
from armsight.values import Array

SHARPEST = 0.12


class Mixture(NamedTuple):
    """Each (lines, OFFSETS), in steps. What a line's shares lack of 1 is the chance that its point is not seen."""

    shares: Array
    offsets: Array
    deviations: Array


@dataclass(frozen=True, eq=False)
class Evidence:
    weights: list[Array]
    biases: list[Array]
    link_biases: Array
    """Added to the first layer, so that a thin finger can be judged otherwise than a broad forearm."""
    edge_weight: float

    def weigh(self, profiles: Profiles, links: Array) -> Mixture:
        features = compare(*profiles).reshape(-1, FEATURES)
        first = (features @ self.weights[0]).reshape(len(links), OFFSETS, len(self.biases[0]))
        first += (self.link_biases + self.biases[0])[links, None]
        values = first.reshape(-1, first.shape[2])
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            values = np.maximum(values, 0, out=values) @ weights
            values += biases
        region, nudge, spread = values.T.reshape(3, -1, OFFSETS)
        odds = np.exp(np.minimum(region + self.edge_weight * features[:, 0].reshape(-1, OFFSETS), 30))
        offsets = np.arange(-REACH, REACH + 1, dtype=np.float32) + np.tanh(nudge)
        deviations = SHARPEST + 0.5 + 0.5 * np.tanh(spread)
        return Mixture(odds / (1 + odds.sum(axis=1, keepdims=True)), offsets, deviations)
