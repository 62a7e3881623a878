"""Turn the detector's heatmaps into a few postures that are worth handing to the snakes."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from armsight.geometry import kinematics
from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.camera import Camera
from armsight.perception.detection.detector import Detector, Heatmaps
from armsight.perception.posture_prior import PosturePrior
from armsight.perception.snakes.outline import NEAREST_M
from armsight.values import Array

ANGLES = 24
"""How many values of each joint the beam search tries: steps of 15 degrees at most, which refining can bridge."""
_BEAM_WIDTH = 10
_KEPT_FROM_BEAM = 4
_KEPT_FROM_EXAMPLES = 2
"""These three are multiples of the number of postures that is asked for."""
_LEAST_PROBABILITY = 2e-4
"""It is added to each landmark's, so that one that the detector missed does not rule a posture out."""
_OUTSIDE_WEIGHT = 0.1
"""A landmark outside the picture gets this share of the probability that it is absent, since it may be just hidden."""
_WINDOW = np.stack(np.meshgrid(np.arange(-3, 4), np.arange(-3, 4)), axis=-1).reshape(-1, 2)
_WINDOW_STDS = (3.0, 3.0, 2.0, 2.0, 1.5, 1.5, 1.0, 1.0)
"""In cells: how far from each landmark its heatmap is heeded, in each step of refining."""
_HALF_WEIGHT_MASS = 0.02
"""A landmark with this much probability near it pulls half as hard as a certain one."""
_DAMPING = 25
"""A step is damped as by a prior of 0.2 radians."""
_DISTINCT_CELLS = 1.5
"""Two postures are one unless some landmark differs by more."""
_NEIGHBOURS = _WINDOW[np.abs(_WINDOW).max(axis=1) <= 1]
_SHARP_MASS = 0.5
"""A landmark is seen if so much of its probability lies in one cell and its neighbours. A hidden one is blurred."""
_ALL = slice(None)


