"""Monte Carlo sequential importance sampling."""

import numpy as np

from armsight.errors import ArmsightError
from armsight.servo.estimators.estimator import Estimator
from armsight.values import Array

MAX_PARTICLES = 1000
DRIFT = 0.08
"""The relative deviation of a particle after one radian of travel."""


class Sampling(Estimator):
    """Each particle is a whole map. It drifts as G (I + E), and is weighted by N(ds - G dq; 0, R); G is their mean.

    A drift E that mixes the columns leaves the map's weak directions weak, which plain additive noise would not.
    When the effective sample size falls under half, the particles are resampled.
    """

    def __init__(self, particles: int, seed: int) -> None:
        if not 2 <= particles <= MAX_PARTICLES:
            raise ArmsightError(f"{particles} particles were asked for. Choose 2 to {MAX_PARTICLES}.")
        self._count = particles
        self._rng = np.random.default_rng(seed)

    def start(self, jacobian: Array, joints: Array, noise_px: float) -> None:
        """Begin with every particle at the probed map."""
        super().start(jacobian, joints, noise_px)
        self._particles = np.repeat(jacobian[None], self._count, axis=0)
        self._even_weights()

    def update(self, step: Array, change: Array) -> None:
        """Drift and weigh the particles, and resample them systematically if they have degenerated."""
        self._particles = self._drifted(self._particles, step)
        self._weigh(step, change)
        self._average()
        if self._degenerate():
            marks = (self._rng.random() + np.arange(self._count)) / self._count
            survivors = np.searchsorted(self._weights.cumsum(), marks).clip(max=self._count - 1)
            self._particles = self._particles[survivors]
            self._even_weights()

    def _drifted(self, particles: Array, step: Array) -> Array:
        deviation = DRIFT * (step @ step) ** 0.25
        return particles + particles @ self._rng.normal(0, deviation, (len(particles), len(step), len(step)))

    def _even_weights(self) -> None:
        self._weights = np.full(self._count, 1 / self._count)

    def _weigh(self, step: Array, change: Array) -> None:
        misses = np.square(self._particles @ step - change).sum(axis=1)
        scores = np.log(self._weights + 1e-300) - misses / (4 * self.noise_px**2)
        weights = np.exp(scores - scores.max())
        self._weights = weights / weights.sum()

    def _average(self) -> None:
        self.jacobian = (self._weights @ self._particles.reshape(self._count, -1)).reshape(self.jacobian.shape)

    def _degenerate(self) -> bool:
        effective_count = 1 / (self._weights @ self._weights)
        return bool(effective_count < self._count / 2)
