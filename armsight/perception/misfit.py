"""Widen a posture's covariance by as much as the model fails to fit the picture.

The chain fit's own covariance holds only if the model is right. A link with less support than in teaching is hidden, or
is not where the chain can put it, and what it does match may be chance. We therefore take each link's place in the
picture to be in doubt by some pixels: by its own misfit, and by a share of the worst link's, because a link that is out
of place draws the others with it and may itself fit well. Those doubts are then carried to the joints.
"""

import numpy as np

from armsight.perception.senses import Senses
from armsight.perception.snakes import Fit
from armsight.values import Array

USUAL_LOSS = 0.05
"""Any link may lack this share of its taught support, and two deviations of sampling besides."""
TOTAL_LOSS = 0.5
"""A link that lacks this much more does not fit at all."""
OWN_PX, SHARED_PX = 6.0, 3.0
"""The doubt of such a link's place, and the doubt that it casts on the others'."""
FINEST_PX = 0.2
FEWEST_POINTS = 6
FADING_S = 0.5
"""The track carries an error on after the picture that caused it."""


class Misfit:
    def __init__(self, senses: Senses) -> None:
        self._usual = senses.norms.link_support
        self._habit = senses.habits.precision
        self._time = -np.inf
        self._links = np.zeros(len(self._usual))

    @property
    def worst(self) -> float:
        """From 0, where every link fits as in teaching, to 1."""
        return float(self._links.max())

    def observe(self, fit: Fit, time: float) -> None:
        """Take a frame's fit."""
        support, counts = fit.link_support(len(self._usual))
        sampling = np.sqrt((1 - self._usual) / (self._usual * counts.clip(1)))
        loss = 1 - support / self._usual - USUAL_LOSS - 2 * sampling
        now = (counts >= FEWEST_POINTS) * (loss / TOTAL_LOSS).clip(0, 1)
        self._links = np.maximum(now, self._links - (time - self._time) / FADING_S * self._links.clip(0.2))
        self._time = time

    def covariance(self, fit: Fit, doubt_px: float = 0.0) -> Array:
        """What to add to the joints' covariance. `doubt_px` is a doubt of every link's place that has other causes."""
        if not (self.worst or doubt_px):
            return np.zeros_like(self._habit)
        variances = (OWN_PX * self._links) ** 2 + (SHARED_PX * self.worst) ** 2 + doubt_px**2
        return self._posterior(fit, variances + FINEST_PX**2) - self._posterior(fit, 0 * variances + FINEST_PX**2)

    def _posterior(self, fit: Fit, variances: Array) -> Array:
        """Of the joints, if each link were one measurement in the picture's plane, with these variances."""
        links = fit.outline.links
        weights = 2 / (np.bincount(links)[links].clip(FEWEST_POINTS) * variances[links])
        return np.linalg.inv((fit.jacobian.T * weights) @ fit.jacobian + self._habit)
