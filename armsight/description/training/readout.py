"""Fit the read-out by multinomial logistic regression, with the units' vote as its offset."""

import numpy as np
from scipy.optimize import minimize

from armsight.description.readout import read_out
from armsight.values import Array

_RIDGE = 1e-4
"""It keeps the weights finite where the labels part cleanly."""
_ITERATIONS = 40
_CURVATURE = 0.1
"""About p (1 - p) for a word's probability p. It only scales the steps."""


def fit_readout(votes: Array, cues: Array, targets: Array) -> Array:
    """Find the weights, shaped (cues, predicates), that make the labels most probable.

    Args:
        votes: The units' vote for each window, shaped (windows, predicates).
        cues: Shaped (windows, cues).
        targets: Shaped like `votes`. A window's row has its weight under its label, and zeros elsewhere.
    """
    targets = targets / targets.sum()
    shares = targets.sum(axis=1, keepdims=True)
    # The cues are much alike, so the search runs on whitened ones, where it needs far fewer steps.
    curvature = _CURVATURE * cues.T @ (shares * cues) + _RIDGE * np.eye(cues.shape[1])
    unwhiten = np.linalg.inv(np.linalg.cholesky(curvature)).T

    def loss(whitened: Array) -> tuple[float, Array]:
        weights = unwhiten @ whitened.reshape(len(unwhiten), -1)
        probabilities = read_out(votes, cues, weights)
        value = _RIDGE / 2 * (weights**2).sum() - (targets * np.log(probabilities + 1e-30)).sum()
        gradient = _RIDGE * weights + cues.T @ (shares * probabilities - targets)
        return value, (unwhiten.T @ gradient).ravel()

    start = np.zeros(cues.shape[1] * votes.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    return unwhiten @ found.x.reshape(len(unwhiten), -1)
