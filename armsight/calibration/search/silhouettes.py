"""Find the camera from how still pictures differ: two of them may differ only where the arm is in either.

At each pixel, every pair of pictures gives the log-odds that its difference is the arm's doing. A camera scores the
sum of those odds over the pairs in which its silhouette covers that pixel. That depends only on the set of pictures
that cover the pixel, so it is tabulated, and a camera is scored by drawing the arm as a few dozen balls.
"""

from itertools import combinations

import cv2
import numpy as np
from numba import njit
from scipy.spatial.transform import Rotation
from trimesh import Trimesh
from trimesh.sample import sample_surface

from armsight.calibration.search.viewpoints import poses_towards, random_rotations
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.kinematics import place
from armsight.values import Array

MAX_PICTURES = 8
GRID_PX = 112
SHARED = 0.4
"""The weight of a pair in which both silhouettes cover a pixel, which may or may not make them differ."""
STAGES = ((0.25, 600, 24), (0.12, 160, 60), (0.05, 40, 120), (0.02, 8, 150))
"""The search's step sizes, and how many candidates take how many steps of each size."""
_STARTS = 8000
_DISTINCT = 0.15
"""Candidates that lie nearer each other than this, in radians, would end at the same camera."""


class SilhouetteSearch:
    """A random search for the camera, from a few pictures in unlike postures."""

    def __init__(self, arm: Arm, lens: Camera, images: Array, joints: Array) -> None:
        self.arm = arm
        shrink = GRID_PX / max(lens.width, lens.height)
        self._grid = lens.resized(round(lens.width * shrink), round(lens.height * shrink))
        links, centres, self._radii = _balls(arm)
        self._centres = np.array([place(poses, links, centres) for poses in arm.link_poses(joints)])
        self.pivot = self._centres.mean(axis=(0, 1))
        self._table, self._changed = _tabulate(images, self._grid)

    def scores(self, poses: Array, zooms: Array | None = None) -> Array:
        """How much of the pictures' differences each camera explains."""
        zooms = np.ones(len(poses)) if zooms is None else zooms
        points = self._centres.reshape(-1, 3) @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
        depths = points[..., 2] / zooms[:, None]
        points[..., 2] = depths.clip(1e-3)
        sizes = np.where(depths > 1e-3, np.tile(self._radii, len(self._centres)) * self._grid.fx / points[..., 2], 0)
        shape = len(poses), *self._centres.shape[:2]
        return _cover(self._grid.project(points).reshape(*shape, 2), sizes.reshape(shape), self._table)

    def run(self, find_focal: bool, rng: np.random.Generator) -> tuple[Array, Array]:
        """The poses and zooms that random walks from random starts reach, the best first."""
        count = _STARTS
        cells = rng.choice(self._changed.size, count, p=self._changed.ravel() / self._changed.sum())
        rays = self._grid.rays(np.column_stack(np.unravel_index(cells, self._changed.shape)[::-1]))
        depths = self.arm.length * self._grid.fx / GRID_PX / np.exp(rng.uniform(np.log(0.2), np.log(2), count))
        quaternions = random_rotations(self.arm.up, count, rng).as_quat()
        # A state is a quaternion, where the pivot appears, and the logarithms of its depth and of the zoom.
        states = np.column_stack([quaternions, rays[:, :2], np.log(depths), rng.normal(0, 0.25 * find_focal, count)])
        scores = np.concatenate([self.scores(*self._cameras(part)) for part in np.array_split(states, 20)])
        for size, keep, steps in STAGES:
            best = _distinct(states, scores, keep, _DISTINCT)
            states = states[best]
            scores = scores[best]
            for _ in range(steps):
                reach = 0.25 * self.arm.length / np.exp(states[:, 6:7])
                moves = rng.normal(0, size, states.shape) * (rng.random(states.shape) < 0.5)
                moves[:, 4:6] *= reach
                trials = states + moves * (0.5, 0.5, 0.5, 0.5, 1, 1, 0.7, find_focal)
                trials[:, :4] /= np.linalg.norm(trials[:, :4], axis=1, keepdims=True)
                trials[:, 7] = trials[:, 7].clip(-1, 1.2)
                trial_scores = self.scores(*self._cameras(trials))
                better = trial_scores > scores
                states[better] = trials[better]
                scores[better] = trial_scores[better]
        return self._cameras(states[np.argsort(-scores)])

    def _cameras(self, states: Array) -> tuple[Array, Array]:
        depths, zooms = np.exp(states[:, 6:]).T
        places = np.column_stack([states[:, 4:6], zooms]) * depths[:, None]
        return poses_towards(Rotation.from_quat(states[:, :4]), self.pivot, places), zooms


