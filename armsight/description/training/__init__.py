"""Train an ARSOM from joint logs.

The logs are resampled into one sequence of signals (`sequences`), from which varied windows are drawn (`augmentation`).
The map organises itself on those without labels (`som`). The labels then vote for the units that they excite.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from armsight.description.arsom import MOMENTS, TEMPERATURE, Arsom, map_inputs, mismatches, step_moments
from armsight.description.competition import responses
from armsight.description.decoder import BRIEF_TICKS, LASTING_TICKS, PROGRAMMED_TICKS
from armsight.description.features import TICK_S, FeatureExtractor
from armsight.description.readout import cues
from armsight.description.signals import SignalScaler
from armsight.description.training.aspects import with_needed_aspects
from armsight.description.training.augmentation import augment
from armsight.description.training.forecaster import train_forecaster
from armsight.description.training.noise import tracking_errors
from armsight.description.training.path_units import train_path_units
from armsight.description.training.readout import fit_readout
from armsight.description.training.roughness import with_fitted_roughness
from armsight.description.training.sequences import UNLABELLED, UnbrokenLog, resample_logs, split_log
from armsight.description.training.som import EPOCHS, AutoregressiveMap
from armsight.description.training.successors import with_successors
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
_LEAST_TURNOUT = 0.1
"""If a unit's windows are labelled less than this share as often as all are, the missing votes go to Unknown."""
_HAND_LABELS = ("Grasping", "Releasing")
_HAND_VOTES = 2
"""The hand's movements are brief and matter most, and noise in the opening hides them. Their votes count more."""
_RARITY_POWER = 0.5
"""A user's own word may have been shown only once, so each of its windows counts for this power of its rarity."""
_BRIEF_PERCENTILE = 10
_BRIEF_MARGIN = 0.8
"""A movement may be this share as long as the briefer ones that the user labelled."""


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
    tracks = [(shown.times, shown.joints, shown.seen) for shown in demonstrations if shown.seen is not None]
    errors = tracking_errors(arm, scaler, tracks)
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
    ballots = _ballots(examples.labels[is_usual], predicates, 0 if examples.follows_rule else _RARITY_POWER)
    votes = _vote(unit_responses, ballots)
    shortest_ticks = PROGRAMMED_TICKS if sequence.is_programmed else LASTING_TICKS
    readout = None
    if examples.follows_rule:  # Without the rule's many variations, it would learn the few examples by heart.
        readout = fit_readout(unit_responses @ votes[:, :-1], cues(examples.windows[is_usual]), ballots[:, :-1])
    arsom = Arsom(
        shape=SHAPE,
        scaler=scaler,
        features=features,
        weights=som.weights,
        innovations=som.innovations(steps, winners, np.isin(range(len(arm.joints)), arm.chain_joints)),
        predicates=predicates,
        unit_label_probabilities=votes,
        novelty_threshold=max(_LEAST_NOVELTY_THRESHOLD, _NOVELTY_MARGIN * usual_mismatch),
        training_errors=training_errors,
        shortest_ticks=shortest_ticks if examples.follows_rule else _shortest_ticks(logs),
        readout=readout,
    )
    arsom = replace(
        with_fitted_roughness(arsom, arm, logs),
        forecaster=train_forecaster(sequence, errors, features),
        path_units=train_path_units(arm, scaler, sequence),
    )
    return with_successors(arsom, examples, sequence.labels)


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


def _shortest_ticks(logs: Sequence[UnbrokenLog]) -> int:
    """The fewest ticks that a movement with one of the user's own words is to last."""
    seconds = [(label.end or log.times[-1]) - label.start for log in logs for label in log.labels]
    ticks = _BRIEF_MARGIN * np.percentile(seconds, _BRIEF_PERCENTILE) / TICK_S
    return int(np.clip(ticks, BRIEF_TICKS, LASTING_TICKS))


def _ballots(labels: Array, predicates: tuple[str, ...], rarity_power: float) -> Array:
    """Each window's weight under its label, shaped (windows, labels). One that has no label has none."""
    one_hot = (labels[:, None] == np.array([*predicates, UNKNOWN], object)).astype(np.float32)
    counts = one_hot.sum(axis=0).clip(1)
    weights = np.where(np.isin([*predicates, UNKNOWN], _HAND_LABELS), _HAND_VOTES, 1)
    return one_hot * weights * (counts.max() / counts) ** rarity_power


def _vote(unit_responses: Array, ballots: Array) -> Array:
    """Each unit's label probabilities, from the windows that excite it."""
    votes = unit_responses.T @ ballots
    usual = unit_responses.sum(axis=0) * ballots.any(axis=1).mean()
    votes[:, -1] += 1e-9 + (_LEAST_TURNOUT * usual - votes.sum(axis=1)).clip(0)
    return votes / votes.sum(axis=1, keepdims=True)
