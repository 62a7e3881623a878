"""Which further aspects of a movement the user's words depend on: "left" needs the heading, "at the bin" the place."""

from dataclasses import replace

import numpy as np

from armsight.description.features import ASPECTS, SAMPLE_S, Features
from armsight.description.training.augmentation import Replays
from armsight.description.training.sequences import UNLABELLED
from armsight.values import Array

_EXAMPLES, _NEIGHBOURS = 2000, 9
_APART_S = 2.0
_LEAST_GAIN, _LEAST_SHARE = 0.05, 0.3


def with_needed_aspects(features: Features, replays: Replays) -> Features:
    """Add aspects, the most telling first, while each removes a good part of the confusion between the words."""
    chosen = np.flatnonzero(replays.words != UNLABELLED)[:_EXAMPLES]
    if replays.by_rule or len(chosen) <= _NEIGHBOURS:
        return features
    windows, words = replays.windows[chosen], np.unique(replays.words[chosen], return_inverse=True)[1]
    too_near = np.abs(np.subtract.outer(replays.rows[chosen], replays.rows[chosen])) < _APART_S / SAMPLE_S
    confusion = _confusion(features.of(windows), words, too_near)
    while confusion > _LEAST_GAIN and len(features.aspects) < len(ASPECTS):
        trials = [replace(features, aspects=(*features.aspects, new)) for new in ASPECTS if new not in features.aspects]
        confusions = [_confusion(trial.of(windows), words, too_near) for trial in trials]
        if confusion - min(confusions) < max(_LEAST_GAIN, _LEAST_SHARE * confusion):
            break
        features, confusion = trials[np.argmin(confusions)], min(confusions)
    return features


def _confusion(points: Array, words: Array, too_near: Array) -> float:
    """How often a word's nearest neighbours from other moments have another word, on average over the words."""
    distances = np.where(too_near, np.inf, (points**2).sum(axis=1) - 2 * points @ points.T)
    neighbours = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    wrong = (words[neighbours] != words[:, None]).mean(axis=1)
    return float(np.mean(np.bincount(words, wrong) / np.bincount(words)))
