"""A seeded programme in which the built-in arm moves blocks about a table. Each step is one labelled movement."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from armsight.errors import ArmsightError
from armsight.geometry.ik import solve_ik
from armsight.geometry.transforms import invert, transform
from armsight.simulation.pictures import BLOCK_SIZE
from armsight.simulation.spider import HOME, OPEN, spider
from armsight.values import Array, Movement

MAX_SECONDS = 3600
_KNOTS = np.linspace(0, 1, 7)


class _ToolState(NamedTuple):
    """The tool in cylindrical coordinates, the hand's twist and tilt, the elbow's swing and the gripper."""

    bearing: float
    radius: float
    height: float = BLOCK_SIZE / 2
    twist: float = 0.0
    tilt: float = 0.0
    swing: float = 0.0
    gripper: float = OPEN

    @property
    def base_from_block(self) -> Array:
        position = transform((0, 0, self.bearing)) @ transform(translation=(self.radius, 0, self.height))
        return position @ transform((0, 0, self.twist))

    def joints(self, near: Array) -> Array:
        start = np.array([*near[:2], self.swing, *near[3:7], self.gripper])
        joints = solve_ik(spider(), self.base_from_block @ transform((0, np.pi - self.tilt, 0)), start)
        assert joints is not None, f"the programme left the arm's reach at {self}"
        return joints


class _Step(NamedTuple):
    predicate: str
    seconds: float
    path: CubicSpline
    blocks: Array
    """`base_from_block` of each block as the step begins."""
    held: int | None


@dataclass(frozen=True)
class Programme:
    """A sequence of labelled steps, which gives the arm's joints and the blocks' poses at any time."""

    steps: tuple[_Step, ...]
    bounds: Array
    """When each step begins, and when the last one ends."""

    @property
    def labels(self) -> tuple[Movement, ...]:
        """The movement of each step, with its start and end."""
        spans = zip(self.steps, self.bounds[:-1].tolist(), self.bounds[1:].tolist(), strict=True)
        return tuple(Movement(step.predicate, start, end) for step, start, end in spans)

    def joints(self, times: Array | float) -> Array:
        """The arm's joints, shaped (..., joints) for times shaped (...). Each step starts and ends at rest."""
        joints = []
        for time in np.ravel(times):
            step, share = self._place(time)
            smoothstep = share * share * (3 - 2 * share)
            joints.append(step.path(smoothstep))
        return np.reshape(joints, (*np.shape(times), len(HOME))).clip(spider().lower, spider().upper)

    def blocks(self, time: float) -> Array:
        """Compute each block's `base_from_block` at a time, shaped (blocks, 4, 4)."""
        step = self._place(time)[0]
        blocks = step.blocks.copy()
        if step.held is not None:
            then, now = spider().tool_pose(np.array([step.path(0), self.joints(time)]))
            blocks[step.held] = now @ invert(then) @ blocks[step.held]
        return blocks

    def _place(self, time: float) -> tuple[_Step, float]:
        index = int(np.searchsorted(self.bounds[1:-1], time, side="right"))
        return self.steps[index], float(np.interp(time, self.bounds[index : index + 2], (0, 1)))


def pick_and_place(seed: int, seconds: float) -> Programme:
    """Make a programme of whole steps that lasts `seconds`. Its first 12 s or so show all seven predicates."""
    if not 0 < seconds <= MAX_SECONDS:
        raise ArmsightError(f"A programme cannot last {seconds} s. Choose a time above 0 and up to {MAX_SECONDS} s.")
    steps = []
    bounds = [0.0]
    for step in _steps(np.random.default_rng(seed)):
        steps.append(step)
        bounds.append(bounds[-1] + step.seconds)
        if bounds[-1] >= seconds:
            break
    return Programme(tuple(steps), np.array(bounds) / bounds[-1] * seconds)


def _steps(random: np.random.Generator) -> Iterator[_Step]:
    """Yield steps without end: two blocks are carried in turn to free spots on the table."""

    def free_spot(others: list[_ToolState]) -> _ToolState:
        while True:
            bearing = random.uniform(-1.15, 0.95)
            if all(abs(bearing - other.bearing) > 0.45 for other in others):
                return _ToolState(bearing, random.uniform(0.36, 0.54), twist=random.uniform(-1, 0.4) - 0.7 * bearing)

    spots = [free_spot([])]
    spots.append(free_spot(spots))
    blocks = np.array([spot.base_from_block for spot in spots])
    block = 0
    state = free_spot(spots)._replace(height=0.3)
    joints = state.joints(np.array([state.bearing, *HOME[1:]]))

    def move(predicate: str, quickest: float, goal: _ToolState, held: int | None = None) -> _Step:
        nonlocal state, joints
        knots = [joints]
        for share in _KNOTS[1:]:
            between = _ToolState(*(np.array(state) + share * np.subtract(goal, state)))
            only_grips = goal[:-1] == state[:-1]
            if only_grips:
                knots.append(np.append(joints[:-1], between.gripper))
            else:
                knots.append(between.joints(knots[-1]))
        seconds = max(quickest, abs(goal.bearing - state.bearing)) * random.uniform(1, 1.45)
        state = goal
        joints = knots[-1]
        step = _Step(predicate, seconds, CubicSpline(_KNOTS, knots), blocks.copy(), held)
        if held is not None:
            blocks[held] = goal.base_from_block
        return step

    def over(spot: _ToolState, **changes: float) -> _ToolState:
        return spot._replace(height=state.height, swing=random.uniform(-0.55, 0.55), **changes)

    def raised() -> _ToolState:
        return state._replace(height=random.uniform(0.2, 0.4))

    yield move("Resting", 0.9, state)
    while True:
        yield move("Seizing", 1.4, over(spots[block], tilt=random.uniform(-0.25, 0.25)))
        yield move("Stretching-down", 1.1, state._replace(height=BLOCK_SIZE / 2))
        yield move("Grasping", 0.85, state._replace(gripper=BLOCK_SIZE / 2))
        yield move("Stretching-up", 1.1, raised(), block)
        if random.random() < 0.25:
            yield move("Resting", 1.1, state, block)
        spots[block] = free_spot(spots)
        yield move("Carrying", 1.4, over(spots[block], tilt=state.tilt, gripper=state.gripper), block)
        yield move("Stretching-down", 1.1, state._replace(height=BLOCK_SIZE / 2), block)
        yield move("Releasing", 0.85, state._replace(gripper=OPEN))
        yield move("Stretching-up", 1.1, raised())
        if random.random() < 0.5:
            yield move("Resting", 1.1, state)
        block = 1 - block
