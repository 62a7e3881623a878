"""From a sighting of landmarks to a few postures worth handing to the snakes."""

from dataclasses import dataclass

import numpy as np

from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.camera import Camera
from armsight.perception.detection.detector import Detector, Heatmaps
from armsight.perception.posture_prior import PosturePrior
from armsight.values import Array

ANGLES = 24
_WINDOW = np.stack(np.meshgrid(np.arange(-3, 4), np.arange(-3, 4)), axis=-1).reshape(-1, 2)
_FLOOR = 2e-4


@dataclass(frozen=True)
class Search:
    arm: Arm
    camera: Camera
    detector: Detector
    habits: PosturePrior

    def candidates(self, sighting: Heatmaps, count: int) -> Array:
        """Distinct postures, the likeliest first: from taught ones, and from a search joint by joint."""
        examples = self.habits.examples
        taught = self._distinct(examples, self.score(sighting, examples), sighting, 2 * count)
        built = self._beam(sighting, count, self.habits.mean, 0, seed=0)
        return self._best(sighting, np.concatenate([taught, built]), count)

    def completions(self, sighting: Heatmaps, joints: Array, trusted: int, count: int, seed: int) -> Array:
        """Postures that begin with the first `trusted` of these joints, and go on as the landmarks suggest."""
        built = self._beam(sighting, count, joints, trusted, seed)
        found = self._best(sighting, built, count)
        found[:, :trusted] = joints[:trusted]
        return found

    def score(self, sighting: Heatmaps, postures: Array, which: Array | slice = slice(None)) -> Array:
        """The log chance of postures, by the landmarks in `which` and by habit."""
        cells, _, _ = self._cells(sighting, postures, which)
        landmarks = np.arange(len(sighting.absent))[which]
        chances, inside = _look_up(sighting, landmarks, cells.round().astype(np.intp))
        chances = np.where(inside, chances, 0.1 * sighting.absent[which])
        return np.log(chances + _FLOOR).sum(axis=1) - self.habits.strangeness(postures)

    def _best(self, sighting: Heatmaps, starts: Array, count: int) -> Array:
        refined = self._refine(sighting, starts)
        return self._distinct(refined, self.score(sighting, refined), sighting, count)

    def _beam(self, sighting: Heatmaps, count: int, start: Array, first: int, seed: int) -> Array:
        arm, habits, rng, width = self.arm, self.habits, np.random.default_rng(seed), 10 * count
        beam, drivers = start[None], arm.tree.drivers[self.detector.links]
        for joint in arm.chain_joints[first:]:
            reach = np.inf if arm.slides[joint] else np.pi
            low, high = np.clip(habits.mean[joint] + np.array([-reach, reach]), arm.lower[joint], arm.upper[joint])
            low, high = np.nan_to_num([low, high], neginf=-arm.length, posinf=arm.length)
            shares = (np.arange(ANGLES) + rng.random((len(beam), 1))) / ANGLES
            beam = beam.repeat(ANGLES, axis=0)
            beam[:, joint] = low + (high - low) * shares.ravel()
            known = slice(0, joint + 1)
            gain = np.linalg.solve(habits.covariance[known, known], habits.covariance[known, joint + 1 :])
            beam[:, joint + 1 :] = habits.mean[joint + 1 :] + (beam[:, known] - habits.mean[known]) @ gain
            beam = beam[
                np.argsort(-self.score(sighting, beam, np.flatnonzero(drivers <= joint)), kind="stable")[:width]
            ]
        return self._distinct(beam, self.score(sighting, beam), sighting, 4 * count)

    def _refine(self, sighting: Heatmaps, postures: Array) -> Array:
        """Gauss-Newton steps that draw each landmark to the middle of the chances near it."""
        arm, links = self.arm, self.detector.links
        focal, damping = (
            np.array([self.camera.fx, self.camera.fy]) / sighting.cell_px,
            np.diag(25 / joint_units(arm) ** 2),
        )
        for width in (3.0, 3.0, 2.0, 2.0, 1.5, 1.5, 1.0, 1.0):
            cells, points, poses = self._cells(sighting, postures, slice(None))
            near = cells.round().astype(np.intp)[:, :, None] + _WINDOW
            chances, inside = _look_up(sighting, np.arange(len(links))[:, None], near)
            away = near - cells[:, :, None]
            chances = chances * inside * np.exp(-0.5 * (away**2).sum(axis=-1) / width**2)
            mass = chances.sum(axis=-1)
            pulls = np.einsum("pkw,pkwi->pki", chances, away) / (mass[..., None] + 1e-12)
            moves = np.array([arm.point_jacobians(pose, links, at) for pose, at in zip(poses, points, strict=True)])
            plane = points[..., :2, None] / points[..., 2:, None]
            jacobians = focal[:, None] * (moves[:, :, :2] - plane * moves[:, :, 2:]) / points[..., 2:, None]
            weighted = jacobians * (mass / (mass + 0.02))[..., None, None]
            priors = np.array([self.habits.prior(joints).precision for joints in postures])
            normal = np.einsum("pkia,pkib->pab", weighted, jacobians) + priors + damping
            pull = np.einsum("pkia,pki->pa", weighted, pulls) + np.einsum(
                "pab,pb->pa", priors, self.habits.mean - postures
            )
            postures = np.clip(postures + np.linalg.solve(normal, pull[..., None])[..., 0], arm.lower, arm.upper)
        return postures

    def _distinct(self, postures: Array, scores: Array, sighting: Heatmaps, count: int) -> Array:
        order = np.argsort(-scores, kind="stable")
        cells = self._cells(sighting, postures[order], slice(None))[0].clip(-1, sighting.chances.shape[:0:-1])
        chosen: list[int] = []
        left = np.ones(len(order), bool)
        while left.any() and len(chosen) < count:
            chosen.append(int(left.argmax()))
            left &= np.abs(cells - cells[chosen[-1]]).max(axis=(1, 2)) > 1.5
        return postures[order[chosen]]

    def _cells(self, sighting: Heatmaps, postures: Array, which: Array | slice) -> tuple[Array, Array, Array]:
        poses = self.camera.pose @ self.arm.link_poses(postures)
        own = poses[:, self.detector.links[which], :3]
        points = np.einsum("pkij,kj->pki", own[..., :3], self.detector.landmarks[which]) + own[..., 3]
        points = np.ascontiguousarray(np.maximum(points, (-np.inf, -np.inf, 0.01)))
        return (self.camera.project(points) + 0.5) / sighting.cell_px - 0.5, points, poses


def _look_up(sighting: Heatmaps, landmarks: Array, cells: Array) -> tuple[Array, Array]:
    _, rows, columns = sighting.chances.shape
    x, y = cells[..., 0].clip(0, columns - 1), cells[..., 1].clip(0, rows - 1)
    return sighting.chances[landmarks, y, x], (x == cells[..., 0]) & (y == cells[..., 1])
