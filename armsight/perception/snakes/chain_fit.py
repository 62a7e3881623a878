"""Settle all snakes at once, coupled through the kinematic chain.

Point i lies `J_i s + d_i` along its normal from where it was, for a step s of the joints and a departure d of the snake
from its link's outline. With the image's pull `w_i` towards `m_i`, and a prior of precision P about a step p,
we minimise

    sum w_i (J_i s + d_i - m_i)^2  +  d' K d  +  (s - p)' P (s - p),

where `d' K d` sums Kass's elasticity `(d_i - d_i-1)^2` and curvature `(d_i+1 - 2 d_i + d_i-1)^2` and an anchor `d_i^2`.
K is banded, so d is eliminated exactly; what remains is the information that the snakes hold about the joints.
The pulls come from each line's mixture, judged ever more narrowly about the snake.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from armsight.geometry.matrices import row_products, times
from armsight.perception.snakes.line_scorer import Mixture
from armsight.perception.snakes.outline import Outvoted, RenderedOutline
from armsight.perception.snakes.profiles import OFFSETS
from armsight.perception.snakes.update import Prior, update
from armsight.values import Array

ANCHOR_STIFFNESS = 0.3
"""It is weaker than the next two, so that a snake leaves its outline in long, smooth stretches."""
ELASTICITY = 1.5
CURVATURE = 1.0
SLACK_PX = 0.4
"""How far a snake usually lies from its link's outline, through errors of the mesh and the calibration."""
COARSE_SLACK = 0.1
"""In steps: what the blur of a coarse level adds to that."""
TOLERANCES = (2.0, 1.0, 0.5, 0.3)
"""How far from the snake, in steps, evidence is heeded in each round."""
SUPPORT_TOLERANCE = 0.5
"""How near to the link's outline, in steps, a match must lie to support it."""
_CLUTTER_ODDS = 0.1
_ABSENCE_ODDS = 2
"""A match competes with chance: always by the first of these, and by the second as far as the line says "not here"."""
_LEAST_VARIANCE = 0.01
"""In squared steps. No line is trusted to better than a tenth of a step."""
_WINDOW_SHARE = 0.5
_WINDOW_VARIANCE = 0.4
_LEAST_WEIGHT_SHARE = 0.02
"""The tolerance alone makes a flat line look sharp. These take that precision off its weight, but never all of it."""
_CHANCE_SUPPORT = 0.2
_TRUST_RANGE = 0.35
_LEAST_TRUST = 0.05
"""Trust in a link rises from the least to all as its mean support rises from chance over that range."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchLines:
    """One frame's search lines, one through each point of the snakes, with their scores."""

    rendered: RenderedOutline
    pixels: Array
    """The middle of each line."""
    jacobian: Array
    """How far each point moves along its line for a unit of each joint, in pixels."""
    level: int
    """A step along a line is 2 ** level pixels."""
    mixture: Mixture
    outvoted: Outvoted | None = None

    @cached_property
    def has_say(self) -> Array | slice:
        """The index of the lines that have a say in the joints."""
        return slice(None) if self.outvoted is None else self.outvoted.spares(self.rendered)

    @cached_property
    def heeded(self) -> Mixture:
        """The mixture, with no matches on the lines that have no say."""
        if self.outvoted is None:
            return self.mixture
        shares = np.zeros_like(self.mixture.shares)
        shares[self.has_say] = self.mixture.shares[self.has_say]
        return self.mixture._replace(shares=shares)

    @cached_property
    def jacobian_in_steps(self) -> Array:
        """J', shaped (joints, lines)."""
        return np.divide(self.jacobian.T, 2**self.level, order="C")

    @cached_property
    def stiffness(self) -> Array:
        """K's diagonal and the two bands below it."""
        slack_squared = (SLACK_PX / 2**self.level) ** 2 + (COARSE_SLACK**2 if self.level else 0)
        return _stiffness(self.rendered.outline.joined) / slack_squared

    def outline_support(self, step: Array) -> Array:
        """Return, for each point, the probability that it is seen on its link's outline after a step of the joints."""
        return pulls(*self.mixture, step @ self.jacobian_in_steps, SUPPORT_TOLERANCE)[2]


