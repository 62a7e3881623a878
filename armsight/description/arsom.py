"""The trained ARSOM: a grid of units that compete for each window of the arm's movement.

A unit has a *prototype*, which is the features of the movement that it stands for, and an autoregressive (AR) filter,
`next step = a * step before last + b * last step`, which continues that movement. Its weights are the prototype and
then a and b. An *input* is a window's features and then the moments of its last three steps, from which any filter's
error follows. The unit with the least *mismatch* wins: the distance from its prototype plus the error of its filter.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from armsight.description.competition import responses
from armsight.description.decoder import LeadDecoder, StickyDecoder
from armsight.description.features import SAMPLES_A_TICK, FeatureExtractor
from armsight.description.forecaster import Forecaster
from armsight.description.link_arsom import PathUnits
from armsight.description.readout import cues, read_out
from armsight.description.signals import JOINTS, SignalScaler
from armsight.values import UNKNOWN, Array

TAPS = 2
"""The number of earlier steps from which a filter predicts the next."""
STEPS = TAPS + 1
MOMENTS = STEPS**2

AR_WEIGHT = 0.05
"""What the filter's error counts for beside the prototype. Alone, it tells movements apart poorly."""
TEMPERATURE = 0.02
"""A unit whose mismatch exceeds the winner's by this much responds 1/e times as strongly."""
_RESTING_POWER = 1e-3
"""Steps whose squares sum to less than this are mostly noise, and are not magnified."""
_NOVELTY_POWER = 4
"""How sharply the probability of Unknown rises at the novelty threshold."""


def step_moments(steps: Array) -> Array:
    """Multiply three steps in a row with each other, and sum over the joints: (n, 3, joints) gives (n, 9).

    The products are relative to the steps' size, so that slow and fast movements count alike.
    """
    products = steps @ steps.swapaxes(1, 2)
    power = np.einsum("nii->n", products)[:, None]
    return products.reshape(-1, MOMENTS) / (power + _RESTING_POWER)


def map_inputs(features: FeatureExtractor, windows: Array) -> Array:
    """Turn windows of signals into the map's inputs, shaped (windows, features + 9)."""
    last_ticks = windows[:, -1 - STEPS * SAMPLES_A_TICK :: SAMPLES_A_TICK, JOINTS]
    moments = step_moments(np.diff(last_ticks, axis=1))
    return np.concatenate([features.extract(windows), moments], axis=1, dtype=np.float32)


def mismatches(inputs: Array, weights: Array) -> Array:
    """Add the squared distance from each prototype and the squared error of each filter: (inputs, units)."""
    return _mismatches(inputs, *_mismatch_terms(weights))


def _mismatch_terms(weights: Array) -> tuple[Array, Array]:
    """With |f - p|^2 = -2 f'p + p'p + f'f, one matrix serves the prototypes and the filters. Give it, and p'p."""
    prototypes = weights[:, :-TAPS]
    error_taps = np.column_stack([weights[:, -TAPS:], -np.ones(len(weights))])
    moment_weights = AR_WEIGHT * (error_taps[:, :, None] * error_taps[:, None]).reshape(-1, MOMENTS)
    matrix = np.hstack([-2 * prototypes, moment_weights]).T.astype(np.float32)
    return matrix, (prototypes**2).sum(axis=1, dtype=np.float32)


def _mismatches(inputs: Array, matrix: Array, squares: Array) -> Array:
    features = inputs[:, :-MOMENTS]
    total = inputs @ matrix
    total += squares
    total += (features**2).sum(axis=1, keepdims=True)
    return total


