"""The snakes' image energy, as teach learned it: where on its search line each point belongs.

The energy of an offset is Kass's edge term, the slope of the smoothed picture, plus a region term: a small network's
judgement of how well the colours to either side fit the arm drawn over the background there. The network also places
the point between offsets and says how surely, so a line yields a mixture of Gaussians, and a share for "not here".
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from armsight.perception.snakes.profiles import FEATURES, OFFSETS, REACH, Profiles, compare
from armsight.values import Array

LEAST_STD = 0.12
"""In steps. The network may widen this by up to one step."""
_MOST_LOG_ODDS = 30
"""It keeps the odds finite in single precision."""


class Mixture(NamedTuple):
    """For each line, a mixture of Gaussians over where its point lies, in steps. Each field is (lines, OFFSETS).

    What a line's shares lack of 1 is the probability that its point is not seen.
    """

    shares: Array
    offsets: Array
    std: Array


@dataclass(frozen=True, eq=False)
class LineScorer:
    """A small multi-layer perceptron that scores each offset of a search line."""

    weights: list[Array]
    biases: list[Array]
    link_biases: Array
    """Added to the first layer, so that a thin finger can be judged otherwise than a broad forearm."""
    edge_weight: float

    def score(self, profiles: Profiles, links: Array) -> Mixture:
        """Say where on each line its point lies. `links` holds each line's link."""
        features = compare(*profiles)
        values = features.reshape(FEATURES, -1)
        for weights, biases in zip(self.weights[:-1], self._hidden_biases, strict=True):
            values = _activate(weights.T @ values, biases, links)
        region, nudge, spread = (self.weights[-1].T @ values + self.biases[-1][:, None]).reshape(3, OFFSETS, -1)
        odds = np.exp(np.minimum(region + self.edge_weight * features[0], _MOST_LOG_ODDS))
        offsets = np.arange(-REACH, REACH + 1, dtype=np.float32) + np.tanh(nudge).T
        std = LEAST_STD + 0.5 + 0.5 * np.tanh(spread)
        return Mixture((odds / (1 + odds.sum(axis=0))).T, offsets, std.T)

    @cached_property
    def _hidden_biases(self) -> list[Array]:
        """The biases of each hidden layer, shaped (links, units)."""
        first, *others, _ = self.biases
        return [self.link_biases + first, *(np.tile(biases, (len(self.link_biases), 1)) for biases in others)]


@njit(cache=True, nogil=True, fastmath=True)
def _activate(values: Array, biases: Array, links: Array) -> Array:
    """Add each line's biases to (units, OFFSETS * lines) and rectify, in place and in one pass."""
    layers = values.reshape(len(values), OFFSETS, len(links))
    own = np.empty(len(links), np.float32)
    for unit in range(len(values)):
        for n in range(len(links)):
            own[n] = biases[links[n], unit]
        for k in range(OFFSETS):
            for n in range(len(links)):
                layers[unit, k, n] = max(layers[unit, k, n] + own[n], np.float32(0))
    return values