class FrameMeasurement(NamedTuple):
    """What one frame says of a step s of the joints: the log likelihood `gradient' s - s' information s / 2`."""

    information: Array
    gradient: Array
    support: Array
    """For each line, the probability that it has a match near its snake."""
    resting_offsets: Array
    """Where the snakes come to rest if the joints do not move, in steps along the lines."""
    offset_jacobian: Array
    """How that changes for a unit of each joint, by joint. The image holds a snake back, so it is less than J'."""
    lines: SearchLines

    def offsets(self, step: Array) -> Array:
        """Return where the snakes come to rest after a step of the joints, in steps along the lines."""
        return step @ self.offset_jacobian + self.resting_offsets


def measure(lines: SearchLines, around: Array | None = None, tolerance: float = TOLERANCES[0]) -> FrameMeasurement:
    """Reduce search lines to a measurement of the joints, by eliminating the snakes' departures.

    Args:
        lines: The scored lines.
        around: Where on each line a match is sought, in steps. By default, that is in its middle.
        tolerance: How far from there matches are heeded, in steps.
    """
    if around is None:
        around = np.zeros(len(lines.pixels))
    links = lines.rendered.outline.links
    fields = _measure(*lines.heeded, around, tolerance, links, lines.stiffness, lines.jacobian_in_steps)
    return FrameMeasurement(*fields, lines)


def solve(prior: Prior, joints: Array, measurements: list[FrameMeasurement]) -> tuple[Array, list[FrameMeasurement]]:
    """Update the joints robustly: after each update, judge every frame's lines again, nearer to their snakes.

    Returns:
        The step from `joints`, and the measurements as they were last judged.
    """
    step = update(prior, joints, measurements)
    for tolerance in TOLERANCES[1:]:
        measurements = [measure(one.lines, one.offsets(step), tolerance) for one in measurements]
        step = update(prior, joints, measurements)
    return step, measurements


@njit(cache=True, nogil=True)
def _measure(*arguments: Any) -> tuple[Array, Array, Array, Array, Array]:
    """Sum over the lines what `eliminate` returns for these arguments."""
    weighted, misses, resting, offset_jacobian, support = eliminate(*arguments)
    return row_products(weighted, offset_jacobian), times(weighted, misses), support, resting, offset_jacobian


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)
def eliminate(
    shares: Array,
    offsets: Array,
    std: Array,
    around: Array,
    tolerance: float,
    links: Array,
    stiffness: Array,
    jacobian: Array,
) -> tuple[Array, ...]:
    """Let the snakes relax under the lines' pulls, for any parameters that move their outlines by `jacobian`.

    Every Jacobian here is shaped (parameters, lines).

    Returns:
        For each line: its part of J times its weight; how far its match lies from the resting snake; the snake's
        resting offset and that offset's Jacobian, as in `FrameMeasurement`; and its support.
    """
    size, count = jacobian.shape
    weights, targets, support = pulls(shares, offsets, std, around, tolerance)
    trust = _trust(links, support)
    loads = np.empty((size + 1, count))
    for n in range(count):
        weights[n] *= trust[n]
        loads[size, n] = weights[n] * targets[n]
    for row in range(size):
        for n in range(count):
            loads[row, n] = weights[n] * jacobian[row, n]
    departures = _solve_banded(stiffness, weights, loads)
    weighted = loads[:size]
    resting = departures[size]
    offset_jacobian = departures[:size]
    for n in range(count):
        targets[n] -= resting[n]
    for row in range(size):
        for n in range(count):
            offset_jacobian[row, n] = jacobian[row, n] - departures[row, n]
    return weighted, targets, resting, offset_jacobian, support


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)
def pulls(shares: Array, offsets: Array, std: Array, around: Array, tolerance: float) -> tuple[Array, ...]:
    """Return each line's weight and target, by matching moments near `around`, and its probability of a match there."""
    count = len(shares)
    one = np.float32(1)
    loose = np.float32(tolerance**2)
    mass = np.full(count, 1e-12, np.float32)
    mean = np.zeros(count, np.float32)
    square = np.zeros(count, np.float32)
    absent = np.ones(count, np.float32)
    centres = around.astype(np.float32)
    for k in range(OFFSETS):
        for n in range(count):
            offset = offsets[n, k]
            own = std[n, k] * std[n, k]
            miss = offset - centres[n]
            precision = one / (own + loose)
            share = shares[n, k] * _bell(miss * miss * precision) * np.sqrt(precision * np.float32(0.5 / np.pi))
            absent[n] -= shares[n, k]
            mass[n] += share
            mean[n] += share * offset
            square[n] += share * (offset * offset + own)
    weights = np.empty(count)
    targets = np.empty(count)
    support = np.empty(count)
    for n in range(count):
        targets[n] = mean[n] / mass[n]
        support[n] = mass[n] / (mass[n] + (_CLUTTER_ODDS + _ABSENCE_ODDS * max(absent[n], 0.0)) / OFFSETS)
        sharpness = 1 / max(square[n] / mass[n] - targets[n] ** 2, _LEAST_VARIANCE)
        from_window = _WINDOW_SHARE / (tolerance**2 + _WINDOW_VARIANCE)
        weights[n] = support[n] * max(sharpness - from_window, _LEAST_WEIGHT_SHARE * sharpness)
    return weights, targets, support


