"""Organise the map without labels: a self-organising map (SOM) whose units are AR filters with prototypes."""

import numpy as np
from minisom import MiniSom
from scipy.sparse import csr_array

from armsight.description.arsom import MOMENTS, STEPS, TAPS, mismatches
from armsight.values import Array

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


class AutoregressiveMap(MiniSom):
    """A MiniSom whose `winner` and `update` take a whole epoch at once, as in Kohonen's batch rule.

    The prototypes start on the principal plane of `features`, which are shaped (windows, features).
    """

    def __init__(self, shape: tuple[int, int], features: Array) -> None:
        sigma = max(shape) / FIRST_SIGMAS
        super().__init__(*shape, features.shape[1], sigma=sigma, activation_distance=_distance, random_seed=0)
        self.pca_weights_init(features)
        filters = np.broadcast_to(_CONSTANT_VELOCITY, (*shape, TAPS))
        self._weights: Array = np.concatenate([self._weights, filters], axis=2)
        self.shape = shape

    @property
    def weights(self) -> Array:
        """Each unit's prototype and filter, shaped (units, features + 2)."""
        return self.get_weights().reshape(np.prod(self.shape), -1)

    def winner(self, inputs: Array) -> tuple[Array, Array]:
        """Find each input's winning unit, and that unit's mismatch."""
        mismatch = self.activate(inputs)
        winners = mismatch.argmin(axis=1)
        return winners, mismatch[np.arange(len(winners)), winners]

    def update(self, targets: Array, winners: Array, t: int, max_iteration: int) -> None:
        """Make each prototype the mean, and each filter the least-squares fit, of the windows won near its unit.

        Args:
            targets: Inputs whose moments end with the step that is to be predicted.
            winners: The unit that won each of them.
            t: The epoch, from 0.
            max_iteration: The number of epochs.
        """
        shrunk = min(1.0, t / (_SHRINKING_SHARE * max_iteration))
        sigma = self._sigma * (LAST_SIGMA / self._sigma) ** shrunk
        means = self._pool(targets, winners, sigma)
        prototypes = means[:, :-MOMENTS]
        moments = means[:, -MOMENTS:].reshape(-1, STEPS, STEPS)
        filters = np.linalg.solve(moments[:, :TAPS, :TAPS] + _RIDGE * np.eye(TAPS), moments[:, :TAPS, TAPS:])[..., 0]
        self._weights = np.hstack([prototypes, filters]).reshape(self._weights.shape)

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
        own = self._pool(products, winners, _INNOVATION_SIGMA).reshape(-1, count, count)
        whole = errors.T @ errors / len(errors)
        are_related = np.equal.outer(in_chain, in_chain)
        floor = _INNOVATION_FLOOR_SHARE * np.trace(whole) / count + _LEAST_INNOVATION
        return are_related * (own + whole) / 2 + floor * np.eye(count)

    def _pool(self, values: Array, winners: Array, sigma: float) -> Array:
        """For each unit, the mean of the rows of `values`, weighted by the kernel between it and their winners."""
        kernel = np.array([self.neighborhood(unit, sigma).ravel() for unit in np.ndindex(self.shape)])
        kernel += 1e-200  # A unit that is far from every winner still gets a mean.
        count = len(winners)
        won = csr_array((np.ones(count), (winners, np.arange(count))), shape=(len(kernel), count))
        return kernel @ (won @ values) / (kernel @ won.sum(axis=1))[:, None]


def _distance(inputs: Array, weights: Array) -> Array:
    return mismatches(inputs, weights.reshape(-1, weights.shape[2]))
