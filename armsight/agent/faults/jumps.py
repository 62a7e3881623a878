"""Find jumps in the log that no smooth movement would make, and test whether the arm made them too.

A sensor that loses counts jumps, whereas a tracker that goes astray leaves the log smooth. So a jump tells the joint,
the time and the size of a possible fault beforehand, and the picture need only say whether the arm jumped too.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from armsight.agent.faults.comparison import Comparison, squared_lengths, student_nll, wrap_angles
from armsight.agent.faults.ring_buffer import JointBuffer
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

SMALLEST = np.radians(0.9)
"""A smaller jump could not be confirmed by the picture."""
DULL = 0.8
"""The least sharpness of a jump. A smooth movement gives about 0.3, and a sudden stop 1."""
SHARP = 2.5
"""No movement gives this sharpness."""
WIDEST_S = 0.14
"""Interpolation can spread a jump over two frames, and over this long if the log is slower than the camera."""
MOST_AT_ONCE = 2
"""Jumps in more joints at once are a hiccup of the whole log."""
_SIDE = 2
"""The moves on each side of a jump, which show the movement about it."""
_MOST_FRAMES = 4
"""The most frames over which a jump is sought."""
_WIDER_GAIN = 1.2
"""A wider reading of a jump replaces a narrower one if it is this much larger."""
_UNDONE_SHARE = 0.25
"""A jump undoes another if it leaves less than this share of itself."""

CHANCE_RATIOS = (5.0, 1.5)
"""The log-likelihood ratios that count for nothing, after a dull and after a sharp jump."""
CONVINCING_RATIO = 3.0
"""So much more counts in full."""
PROOF_S = (1.4, 0.7)
"""For how long the picture must be convincing, after a dull and after a sharp jump."""
REFUTED = -0.7
"""A jump's proof starts at 0, is complete at 1, and has failed at this value."""
PATIENCE_S = 6.0
"""A jump that is neither proven nor refuted in this time is dropped."""
HARMLESS_MEMORY_S = 60.0
"""For about this long, a refuted jump makes others of its size count as dull."""
_MOST_PENDING = 16
_NEAR_HALF_TURN = 0.5
"""A jump within this many radians of half a turn may be seen either way round."""


@dataclass(eq=False, kw_only=True)
class Jump:
    """A sudden change of one joint's reading."""

    joint: int
    time: float
    size: float
    roughness: float
    """How unsteady the reading is on either side, in the unit of `size`."""
    proof: float = 0.0
    tried_s: float = 0.0

    @property
    def sharpness(self) -> float:
        """The size against the roughness."""
        return abs(self.size) / max(self.roughness, 1e-12)


