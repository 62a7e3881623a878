"""Smooth the labels' probabilities over time, and decide on one label for each tick.

The labels are the states of a hidden Markov model that seldom switches. A tick's label is decided by fixed-lag
smoothing, from all earlier ticks and `LAG_TICKS` later ones. A new label must lead through all of those, and is then
kept through them.
"""

from collections import deque

import numpy as np

from armsight.values import Array

LAG_TICKS = 3
"""With the half window that the map needs, this keeps each decision within a second of its moment."""
SWITCH_PROBABILITY = 0.05
"""For each tick. A movement lasts about two seconds."""
LEAST_LIKELIHOOD = 0.15
"""It is added to each probability, so that no single tick can rule a label out."""


class StickyDecoder:
    """Decides among `count` labels, each time `LAG_TICKS` after the fact."""

    def __init__(self, count: int) -> None:
        self._transitions = (1 - SWITCH_PROBABILITY) * np.eye(count) + SWITCH_PROBABILITY / count
        self.belief = np.full(count, 1 / count)
        """The probability of each label in the newest tick."""
        self._pending: deque[tuple[Array, Array]] = deque()
        self._label: int | None = None
        self._age = 0

    def push(self, probabilities: Array | None) -> tuple[int, float] | None:
        """Take the next tick's probabilities, or None if the arm was not seen in it.

        Returns:
            The label of the tick `LAG_TICKS` before, with its probability, or None if there is no such tick yet.
        """
        likelihood = np.ones_like(self.belief) if probabilities is None else probabilities + LEAST_LIKELIHOOD
        belief = likelihood * (self._transitions @ self.belief)
        self.belief = belief / belief.sum()
        self._pending.append((self.belief, likelihood))
        if len(self._pending) <= LAG_TICKS:
            return None
        return self._decide(may_switch=probabilities is not None)

    def _decide(self, may_switch: bool) -> tuple[int, float]:
        smoothed = self._smooth()
        self._pending.popleft()
        leaders = smoothed.argmax(axis=1)
        self._age += 1
        has_new_leader = leaders[0] != self._label and (leaders == leaders[0]).all()
        if self._label is None or (may_switch and self._age > LAG_TICKS and has_new_leader):
            self._label = int(leaders[0])
            self._age = 0
        oldest = smoothed[-1]
        return self._label, float(oldest[self._label] / oldest.sum())

    def _smooth(self) -> Array:
        """The backward pass: the pending ticks' beliefs given all ticks, newest first and not normalised."""
        backward = np.ones(len(self.belief))
        smoothed = []
        for belief, likelihood in reversed(self._pending):
            smoothed.append(belief * backward)
            backward = self._transitions @ (likelihood * backward)
        return np.array(smoothed)
