"""The snakes' image energy, as teach learned it: where on its search line each point belongs.

The energy of an offset is Kass's edge term, the slope of the smoothed picture, plus a region term: a small network's
judgement of how well the colours to either side fit the arm drawn over the background there. The network also places
the point between offsets and says how surely, so a line yields a mixture of Gaussians, and a share for "not here".
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from armsight.perception.snakes.profiles import FEATURES, OFFSETS, REACH, Profiles, compare
from armsight.values import Array

LEAST_STD = 0.12
"""In steps. The network may widen this by up to one step."""
SURE_SHARE = 0.9
"""A line has found its point if its shares add up to this."""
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

    def score(
        self, read: Callable[[Array, int], Profiles], links: Array, reaches: tuple[int, ...] = (REACH,)
    ) -> Mixture:
        """Say where on each line its point lies.

        Args:
            read: Gives the colours along the lines with some indices, for a reach.
            links: Each line's link.
            reaches: How many steps from its middle a line is scored. The next is tried if its point is not found.
        """
        fields = np.zeros((3, OFFSETS, len(links)), np.float32)
        unsure = np.arange(len(links))
        for reach in reaches:
            features = compare(*read(unsure, reach))
            values = features.reshape(FEATURES, -1)
            own_links = links[unsure]
            for weights, biases in zip(self.weights[:-1], self._hidden_biases, strict=True):
                values = _activate(weights.T @ values, biases, own_links)
            outputs = self.weights[-1].T @ values
            unsure = _mix(outputs, self.biases[-1], features[0], self.edge_weight, unsure, fields)
            if not len(unsure):
                break
        return Mixture(*fields.transpose(0, 2, 1))

    @cached_property
    def _hidden_biases(self) -> list[Array]:
        """The biases of each hidden layer, shaped (links, units)."""
        first, *others, _ = self.biases
        return [self.link_biases + first, *(np.tile(biases, (len(self.link_biases), 1)) for biases in others)]


@njit(cache=True, nogil=True, fastmath=True)
def _activate(values: Array, biases: Array, links: Array) -> Array:
    """Add each line's biases to (units, offsets * lines) and rectify, in place and in one pass."""
    offsets = values.shape[1] // max(len(links), 1)
    layers = values.reshape(len(values), offsets, len(links))
    own = np.empty(len(links), np.float32)
    for unit in range(len(values)):
        for n in range(len(links)):
            own[n] = biases[np.uint64(links[n]), unit]
        for k in range(offsets):
            for n in range(len(links)):
                layers[unit, k, n] = max(layers[unit, k, n] + own[n], np.float32(0))
    return values


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _mix(outputs: Array, biases: Array, edges: Array, edge_weight: float, chosen: Array, fields: Array) -> Array:
    """Turn the last layer's outputs into the chosen lines' part of a `Mixture`'s fields, shaped (3, OFFSETS, lines).

    Returns:
        Those of the lines whose point is not surely found.
    """
    offsets, count = edges.shape
    first = (OFFSETS - offsets) // 2
    is_unsure = np.empty(count, np.bool_)
    for n in range(count):
        line = chosen[n]
        total = 0.0
        for k in range(offsets):
            at = k * count + n
            log_odds = outputs[0, at] + biases[0] + np.float32(edge_weight) * edges[k, n]
            odds = np.exp(min(log_odds, np.float32(_MOST_LOG_ODDS)))
            total += odds
            fields[0, first + k, line] = odds
            fields[1, first + k, line] = first + k - REACH + 2 * _logistic(outputs[1, at] + biases[1]) - 1
            fields[2, first + k, line] = LEAST_STD + _logistic(outputs[2, at] + biases[2])
        for k in range(offsets):
            fields[0, first + k, line] /= 1 + total
        is_unsure[n] = total < SURE_SHARE * (1 + total)
    return chosen[is_unsure]


@njit(cache=True, inline="always")
def _logistic(value: Any) -> Any:
    """Return `(1 + tanh(value)) / 2`, in a third of the time that tanh takes."""
    return np.float32(1) / (np.float32(1) + np.exp(min(np.float32(-2) * value, np.float32(_MOST_LOG_ODDS))))
