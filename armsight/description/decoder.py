"""Smooth the labels' probabilities over time, and decide on one label for each tick.

The labels are the states of a hidden Markov model that seldom switches. A tick's label is decided by the
forward-backward algorithm, from all earlier ticks and either the next few or, with hindsight, all later ones. A new
label must lead for as long as its shortest movement lasts. Anything briefer joins the movement before it.
"""

from collections import deque

import numpy as np

from armsight.values import Array

SHORTEST_TICKS = 6
"""Of the arm's default predicates. Any more would keep a decision waiting for over a second."""
BRIEF_TICKS = 4
"""The shortest movement of the hand, or of a user's own word."""
SWITCH_PROBABILITY = 0.2
"""For each tick. It can be so high, and blur a change so little, because `SHORTEST_TICKS` keeps blips out."""
BRIEF_SWITCH_PROBABILITY = 0.05
"""For a map whose words may all be brief. A movement lasts about two seconds."""
LEAST_LIKELIHOOD = 0.15
"""It is added to each probability, so that no single tick can rule a label out."""

Decision = tuple[int, float]
"""A tick's label, and its probability."""


class StickyDecoder:
    """Decides the ticks of one track, in order.

    Args:
        shortest: The fewest ticks that each label lasts.
        hindsight: Whether to decide nothing before the end.
    """

    def __init__(self, shortest: Array, hindsight: bool = False) -> None:
        probability = SWITCH_PROBABILITY if shortest.max() > BRIEF_TICKS else BRIEF_SWITCH_PROBABILITY
        self._transitions = (1 - probability) * np.eye(len(shortest)) + probability / len(shortest)
        self._shortest = shortest
        self._most_pending = np.inf if hindsight else shortest.max()
        self.belief = np.full(len(shortest), 1 / len(shortest))
        """The probability of each label in the newest tick."""
        self._pending: deque[tuple[Array, Array]] = deque()
        self._label: int | None = None
        self._age = 0

    def push(self, probabilities: Array | None) -> list[Decision]:
        """Take the next tick's probabilities, or None if the arm was not seen in it. Decide the oldest if it is due."""
        likelihood = np.ones_like(self.belief) if probabilities is None else probabilities + LEAST_LIKELIHOOD
        belief = likelihood * (self.belief @ self._transitions)
        self.belief = belief / belief.sum()
        self._pending.append((self.belief, likelihood))
        return [self._decide(self._smooth())] if len(self._pending) == self._most_pending else []

    def finish(self) -> list[Decision]:
        """Decide all the ticks that are left."""
        smoothed = self._smooth()
        return [self._decide(smoothed[tick:]) for tick in range(len(smoothed))]

    def _decide(self, smoothed: Array) -> Decision:
        """Decide the oldest pending tick, given the beliefs from that tick on."""
        self._pending.popleft()
        self._age += 1
        leader = int(smoothed[0].argmax())
        shortest = self._shortest[leader]
        has_new_leader = leader != self._label and (smoothed[:shortest].argmax(axis=1) == leader).sum() == shortest
        if self._label is None or (has_new_leader and self._age >= self._shortest[self._label]):
            self._label = leader
            self._age = 0
        return self._label, float(smoothed[0, self._label] / smoothed[0].sum())

    def _smooth(self) -> Array:
        """The backward pass: the pending ticks' beliefs given all ticks, oldest first and not normalised."""
        backward = np.ones(len(self.belief))
        smoothed = []
        for belief, likelihood in reversed(self._pending):
            smoothed.append(belief * backward)
            backward = self._transitions @ (likelihood * backward)
            backward /= backward.sum()
        return np.array(smoothed[::-1])
