"""Settle each link's snake by itself, free of the chain, to measure where the picture shows that link.

The energy is that of the chain fit. In place of the joints, each link has a *move* of its own: a shift in x and y and a
turn about its centre, from where the chain has it. The chain gives only the snake's shape and its start.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numba import njit

from armsight.geometry.matrices import inverse
from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.snakes.chain_fit import SearchLines, eliminate
from armsight.perception.snakes.fit import SnakeFit, link_means
from armsight.perception.snakes.outline import Outline, link_landmarks, project
from armsight.perception.snakes.snakes import Snakes
from armsight.values import Array

MOVE_STD = (8.0, 8.0, 0.05)
"""In pixels and radians: a weak prior on a move, which decides only what the link's own picture leaves open."""
TOLERANCES = (2.0, 0.8, 0.4)
"""How far from the snake, in steps, evidence is heeded in each round."""
SURE_SHARE = 0.8
"""A snake with this share of its usual support has surely found its link. One with less is sought further away."""
FOUND_SHARE = 0.7
CLEARLY_BETTER = 0.1
"""A place further away must have the first share of the usual support, and the second more than the near place."""
FAR_LEVELS = (2, 1, 0)
"""The levels of that search, which reaches 16 px and more."""
HOPELESS_SHARE = 0.5
"""It is given up for a link that has less of its usual support on any level. Such a link is hidden."""
FEWEST_POINTS = 10
"""A snake with fewer points would match somewhere by chance, and is not sought further away."""


@dataclass(frozen=True, kw_only=True)
class FreeFit:
    """Where each link's snake came to rest by itself, in the working view."""

    outline: Outline
    centres: Array
    """The pixel of each link's centre, as the chain has it."""
    directions: Array
    """The angle at which each link runs, as the chain has it."""
    moves: Array
    """Each link's shift in pixels and its turn in radians, shaped (links, 3)."""
    covariances: Array
    """Each move's covariance, shaped (links, 3, 3)."""
    jacobian: Array
    """How far each point moves along its normal for a unit of its link's move, in pixels: (3, points)."""
    pixels: Array
    """Where the snakes' points came to rest."""
    support: Array
    """The mean support of each link's points there."""
    counts: Array
    """The number of each link's points."""


class _Rest(NamedTuple):
    moves: Array
    covariances: Array
    pixels: Array
    support: Array


def settle_freely(
    snakes: Snakes, frame: FramePyramid, fit: SnakeFit, usual_support: Array, may_seek: Array | bool = True
) -> FreeFit:
    """Release the snakes from a chain fit on the finest level, and settle each by itself.

    Args:
        snakes: The snakes that made the fit.
        frame: The frame on which they made it.
        fit: The chain fit.
        usual_support: Each link's mean support in teaching.
        may_seek: For each link, whether to seek it further away if its snake does not find it nearby.
    """
    outline = fit.outline
    centres, directions = link_landmarks(snakes.arm, snakes.camera, fit.joints)
    jacobian = _move_jacobian(outline.links, outline.normals, fit.lines.pixels, centres)
    rest = _settle(fit.lines, jacobian, fit.jacobian @ fit.last_step, np.zeros((len(centres), 3)))
    counts = np.bincount(outline.links, minlength=len(centres))
    free = FreeFit(
        outline=outline, centres=centres, directions=directions, counts=counts, jacobian=jacobian, **rest._asdict()
    )
    is_astray = may_seek & (rest.support < SURE_SHARE * usual_support) & (counts >= FEWEST_POINTS)
    return _sought_far(snakes, frame, fit, free, is_astray, usual_support) if is_astray.any() else free


def _sought_far(
    snakes: Snakes, frame: FramePyramid, fit: SnakeFit, near: FreeFit, is_sought: Array, usual_support: Array
) -> FreeFit:
    """Seek some links from coarse to fine, and put each that is clearly found in the place of its near fit."""
    starts = project(snakes.arm, snakes.camera, fit.outline, fit.joints)[0]
    moves = np.zeros_like(near.moves)
    for level in FAR_LEVELS:
        chosen = is_sought[fit.outline.links]
        outline = fit.outline.subset(chosen)
        levers = starts[chosen] - near.centres[outline.links]
        own = moves[outline.links]
        pixels = starts[chosen] + own[:, :2] + own[:, 2:] * levers[:, ::-1] * (-1, 1)
        jacobian = _move_jacobian(outline.links, outline.normals, starts[chosen], near.centres)
        lines = snakes.scan(frame, fit.rendered._replace(outline=outline), pixels, jacobian, level)
        rest = _settle(lines, jacobian, -(jacobian * own.T).sum(axis=0), moves)
        moves = rest.moves
        is_sought = is_sought & (rest.support >= HOPELESS_SHARE * usual_support)
        if not is_sought.any():
            return near
    needed = np.maximum(FOUND_SHARE * usual_support, near.support + CLEARLY_BETTER * usual_support)
    is_found = rest.support >= needed
    pixels = near.pixels.copy()
    pixels[is_found[fit.outline.links]] = rest.pixels[is_found[outline.links]]
    return replace(
        near,
        moves=np.where(is_found[:, None], rest.moves, near.moves),
        covariances=np.where(is_found[:, None, None], rest.covariances, near.covariances),
        pixels=pixels,
        support=np.where(is_found, rest.support, near.support),
    )


