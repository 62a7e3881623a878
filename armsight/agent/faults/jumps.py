"""Steps in the log that no smooth movement would make.

A sensor that loses counts jumps, whereas a tracker that goes astray leaves the log smooth. So a jump tells the joint,
the time and the size of a possible fault beforehand, and the picture need only say whether the arm jumped too.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from armsight.agent.faults.comparison import Comparison, squared_lengths, surprise
from armsight.agent.faults.ring_buffer import Trace
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

SMALLEST = np.radians(0.9)
DULL, SHARP = 0.8, 2.5
"""A jump's size against the roughness about it. A smooth movement gives about 0.3, and a sudden stop 1."""
WIDEST_S = 0.14
"""Interpolation can spread a jump over two frames, and over this long if the log is slower than the camera."""
CHANCE = (5.0, 1.5)
"""The log-likelihood ratios that count for nothing, after a dull and after a sharp jump."""
CONVINCING = 3.0
"""So much more counts in full."""
PROOF_S = (1.4, 0.7)
REFUTED = -0.7
"""A jump's proof starts at 0, and is complete at 1."""
PATIENCE_S, HABIT_S, MOST_AT_ONCE = 6.0, 60.0, 2
_SIDE = 2


@dataclass(eq=False)
class Jump:
    joint: int
    time: float
    size: float
    roughness: float
    proof: float = 0.0
    tried_s: float = 0.0

    @property
    def sharpness(self) -> float:
        return abs(self.size) / max(self.roughness, 1e-12)


class Jumps:
    def __init__(self, arm: Arm) -> None:
        self._arm, self._smallest = arm, SMALLEST * joint_units(arm)
        self._pending: list[Jump] = []
        self._habit = 0.0
        """The largest of the recent jumps that were no faults, in units of the smallest. Some logs are rough."""

    def find(self, log: Trace) -> list[Jump]:
        """Those that ended two frames before the last. To be called on every frame."""
        times, values = log.times[-2 * _SIDE - 5 :], log.values[-2 * _SIDE - 5 :]
        if len(times) < 2 * _SIDE + 2:
            return []
        moves, steps = self._arm.difference(values[1:], values[:-1]), times[1:] - times[:-1]
        if not (np.abs(moves[-3] - moves[-2] * steps[-3] / steps[-2]) > self._smallest / 3).any():
            return []
        found: dict[int, Jump] = {}
        for width in range(1, len(times) - 2 * _SIDE):
            if width > 2 and steps[-_SIDE - width : -_SIDE].sum() > WIDEST_S:
                break
            sizes, roughness = _step(moves[-2 * _SIDE - width :], steps[-2 * _SIDE - width :])
            least = DULL if width == 1 else SHARP
            for joint in np.flatnonzero(np.abs(sizes) > np.maximum(self._smallest, least * roughness)).tolist():
                jump = Jump(joint, times[-_SIDE - width], sizes[joint], width * roughness[joint])
                if joint not in found or abs(jump.size) > 1.2 * abs(found[joint].size):
                    found[joint] = jump
        heights = {jump: abs(jump.size) / self._smallest[jump.joint] for jump in found.values()}
        notable = [jump for jump, height in heights.items() if height > max(heights.values()) / 2]
        return notable if len(notable) <= MOST_AT_ONCE else []  # More at once are a hiccup of the whole log.

    def propose(self, jump: Jump, error_before: float) -> None:
        """A jump that is soon undone was a stray reading, and a dull one does not explain an older error."""
        jump.roughness = max(jump.roughness, self._habit * self._smallest[jump.joint] / 2)
        if jump.sharpness < SHARP and error_before / jump.size > 0.5:
            return
        for other in self._pending:
            undoes = other.joint == jump.joint and abs(other.size + jump.size) < abs(jump.size) / 4
            if undoes and jump.sharpness > SHARP:
                self._pending.remove(other)
                return
        self._pending = [*self._pending[-15:], jump]

    def forget(self) -> None:
        self._pending = []

    def suspects(self) -> Array:
        suspects = np.zeros(len(self._smallest), bool)
        for jump in self._pending:
            suspects[jump.joint] |= jump.proof > 0 or (jump.proof == 0 and jump.sharpness > SHARP)
        return suspects

    def weigh(self, now: Comparison, heeding: Callable[[tuple[int, ...]], Comparison], step: float) -> list[Jump]:
        """Those of which the picture has now shown that the arm did not make them."""
        due = [jump for jump in self._pending if jump.time <= now.time and np.isfinite(now.errors[jump.joint])]
        for jump in due:
            ratio = _ratio(heeding((jump.joint,)), jump, [other for other in due if other.joint != jump.joint])
            chance, proof_s = (float(np.interp(jump.sharpness, (DULL, SHARP), ends)) for ends in (CHANCE, PROOF_S))
            gain = (max(ratio - chance, 0.0) if ratio > 0 else ratio) / CONVINCING
            jump.proof += step / proof_s * min(max(gain, -1.0), 1.0)
            jump.tried_s += step
        proven = [jump for jump in due if jump.proof >= 1]
        refuted = [abs(jump.size) / self._smallest[jump.joint] for jump in due if jump.proof <= REFUTED]
        self._habit = max([self._habit * (1 - step / HABIT_S), *refuted])
        self._pending = [jump for jump in self._pending if REFUTED < jump.proof < 1 and jump.tried_s < PATIENCE_S]
        return proven


def _step(moves: Array, steps: Array) -> tuple[Array, Array]:
    """What the middle moves add to a steady acceleration, and how unsteady the acceleration is on either side."""
    speeds, middles = moves / steps[:, None], np.cumsum(steps) - steps / 2
    span = steps[_SIDE:-_SIDE].sum()
    before, after, across = (
        (speeds[b] - speeds[a]) / (middles[b] - middles[a]) for a, b in ((0, 1), (-2, -1), (1, -2))
    )
    sizes = moves[_SIDE:-_SIDE].sum(axis=0) - (speeds[1] + across * (steps[1] + span) / 2) * span
    return sizes, np.maximum(np.abs(before - across), np.abs(after - across)) * span * (span + steps[1]) / 2


def _ratio(now: Comparison, jump: Jump, others: list[Jump]) -> float:
    """How much likelier the difference is with this jump as an error, beside whichever other jump suits each best."""
    axes = np.eye(len(now.difference))
    without = now.difference - np.array([0 * axes[0], *(other.size * axes[other.joint] for other in others)])
    leeway = min(jump.roughness / 2, abs(jump.size) / 3)
    size = np.clip(now.errors[jump.joint], jump.size - leeway, jump.size + leeway)
    rests = np.array([without, without - size * axes[jump.joint]])
    rests[..., jump.joint] = _nearest_turn(rests[..., jump.joint], jump.size)
    doubts = surprise(squared_lengths(rests, now.precision).min(axis=1), now.count)
    return float(doubts[0] - doubts[1])


def _nearest_turn(values: Array, size: float) -> Array:
    """A jump of about half a turn may be seen either way round."""
    return (values + np.pi) % (2 * np.pi) - np.pi if abs(abs(size) - np.pi) < 0.5 else values
