"""Train an ARSOM from joint logs.

The logs are resampled into one sequence of signals (`sequences`), from which varied windows are drawn (`augmentation`).
The map organises itself on those without labels (`som`). The labels then vote for the units that they excite.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from armsight.description.arsom import MOMENTS, TEMPERATURE, Arsom, map_inputs, mismatches, step_moments
from armsight.description.competition import responses
from armsight.description.decoder import BRIEF_TICKS, SHORTEST_TICKS
from armsight.description.features import SAMPLE_S, FeatureExtractor
from armsight.description.signals import JOINTS, SignalScaler
from armsight.description.training.aspects import with_needed_aspects
from armsight.description.training.augmentation import augment
from armsight.description.training.forecaster import train_forecaster
from armsight.description.training.path_units import train_path_units
from armsight.description.training.roughness import with_fitted_roughness
from armsight.description.training.sequences import UNLABELLED, resample_logs, split_log, tracking_errors
from armsight.description.training.som import EPOCHS, AutoregressiveMap
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.values import DEFAULT_PREDICATES, UNKNOWN, Array, Movement, Progress, no_progress

SHAPE = (20, 20)
WINDOWS = 16_000
"""Forty for each unit."""
MAX_PREDICATES = 64
"""With more, a predicate would have too few units for the ways in which it can look."""

_NOVELTY_PERCENTILE = 99
_NOVELTY_MARGIN = 2
"""A mismatch is novel at twice what nearly all training windows stay under."""
_LEAST_NOVELTY_THRESHOLD = 0.3
"""It keeps a map that was taught very little from calling each small variation novel."""
_UNKNOWN_VOTES = 0.05
"""A unit is named Unknown if its windows are labelled less than this share as often as windows are on the whole."""
_HAND_LABELS = ("Grasping", "Releasing")
_HAND_VOTES = 2
"""The hand's movements are brief and matter most, and noise in the opening hides them. Their votes count more."""
_LASTING_S = 0.4
"""A briefer movement is never reported, so it is no successor."""
_SURPRISE_SHARE = 0.2
"""Any movement may come next. So much of the vote goes by how common each is."""


@dataclass(frozen=True, eq=False)
class Demonstration:
    """One recording's joint log, from which movements are learned."""

    times: Array
    """In seconds, shaped (rows,)."""
    joints: Array
    """The joint log at those times, shaped (rows, joints). A row with NaN is a gap."""
    labels: tuple[Movement, ...] | None = None
    """The user's own labels. If no demonstration has any, a rule gives the default predicates."""
    seen: Array | None = None
    """The tracker's estimates at those times, with NaN where it has none. Their errors are added as noise."""


def train_arsom(arm: Arm, demonstrations: Sequence[Demonstration], progress: Progress = no_progress) -> Arsom:
    """Train a map that names and predicts this arm's movements.

    The same demonstrations give the same map. Organising it takes the same time however long they are.

    Args:
        arm: The arm that made the demonstrations.
        demonstrations: Its joint logs, with or without labels.
        progress: Called with the stage and the share of it that is done.

    Raises:
        ArmsightError: The logs have no two rows close in time, or the labels name no logged moment or too many words.
    """
    logs = [log for shown in demonstrations for log in split_log(shown.times, shown.joints, shown.labels or ())]
    if not logs:
        raise ArmsightError(
            "No recording has logged joints for two frames within 1 s, so no movement can be learned. "
            "Teach from a video and its joint log."
        )
    scaler = SignalScaler.from_log(arm, np.concatenate([log.joints for log in logs]))
    has_labels = any(shown.labels is not None for shown in demonstrations)
    sequence = resample_logs(arm, scaler, logs, has_labels)
    errors = _all_tracking_errors(arm, scaler, demonstrations)
    examples = augment(sequence, errors, WINDOWS, np.random.default_rng(0))
    predicates = _vocabulary(examples.labels)

    features = FeatureExtractor.fit(examples.windows, np.array(arm.chain_joints))
    features = with_needed_aspects(features, examples)
    is_usual = ~features.is_outlier(examples.windows)
    inputs = map_inputs(features, examples.windows[is_usual])
    steps = examples.steps[is_usual]

    som, training_errors = _organise(inputs, steps, progress)
    winners, winning_mismatches = som.winner(inputs)
    usual_mismatch = float(np.percentile(winning_mismatches, _NOVELTY_PERCENTILE))
    unit_responses = responses(mismatches(inputs, som.weights), TEMPERATURE)
    next_labels = np.where(examples.is_strong, UNLABELLED, _next_labels(sequence.labels)[examples.rows])
    is_lasting = examples.follows_rule & ~np.isin([*predicates, UNKNOWN], (*_HAND_LABELS, UNKNOWN))
    arsom = Arsom(
        shape=SHAPE,
        scaler=scaler,
        features=features,
        weights=som.weights,
        innovations=som.innovations(steps, winners, np.isin(range(len(arm.joints)), arm.chain_joints)),
        predicates=predicates,
        unit_label_probabilities=_vote(unit_responses, examples.labels[is_usual], predicates),
        novelty_threshold=max(_LEAST_NOVELTY_THRESHOLD, _NOVELTY_MARGIN * usual_mismatch),
        training_errors=training_errors,
        shortest_ticks=np.where(is_lasting, SHORTEST_TICKS, BRIEF_TICKS),
        successors=_successors(som, winners, next_labels[is_usual], predicates),
    )
    return replace(
        with_fitted_roughness(arsom, arm, logs),
        forecaster=train_forecaster(sequence, errors, features),
        path_units=train_path_units(arm, scaler, sequence),
    )


