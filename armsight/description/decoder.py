"""Decide on one label for each tick of a track, a few ticks after the fact.

A new label must hold for as long as the shortest movement lasts. Anything briefer joins the movement before it.
"""

from collections import deque

import numpy as np

from armsight.values import Array

LASTING_TICKS = 6
"""The shortest movement of the default predicates. Any more would keep a decision waiting for over a second."""
PROGRAMMED_TICKS = 5
"""The same for a programmed arm, which does not hesitate, and may be quick."""
BRIEF_TICKS = 4
"""The shortest movement that a user's own words can have."""

LEAST_PROBABILITY = 0.3
"""A new label must have this in each tick. It need not lead in all, since noise makes any one tick unsure."""
LEAST_LEAD = 0.3
"""Its mean probability must exceed that of the old label by this much."""
_FIRST_TICKS = 2
"""A track's first movement began before it, so it may be this short."""
_ENDED_PROBABILITY = 0.05
_MOST_ENDED_TICKS = 3
"""A label that has been so improbable for longer gives way to the best one, even if that is not steady."""

_SWITCH_PROBABILITY = 0.05
"""For each tick. A movement lasts about two seconds."""
_LEAST_LIKELIHOOD = 0.15
"""It is added to each probability, so that no single tick can rule a label out."""

Decision = tuple[int, float]
"""A tick's label, and its probability."""


class LeadDecoder:
    """Changes the label only for one that clearly leads over the coming ticks.

    The ticks' probabilities are averaged and not multiplied, because their windows overlap and share their errors.

    Args:
        count: The number of labels.
        shortest: The fewest ticks that a movement lasts.
    """

    def __init__(self, count: int, shortest: int) -> None:
        self.span = shortest
        """A tick is decided once so many have been given, counting from itself."""
        self.belief = np.zeros(count)
        """The probability of each label in the newest ticks. Each counts twice as much as the one before."""
        self._pending: deque[Array | None] = deque()
        self._label: int | None = None
        self._locked_ticks = _FIRST_TICKS
        self._ended_ticks = 0

    def push(self, probabilities: Array | None, resumes: bool = False) -> Decision | None:
        """Take the next tick's probabilities, or None if the arm was not seen in it. Decide the oldest if it is due.

        If the track `resumes` in the oldest tick after a loss, the coming ticks alone choose its label. The last moment
        of a movement would else be reported as a movement of its own.
        """
        if probabilities is not None:
            belief = probabilities + self.belief
            self.belief = belief / belief.sum()
        self._pending.append(probabilities)
        if len(self._pending) < self.span:
            return None
        oldest = self._pending[0]
        if self._label is None or resumes:
            first = self._seen()[: self.span if resumes else _FIRST_TICKS]
            self._label = int(np.sum(first or [self.belief], axis=0).argmax())
        elif oldest is not None:
            self._ended_ticks = self._ended_ticks + 1 if oldest[self._label] < _ENDED_PROBABILITY else 0
            if self._locked_ticks <= 0 and oldest.argmax() != self._label:
                self._challenge(self._label)
        self._pending.popleft()
        self._locked_ticks -= 1
        return self._label, float((self.belief if oldest is None else oldest)[self._label])

    def _seen(self) -> list[Array]:
        return [probabilities for probabilities in self._pending if probabilities is not None]

    def _challenge(self, old: int) -> None:
        seen = np.array(self._seen())
        means = seen.mean(axis=0)
        new = int(means.argmax())
        leads = seen[0, new] > seen[0, old] and means[new] - means[old] > LEAST_LEAD
        is_steady = seen[:, new].min() > LEAST_PROBABILITY
        if len(seen) == self.span and leads and (is_steady or self._ended_ticks > _MOST_ENDED_TICKS):
            self._label = new
            self._locked_ticks = self.span
            self._ended_ticks = 0


class StickyDecoder:
    """The decoder of stations that Armsight 0.1.0 taught, with the same members as a `LeadDecoder`.

    The labels are the states of a hidden Markov model that seldom switches, smoothed by the forward-backward algorithm.
    """

    span = BRIEF_TICKS

    def __init__(self, count: int) -> None:
        self._transitions = (1 - _SWITCH_PROBABILITY) * np.eye(count) + _SWITCH_PROBABILITY / count
        self.belief = np.full(count, 1 / count)
        self._pending: deque[tuple[Array, Array]] = deque()
        self._label: int | None = None
        self._age = 0

    def push(self, probabilities: Array | None, resumes: bool = False) -> Decision | None:
        """Take the next tick as a `LeadDecoder` does. Whether the track resumes makes no difference."""
        likelihood = np.ones_like(self.belief) if probabilities is None else probabilities + _LEAST_LIKELIHOOD
        belief = likelihood * (self._transitions @ self.belief)
        self.belief = belief / belief.sum()
        self._pending.append((self.belief, likelihood))
        return self._decide(may_switch=probabilities is not None) if len(self._pending) == self.span else None

    def _decide(self, may_switch: bool) -> Decision:
        smoothed = self._smooth()
        self._pending.popleft()
        leaders = smoothed.argmax(axis=1)
        self._age += 1
        has_new_leader = leaders[0] != self._label and (leaders == leaders[0]).all()
        if self._label is None or (may_switch and self._age >= self.span and has_new_leader):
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
