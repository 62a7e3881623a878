"""Train the forecaster: organise its units by phase, and fit each unit's filter to the histories that it responds to.

A matrix has many weights, and teaching shows few movements. So a filter is fitted in three stages, each a ridge
correction to the one before: taps that all units and joints share, taps that one unit's joints share, and its matrix.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from armsight.description.competition import responses
from armsight.description.features import SAMPLES_A_TICK, FeatureExtractor
from armsight.description.forecaster import (
    HISTORY_S,
    HORIZONS_S,
    LAGS,
    LEAST_RESPONSE,
    Forecaster,
    filter_inputs,
    phases,
)
from armsight.description.signals import JOINTS
from armsight.description.training.augmentation import draw_rows
from armsight.description.training.noise import TrackingErrors, tracker_noise
from armsight.description.training.sequences import SignalSequence, windows
from armsight.description.training.som import BatchMap
from armsight.values import Array

SHAPE = (12, 12)
HISTORIES = 7000
SPEED_FACTOR = 1.25
"""A history is played up to this much faster or slower."""

_JITTER_SHARE = 0.15
"""Where the tracker's own errors are known, little is added to them. Filters that expect noise react late."""
_TEMPERATURE_SHARE = 0.5
"""Of the winners' mean mismatch."""
_TAP_RIDGE = 0.003
_MATRIX_RIDGE = 0.3
"""Each is a share of what a unit's histories would give a typical step."""
_LEAST_STEP = 1e-3
"""The typical step of an arm that was only shown at rest."""
_SMALL_MISS = 0.3
"""A history counts inversely to its miss, down to this share of the mean. Filters then aim at the likeliest sequel."""
_POOLED_SHARE = 0.15
"""This much of a unit's variances is the whole map's, since the unit saw only a few movements."""
_COVERED = 0.95
"""The share of held-out errors that lie within two standard deviations."""
_POSTURE_NOVELTY = 1.5
"""An unusual value of a joint counts this many times as much as an unusual step, of which there are several."""
_FAMILIAR = 0.99
"""The share of the taught histories whose novelty is under 1."""
_FAMILIAR_SAMPLE = 500