@dataclass(frozen=True)
class Search:
    """A search for postures whose landmarks lie where one frame's heatmaps have them."""

    arm: Arm
    camera: Camera
    detector: Detector
    posture_prior: PosturePrior
    heatmaps: Heatmaps

    def candidates(self, count: int) -> Array:
        """Return distinct postures, the likeliest first, from the taught ones and from a search joint by joint."""
        taught = self._best_distinct(self.posture_prior.examples, _KEPT_FROM_EXAMPLES * count)
        built = self._beam_search(self.posture_prior.mean, 0, count, seed=0)
        return self._best_distinct(self._refine(np.concatenate([taught, built])), count)

    def completions(self, joints: Array, trusted: int, count: int, seed: int) -> Array:
        """Return postures that begin with the first `trusted` of these joints, and go on as the landmarks suggest."""
        built = self._beam_search(joints, trusted, count, seed)
        found = self._best_distinct(self._refine(built), count)
        found[:, :trusted] = joints[:trusted]
        return found

    def score(self, postures: Array, which: Array | slice = _ALL) -> Array:
        """Return the log probability of each posture, by the landmarks in `which` and by the posture prior."""
        cells = self._cells(self._place(postures, which)[1])
        landmarks = np.arange(len(self.detector.links))[which]
        probabilities, inside = self.heatmaps.look_up(landmarks, cells.round().astype(np.intp))
        probabilities = np.where(inside, probabilities, _OUTSIDE_WEIGHT * self.heatmaps.absent[which])
        return np.log(probabilities + _LEAST_PROBABILITY).sum(axis=1) - self.posture_prior.neg_log_density(postures)

    def unexplained(self, joints: Array | None) -> Array:
        """Say for each landmark whether the heatmaps show it sharply, and not where this posture has it, if any."""
        count, _, columns = self.heatmaps.probabilities.shape
        rows, across = np.divmod(self.heatmaps.probabilities.reshape(count, -1).argmax(axis=1), columns)
        peaks = np.column_stack([across, rows])
        near, inside = self.heatmaps.look_up(np.arange(count)[:, None], peaks[:, None] + _NEIGHBOURS)
        is_sharp = (near * inside).sum(axis=1) > _SHARP_MASS
        if joints is None:
            return is_sharp
        cells = self._cells(self._place(joints[None])[1])[0]
        return is_sharp & (np.abs(cells - peaks).max(axis=1) > _DISTINCT_CELLS)

    def _beam_search(self, start: Array, first: int, count: int, seed: int) -> Array:
        """Choose the chain's joints one by one from the `first`, each by the landmarks that are placed by then."""
        rng = np.random.default_rng(seed)
        drivers = self.arm.tree.drivers[self.detector.links]
        beam = start[None]
        for joint in self.arm.chain_joints[first:]:
            low, high = self._range(joint)
            shares = (np.arange(ANGLES) + rng.random((len(beam), 1))) / ANGLES
            beam = beam.repeat(ANGLES, axis=0)
            beam[:, joint] = low + (high - low) * shares.ravel()
            beam[:, joint + 1 :] = self._expected_rest(beam[:, : joint + 1])
            scores = self.score(beam, np.flatnonzero(drivers <= joint))
            beam = beam[np.argsort(-scores, kind="stable")[: _BEAM_WIDTH * count]]
        return self._best_distinct(beam, _KEPT_FROM_BEAM * count)

    def _range(self, joint: int) -> Array:
        """Return the ends of a joint's search: its limits, but at most one turn, or an arm's length either way."""
        arm = self.arm
        reach = np.inf if arm.slides[joint] else np.pi
        ends = np.clip(self.posture_prior.mean[joint] + np.array([-reach, reach]), arm.lower[joint], arm.upper[joint])
        return np.nan_to_num(ends, neginf=-arm.length, posinf=arm.length)

    def _expected_rest(self, firsts: Array) -> Array:
        """Return the posture prior's mean of the later joints, given the first ones."""
        known = firsts.shape[1]
        mean = self.posture_prior.mean
        covariance = self.posture_prior.covariance
        gain = np.linalg.solve(covariance[:known, :known], covariance[:known, known:])
        return mean[known:] + (firsts - mean[:known]) @ gain

    def _refine(self, postures: Array) -> Array:
        """Take Gauss-Newton steps that draw each landmark to the middle of the probability near it."""
        prior = self.posture_prior
        damping = np.diag(_DAMPING / joint_units(self.arm) ** 2)
        for window_std in _WINDOW_STDS:
            poses, points = self._place(postures)
            pulls, weights = self._mean_shift(self._cells(points), window_std)
            jacobians = self._jacobians(poses, points)
            weighted = jacobians * weights[..., None, None]
            precisions = np.array([prior.gaussian(joints).precision for joints in postures])
            normal = np.einsum("pkia,pkib->pab", weighted, jacobians) + precisions + damping
            gradient = np.einsum("pkia,pki->pa", weighted, pulls)
            gradient += np.einsum("pab,pb->pa", precisions, prior.mean - postures)
            steps = np.linalg.solve(normal, gradient[..., None])[..., 0]
            postures = np.clip(postures + steps, self.arm.lower, self.arm.upper)
        return postures

    def _mean_shift(self, cells: Array, window_std: float) -> tuple[Array, Array]:
        """Return each landmark's move to the middle of the probability near it, and that move's weight."""
        near = cells.round().astype(np.intp)[:, :, None] + _WINDOW
        probabilities, inside = self.heatmaps.look_up(np.arange(len(self.detector.links))[:, None], near)
        away = near - cells[:, :, None]
        probabilities = probabilities * inside * np.exp(-0.5 * (away**2).sum(axis=-1) / window_std**2)
        mass = probabilities.sum(axis=-1)
        pulls = np.einsum("pkw,pkwi->pki", probabilities, away) / (mass[..., None] + 1e-12)
        return pulls, mass / (mass + _HALF_WEIGHT_MASS)

    def _jacobians(self, poses: Array, points: Array) -> Array:
        """Differentiate the landmarks' cells by the joints. The result is shaped (postures, landmarks, 2, joints)."""
        links = self.detector.links
        moves = np.array([self.arm.point_jacobians(pose, links, at) for pose, at in zip(poses, points, strict=True)])
        projections = self.camera.projection_jacobians(points.reshape(-1, 3)).reshape(len(points), -1, 2, 3)
        return projections @ moves / self.heatmaps.cell_px[:, None]

    def _best_distinct(self, postures: Array, count: int) -> Array:
        """Return at most so many postures, the likeliest first, of which no two look alike."""
        postures = postures[np.argsort(-self.score(postures), kind="stable")]
        _, rows, columns = self.heatmaps.probabilities.shape
        cells = self._cells(self._place(postures)[1]).clip(-1, (columns, rows))
        chosen: list[int] = []
        is_left = np.ones(len(postures), bool)
        while is_left.any() and len(chosen) < count:
            chosen.append(int(is_left.argmax()))
            is_left &= np.abs(cells - cells[chosen[-1]]).max(axis=(1, 2)) > _DISTINCT_CELLS
        return postures[chosen]

    def _place(self, postures: Array, which: Array | slice = _ALL) -> tuple[Array, Array]:
        """Return the links' poses and the landmarks' points, both in the camera's frame."""
        poses = self.camera.pose @ self.arm.link_poses(postures)
        return poses, _landmark_points(poses, self.detector.links[which], self.detector.landmarks[which])

    def _cells(self, points: Array) -> Array:
        return (self.camera.project(points) + 0.5) / self.heatmaps.cell_px - 0.5


@njit(cache=True, nogil=True)
def _landmark_points(poses: Array, links: Array, landmarks: Array) -> Array:
    """Place the landmarks in each posture, and none nearer than `NEAREST_M`: (postures, landmarks, 3)."""
    points = np.empty((len(poses), len(links), 3))
    for posture in range(len(poses)):
        placed = kinematics.place(poses[posture], links, landmarks)
        for n in range(len(links)):
            for axis in range(3):
                points[posture, n, axis] = max(placed[n, axis], NEAREST_M) if axis == 2 else placed[n, axis]
    return points