def _distinct(states: Array, scores: Array, count: int, apart: float) -> list[int]:
    """The best states, leaving out those that are near a better one."""
    waiting = np.argsort(-scores)[: 4 * count]
    chosen: list[int] = []
    while len(waiting) and len(chosen) < count:
        best = waiting[0]
        chosen.append(best)
        turns = np.arccos(np.abs(states[waiting, :4] @ states[best, :4]).clip(max=1))
        waiting = waiting[np.hypot(turns, np.linalg.norm(states[waiting, 4:7] - states[best, 4:7], axis=1)) > apart]
    return chosen


def _balls(arm: Arm) -> tuple[Array, Array, Array]:
    """Balls that roughly fill the links: their links, centres and radii."""
    shapes = {
        i: Trimesh(link.vertices, link.faces, process=False) for i, link in enumerate(arm.links) if len(link.faces)
    }
    balls = []
    for link, shape in shapes.items():
        points = sample_surface(shape, 400, seed=0)[0]
        axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2]
        along = points @ axes[0]
        slices = int(np.clip(round(1.5 * along.std() / (points @ axes[2]).std().clip(0.01 * arm.length)), 1, 8))
        for part in np.array_split(points[along.argsort()], slices):
            across = (part - part.mean(axis=0)) @ axes[1:].T
            balls.append((link, part.mean(axis=0), 1.05 * np.linalg.norm(across, axis=1).mean()))
    links, centres, radii = map(np.array, zip(*balls, strict=True))
    return links, centres, radii


def _tabulate(images: Array, grid: Camera) -> tuple[Array, Array]:
    """The score of each cell (rows, columns, sets of pictures as bits), and how much each cell changes."""
    size = grid.width, grid.height
    small = [cv2.resize(image, (3 * size[0], 3 * size[1]), interpolation=cv2.INTER_AREA) for image in images]
    pairs = np.array(list(combinations(range(len(images)), 2)))
    odds = []
    for a, b in pairs:
        difference = cv2.absdiff(small[a], small[b]).max(axis=2).astype(np.float32)
        noise = max(2.5 * float(np.median(difference)), 5.0)
        odds.append(cv2.resize(np.log(difference.clip(0.5) / noise).clip(-1, 1), size, interpolation=cv2.INTER_AREA))
    covering = ((np.arange(2 ** len(images))[:, None, None] >> pairs) & 1).sum(axis=2).T
    stacked = np.stack(odds, axis=-1)
    table = stacked @ np.array([0, 1, SHARED], np.float32)[covering]
    return table / (stacked.clip(0).sum() + 1e-6), stacked.clip(0).sum(axis=2).astype(float) + 1e-9


@njit(cache=True, nogil=True, fastmath=True)
def _cover(centres: Array, radii: Array, table: Array) -> Array:
    """For each camera, draw each picture's discs as one bit, and add up the table's entries."""
    height, width = table.shape[:2]
    scores = np.zeros(len(centres))
    bits = np.zeros((height, width), np.uint8)
    for camera in range(len(centres)):
        for picture in range(centres.shape[1]):
            for ball in range(centres.shape[2]):
                x = centres[camera, picture, ball, 0]
                y = centres[camera, picture, ball, 1]
                radius = radii[camera, picture, ball]
                if abs(x) + abs(y) + radius > 1e4:
                    continue
                for row in range(max(0, int(np.ceil(y - radius))), min(height, int(np.ceil(y + radius)))):
                    half = np.sqrt(max(radius**2 - (row - y) ** 2, 0.0))
                    for column in range(max(0, int(np.ceil(x - half))), min(width, int(np.ceil(x + half)))):
                        bits[row, column] |= 1 << picture
        for row in range(height):
            for column in range(width):
                if bits[row, column]:
                    scores[camera] += table[row, column, bits[row, column]]
                    bits[row, column] = 0
    return scores
