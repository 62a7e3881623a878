"""From a heatmaps of landmarks to a few postures worth handing to the snakes."""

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
    posture_prior: PosturePrior

    def candidates(self, heatmaps: Heatmaps, count: int) -> Array:
        """Distinct postures, the likeliest first: from taught ones, and from a search joint by joint."""
        examples = self.posture_prior.examples
        taught = self._distinct(examples, self.score(heatmaps, examples), heatmaps, 2 * count)
        built = self._beam(heatmaps, count, self.posture_prior.mean, 0, seed=0)
        return self._best(heatmaps, np.concatenate([taught, built]), count)

    def completions(self, heatmaps: Heatmaps, joints: Array, trusted: int, count: int, seed: int) -> Array:
        """Postures that begin with the first `trusted` of these joints, and go on as the landmarks suggest."""
        built = self._beam(heatmaps, count, joints, trusted, seed)
        found = self._best(heatmaps, built, count)
        found[:, :trusted] = joints[:trusted]
        return found

    def score(self, heatmaps: Heatmaps, postures: Array, which: Array | slice = slice(None)) -> Array:
        """The log chance of postures, by the landmarks in `which` and by habit."""
        cells, _, _ = self._cells(heatmaps, postures, which)
        landmarks = np.arange(len(heatmaps.absent))[which]
        probabilities, inside = _look_up(heatmaps, landmarks, cells.round().astype(np.intp))
        probabilities = np.where(inside, probabilities, 0.1 * heatmaps.absent[which])
        return np.log(probabilities + _FLOOR).sum(axis=1) - self.posture_prior.neg_log_density(postures)

    def _best(self, heatmaps: Heatmaps, starts: Array, count: int) -> Array:
        refined = self._refine(heatmaps, starts)
        return self._distinct(refined, self.score(heatmaps, refined), heatmaps, count)

    def _beam(self, heatmaps: Heatmaps, count: int, start: Array, first: int, seed: int) -> Array:
        arm, posture_prior, rng, width = self.arm, self.posture_prior, np.random.default_rng(seed), 10 * count
        beam, drivers = start[None], arm.tree.drivers[self.detector.links]
        for joint in arm.chain_joints[first:]:
            reach = np.inf if arm.slides[joint] else np.pi
            low, high = np.clip(
                posture_prior.mean[joint] + np.array([-reach, reach]), arm.lower[joint], arm.upper[joint]
            )
            low, high = np.nan_to_num([low, high], neginf=-arm.length, posinf=arm.length)
            shares = (np.arange(ANGLES) + rng.random((len(beam), 1))) / ANGLES
            beam = beam.repeat(ANGLES, axis=0)
            beam[:, joint] = low + (high - low) * shares.ravel()
            known = slice(0, joint + 1)
            gain = np.linalg.solve(posture_prior.covariance[known, known], posture_prior.covariance[known, joint + 1 :])
            beam[:, joint + 1 :] = posture_prior.mean[joint + 1 :] + (beam[:, known] - posture_prior.mean[known]) @ gain
            beam = beam[
                np.argsort(-self.score(heatmaps, beam, np.flatnonzero(drivers <= joint)), kind="stable")[:width]
            ]
        return self._distinct(beam, self.score(heatmaps, beam), heatmaps, 4 * count)

    def _refine(self, heatmaps: Heatmaps, postures: Array) -> Array:
        """Gauss-Newton steps that draw each landmark to the middle of the probabilities near it."""
        arm, links = self.arm, self.detector.links
        focal, damping = (
            np.array([self.camera.fx, self.camera.fy]) / heatmaps.cell_px,
            np.diag(25 / joint_units(arm) ** 2),
        )
        for width in (3.0, 3.0, 2.0, 2.0, 1.5, 1.5, 1.0, 1.0):
            cells, points, poses = self._cells(heatmaps, postures, slice(None))
            near = cells.round().astype(np.intp)[:, :, None] + _WINDOW
            probabilities, inside = _look_up(heatmaps, np.arange(len(links))[:, None], near)
            away = near - cells[:, :, None]
            probabilities = probabilities * inside * np.exp(-0.5 * (away**2).sum(axis=-1) / width**2)
            mass = probabilities.sum(axis=-1)
            pulls = np.einsum("pkw,pkwi->pki", probabilities, away) / (mass[..., None] + 1e-12)
            moves = np.array([arm.point_jacobians(pose, links, at) for pose, at in zip(poses, points, strict=True)])
            plane = points[..., :2, None] / points[..., 2:, None]
            jacobians = focal[:, None] * (moves[:, :, :2] - plane * moves[:, :, 2:]) / points[..., 2:, None]
            weighted = jacobians * (mass / (mass + 0.02))[..., None, None]
            priors = np.array([self.posture_prior.prior(joints).precision for joints in postures])
            normal = np.einsum("pkia,pkib->pab", weighted, jacobians) + priors + damping
            pull = np.einsum("pkia,pki->pa", weighted, pulls) + np.einsum(
                "pab,pb->pa", priors, self.posture_prior.mean - postures
            )
            postures = np.clip(postures + np.linalg.solve(normal, pull[..., None])[..., 0], arm.lower, arm.upper)
        return postures

    def _distinct(self, postures: Array, scores: Array, heatmaps: Heatmaps, count: int) -> Array:
        order = np.argsort(-scores, kind="stable")
        cells = self._cells(heatmaps, postures[order], slice(None))[0].clip(-1, heatmaps.probabilities.shape[:0:-1])
        chosen: list[int] = []
        left = np.ones(len(order), bool)
        while left.any() and len(chosen) < count:
            chosen.append(int(left.argmax()))
            left &= np.abs(cells - cells[chosen[-1]]).max(axis=(1, 2)) > 1.5
        return postures[order[chosen]]

    def _cells(self, heatmaps: Heatmaps, postures: Array, which: Array | slice) -> tuple[Array, Array, Array]:
        poses = self.camera.pose @ self.arm.link_poses(postures)
        own = poses[:, self.detector.links[which], :3]
        points = np.einsum("pkij,kj->pki", own[..., :3], self.detector.landmarks[which]) + own[..., 3]
        points = np.ascontiguousarray(np.maximum(points, (-np.inf, -np.inf, 0.01)))
        return (self.camera.project(points) + 0.5) / heatmaps.cell_px - 0.5, points, poses


def _look_up(heatmaps: Heatmaps, landmarks: Array, cells: Array) -> tuple[Array, Array]:
    _, rows, columns = heatmaps.probabilities.shape
    x, y = cells[..., 0].clip(0, columns - 1), cells[..., 1].clip(0, rows - 1)
    return heatmaps.probabilities[landmarks, y, x], (x == cells[..., 0]) & (y == cells[..., 1])
