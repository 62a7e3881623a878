"""Learn which movement comes next, with a confidence that holds.

Each word unit and each forecaster unit counts the labels that came after its windows. The two tables are multiplied.
Teaching shows few movements, so a table looks surer than it is. Each is therefore raised to the power that best
foretells every part of the teaching from the other parts.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from armsight.description.arsom import Arsom, map_inputs, mismatches
from armsight.description.competition import responses
from armsight.description.features import SAMPLES_A_TICK
from armsight.description.training.augmentation import TrainingWindows
from armsight.description.training.sequences import UNLABELLED
from armsight.values import Array

_MOST_WINDOWS = 4000
_FOLDS = 5
_WORD_TEMPERATURE = 0.05
"""It is wider than that of the words' own vote, because there are far fewer movements than windows."""
_SURPRISE = 0.05
"""Any predicate may come next, so this is added to the share of each."""
_TINY = 1e-6
_POWER_RANGE = (0.1, 3.0)
_POWER_RIDGE = 0.01
"""It keeps the powers moderate where the teaching never departs from its routine."""


def with_successors(arsom: Arsom, examples: TrainingWindows, labels: Array) -> Arsom:
    """Give a map that has its forecaster the two tables. `labels` are those of the sequence's rows."""
    assert arsom.forecaster and arsom.shortest_ticks
    chosen = np.flatnonzero(~examples.is_strong)[:_MOST_WINDOWS]
    windows = examples.windows[chosen]
    rows = examples.rows[chosen]
    names = np.array(arsom.labels, object)
    guesses = names[arsom.classify(windows)[1].argmax(axis=1)]
    now, after = _movements_at(labels, rows, arsom.shortest_ticks * SAMPLES_A_TICK)
    targets = (np.where(now == guesses, after, now)[:, None] == names).astype(np.float32)

    sheets = [
        responses(mismatches(map_inputs(arsom.features, windows), arsom.weights), _WORD_TEMPERATURE),
        arsom.forecaster.responses(arsom.features, windows[:, ::SAMPLES_A_TICK]).astype(np.float32),
    ]
    folds = np.searchsorted(np.quantile(rows, np.arange(1, _FOLDS) / _FOLDS), rows)
    held_out = np.array([_held_out(sheet, targets, folds) for sheet in sheets])
    powers = _fitted_powers(held_out, targets, guesses[:, None] != names)
    by_word, by_phase = (_table(sheet.T @ targets) ** power for sheet, power in zip(sheets, powers, strict=True))
    return replace(arsom, successors=by_word / by_word.sum(axis=1, keepdims=True), phase_successors=by_phase)


def _movements_at(labels: Array, rows: Array, fewest_rows: int) -> tuple[Array, Array]:
    """For each of these rows, the label of its movement and that of the next. Briefer movements are passed over."""
    starts = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
    starts = starts[(np.diff(starts, append=len(labels)) >= fewest_rows) & (labels[starts] != UNLABELLED)]
    starts = starts[labels[starts] != np.append(UNLABELLED, labels[starts])[:-1]]
    movements = np.array([UNLABELLED, *labels[starts], UNLABELLED], object)
    places = np.searchsorted(starts, rows, side="right")
    return np.where(labels[rows] == UNLABELLED, UNLABELLED, movements[places]), movements[places + 1]


def _table(counts: Array) -> Array:
    """Turn each unit's counts, shaped (units, labels), into shares. Unknown is never foretold in place of a word."""
    shares = counts / (counts.sum(axis=1, keepdims=True) + _SURPRISE) + _SURPRISE
    shares[:, -1] = _TINY
    return shares


def _held_out(sheet: Array, targets: Array, folds: Array) -> Array:
    """The shares of each window's winner, counted without that window's fold: (windows, labels)."""
    winners = sheet.argmax(axis=1)
    counts = sheet.T @ targets
    shares = np.zeros_like(targets)
    for fold in np.unique(folds):
        own = folds == fold
        shares[own] = _table((counts - sheet[own].T @ targets[own]).clip(0))[winners[own]]
    return shares


def _fitted_powers(shares: Array, targets: Array, is_possible: Array) -> Array:
    """The powers with which the product of `shares`, shaped (tables, windows, labels), best foretells the targets."""
    logarithms = np.log(shares, dtype=float)

    def loss(powers: Array) -> float:
        logits = np.tensordot(powers, logarithms, 1)
        totals = (np.exp(logits) * is_possible).sum(axis=1, keepdims=True)
        return float((targets * (np.log(totals) - logits)).sum(axis=1).mean() + _POWER_RIDGE * powers @ powers)

    return minimize(loss, np.full(len(shares), 0.5), method="L-BFGS-B", bounds=[_POWER_RANGE] * len(shares)).x
