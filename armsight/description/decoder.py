"""Smooth the labels' probabilities over time, and decide on one label for each tick.

The labels are the states of a hidden Markov model that seldom switches. A decoder takes each tick's probabilities, or
None if the arm was not seen in it. It returns *decisions* for the oldest ticks that have none: a label and its
probability.
"""

from collections import deque

import numpy as np

from armsight.values import Array

LAG_TICKS = 3
"""With the half window that the map needs, this keeps each decision within a second of its moment."""
SHORTEST_TICKS = 5
"""With hindsight, no movement is shorter."""
SWITCH_PROBABILITY = 0.05
"""For each tick. A movement lasts about two seconds."""
LEAST_LIKELIHOOD = 0.15
"""It is added to each probability, so that no single tick can rule a label out."""

Decision = tuple[int, float]


def sticky_transitions(switches: Array) -> Array:
    """Make the model's matrix from the probability of each label (a column) after a switch from each (a row)."""
    return (1 - SWITCH_PROBABILITY) * np.eye(len(switches)) + SWITCH_PROBABILITY * switches


class _Decoder:
    """The forward and the backward pass."""

    def __init__(self, transitions: Array) -> None:
        self._transitions = transitions
        self.belief = np.full(len(transitions), 1 / len(transitions))
        """The probability of each label in the newest tick."""
        self._pending: deque[tuple[Array, Array]] = deque()

    def _forward(self, probabilities: Array | None) -> None:
        likelihood = np.ones_like(self.belief) if probabilities is None else probabilities + LEAST_LIKELIHOOD
        belief = likelihood * (self.belief @ self._transitions)
        self.belief = belief / belief.sum()
        self._pending.append((self.belief, likelihood))

    def _smoothed(self) -> Array:
        """The pending ticks' beliefs given all ticks, shaped (ticks, labels)."""
        backward = np.ones(len(self.belief))
        smoothed = []
        for belief, likelihood in reversed(self._pending):
            smoothed.append(belief * backward)
            backward = self._transitions @ (likelihood * backward)
            backward /= backward.sum()
        beliefs = np.reshape(smoothed[::-1], (-1, len(backward)))
        return beliefs / beliefs.sum(axis=1, keepdims=True)


class StickyDecoder(_Decoder):
    """Decides each tick from all earlier ones and `LAG_TICKS` later ones.

    A new label must lead through all of those, and is then kept through them.
    """

    def __init__(self, transitions: Array) -> None:
        super().__init__(transitions)
        self._label: int | None = None
        self._age = 0

    def push(self, probabilities: Array | None) -> list[Decision]:
        """Take the next tick, and decide the one `LAG_TICKS` before it."""
        self._forward(probabilities)
        return [self._decide(may_switch=probabilities is not None)] if len(self._pending) > LAG_TICKS else []

    def finish(self) -> list[Decision]:
        """Decide the last ticks."""
        return [self._decide(may_switch=False) for _ in range(len(self._pending))]

    def _decide(self, may_switch: bool) -> Decision:
        smoothed = self._smoothed()
        self._pending.popleft()
        leaders = smoothed.argmax(axis=1)
        self._age += 1
        has_new_leader = leaders[0] != self._label and (leaders == leaders[0]).all()
        if self._label is None or (may_switch and self._age > LAG_TICKS and has_new_leader):
            self._label = int(leaders[0])
            self._age = 0
        return self._label, float(smoothed[0, self._label])


class HindsightDecoder(_Decoder):
    """Decides all ticks at the end: the likeliest sequence of movements, by Viterbi's algorithm."""

    def push(self, probabilities: Array | None) -> list[Decision]:
        """Take the next tick, and decide nothing yet."""
        self._forward(probabilities)
        return []

    def finish(self) -> list[Decision]:
        """Decide all ticks."""
        labels = _likeliest_labels(np.log([likelihood for _, likelihood in self._pending]), np.log(self._transitions))
        return [(label, float(belief[label])) for label, belief in zip(labels, self._smoothed(), strict=True)]


def _likeliest_labels(log_likelihoods: Array, log_transitions: Array) -> list[int]:
    """Find the best path on which each label lasts `SHORTEST_TICKS`. The likelihoods are shaped (ticks, labels)."""
    stay = log_transitions.diagonal()
    totals = np.cumsum(log_likelihoods + stay, axis=0)
    # A score is that of the best path that ends with a tick and a label, less that label's total so far.
    scores = np.zeros_like(totals)
    origins = np.full(totals.shape, -1)
    for tick in range(2 * SHORTEST_TICKS - 1, len(totals)):
        before = tick - SHORTEST_TICKS
        switches = (scores[before] + totals[before])[:, None] + log_transitions - stay - totals[before]
        origins[tick] = np.where(switches.max(axis=0) > scores[tick - 1], switches.argmax(axis=0), -1)
        scores[tick] = np.maximum(switches.max(axis=0), scores[tick - 1])
    labels: list[int] = []
    label = int((scores[-1] + totals[-1]).argmax())
    while len(labels) < len(totals):
        origin = int(origins[-1 - len(labels), label])
        labels += [label] * (1 if origin < 0 else SHORTEST_TICKS)
        label = label if origin < 0 else origin
    return labels[::-1]
