"""Settle all snakes at once, coupled through the kinematic chain.

Point i lies `J_i s + d_i` along its normal from where it was, for a step s of the joints and a departure d of the snake
from its link's outline. With the image's pull `w_i` towards `m_i`, and a prior of precision P about a step p,
we minimise

    sum w_i (J_i s + d_i - m_i)^2  +  d' K d  +  (s - p)' P (s - p),

where `d' K d` sums Kass's elasticity `(d_i - d_i-1)^2` and curvature `(d_i+1 - 2 d_i + d_i-1)^2` and a leash `d_i^2`.
K is banded, so d is eliminated exactly; what remains is the information that the snakes hold about the joints.
The pulls come from each line's mixture, judged ever more narrowly about the snake.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from armsight.perception.snakes.line_scorer import Mixture
from armsight.perception.snakes.outline import Outline
from armsight.perception.snakes.profiles import OFFSETS
from armsight.values import Array

ANCHOR_STIFFNESS, ELASTICITY, CURVATURE = 0.3, 1.5, 1.0
TOLERANCES = (2.0, 1.0, 0.5, 0.3)
"""How far from the snake, in steps, evidence is heeded in each round."""


class Solution(NamedTuple):
    step: Array
    information: Array
    offsets: Array
    """Where each point of the snakes came to rest, in steps."""
    support: Array
    """For each point, the chance that the picture shows it on the link's outline."""


def solve(mixture: Mixture, jacobian: Array, outline: Outline, slack: float, precision: Array, pull: Array) -> Solution:
    """`jacobian` is in steps; `slack` is the usual departure, in steps; `pull` is p."""
    offsets, step, information = np.zeros(len(jacobian)), pull, 0 * precision
    columns = np.column_stack([jacobian, offsets])
    stiffness, prior_pull = _stiffness(outline.joined) / slack**2, precision @ pull
    for tolerance in TOLERANCES:
        weights, columns[:, -1], support = pulls(*mixture, offsets, tolerance)
        weights *= _trust(outline.links, support)
        weighted = columns * weights[:, None]
        departures = _solve_banded(stiffness, weights, weighted)
        rigid = columns - departures
        normal = weighted.T @ rigid
        information = normal[:-1, :-1]
        step = np.linalg.solve(information + precision, normal[:-1, -1] + prior_pull)
        offsets = rigid[:, :-1] @ step + departures[:, -1]
    return Solution(step, information, offsets, pulls(*mixture, jacobian @ step, 0.5)[2])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def pulls(shares: Array, offsets: Array, deviations: Array, around: Array, tolerance: float) -> tuple[Array, ...]:
    """Each line's weight and target, by matching moments near `around`, and the chance that it has a match there."""
    count, one, loose = len(shares), np.float32(1), np.float32(tolerance**2)
    mass, mean, square = np.full(count, 1e-12, np.float32), np.zeros(count, np.float32), np.zeros(count, np.float32)
    absent, centres = np.ones(count, np.float32), around.astype(np.float32)
    for k in range(OFFSETS):
        for n in range(count):
            offset, own = offsets[n, k], deviations[n, k] * deviations[n, k]
            miss, precision = offset - centres[n], one / (own + loose)
            share = shares[n, k] * _bell(miss * miss * precision) * np.sqrt(precision * np.float32(0.5 / np.pi))
            absent[n] -= shares[n, k]
            mass[n] += share
            mean[n] += share * offset
            square[n] += share * (offset * offset + own)
    weights, targets, support = np.empty(count), np.empty(count), np.empty(count)
    for n in range(count):
        targets[n] = mean[n] / mass[n]
        support[n] = mass[n] / (mass[n] + (0.1 + 2 * max(absent[n], 0.0)) / OFFSETS)
        sharpness = 1 / max(square[n] / mass[n] - targets[n] ** 2, 0.01)
        weights[n] = support[n] * max(sharpness - 0.5 / (tolerance**2 + 0.4), 0.02 * sharpness)
    return weights, targets, support


@njit(cache=True, inline="always")
def _bell(square: Any) -> Any:
    """Nearly `exp(-square / 2)`, as `(1 - square / 512) ** 256`: exp itself has no vector instruction."""
    value = np.float32(1) - min(square, np.float32(60)) / np.float32(512)
    for _ in range(8):
        value *= value
    return value


@njit(cache=True, nogil=True)
def _trust(links: Array, support: Array) -> Array:
    """Where most of a link finds nothing, the few matches are chance."""
    size = links.max() + 1 if len(links) else 0
    sums, counts, trust = np.zeros(size), np.zeros(size), np.empty(len(links))
    for n in range(len(links)):
        sums[links[n]] += support[n]
        counts[links[n]] += 1
    for n in range(len(links)):
        trust[n] = min(max((sums[links[n]] / counts[links[n]] - 0.2) / 0.35, 0.05), 1.0) ** 2
    return trust


@njit(cache=True, nogil=True)
def _stiffness(joined: Array) -> Array:
    """K's diagonal and the two bands below it, by rows."""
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


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _solve_banded(bands: Array, extra_diagonal: Array, right: Array) -> Array:
    """By Cholesky's method; SciPy's would cost more to import than watch spends here."""
    count, columns = right.shape
    factor, result = np.zeros((count + 4, 3)), np.zeros((count + 4, columns))
    factor[0, 0] = factor[1, 0] = 1.0
    for n in range(2, count + 2):
        factor[n, 2] = bands[n - 2, 2] / factor[n - 2, 0]
        factor[n, 1] = (bands[n - 2, 1] - factor[n, 2] * factor[n - 1, 1]) / factor[n - 1, 0]
        factor[n, 0] = np.sqrt(bands[n - 2, 0] + extra_diagonal[n - 2] - factor[n, 1] ** 2 - factor[n, 2] ** 2)
        for c in range(columns):
            known = factor[n, 1] * result[n - 1, c] + factor[n, 2] * result[n - 2, c]
            result[n, c] = (right[n - 2, c] - known) / factor[n, 0]
    for n in range(count + 1, 1, -1):
        for c in range(columns):
            known = factor[n + 1, 1] * result[n + 1, c] + factor[n + 2, 2] * result[n + 2, c]
            result[n, c] = (result[n, c] - known) / factor[n, 0]
    return result[2 : count + 2]
