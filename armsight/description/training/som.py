"""Organise units without labels, as a self-organising map (SOM)."""

from typing import Self

import numpy as np
from minisom import MiniSom
from scipy.sparse import csr_array

from armsight.description.arsom import MOMENTS, STEPS, TAPS, mismatches
from armsight.description.competition import squared_distances
from armsight.values import Array

EPOCHS = 20
FIRST_SIGMAS = 3
"""At first the map is only this many neighbourhood widths across, so that it is ordered as a whole."""
LAST_SIGMA = 0.4
"""The neighbourhood's last width, in units. Each unit then learns almost from its own windows alone."""
_SHRINKING_SHARE = 0.8
"""The neighbourhood shrinks for this share of the epochs. The rest let the units settle."""
_CONSTANT_VELOCITY = (0.0, 1.0)
"""The taps with which every filter starts."""
_RIDGE = 1e-3
"""It keeps the filter of a resting unit from fitting noise."""
_INNOVATION_SIGMA = 1.0
"""A covariance needs more windows than one unit wins, so its neighbours' count too."""
_INNOVATION_FLOOR_SHARE = 0.05
"""Each joint gets this share of the mean variance, so that one that never moved in teaching can still be followed."""
_LEAST_INNOVATION = 1e-6


class BatchMap(MiniSom):
    """A MiniSom whose `winner` and `update` take a whole epoch at once, as in Kohonen's batch rule.

    The prototypes start on the principal plane of `features`, which are shaped (windows, features).
    """

    def __init__(self, shape: tuple[int, int], features: Array) -> None:
        super().__init__(*shape, features.shape[1], sigma=max(shape) / FIRST_SIGMAS, random_seed=0)
        self.pca_weights_init(features)
        self._weights: Array
        self.shape = shape

    @classmethod
    def organised(cls, shape: tuple[int, int], features: Array) -> Self:
        """Make a map, and train it on these features."""
        som = cls(shape, features)
        for epoch in range(EPOCHS):
            som.update(features, som.winner(features)[0], epoch, EPOCHS)
        return som

    @property
    def weights(self) -> Array:
        """A row for each unit."""
        return self.get_weights().reshape(np.prod(self.shape), -1)

    def activate(self, inputs: Array) -> Array:
        """Compute each input's mismatch with each unit, shaped (inputs, units)."""
        return squared_distances(inputs, self.weights)

    def winner(self, inputs: Array) -> tuple[Array, Array]:
        """Find each input's winning unit, and that unit's mismatch."""
        mismatch = self.activate(inputs)
        winners = mismatch.argmin(axis=1)
        return winners, mismatch[np.arange(len(winners)), winners]

    def update(self, targets: Array, winners: Array, t: int, max_iteration: int) -> None:
        """Fit each unit to the windows that were won near it.

        Args:
            targets: What the units learn from each window.
            winners: The unit that won each of them.
            t: The epoch, from 0.
            max_iteration: The number of epochs.
        """
        shrunk = min(1.0, t / (_SHRINKING_SHARE * max_iteration))
        sigma = self._sigma * (LAST_SIGMA / self._sigma) ** shrunk
        self._weights = self._fitted(self.pool(targets, winners, sigma)).reshape(self._weights.shape)

    def pool(self, values: Array, winners: Array, sigma: float = LAST_SIGMA) -> Array:
        """For each unit, the mean of the rows of `values`, weighted by the kernel between it and their winners."""
        places = np.array(list(np.ndindex(self.shape)), float)
        kernel = np.exp(-squared_distances(places, places) / (2 * sigma**2))
        kernel += 1e-200  # A unit that is far from every winner still gets a mean.
        count = len(winners)
        won = csr_array((np.ones(count), (winners, np.arange(count))), shape=(len(kernel), count))
        return kernel @ (won @ values) / (kernel @ won.sum(axis=1))[:, None]

    def _fitted(self, means: Array) -> Array:
        return means


class AutoregressiveMap(BatchMap):
    """A map whose units each have an AR filter after their prototype. A filter is a least-squares fit.

    Its targets are inputs whose moments end with the step that is to be predicted.
    """

    def __init__(self, shape: tuple[int, int], features: Array) -> None:
        super().__init__(shape, features)
        filters = np.broadcast_to(_CONSTANT_VELOCITY, (*shape, TAPS))
        self._weights = np.concatenate([self._weights, filters], axis=2)

    def activate(self, inputs: Array) -> Array:
        """Compute each input's mismatch with each unit, shaped (inputs, units)."""
        return mismatches(inputs, self.weights)

    def innovations(self, steps: Array, winners: Array, in_chain: Array) -> Array:
        """Estimate the covariance of each filter's error, shaped (units, joints, joints).

        Half is the unit's own and half the whole map's, because any movement can give way to any other. The hand is
        kept independent of the chain, or an arm that stops would be presumed to grasp.

        Args:
            steps: Three steps of each window, shaped (windows, 3, joints).
            winners: The unit that won each window.
            in_chain: A mask of the joints that move the tool.
        """
        predicted = np.einsum("nk,nkj->nj", self.weights[winners, -TAPS:], steps[:, :TAPS])
        errors = steps[:, TAPS] - predicted
        count = errors.shape[1]
        products = (errors[:, :, None] * errors[:, None]).reshape(-1, count**2)
        own = self.pool(products, winners, _INNOVATION_SIGMA).reshape(-1, count, count)
        whole = errors.T @ errors / len(errors)
        are_related = np.equal.outer(in_chain, in_chain)
        floor = _INNOVATION_FLOOR_SHARE * np.trace(whole) / count + _LEAST_INNOVATION
        return are_related * (own + whole) / 2 + floor * np.eye(count)

    def _fitted(self, means: Array) -> Array:
        moments = means[:, -MOMENTS:].reshape(-1, STEPS, STEPS)
        filters = np.linalg.solve(moments[:, :TAPS, :TAPS] + _RIDGE * np.eye(TAPS), moments[:, :TAPS, TAPS:])[..., 0]
        return np.hstack([means[:, :-MOMENTS], filters])