def train_forecaster(sequence: SignalSequence, errors: TrackingErrors, features: FeatureExtractor) -> Forecaster:
    """Train it on a sequence."""
    rows, histories, changes = _examples(sequence, errors)
    phase = phases(features, histories).astype(np.float32)
    som = BatchMap.organised(SHAPE, phase)
    winners, mismatches = som.winner(phase)
    temperature = _TEMPERATURE_SHARE * float(mismatches.mean())
    shares = responses(som.activate(phase), temperature)
    shares *= shares >= np.minimum(LEAST_RESPONSE, shares.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    inputs = filter_inputs(histories).astype(float)

    misses = _held_out_misses(shares, inputs, changes, rows < np.median(rows), features.chain)
    sizes = np.linalg.norm(misses[..., features.chain], axis=2).mean(axis=1)
    weights = 1 / sizes.clip(_SMALL_MISS * sizes.mean())
    filters, offsets = _fit(shares * (weights / weights.mean())[:, None], inputs, changes, features.chain)

    means = som.pool(inputs, winners)
    variances = som.pool((inputs - means[winners]) ** 2, winners)
    stds = np.sqrt(variances + _POOLED_SHARE * inputs.var(axis=0) + _LEAST_STEP**2)
    stds[:, -changes.shape[2] :] /= _POSTURE_NOVELTY
    forecaster = Forecaster(
        prototypes=som.weights,
        temperature=temperature,
        filters=filters.astype(np.float32),
        offsets=offsets.astype(np.float32),
        covariances=_covariances(shares, misses).astype(np.float32),
        input_means=means,
        input_stds=stds,
    )
    familiar = np.quantile(forecaster.novelty(histories[:_FAMILIAR_SAMPLE]), _FAMILIAR)
    return replace(forecaster, input_stds=familiar * forecaster.input_stds)


def _examples(sequence: SignalSequence, errors: TrackingErrors) -> tuple[Array, Array, Array]:
    """Draw rows, their histories as a tracker would see them, and the true changes: (histories, horizons, joints)."""
    random = np.random.default_rng(0)
    rows = draw_rows(sequence, HISTORIES, random)
    speeds = SPEED_FACTOR ** random.uniform(-1, 1, HISTORIES)
    clean = windows(sequence.signals, rows, speeds, HISTORY_S)
    noise = tracker_noise(errors, clean, random, _JITTER_SHARE if len(errors.windows) else 1)
    histories = clean + noise[:, ::SAMPLES_A_TICK]
    futures = windows(sequence.signals[:, JOINTS], rows, speeds, HORIZONS_S)
    return rows, histories, futures - histories[:, -1:, JOINTS]


def _fit(shares: Array, inputs: Array, changes: Array, chain: Array) -> tuple[Array, Array]:
    """Fit each unit's filter and offset, with each history weighted by its share, shaped (histories, units)."""
    count, _, joints = changes.shape
    steps = inputs[:, :-joints].reshape(count, len(LAGS), joints)
    typical_step = max(_LEAST_STEP, float(np.sqrt(np.mean(steps[:, 0] ** 2))))
    power = typical_step**2 * count / shares.shape[1]
    taps = _taps(shares, steps[..., chain], changes[..., chain], _TAP_RIDGE * power)
    filters = np.zeros((len(taps), inputs.shape[1], changes[0].size))
    filters[:, :-joints] = np.kron(taps, np.eye(joints))

    centre = inputs.mean(axis=0)
    centred = np.column_stack([inputs - centre, np.full(count, typical_step)])
    ridge = _MATRIX_RIDGE * power * np.eye(centred.shape[1])
    offsets = np.zeros_like(filters[:, 0])
    for unit, unit_shares in enumerate(shares.T):
        own = np.flatnonzero(unit_shares)
        weighted = centred[own].T * unit_shares[own]
        left = changes.reshape(count, -1)[own] - inputs[own] @ filters[unit]
        correction = np.linalg.solve(weighted @ centred[own] + ridge, weighted @ left)
        filters[unit] += correction[:-1]
        offsets[unit] = typical_step * correction[-1] - centre @ correction[:-1]
    return filters, offsets


def _taps(shares: Array, steps: Array, changes: Array, ridge: float) -> Array:
    """Fit the weights on a joint's own steps that serve all joints alike: (units, lags, horizons)."""
    moments = steps @ np.concatenate([steps, changes], axis=1).swapaxes(1, 2)
    pooled = (csr_array(shares.T) @ moments.reshape(len(steps), -1)).reshape(-1, *moments.shape[1:])
    squares = pooled[..., : len(LAGS)]
    products = pooled[..., len(LAGS) :]
    penalty = ridge * np.eye(len(LAGS))
    common = np.linalg.solve(squares.sum(axis=0) + penalty, products.sum(axis=0))
    return common + np.linalg.solve(squares + penalty, products - squares @ common)


def _held_out_misses(shares: Array, inputs: Array, changes: Array, is_early: Array, chain: Array) -> Array:
    """Forecast each half of the teaching with filters that were fitted to the other, and return the errors."""
    misses = -changes.reshape(len(changes), -1).astype(float)
    for is_held_out in (is_early, ~is_early):
        filters, offsets = _fit(shares * ~is_held_out[:, None], inputs, changes, chain)
        for unit, unit_shares in enumerate(shares.T):
            own = np.flatnonzero(unit_shares * is_held_out)
            misses[own] += unit_shares[own, None] * (inputs[own] @ filters[unit] + offsets[unit])
    return misses.reshape(changes.shape)


def _covariances(shares: Array, misses: Array) -> Array:
    """Pool the misses for each unit, and widen them until `_COVERED` of each joint's lie within two deviations."""
    by_unit = csr_array(shares.T)
    products = (misses[..., None] * misses[..., None, :]).reshape(len(misses), -1)
    own = by_unit @ products / by_unit.sum(axis=1).clip(1)[:, None]
    pooled = (1 - _POOLED_SHARE) * own + _POOLED_SHARE * products.mean(axis=0)
    covariances = pooled.reshape(-1, *misses.shape[1:], misses.shape[2])
    variances = np.tensordot(shares, np.einsum("uhjj->uhj", covariances), 1)
    factors = np.quantile(np.abs(misses) / np.sqrt(variances), _COVERED, axis=0) / 2
    return covariances * factors[..., None] * factors[:, None]