def _all_tracking_errors(arm: Arm, scaler: SignalScaler, demonstrations: Sequence[Demonstration]) -> Array:
    errors = [np.zeros((0, JOINTS.start + len(arm.joints)))]
    for shown in demonstrations:
        if shown.seen is not None:
            errors += tracking_errors(arm, scaler, shown.times, shown.joints, shown.seen)
    return np.concatenate(errors).astype(np.float32)


def _organise(inputs: Array, steps: Array, progress: Progress) -> tuple[AutoregressiveMap, tuple[float, ...]]:
    """Train the map, and give its error after each epoch. Units win by the past steps, and learn the coming one."""
    features = inputs[:, :-MOMENTS]
    targets = np.hstack([features, step_moments(steps)])
    som = AutoregressiveMap(SHAPE, features)
    winners, _ = som.winner(inputs)
    errors = []
    for epoch in range(EPOCHS):
        som.update(targets, winners, epoch, EPOCHS)
        winners, winning_mismatches = som.winner(inputs)
        errors.append(float(winning_mismatches.mean()) ** 0.5)
        progress("Organising the ARSOM", (epoch + 1) / EPOCHS)
    return som, tuple(errors)


def _vocabulary(labels: Array) -> tuple[str, ...]:
    """The predicates that the labels use: the default ones in their usual order, and then the user's own."""
    used = set(map(str, labels)) - {UNLABELLED, UNKNOWN}
    if not used:
        raise ArmsightError(
            "No label names a moment for which joints are logged. Give the labels' times in seconds from the video's "
            "first frame, or remove the labels to get the default predicates."
        )
    if len(used) > MAX_PREDICATES:
        raise ArmsightError(
            f"The labels use {len(used)} different words, but a station learns up to {MAX_PREDICATES}. "
            "Give movements of one kind the same word."
        )
    defaults = [predicate for predicate in DEFAULT_PREDICATES if predicate in used]
    return (*defaults, *sorted(used - set(defaults)))


def _vote(unit_responses: Array, labels: Array, predicates: tuple[str, ...]) -> Array:
    """Each unit's label probabilities, from the windows that excite it. Rare labels count for more."""
    one_hot = _one_hot(labels, predicates)
    counts = one_hot.sum(axis=0).clip(1)
    votes = unit_responses.T @ one_hot * (counts.max() / counts) ** 0.5
    votes[:, :-1] *= np.where(np.isin(predicates, _HAND_LABELS), _HAND_VOTES, 1)
    votes[:, -1] += 1e-9 + _UNKNOWN_VOTES * unit_responses.sum(axis=0) * one_hot.sum() / len(one_hot)
    return votes / votes.sum(axis=1, keepdims=True)


def _next_labels(labels: Array) -> Array:
    """For each row, the next label that differs from its own. Labels that last only a moment are passed over."""
    starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    is_lasting = np.diff(starts, append=len(labels)) * SAMPLE_S >= _LASTING_S
    starts = starts[is_lasting & (labels[starts] != UNLABELLED)]
    starts = starts[labels[starts] != np.append(UNLABELLED, labels[starts])[:-1]]
    return np.append(labels[starts], UNLABELLED)[np.searchsorted(starts, np.arange(len(labels)), side="right")]


def _successors(som: AutoregressiveMap, winners: Array, next_labels: Array, predicates: tuple[str, ...]) -> Array:
    """Each unit's probabilities of the next label, from the windows that it and its neighbours won."""
    one_hot = _one_hot(next_labels, predicates)
    votes = som.pool(one_hot, winners) + _SURPRISE_SHARE * (one_hot.mean(axis=0) + 1e-9)
    return votes / votes.sum(axis=1, keepdims=True)


def _one_hot(labels: Array, predicates: tuple[str, ...]) -> Array:
    return (labels[:, None] == np.array([*predicates, UNKNOWN], object)).astype(float)