@dataclass(frozen=True, eq=False, kw_only=True)
class Arsom:
    """A trained map, which `train_arsom` makes and a `Describer` runs. Units are counted row by row."""

    shape: tuple[int, int]
    """The grid's rows and columns."""
    scaler: SignalScaler
    features: FeatureExtractor
    weights: Array
    """Each unit's prototype and filter, shaped (units, features + 2)."""
    innovations: Array
    """The covariance of each filter's error, shaped (units, joints, joints), in the scaler's scales."""
    predicates: tuple[str, ...]
    unit_label_probabilities: Array
    """The probability of each of `labels`, shaped (units, labels)."""
    novelty_threshold: float
    """An input that even the winner mismatches by more than this is unlike any that was taught."""
    training_errors: tuple[float, ...]
    """The root of the winners' mean mismatch, after each epoch."""
    roughness: float = 0.0
    """The share of a prediction's variance that comes from jerks which do not carry on."""
    shortest_ticks: int | None = None
    """The fewest ticks that a movement lasts. Older stations lack it and the rest."""
    readout: Array | None = None
    """The read-out's weights, shaped (cues, predicates). A map of the user's own words has none."""
    successors: Array | None = None
    """The probability that each of `labels` comes next, shaped (units, labels)."""
    phase_successors: Array | None = None
    """The factors by which each unit of the forecaster changes those, shaped (its units, labels)."""
    forecaster: Forecaster | None = None
    path_units: PathUnits | None = None

    @property
    def can_forecast(self) -> bool:
        """Whether it forecasts, and scores novelty. One that an older Armsight taught does not."""
        return self.forecaster is not None

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The predicates, followed by Unknown."""
        return (*self.predicates, UNKNOWN)

    @cached_property
    def unit_predicates(self) -> tuple[str, ...]:
        """The most probable label of each unit."""
        return tuple(self.labels[index] for index in self.unit_label_probabilities.argmax(axis=1))

    @cached_property
    def _mismatch_terms(self) -> tuple[Array, Array]:
        return _mismatch_terms(self.weights)

    def classify(self, windows: Array) -> tuple[Array, Array]:
        """Find the winner for each window (windows, samples, signals), and the probability of each of `labels`."""
        mismatch = _mismatches(map_inputs(self.features, windows), *self._mismatch_terms)
        known = 1 / (1 + (mismatch.min(axis=1) / self.novelty_threshold) ** _NOVELTY_POWER)
        probabilities = responses(mismatch, TEMPERATURE) @ self.unit_label_probabilities
        if self.readout is not None:
            named = 1 - probabilities[:, -1:]
            probabilities[:, :-1] = named * read_out(probabilities[:, :-1], cues(windows), self.readout)
        probabilities *= known[:, None]
        probabilities[:, -1] += 1 - known
        return mismatch.argmin(axis=1), probabilities

    def next_label(self, label: str, unit: int, history: Array) -> tuple[str, float]:
        """Foretell the label that follows this one, and its probability, from the winner and a forecaster's history."""
        assert self.successors is not None and self.forecaster
        odds = self.successors[unit].copy()
        if self.phase_successors is not None:
            odds *= self.phase_successors[self.forecaster.responses(self.features, history[None]).argmax()]
        odds[self.labels.index(label)] = 0
        return self.labels[odds.argmax()], float(odds.max() / odds.sum())

    def decoder(self) -> LeadDecoder | StickyDecoder:
        """Make a decoder for one track."""
        count = len(self.labels)
        return LeadDecoder(count, self.shortest_ticks) if self.shortest_ticks else StickyDecoder(count)

    def to_dict(self) -> dict[str, Any]:
        """Convert to plain values and arrays. The keys are part of a station's file format."""
        return {
            "shape": self.shape,
            "gauge": {"widest": self.scaler.widest, "closing": self.scaler.closing, "scales": self.scaler.scales},
            "features": {
                "slow": self.features.slow_speed,
                "spread": self.features.spread,
                "chain": self.features.chain,
                "limits": self.features.limits,
                "aspects": self.features.aspects,
                "uses_spans": self.features.uses_spans,
            },
            "weights": self.weights,
            "innovations": self.innovations,
            "predicates": self.predicates,
            "names": self.unit_label_probabilities,
            "familiar": self.novelty_threshold,
            "training_errors": self.training_errors,
            "roughness": self.roughness,
            "shortest_ticks": self.shortest_ticks,
            "readout": self.readout,
            "successors": self.successors,
            "phase_successors": self.phase_successors,
            "forecaster": self.forecaster and asdict(self.forecaster),
            "path_units": self.path_units and asdict(self.path_units),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Restore what `to_dict` gave."""
        scaler = stored["gauge"]
        features = stored["features"]
        shortest = stored.get("shortest_ticks")
        return cls(
            shape=tuple(stored["shape"]),
            scaler=SignalScaler(widest=scaler["widest"], closing=scaler["closing"], scales=scaler["scales"]),
            features=FeatureExtractor(
                slow_speed=features["slow"],
                spread=features["spread"],
                chain=features["chain"],
                limits=features["limits"],
                aspects=tuple(features["aspects"]),
                uses_spans=features.get("uses_spans", False),
            ),
            weights=stored["weights"],
            innovations=stored["innovations"],
            predicates=tuple(stored["predicates"]),
            unit_label_probabilities=stored["names"],
            novelty_threshold=stored["familiar"],
            training_errors=tuple(stored["training_errors"]),
            roughness=stored["roughness"],
            shortest_ticks=None if shortest is None else int(np.max(shortest)),
            readout=stored.get("readout"),
            successors=stored.get("successors"),
            phase_successors=stored.get("phase_successors"),
            forecaster=Forecaster(**stored["forecaster"]) if stored.get("forecaster") else None,
            path_units=PathUnits(**stored["path_units"]) if stored.get("path_units") else None,
        )
