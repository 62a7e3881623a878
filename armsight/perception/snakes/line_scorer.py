"""The snakes' image energy, as teach learned it: where on its search line each point belongs.

The energy of an offset is Kass's edge term, the slope of the smoothed picture, plus a region term: a small network's
judgement of how well the colours to either side fit the arm drawn over the background there. The network also places
the point between offsets and says how surely, so a line yields a mixture of Gaussians, and a share for "not here".
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from armsight.perception.snakes.appearance import NO_LINK
from armsight.perception.snakes.profiles import FEATURES, OFFSETS, REACH, LinePictures, compare, read_profiles
from armsight.values import Array

LEAST_STD = 0.12
"""In steps. The network may widen this by up to one step."""
SURE_SHARE = 0.9
"""A line has found its point if its shares add up to this."""
DOUBTFUL_SHARE = 0.4
"""If fewer of a link's lines find nothing, the link is in place, and their points are hidden or faint."""
_BATCH = 32
"""So many lines are scored at once: a whole number of vectors, whose features stay in the fastest cache."""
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

    def score(self, lines: LinePictures, links: Array, chosen: Array, reaches: tuple[int, ...]) -> Mixture:
        """Say where on each line its point lies.

        Args:
            lines: The lines and their pictures.
            links: Each line's link.
            chosen: The indices of the lines to score. Nothing is found on the others.
            reaches: How many steps from its middle a line is scored. The next is tried if its point is not found,
                nor many others of its link.
        """
        fields = np.zeros((3, OFFSETS, len(links)), np.float32)
        unsure = chosen
        for reach in reaches:
            unsure = _on_doubtful_links(_score(lines, links, unsure, reach, *self._network, fields), chosen, links)
            if not len(unsure):
                break
        return Mixture(*fields.transpose(0, 2, 1))

    @cached_property
    def _network(self) -> tuple[tuple[Array, ...], tuple[Array, ...], float]:
        """Each layer's weights (outputs, inputs) and biases (links, outputs), and the edge term's weight."""
        weights = tuple(np.ascontiguousarray(matrix.T) for matrix in self.weights)
        first, *others = (np.tile(biases, (len(self.link_biases), 1)) for biases in self.biases)
        return weights, (first + self.link_biases, *others), float(self.edge_weight)


@njit(cache=True, nogil=True)
def _on_doubtful_links(unsure: Array, chosen: Array, links: Array) -> Array:
    """Return those of the unsure lines that are at least `DOUBTFUL_SHARE` of their link's chosen ones."""
    balance = np.zeros(NO_LINK)
    for line in chosen:
        balance[links[line]] -= DOUBTFUL_SHARE
    for line in unsure:
        balance[links[line]] += 1
    return np.array([line for line in unsure if balance[links[line]] >= 0], np.int64)


@njit(cache=True, nogil=True)
def _score(
    lines: LinePictures,
    links: Array,
    chosen: Array,
    reach: int,
    weights: tuple[Array, ...],
    biases: tuple[Array, ...],
    edge_weight: float,
    fields: Array,
) -> Array:
    """Fill in the chosen lines' part of a `Mixture`'s fields, and return those whose point is not surely found."""
    is_unsure = np.zeros(len(links), np.bool_)
    batch = np.empty(_BATCH, np.int64)
    for start in range(0, len(chosen), _BATCH):
        for n in range(_BATCH):
            batch[n] = chosen[min(start + n, len(chosen) - 1)]
        features = compare(*read_profiles(lines, batch, reach))
        values = features.reshape(FEATURES, -1)
        for layer in range(len(weights) - 1):
            values = _activate(weights[layer] @ values, biases[layer], links[batch])
        count = min(_BATCH, len(chosen) - start)
        _mix(weights[-1] @ values, biases[-1][0], features[0], edge_weight, batch[:count], fields, is_unsure)
    return np.nonzero(is_unsure)[0]


@njit(cache=True, nogil=True, fastmath=True, forceinline=True)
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


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)
def _mix(
    outputs: Array, biases: Array, edges: Array, edge_weight: float, chosen: Array, fields: Array, is_unsure: Array
) -> None:
    """Turn the last layer's outputs into the chosen lines' part of `fields`, shaped (3, OFFSETS, lines)."""
    offsets, count = edges.shape
    first = (OFFSETS - offsets) // 2
    for n in range(len(chosen)):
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
        is_unsure[line] = total < SURE_SHARE * (1 + total)


@njit(cache=True, inline="always")
def _logistic(value: Any) -> Any:
    """Return `(1 + tanh(value)) / 2`, in a third of the time that tanh takes."""
    return np.float32(1) / (np.float32(1) + np.exp(min(np.float32(-2) * value, np.float32(_MOST_LOG_ODDS))))