def _settle(lines: SearchLines, jacobian: Array, unmoved_px: Array, start: Array) -> _Rest:
    """Fit each link's move to its lines.

    Args:
        lines: The scored lines.
        jacobian: How far each point moves along its line for a unit of its link's move, in pixels.
        unmoved_px: Where on its line each point lies if its link does not move.
        start: The moves to begin at.
    """
    outline = lines.rendered.outline
    step_px = 2**lines.level
    moves, covariances, offsets, support = _relax(
        *lines.mixture, outline.links, lines.stiffness, jacobian / step_px, unmoved_px / step_px, start
    )
    return _Rest(moves, covariances, lines.pixels + outline.normals * (step_px * offsets)[:, None], support)


@njit(cache=True, nogil=True, error_model="numpy")
def _relax(
    shares: Array,
    offsets: Array,
    std: Array,
    links: Array,
    stiffness: Array,
    jacobian: Array,
    unmoved: Array,
    start: Array,
) -> tuple[Array, ...]:
    """Return each link's move and its covariance, each point's offset, and each link's support. All is in steps."""
    from_unmoved = np.empty_like(offsets)
    for k in range(offsets.shape[1]):
        for n in range(len(links)):
            from_unmoved[n, k] = offsets[n, k] - unmoved[n]
    moves = start
    around = _moved(np.zeros(len(links)), jacobian, links, moves)
    for tolerance in TOLERANCES:
        weighted, misses, resting, offset_jacobian, support = eliminate(
            shares, from_unmoved, std, around, tolerance, links, stiffness, jacobian
        )
        moves, covariances = _solve_each(weighted, misses, offset_jacobian, links, len(start))
        around = _moved(resting, offset_jacobian, links, moves)
    return moves, covariances, unmoved + around, link_means(links, support, len(start))[0]


@njit(cache=True, nogil=True)
def _move_jacobian(links: Array, normals: Array, pixels: Array, centres: Array) -> Array:
    """Return how far points move along their normals for a unit of their link's move."""
    jacobian = np.empty((3, len(links)))
    for n in range(len(links)):
        jacobian[0, n] = normals[n, 0]
        jacobian[1, n] = normals[n, 1]
        jacobian[2, n] = normals[n, 1] * (pixels[n, 0] - centres[links[n], 0])
        jacobian[2, n] -= normals[n, 0] * (pixels[n, 1] - centres[links[n], 1])
    return jacobian


@njit(cache=True, nogil=True)
def _moved(offsets: Array, jacobian: Array, links: Array, moves: Array) -> Array:
    """Add what its link's move does to each point's offset, in place."""
    for n in range(len(links)):
        for axis in range(3):
            offsets[n] += jacobian[axis, n] * moves[links[n], axis]
    return offsets


@njit(cache=True, nogil=True, error_model="numpy")
def _solve_each(
    weighted: Array, misses: Array, offset_jacobian: Array, links: Array, link_count: int
) -> tuple[Array, Array]:
    """Sum what `eliminate` returns link by link, and return each link's most probable move and its covariance."""
    precisions = np.zeros((link_count, 3, 3))
    gradients = np.zeros((link_count, 3))
    for n in range(len(links)):
        for row in range(3):
            gradients[links[n], row] += weighted[row, n] * misses[n]
            for column in range(3):
                precisions[links[n], row, column] += weighted[row, n] * offset_jacobian[column, n]
    moves = np.zeros((link_count, 3))
    covariances = np.empty((link_count, 3, 3))
    for link in range(link_count):
        for row in range(3):
            precisions[link, row, row] += MOVE_STD[row] ** -2
        covariance = inverse(precisions[link])
        for row in range(3):
            for column in range(3):
                covariances[link, row, column] = covariance[row, column]
                moves[link, row] += covariance[row, column] * gradients[link, column]
    return moves, covariances
