"""The map organises itself, without labels: a MiniSom whose units are AR filters with prototypes."""

import numpy as np
from minisom import MiniSom
from scipy.sparse import csr_array

from armsight.description.arsom import mismatches
from armsight.values import Array

LAST_SIGMA = 0.4
_RIDGE = 1e-3


class AutoregressiveMap(MiniSom):
    """`winner` and `update` take a whole epoch at once, as in Kohonen's batch rule."""

    def __init__(self, shape: tuple[int, int], features: Array) -> None:
        super().__init__(*shape, features.shape[1], sigma=max(shape) / 3, activation_distance=_distance, random_seed=0)
        self.pca_weights_init(features)
        self._weights: Array = np.concatenate([self._weights, np.broadcast_to((0.0, 1.0), (*shape, 2))], axis=2)
        self.shape = shape

    @property
    def weights(self) -> Array:
        return self.get_weights().reshape(np.prod(self.shape), -1)

    def winner(self, stimuli: Array) -> tuple[Array, Array]:
        """Each stimulus's winning unit, and its mismatch."""
        mismatch = self.activate(stimuli)
        winners = mismatch.argmin(axis=1)
        return winners, mismatch[np.arange(len(winners)), winners]

    def update(self, lessons: Array, winners: Array, t: int, max_iteration: int) -> None:
        """Under the neighbourhood kernel, each prototype becomes the mean and each filter the least-squares fit.

        A lesson is a stimulus whose moments end with the step to be predicted.
        """
        sigma = self._sigma * (LAST_SIGMA / self._sigma) ** min(1.0, t / (0.8 * max_iteration))
        means = self.pool(lessons, winners, sigma)
        moments = means[:, -9:].reshape(-1, 3, 3)
        filters = np.linalg.solve(moments[:, :2, :2] + _RIDGE * np.eye(2), moments[:, :2, 2:])[..., 0]
        self._weights = np.hstack([means[:, :-9], filters]).reshape(self._weights.shape)

    def pool(self, values: Array, winners: Array, sigma: float) -> Array:
        """For each unit, the mean of the rows of `values`, weighted by the kernel between it and their winners."""
        kernel = np.array([self.neighborhood(unit, sigma).ravel() for unit in np.ndindex(self.shape)]) + 1e-200
        won = csr_array((np.ones(len(winners)), (winners, np.arange(len(winners)))), (len(kernel), len(winners)))
        return kernel @ (won @ values) / (kernel @ won.sum(axis=1))[:, None]


def _distance(stimuli: Array, weights: Array) -> Array:
    return mismatches(stimuli, weights.reshape(-1, weights.shape[2]))
