"""Learn the arm's appearance: colours and light in turn, by least squares over the pixels that the log says are arm."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np
from scipy import ndimage

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.fingers import finger_gap
from armsight.perception.snakes.appearance import Appearance, Voxels, light_terms, look_up, visible_surface
from armsight.perception.training.samples import FOLDS, Sample, spread
from armsight.values import Array

MOST_FRAMES = 160
MOST_VOXELS = 2_000_000
_RIM_WEIGHT = 0.03


def learn_appearance(
    arm: Arm, camera: Camera, samples: Sequence[Sample], pixels_per_metre: float
) -> tuple[Appearance, list[Appearance]]:
    """The appearance from all samples, and for each fold the one from the others."""
    voxels = _voxels(arm, 1.1 / pixels_per_metre)
    parts = []
    samples = spread(samples, MOST_FRAMES)
    gaps = finger_gap(arm, np.array([sample.joints for sample in samples]))
    is_finger = np.array([link > 0 and link not in arm.chain for link in range(len(arm.links))])
    for sample, openness in zip(samples, (gaps - gaps.min() + 1e-6) / (np.ptp(gaps) + 1e-6), strict=True):
        surface = visible_surface(arm, camera, sample.joints)
        links, cells, normals = look_up(arm, voxels, surface)
        (left, top) = surface.corner
        (height, width) = links.shape
        shown = links != 255
        inner = cv2.erode(shown.view(np.uint8), np.ones((3, 3), np.uint8))[shown]
        colours = sample.image[top : top + height, left : left + width][shown]
        weights = np.where(inner, -normals[:, 2].clip(max=-0.3), _RIM_WEIGHT).astype(np.float32)
        weights[is_finger[links[shown]]] *= 0.003 + openness**4  # A closed hand would take the colour of what it holds.
        parts.append((cells, normals.copy(), colours, weights, np.full(len(cells), sample.fold, np.uint8)))
    cells, normals, colours, weights, folds = (np.concatenate(column) for column in zip(*parts, strict=True))
    terms = np.column_stack(light_terms.py_func(*normals.T))
    light = _light(cells, terms, colours.mean(axis=1, dtype=np.float32), weights)
    brightness = (terms @ light).clip(0.1)
    total = voxels.starts[-1]
    amounts = (weights * brightness)[:, None] * np.column_stack([colours, brightness]).astype(np.float32)
    sums = np.zeros((FOLDS, total, 4), np.float32)
    for fold in range(FOLDS):
        for column in range(4):
            sums[fold, :, column] = np.bincount(cells[folds == fold], amounts[folds == fold, column], total)
    whole = sums.sum(axis=0)
    appearances = [Appearance(voxels, _fill(voxels, part.clip(0)), light) for part in (whole, *(whole - sums))]
    return appearances[0], appearances[1:]


def _voxels(arm: Arm, size: float) -> Voxels:
    shapes = [link.vertices if len(link.vertices) else np.zeros((1, 3)) for link in arm.links]
    corners = np.array([vertices.min(axis=0) for vertices in shapes], float)
    extents = np.array([np.ptp(vertices, axis=0) for vertices in shapes], float)
    size = max(size, float(extents.prod(axis=1).sum() / MOST_VOXELS) ** (1 / 3))
    counts = (extents / size).astype(np.int64) + 1
    return Voxels(corners, counts, np.cumsum([0, *counts.prod(axis=1)]), size)


def _light(cells: Array, terms: Array, greys: Array, weights: Array) -> Array:
    """Start from one grey for the whole arm, so that shading is not mistaken for paint where views are few."""
    every = slice(None, None, len(cells) // 400_000 + 1)
    cells = cells[every]
    terms = terms[every].astype(float)
    greys = greys[every]
    weights = weights[every]
    albedos = np.full(len(cells), 1 + greys.mean())
    light = np.eye(9)[0]
    for _ in range(6):
        rows = terms * albedos[:, None]
        normal = rows.T @ (rows * weights[:, None])
        light = np.linalg.solve(normal + (1e-4 * normal[0, 0] + 1e-9) * np.eye(9), rows.T @ (weights * greys))
        brightness = (terms @ light).clip(0.1)
        albedos = (
            np.bincount(cells, weights * brightness * greys) / np.bincount(cells, weights * brightness**2).clip(1e-9)
        )[cells]
    return light / max(np.quantile(terms @ light, 0.9), 1e-3) if len(cells) else np.eye(9)[0]


def _fill(voxels: Voxels, sums: Array) -> Array:
    """Mean colours, with ever wider neighbourhoods speaking for the voxels that were seen little or never."""
    overall = sums.sum(axis=0) + 1e-6
    colours = np.empty((len(sums), 3), np.uint8)
    for shape, (start, end) in zip(voxels.shapes, pairwise(voxels.starts), strict=True):
        grid = _push_pull(sums[start:end].reshape(*shape, 4), overall[:3] / overall[3])
        colours[start:end] = grid.reshape(-1, 3).clip(0, 255).round()
    return colours


def _push_pull(sums: Array, fallback: Array, trust: float = 0.4) -> Array:
    shape = sums.shape[:3]
    if max(shape) > 1:
        padded = np.pad(sums, [(0, n % 2) for n in shape] + [(0, 0)])
        for axis in range(3):
            padded = padded.take(range(0, padded.shape[axis], 2), axis) + padded.take(
                range(1, padded.shape[axis], 2), axis
            )
        coarse = _push_pull(ndimage.convolve1d(padded, [0.1, 0.8, 0.1], axis=int(np.argmax(shape))), fallback)
        fallback = coarse.repeat(2, 0).repeat(2, 1).repeat(2, 2)[: shape[0], : shape[1], : shape[2]]
    return (sums[..., :3] + trust * fallback) / (sums[..., 3:] + trust)
