"""Sticky decoding: from the units' chances for each tick to one word a tick, a few ticks late.

The words are the states of a hidden Markov model that seldom switches. A tick's word is decided from all earlier
ticks and `LAG_TICKS` later ones; a new word must lead through all of those, and is kept through them.
"""

from collections import deque

import numpy as np

from armsight.values import Array

LAG_TICKS = 3
SWITCH_CHANCE, LEAST_CHANCE = 0.05, 0.15


class Decoder:
    def __init__(self, count: int) -> None:
        self._switches = (1 - SWITCH_CHANCE) * np.eye(count) + SWITCH_CHANCE / count
        self.belief = np.full(count, 1 / count)
        """The chance of each word in the newest tick."""
        self._pending: deque[tuple[Array, Array]] = deque()
        self._word: int | None = None
        self._age = 0

    def push(self, chances: Array | None) -> tuple[int, float] | None:
        """Take the next tick, or None if it was not seen. Return the word `LAG_TICKS` before it, with its chance."""
        evidence = np.ones_like(self.belief) if chances is None else chances + LEAST_CHANCE
        belief = evidence * (self._switches @ self.belief)
        self.belief = belief / belief.sum()
        self._pending.append((self.belief, evidence))
        return self._decide(may_switch=chances is not None) if len(self._pending) > LAG_TICKS else None

    def _decide(self, may_switch: bool) -> tuple[int, float]:
        later, smoothed = np.ones(len(self.belief)), []
        for belief, evidence in reversed(self._pending):
            smoothed.append(belief * later)
            later = self._switches @ (evidence * later)
        self._pending.popleft()
        leaders = np.argmax(smoothed, axis=1)
        self._age += 1
        is_ousted = may_switch and self._age > LAG_TICKS and (leaders == leaders[0]).all() and leaders[0] != self._word
        if self._word is None or is_ousted:
            self._word, self._age = int(leaders[0]), 0
        return self._word, float(smoothed[-1][self._word] / smoothed[-1].sum())
