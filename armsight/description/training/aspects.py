"""Select the optional features that a user's labels need: "left" needs the heading, and "at the bin" the place."""

from dataclasses import replace

import numpy as np

from armsight.description.features import ASPECTS, SAMPLE_S, FeatureExtractor
from armsight.description.training.augmentation import TrainingWindows
from armsight.description.training.sequences import UNLABELLED
from armsight.values import Array

_MOST_WINDOWS = 2000
"""Each is compared with each, so more would be slow."""
_NEIGHBOURS = 9
_APART_S = 2.0
"""Windows that are closer in time show the same movement, and would agree whatever the features."""
_LEAST_GAIN = 0.05
_LEAST_RELATIVE_GAIN = 0.3
"""An aspect must lower the error rate by both of these, since each one spreads the map's units more thinly."""


def with_needed_aspects(features: FeatureExtractor, examples: TrainingWindows) -> FeatureExtractor:
    """Add aspects by forward selection, for as long as each clearly helps a nearest-neighbour classifier."""
    chosen = np.flatnonzero(examples.labels != UNLABELLED)[:_MOST_WINDOWS]
    if examples.follows_rule or len(chosen) <= _NEIGHBOURS:
        return features
    windows = examples.windows[chosen]
    rows = examples.rows[chosen]
    _, classes = np.unique(examples.labels[chosen], return_inverse=True)
    is_too_near = np.abs(np.subtract.outer(rows, rows)) < _APART_S / SAMPLE_S

    error = _error_rate(features.extract(windows), classes, is_too_near)
    while error > _LEAST_GAIN and len(features.aspects) < len(ASPECTS):
        unused = [aspect for aspect in ASPECTS if aspect not in features.aspects]
        trials = [replace(features, aspects=(*features.aspects, aspect)) for aspect in unused]
        errors = [_error_rate(trial.extract(windows), classes, is_too_near) for trial in trials]
        if error - min(errors) < max(_LEAST_GAIN, _LEAST_RELATIVE_GAIN * error):
            break
        features = trials[np.argmin(errors)]
        error = min(errors)
    return features


def _error_rate(points: Array, classes: Array, is_too_near: Array) -> float:
    """How often a point's nearest neighbours from other moments are of another class, averaged over the classes."""
    # These are the squared distances, less a constant for each row.
    distances = np.where(is_too_near, np.inf, (points**2).sum(axis=1) - 2 * points @ points.T)
    neighbours = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    wrong_shares = (classes[neighbours] != classes[:, None]).mean(axis=1)
    return float(np.mean(np.bincount(classes, wrong_shares) / np.bincount(classes)))
