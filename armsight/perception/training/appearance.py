"""Learn the arm's appearance: colours and light in turn, by least squares over the pixels that the log says are arm."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from scipy import ndimage

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.fingers import finger_gap
from armsight.perception.snakes.appearance import (
    LEAST_BRIGHTNESS,
    LIGHT_TERMS,
    NO_LINK,
    Appearance,
    Voxels,
    light_terms,
    look_up,
    visible_surface,
)
from armsight.perception.training.samples import FOLDS, Sample, spread
from armsight.values import Array

MOST_FRAMES = 160
MOST_VOXELS = 2_000_000
_VOXEL_PX = 1.1
_RIM_WEIGHT = 0.03
"""The weight of a pixel on the arm's outline, which is partly background."""
_GRAZING_WEIGHT = 0.3
"""Other pixels weigh as much as their surface faces the camera, but at least this."""
_CLOSED_WEIGHT = 0.003
"""The fingers of a closed hand weigh almost nothing: they would take the colour of what they hold."""
_MOST_LIGHT_PIXELS = 400_000
_LIGHT_ROUNDS = 6
_LIGHT_RIDGE = 1e-4
_FULL_LIGHT_QUANTILE = 0.9
"""The light is scaled to be 1 on the brightest tenth of the arm, so that colours fit in a byte."""
_FALLBACK_WEIGHT = 0.4
"""A voxel's neighbourhood counts for as much as one poor pixel of its own."""


def learn_appearance(
    arm: Arm, camera: Camera, samples: Sequence[Sample], pixels_per_metre: float
) -> tuple[Appearance, list[Appearance]]:
    """Return the appearance from all samples, and for each fold the one from the other folds."""
    voxels = _voxels(arm, _VOXEL_PX / pixels_per_metre)
    samples = spread(samples, MOST_FRAMES)
    gaps = finger_gap(arm, np.array([sample.joints for sample in samples]))
    opennesses = (gaps - gaps.min() + 1e-6) / (np.ptp(gaps) + 1e-6)
    parts = [
        _arm_pixels(arm, camera, voxels, sample, openness) for sample, openness in zip(samples, opennesses, strict=True)
    ]
    cells, normals, colours, weights, folds = (np.concatenate(column) for column in zip(*parts, strict=True))
    terms = np.column_stack(light_terms.py_func(*normals.T))
    light = _light(cells, terms, colours.mean(axis=1, dtype=np.float32), weights)
    brightness = (terms @ light).clip(LEAST_BRIGHTNESS)
    total = voxels.starts[-1]
    amounts = (weights * brightness)[:, None] * np.column_stack([colours, brightness]).astype(np.float32)
    sums = np.zeros((FOLDS, total, 4), np.float32)
    for fold in range(FOLDS):
        for column in range(4):
            sums[fold, :, column] = np.bincount(cells[folds == fold], amounts[folds == fold, column], total)
    whole = sums.sum(axis=0)
    appearances = [Appearance(voxels, _fill(voxels, part.clip(0)), light) for part in (whole, *(whole - sums))]
    return appearances[0], appearances[1:]


def _arm_pixels(arm: Arm, camera: Camera, voxels: Voxels, sample: Sample, openness: float) -> tuple[Array, ...]:
    """Return the voxel, normal, colour, weight and fold of each pixel of the arm in one frame."""
    surface = visible_surface(arm, camera, sample.joints)
    links, cells, normals = look_up(arm, voxels, surface)
    left, top = surface.corner
    height, width = links.shape
    is_arm = links != NO_LINK
    colours = sample.image[top : top + height, left : left + width][is_arm]
    is_inner = cv2.erode(is_arm.view(np.uint8), np.ones((3, 3), np.uint8))[is_arm]
    weights = np.where(is_inner, (-normals[:, 2]).clip(_GRAZING_WEIGHT), _RIM_WEIGHT).astype(np.float32)
    is_finger = ~np.isin(links[is_arm], (0, *arm.chain))
    weights[is_finger] *= _CLOSED_WEIGHT + openness**4
    return cells, normals.copy(), colours, weights, np.full(len(cells), sample.fold, np.uint8)


def _voxels(arm: Arm, size: float) -> Voxels:
    shapes = [link.vertices if len(link.vertices) else np.zeros((1, 3)) for link in arm.links]
    corners = np.array([vertices.min(axis=0) for vertices in shapes], float)
    extents = np.array([np.ptp(vertices, axis=0) for vertices in shapes], float)
    size = max(size, float(extents.prod(axis=1).sum() / MOST_VOXELS) ** (1 / 3))
    counts = (extents / size).astype(np.int64) + 1
    return Voxels(corners, counts, np.cumsum([0, *counts.prod(axis=1)]), size)


def _light(cells: Array, terms: Array, greys: Array, weights: Array) -> Array:
    """Fit the light and the albedos in turn, from one grey, lest shading be taken for paint where views are few."""
    every = slice(None, None, len(cells) // _MOST_LIGHT_PIXELS + 1)
    cells = cells[every]
    terms = terms[every].astype(float)
    greys = greys[every]
    weights = weights[every]
    albedos = np.full(len(cells), 1 + greys.mean())
    light = np.eye(LIGHT_TERMS)[0]
    for _ in range(_LIGHT_ROUNDS):
        rows = terms * albedos[:, None]
        normal = rows.T @ (rows * weights[:, None])
        light = np.linalg.solve(
            normal + (_LIGHT_RIDGE * normal[0, 0] + 1e-9) * np.eye(LIGHT_TERMS), rows.T @ (weights * greys)
        )
        brightness = (terms @ light).clip(LEAST_BRIGHTNESS)
        totals = np.bincount(cells, weights * brightness**2).clip(1e-9)
        albedos = (np.bincount(cells, weights * brightness * greys) / totals)[cells]
    return light / max(np.quantile(terms @ light, _FULL_LIGHT_QUANTILE), 1e-3) if len(cells) else np.eye(LIGHT_TERMS)[0]


def _fill(voxels: Voxels, sums: Array) -> Array:
    """Return each voxel's mean colour, filled in from ever wider neighbourhoods where it was seen little or never."""
    overall = sums.sum(axis=0) + 1e-6
    colours = np.empty((len(sums), 3), np.uint8)
    for shape, (start, end) in zip(voxels.shapes, pairwise(voxels.starts), strict=True):
        grid = _push_pull(sums[start:end].reshape(*shape, 4), overall[:3] / overall[3])
        colours[start:end] = grid.reshape(-1, 3).clip(0, 255).round()
    return colours


def _push_pull(sums: Array, fallback: Array) -> Array:
    """Blend a grid of weighted colour sums with a copy at half its size, recursively."""
    shape = sums.shape[:3]
    if max(shape) > 1:
        padded = np.pad(sums, [(0, n % 2) for n in shape] + [(0, 0)])
        for axis in range(3):
            even = np.arange(0, padded.shape[axis], 2)
            padded = padded.take(even, axis) + padded.take(even + 1, axis)
        coarse = _push_pull(ndimage.convolve1d(padded, [0.1, 0.8, 0.1], axis=int(np.argmax(shape))), fallback)
        fallback = coarse.repeat(2, 0).repeat(2, 1).repeat(2, 2)[: shape[0], : shape[1], : shape[2]]
    return (sums[..., :3] + _FALLBACK_WEIGHT * fallback) / (sums[..., 3:] + _FALLBACK_WEIGHT)