class JumpTester:
    """Finds jumps, and keeps those that are proposed as faults until the picture has decided."""

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        self._smallest = SMALLEST * joint_units(arm)
        self._pending: list[Jump] = []
        self._harmless_height = 0.0
        """The height of the largest recent jump that was no fault. Some logs are rough."""

    def find(self, log: JointBuffer) -> list[Jump]:
        """Find the jumps that ended two frames before the last. Call this on every frame."""
        rows = 2 * _SIDE + _MOST_FRAMES + 1
        times = log.times[-rows:]
        values = log.values[-rows:]
        if len(times) < 2 * _SIDE + 2:
            return []
        moves = self._arm.difference(values[1:], values[:-1])
        steps = times[1:] - times[:-1]
        # Most frames end here: the last move of any jump would differ from the move that follows it.
        kinks = moves[-_SIDE - 1] - moves[-_SIDE] * steps[-_SIDE - 1] / steps[-_SIDE]
        if not (np.abs(kinks) > self._smallest / 3).any():
            return []
        jumps = self._largest_for_each_joint(times, moves, steps)
        highest = max(map(self._height, jumps), default=0.0)
        notable = [jump for jump in jumps if self._height(jump) > highest / 2]
        return notable if len(notable) <= MOST_AT_ONCE else []

    def propose(self, jump: Jump, error_before: float) -> None:
        """Start to test a jump, unless it undoes a pending one, or is dull and the error was there before it."""
        jump.roughness = max(jump.roughness, self._harmless_height * self._smallest[jump.joint] / 2)
        if jump.sharpness < SHARP and error_before / jump.size > 1 / 2:
            return
        for other in self._pending:
            undoes = other.joint == jump.joint and abs(other.size + jump.size) < _UNDONE_SHARE * abs(jump.size)
            if undoes and jump.sharpness > SHARP:
                self._pending.remove(other)
                return
        self._pending = [*self._pending, jump][-_MOST_PENDING:]

    def forget(self) -> None:
        """Drop the pending jumps."""
        self._pending = []

    def suspects(self) -> Array:
        """Mark the joints with a pending jump that is more likely a fault than not."""
        suspects = np.zeros(len(self._smallest), bool)
        for jump in self._pending:
            suspects[jump.joint] |= jump.proof > 0 or (jump.proof == 0 and jump.sharpness > SHARP)
        return suspects

    def test(self, now: Comparison, compare_with: Callable[[tuple[int, ...]], Comparison], step: float) -> list[Jump]:
        """Weigh one frame's evidence, and return the jumps that the arm has now been shown not to have made.

        `compare_with` repeats the comparison so that the given joints are not ignored.
        """
        due = [jump for jump in self._pending if jump.time <= now.time and np.isfinite(now.errors[jump.joint])]
        for jump in due:
            others = [other for other in due if other.joint != jump.joint]
            ratio = _log_likelihood_ratio(compare_with((jump.joint,)), jump, others)
            chance = float(np.interp(jump.sharpness, (DULL, SHARP), CHANCE_RATIOS))
            proof_s = float(np.interp(jump.sharpness, (DULL, SHARP), PROOF_S))
            evidence = max(ratio - chance, 0.0) if ratio > 0 else ratio
            jump.proof += step / proof_s * min(max(evidence / CONVINCING_RATIO, -1.0), 1.0)
            jump.tried_s += step
        refuted_heights = [self._height(jump) for jump in due if jump.proof <= REFUTED]
        self._harmless_height = max([self._harmless_height * (1 - step / HARMLESS_MEMORY_S), *refuted_heights])
        self._pending = [jump for jump in self._pending if REFUTED < jump.proof < 1 and jump.tried_s < PATIENCE_S]
        return [jump for jump in due if jump.proof >= 1]

    def _height(self, jump: Jump) -> float:
        """The size in units of the smallest, so that turning and sliding joints compare."""
        return abs(jump.size) / self._smallest[jump.joint]

    def _largest_for_each_joint(self, times: Array, moves: Array, steps: Array) -> list[Jump]:
        found: dict[int, Jump] = {}
        for width in range(1, len(times) - 2 * _SIDE):
            if width > 2 and steps[-_SIDE - width : -_SIDE].sum() > WIDEST_S:
                break
            sizes, roughness = _step(moves[-2 * _SIDE - width :], steps[-2 * _SIDE - width :])
            least_sharpness = DULL if width == 1 else SHARP
            has_jumped = np.abs(sizes) > np.maximum(self._smallest, least_sharpness * roughness)
            for joint in np.flatnonzero(has_jumped).tolist():
                if joint not in found or abs(sizes[joint]) > _WIDER_GAIN * abs(found[joint].size):
                    found[joint] = Jump(
                        joint=joint, time=times[-_SIDE - width], size=sizes[joint], roughness=width * roughness[joint]
                    )
        return list(found.values())


def _step(moves: Array, steps: Array) -> tuple[Array, Array]:
    """What the middle moves add to a steady acceleration, and how unsteady the acceleration is on either side."""
    speeds = moves / steps[:, None]
    middles = np.cumsum(steps) - steps / 2

    def acceleration(first: int, last: int) -> Array:
        return (speeds[last] - speeds[first]) / (middles[last] - middles[first])

    before = acceleration(0, 1)
    across = acceleration(1, -2)
    after = acceleration(-2, -1)
    span = steps[_SIDE:-_SIDE].sum()
    steady_speed = speeds[1] + across * (steps[1] + span) / 2
    sizes = moves[_SIDE:-_SIDE].sum(axis=0) - steady_speed * span
    unsteadiness = np.maximum(np.abs(before - across), np.abs(after - across))
    return sizes, unsteadiness * span * (span + steps[1]) / 2


def _log_likelihood_ratio(now: Comparison, jump: Jump, others: list[Jump]) -> float:
    """How much likelier the difference is with this jump as an error than without it.

    Each side may also count one of the other jumps as an error, whichever suits it best.
    """
    axes = np.eye(len(now.difference))
    other_errors = [other.size * axes[other.joint] for other in others]
    without = now.difference - np.array([np.zeros(len(axes)), *other_errors])
    leeway = min(jump.roughness / 2, abs(jump.size) / 3)
    size = np.clip(now.errors[jump.joint], jump.size - leeway, jump.size + leeway)
    residuals = np.array([without, without - size * axes[jump.joint]])
    if abs(abs(jump.size) - np.pi) < _NEAR_HALF_TURN:
        residuals[..., jump.joint] = wrap_angles(residuals[..., jump.joint])
    nll_without, nll_with = student_nll(squared_lengths(residuals, now.precision).min(axis=1), now.count)
    return float(nll_without - nll_with)
