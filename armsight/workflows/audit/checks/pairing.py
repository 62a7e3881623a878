"""An episode's log beside what was seen of it, and the two measures by which they are compared.

The *gap* is how far the logged arm lies from the seen one in the picture. Only links in view count, and only across
the line of sight, so that joints which a view leaves open may differ at no cost. It is a share of the arm's length.

The *delay cost* compares the joints' motions, apart from their zeros. One wrong joint changes it little.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from armsight.agent.faults.comparison import small_parts
from armsight.calibration.observations.survey import spread
from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.camera import Camera
from armsight.geometry.joint_series import JointSeries
from armsight.geometry.transforms import apply
from armsight.values import Array

LONGEST_DELAY_S = 4.0
DELAYS_S = np.linspace(-LONGEST_DELAY_S, LONGEST_DELAY_S, 161)
_FINE_DELAYS_S = np.linspace(-0.05, 0.05, 21)
_RIVAL_S = 0.3
_CLEAR_COST = 1.15
"""A delay is sure if those that lie `_RIVAL_S` or more from it cost this many times as much."""
_LEAST_MOTION_S = 1.5
"""Within one short stroke, a delay cannot be told from a wrong zero."""
_LEAST_OVERLAP = 0.5
_MOST_ALIGNED_FRAMES = 1500
_FINEST_STD = np.radians(0.5)
_BRISK = 0.03
"""In arm lengths a second. A frame of a slower arm counts for less, since it repeats the last one's error."""
_RESTING_WEIGHT = 0.15
_MISFIT_QUANTILE = 0.6
"""The tracker may go astray for a while. A log that does not fit is off for much of the episode."""
_NEAREST_M = 0.01
_PROBE = np.radians(5)
_MOST_PROBES = 4
_LEAST_EFFECT = 0.001
"""A joint whose probe moves the picture by less than this stays as it is seen."""