@njit(cache=True, inline="always")
def _bell(square: Any) -> Any:
    """Approximate `exp(-square / 2)` by `(1 - square / 512) ** 256`: exp itself has no vector instruction."""
    value = np.float32(1) - min(square, np.float32(60)) / np.float32(512)
    for _ in range(8):
        value *= value
    return value


@njit(cache=True, nogil=True, forceinline=True)
def _trust(links: Array, support: Array) -> Array:
    """Return a factor on each line's weight. Where most of a link finds nothing, its few matches are chance."""
    size = 0
    for link in links:
        size = max(size, link + 1)
    sums = np.zeros(size)
    counts = np.zeros(size)
    trust = np.empty(len(links))
    for n in range(len(links)):
        sums[links[n]] += support[n]
        counts[links[n]] += 1
    for n in range(len(links)):
        above_chance = sums[links[n]] / counts[links[n]] - _CHANCE_SUPPORT
        trust[n] = min(max(above_chance / _TRUST_RANGE, _LEAST_TRUST), 1.0) ** 2
    return trust


@njit(cache=True, nogil=True)
def _stiffness(joined: Array) -> Array:
    """Build K's diagonal and the two bands below it, by rows."""
    bands = np.zeros((len(joined), 3))
    for n in range(len(joined)):
        follows = n > 0 and joined[n]
        alone = not follows and not (n + 1 < len(joined) and joined[n + 1])
        bands[n, 0] += 1.0 if alone else ANCHOR_STIFFNESS
        if follows:
            bands[n, 0] += ELASTICITY
            bands[n - 1, 0] += ELASTICITY
            bands[n, 1] -= ELASTICITY
        if follows and n > 1 and joined[n - 1]:
            bands[n, 0] += CURVATURE
            bands[n - 1, 0] += 4 * CURVATURE
            bands[n - 2, 0] += CURVATURE
            bands[n, 1] -= 2 * CURVATURE
            bands[n - 1, 1] -= 2 * CURVATURE
            bands[n, 2] += CURVATURE
    return bands


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", forceinline=True)
def _solve_banded(bands: Array, extra_diagonal: Array, right: Array) -> Array:
    """Solve `(K + diagonal) x = b` for each row b of `right`, by the factors L D L'."""
    count = right.shape[1]
    factor = np.zeros((count + 4, 3))  # By rows: 1 / D, and the two bands of L. Two rows pad either end.
    for n in range(count):
        far = bands[n, 2]
        near = bands[n, 1] - far * factor[n + 1, 1]
        factor[n + 2, 2] = far * factor[n, 0]
        factor[n + 2, 1] = near * factor[n + 1, 0]
        factor[n + 2, 0] = 1 / (bands[n, 0] + extra_diagonal[n] - near * factor[n + 2, 1] - far * factor[n + 2, 2])
    result = np.zeros((len(right), count + 4))
    for n in range(2, count + 2):  # The rows are the inner loop, so that none waits for its own last value.
        for row in range(len(right)):
            known = factor[n, 1] * result[row, np.uint32(n - 1)] + factor[n, 2] * result[row, np.uint32(n - 2)]
            result[row, np.uint32(n)] = right[row, np.uint32(n - 2)] - known
    solution = np.empty_like(right)
    for n in range(count + 1, 1, -1):
        for row in range(len(right)):
            known = factor[n + 1, 1] * result[row, np.uint32(n + 1)] + factor[n + 2, 2] * result[row, np.uint32(n + 2)]
            result[row, np.uint32(n)] = solution[row, np.uint32(n - 2)] = (
                result[row, np.uint32(n)] * factor[n, 0] - known
            )
    return solution
