"""Teach an ARSOM: replay the logs, let the map organise itself, and then name its units."""

from collections.abc import Sequence

import numpy as np

from armsight.description.arsom import Arsom, mismatches, responses, step_moments, stimuli
from armsight.description.features import Features
from armsight.description.training.aspects import with_needed_aspects
from armsight.description.training.augmentation import replay
from armsight.description.training.roughness import with_fitted_roughness
from armsight.description.training.sequences import UNLABELLED, Demonstration, record
from armsight.description.training.som import AutoregressiveMap
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.values import DEFAULT_PREDICATES, UNKNOWN, Array, Progress, no_progress

__all__ = ["Demonstration", "train_arsom"]

SHAPE, REPLAYS, EPOCHS = (20, 20), 16_000, 20
MAX_PREDICATES = 64
LEAST_FAMILIAR = 0.3


def train_arsom(arm: Arm, demonstrations: Sequence[Demonstration], progress: Progress = no_progress) -> Arsom:
    """The same demonstrations give the same ARSOM. The map costs the same however long they are."""
    tape = record(arm, demonstrations)
    replays = replay(tape, REPLAYS, np.random.default_rng(0))
    predicates = _vocabulary(replays.words)
    features = with_needed_aspects(Features.scaled_to(replays.windows, np.array(arm.chain_joints)), replays)
    usual = ~features.finds_strange(replays.windows)
    shown, steps, words = stimuli(features, replays.windows[usual]), replays.steps[usual], replays.words[usual]
    lessons = np.hstack([shown[:, :-9], step_moments(steps)])

    som = AutoregressiveMap(SHAPE, shown[:, :-9])
    winners, mismatch = som.winner(shown)
    errors = []
    for epoch in range(EPOCHS):
        som.update(lessons, winners, epoch, EPOCHS)
        winners, mismatch = som.winner(shown)
        errors.append(float(mismatch.mean()) ** 0.5)
        progress("Organising the ARSOM", (epoch + 1) / EPOCHS)

    innovations = _innovations(som, steps, winners, np.isin(range(len(arm.joints)), arm.chain_joints))
    names = _names(responses(mismatches(shown, som.weights)), words, predicates)
    familiar = max(LEAST_FAMILIAR, 2 * float(np.percentile(mismatch, 99)))
    arsom = Arsom(SHAPE, tape.gauge, features, som.weights, innovations, predicates, names, familiar, tuple(errors))
    return with_fitted_roughness(arsom, arm, demonstrations)


def _vocabulary(words: Array) -> tuple[str, ...]:
    used = set(map(str, words)) - {UNLABELLED, UNKNOWN}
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
    return (*(word for word in DEFAULT_PREDICATES if word in used), *sorted(used - set(DEFAULT_PREDICATES)))


def _names(shares: Array, words: Array, predicates: tuple[str, ...]) -> Array:
    """Labelled replays vote for the units that they excite; rare words count for more. Few votes mean Unknown."""
    ballots = (words[:, None] == np.array([*predicates, UNKNOWN], object)).astype(float)
    counts = ballots.sum(axis=0).clip(1)
    votes = shares.T @ ballots * (counts.max() / counts) ** 0.5
    votes[:, -1] += 1e-9 + 0.05 * shares.sum(axis=0) * ballots.sum() / len(ballots)
    return votes / votes.sum(axis=1, keepdims=True)


def _innovations(som: AutoregressiveMap, steps: Array, winners: Array, in_chain: Array) -> Array:
    """Half each unit's own and half the whole map's, because any movement can give way to any other.

    The hand is kept apart from the chain, or an arm that stops would be presumed to grasp.
    """
    errors = steps[:, 2] - np.einsum("nk,nkj->nj", som.weights[winners, -2:], steps[:, :2])
    count = errors.shape[1]
    own = som.pool((errors[:, :, None] * errors[:, None]).reshape(-1, count**2), winners, 1.0).reshape(-1, count, count)
    whole = errors.T @ errors / len(errors)
    related = np.equal.outer(in_chain, in_chain)
    return related * (own + whole) / 2 + (0.05 * np.trace(whole) / count + 1e-6) * np.eye(count)