class DelayFit(NamedTuple):
    """The frame at time t shows the log's row at `t + seconds`."""

    seconds: float
    is_sure: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Pairing:
    """The postures that were seen in an episode, with its log."""

    arm: Arm
    cameras: Sequence[Camera]
    times: Array
    seen: Array
    """Shaped (frames, joints), with NaN where the arm is lost."""
    stds: Array
    log: JointSeries

    @cached_property
    def step(self) -> float:
        """The usual time between frames."""
        return JointSeries(self.times, self.seen).step or 1.0

    @cached_property
    def weights(self) -> Array:
        """How much each frame counts, from 0 where the arm is lost to 1 where it moves."""
        is_seen = np.isfinite(self.seen).all(axis=1)
        places = self.arm.moving_link_centres(self.seen)
        reach = max(round(0.25 / self.step), 1)
        index = np.arange(len(self.times))
        moves = places[(index + reach).clip(max=index[-1])] - places[(index - reach).clip(0)]
        speeds = np.linalg.norm(moves, axis=-1).max(axis=-1) / (2 * reach * self.step * self.arm.length)
        return is_seen * np.nan_to_num(speeds / _BRISK).clip(_RESTING_WEIGHT, 1)

    def unseen_in(self, frames: Array) -> Self:
        """Make a pairing in which the arm is lost in the frames that this mask marks."""
        return replace(self, seen=np.where(frames[:, None], np.nan, self.seen))

    def only(self, frames: Array) -> Self:
        """Make a pairing of the frames that have these indices."""
        return replace(self, times=self.times[frames], seen=self.seen[frames], stds=self.stds[frames])

    def with_log(self, joints: Array) -> Self:
        """Make a pairing whose log has these values in its rows."""
        return replace(self, log=JointSeries(self.log.times, joints))

    def logged(self, delay: float | Array) -> Array:
        """Give the logged joints of each frame, if the log is this late."""
        return self.log.at(self.times + delay)

    def errors(self, logged: Array) -> Array:
        """Subtract the seen joints from the logged ones."""
        return self.arm.difference(logged, self.seen)

    def offsets(self, logged: Array) -> Array:
        """Find each joint's usual error. It is NaN for a joint that was never compared."""
        return self.usual(self.errors(logged))

    def usual(self, errors: Array) -> Array:
        """Take each joint's median error, in which frames count by their weight and their precision."""
        weights = self.weights[:, None] / (self.stds**2 + self._least_stds**2)
        return np.array([quantile(*joint, 0.5) for joint in zip(errors.T, weights.T, strict=True)])

    def gaps(self, logged: Array) -> Array:
        """Measure each frame's gap. A joint that is not logged is taken as it is seen, and so are the small parts."""
        is_compared = np.isfinite(logged) & ~small_parts(self.arm)
        gaps = self.apart(np.where(is_compared, logged, self.seen), self.seen)
        return np.where(is_compared.any(axis=1), gaps, np.nan)

    def misfit(self, logged: Array, share: float = _MISFIT_QUANTILE) -> float:
        """Sum up the gaps of the whole episode, as the gap that this share of it stays within."""
        return quantile(self.gaps(logged), self.weights, share)

    def best_fitting(self, logged: Array, joint: int) -> Array:
        """Find the values of one joint that close each frame's gap best, if the others are as logged.

        They differ from the seen ones where the tracker has traded one joint for another that moves the arm alike.
        """
        probe = _PROBE * joint_units(self.arm)[joint]
        is_joint = np.arange(logged.shape[1]) == joint
        below, at, above = (self.gaps(np.where(is_joint, self.seen + side * probe, logged)) ** 2 for side in (-1, 0, 1))
        curvatures = below + above - 2 * at + _LEAST_EFFECT**2
        return self.seen[:, joint] + probe * ((below - above) / (2 * curvatures)).clip(-_MOST_PROBES, _MOST_PROBES)

    def apart(self, joints: Array, others: Array) -> Array:
        """Measure how far two series of postures lie apart in the pictures, as an RMS share of the arm's length."""
        points = self._points(joints)
        other_points = self._points(others)
        squares = np.zeros(len(joints))
        counts = np.zeros(len(joints))
        for camera in self.cameras:
            ours = apply(camera.pose, points)
            theirs = apply(camera.pose, other_points)
            is_in_view = _in_view(camera, ours) | _in_view(camera, theirs)
            across = np.cross(ours - theirs, theirs / np.linalg.norm(theirs, axis=-1, keepdims=True))
            squares += (is_in_view * (across**2).sum(axis=-1)).sum(axis=-1)
            counts += is_in_view.sum(axis=-1)
        return np.sqrt(squares / counts.clip(1)) / self.arm.length

    def lasting(self, flags: Array, seconds: float) -> Array:
        """Keep those of a flag for each frame that are set in most of the surrounding seconds."""
        return uniform_filter1d(flags.astype(float), max(round(seconds / self.step), 1)) > 0.5

    @cached_property
    def delay(self) -> DelayFit:
        """The constant delay that fits best."""
        costs = self.delay_costs(DELAYS_S)
        if not np.isfinite(costs).any():
            return DelayFit(0.0, False)
        rough = DELAYS_S[np.lexsort([np.abs(DELAYS_S), costs])[0]]
        fine = self.delay_costs(rough + _FINE_DELAYS_S)
        rival = costs[np.abs(DELAYS_S - rough) >= _RIVAL_S].min()
        is_sure = rival > _CLEAR_COST * fine.min() and self._motion_s(self.logged(rough)) >= _LEAST_MOTION_S
        return DelayFit(float(rough + _FINE_DELAYS_S[fine.argmin()]), bool(is_sure))

    def delay_costs(self, delays: Array) -> Array:
        """Compute the cost of each delay."""
        frames = spread(len(self.times), _MOST_ALIGNED_FRAMES)
        logged = self.log.at(self.times[frames] + delays[:, None])
        errors = np.ma.masked_invalid(self.arm.difference(logged, self.seen[frames]))
        errors -= np.ma.median(errors, axis=1, keepdims=True)
        costs = np.log1p((errors / np.hypot(self.stds[frames] / 2, self._least_stds)) ** 2)
        weights = self.weights[frames, None] * ~np.ma.getmaskarray(costs)
        overlaps = weights.sum(axis=(1, 2))
        means = (weights * np.ma.filled(costs, 0)).sum(axis=(1, 2)) / overlaps.clip(1e-9)
        return np.where(overlaps > _LEAST_OVERLAP * overlaps.max(), means, np.inf)

    def _motion_s(self, logged: Array) -> float:
        """Count the seconds of seen motion that the log covers. A log that stands still covers none."""
        ranges = np.fmax.reduce(logged) - np.fmin.reduce(logged)
        is_telling = np.isfinite(logged) & (ranges > self._least_stds)
        return float(self.weights[is_telling.any(axis=1)].sum() * self.step)

    @cached_property
    def _least_stds(self) -> Array:
        return _FINEST_STD * joint_units(self.arm)

    @cached_property
    def _extremes(self) -> tuple[Array, Array]:
        """The outermost vertices of each moving link along its own axes, and the index of each one's link."""
        meshes = [link.vertices if len(link.vertices) else np.zeros((1, 3)) for link in self.arm.links[1:]]
        points = np.concatenate([mesh[np.r_[mesh.argmin(axis=0), mesh.argmax(axis=0)]] for mesh in meshes])
        return points, np.repeat(np.arange(1, len(self.arm.links)), 6)

    def _points(self, joints: Array) -> Array:
        points, links = self._extremes
        poses = self.arm.link_poses(joints)[:, links, :3]
        return np.einsum("fpij,pj->fpi", poses[..., :3], points) + poses[..., 3]


def quantile(values: Array, weights: Array, share: float) -> float:
    """Find a weighted quantile of the values that are known. It is NaN if there are none."""
    is_known = np.isfinite(values) & (weights > 0)
    if not is_known.any():
        return np.nan
    return float(np.quantile(values[is_known], share, weights=weights[is_known], method="inverted_cdf"))


def runs_of(flags: Array) -> list[slice]:
    """Find the stretches in which a flag is set."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _in_view(camera: Camera, points: Array) -> Array:
    widest = np.abs(camera.rays(np.array([[0, 0], [camera.width, camera.height]]))[:, :2]).max()
    # Far outside its picture, a lens's polynomial folds points back into it.
    is_ahead = (points[..., 2] > _NEAREST_M) & (np.abs(points[..., :2]).max(axis=-1) < 1.5 * widest * points[..., 2])
    return is_ahead & camera.contains(camera.project(np.where(is_ahead[..., None], points, 1.0)))
