"""Settle each link's snake by itself, free of the chain, to measure where the picture shows that link.

The energy is that of the chain fit. In place of the joints, each link has a *move* of its own: a shift in x and y and a
turn about its centre, from where the chain has it. The chain gives only the snake's shape and its start.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numba import njit

from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.snakes.chain_fit import SearchLines, eliminate
from armsight.perception.snakes.fit import SnakeFit, link_means
from armsight.perception.snakes.outline import Outline, link_landmarks, project
from armsight.perception.snakes.snakes import Snakes
from armsight.values import Array

SHIFT_STD_PX = 8.0
TURN_STD = 0.05
"""In radians. These two are a weak prior on a move, which decides only what the link's own picture leaves open."""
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
_PRIOR_PRECISION = np.diag(np.array([SHIFT_STD_PX, SHIFT_STD_PX, TURN_STD]) ** -2)


@dataclass(frozen=True, kw_only=True)
class FreeFit:
    """Where each link's snake came to rest by itself, in the working view."""

    outline: Outline
    centres: Array
    """The pixel of each link's centre, as the chain has it."""
    directions: Array
    """The unit vector along which each link runs, as the chain has it."""
    moves: Array
    """Each link's shift in pixels and its turn in radians, shaped (links, 3)."""
    precisions: Array
    """The inverse of each move's covariance, shaped (links, 3, 3)."""
    pixels: Array
    """Where the snakes' points came to rest."""
    support: Array
    """The mean support of each link's points there."""
    counts: Array
    """The number of each link's points."""


class _Rest(NamedTuple):
    moves: Array
    precisions: Array
    pixels: Array
    support: Array


def settle_freely(snakes: Snakes, frame: FramePyramid, fit: SnakeFit, usual_support: Array) -> FreeFit:
    """Release the snakes from a chain fit on the finest level, and settle each by itself.

    Args:
        snakes: The snakes that made the fit.
        frame: The frame on which they made it.
        fit: The chain fit.
        usual_support: Each link's mean support in teaching.
    """
    outline = fit.outline
    centres, directions = link_landmarks(snakes.arm, snakes.camera, fit.joints)
    levers = fit.lines.pixels - centres[outline.links]
    lines = replace(fit.lines, jacobian=_move_jacobian(outline.normals, levers))
    rest = _settle(lines, fit.jacobian @ fit.last_step, np.zeros((len(centres), 3)))
    counts = np.bincount(outline.links, minlength=len(centres))
    free = FreeFit(outline=outline, centres=centres, directions=directions, counts=counts, **rest._asdict())
    is_astray = (rest.support < SURE_SHARE * usual_support) & (counts >= FEWEST_POINTS)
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
        jacobian = _move_jacobian(outline.normals, levers)
        lines = snakes.scan(frame, fit.rendered._replace(outline=outline), pixels, jacobian, level)
        rest = _settle(lines, -(jacobian * own).sum(axis=1), moves)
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
        precisions=np.where(is_found[:, None, None], rest.precisions, near.precisions),
        pixels=pixels,
        support=np.where(is_found, rest.support, near.support),
    )


def _settle(lines: SearchLines, unmoved_px: Array, start: Array) -> _Rest:
    """Fit each link's move to lines whose Jacobian is by that move, beginning at `start`.

    `unmoved_px` says where on its line each point lies if its link does not move.
    """
    outline = lines.rendered.outline
    links = outline.links
    jacobian = lines.jacobian_in_steps
    step_px = 2**lines.level
    unmoved = unmoved_px / step_px
    shares, offsets, std = lines.mixture
    offsets = offsets - unmoved[:, None].astype(np.float32)
    moves = start
    around = np.einsum("ni,ni->n", jacobian, moves[links])
    for tolerance in TOLERANCES:
        weighted, misses, resting, offset_jacobian, support = eliminate(
            shares, offsets, std, around, tolerance, links, lines.stiffness, jacobian
        )
        information, gradients = _by_link(weighted, misses, offset_jacobian, links, len(start))
        precisions = information + _PRIOR_PRECISION
        moves = np.linalg.solve(precisions, gradients)[..., 0]
        around = resting + np.einsum("ni,ni->n", offset_jacobian, moves[links])
    pixels = lines.pixels + outline.normals * (step_px * (unmoved + around))[:, None]
    return _Rest(moves, precisions, pixels, link_means(links, support, len(start))[0])


def _move_jacobian(normals: Array, levers: Array) -> Array:
    """Return how far points move along their normals for a unit of their link's move. `levers` start at its centre."""
    jacobian = np.empty((len(normals), 3))
    jacobian[:, :2] = normals
    jacobian[:, 2] = normals[:, 1] * levers[:, 0] - normals[:, 0] * levers[:, 1]
    return jacobian


@njit(cache=True, nogil=True)
def _by_link(weighted: Array, misses: Array, offset_jacobian: Array, links: Array, count: int) -> tuple[Array, Array]:
    """Sum what `eliminate` returns to each link's information (links, 3, 3) and gradient (links, 3, 1)."""
    information = np.zeros((count, 3, 3))
    gradients = np.zeros((count, 3, 1))
    for n in range(len(links)):
        for row in range(3):
            gradients[links[n], row, 0] += weighted[n, row] * misses[n]
            for column in range(3):
                information[links[n], row, column] += weighted[n, row] * offset_jacobian[n, column]
    return information, gradients
