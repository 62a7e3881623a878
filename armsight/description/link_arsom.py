"""The paper's ARSOM: each unit is a matrix-valued AR filter from the recent 2D links to the next 3D posture.

A unit stands for the short *paths* through one part of the workspace. A station keeps those as a Gaussian, which
depends on no camera. For one camera, paths are drawn from it and projected, and their links are corrupted with noise.
The unit's filter is the least-squares fit from those links to the posture, made without the links that are missing
just now. The unit that predicts the links best wins.
"""

from collections import deque
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from armsight.description.competition import responses
from armsight.description.features import TICK_S
from armsight.description.link_view import LinkView
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array, Posture

LAGS_S = TICK_S * np.array([-3, -1, 0])
"""The times of the links that a filter reads, from now."""
PATH_S = np.append(LAGS_S, TICK_S)
"""The times of a path's postures. A filter gives the last two."""
NOISE = 0.0015
"""The standard deviation of a corrupted link's place in training, as a share of the picture's width."""

_PATHS_A_UNIT = 300
"""Several times as many as a filter has inputs."""
_RIVALS = 3
"""So many units with the nearest prototypes run their filters."""
_OUTLIER_STDS = 4
"""A link that is further than this from where the others put it is taken as missing."""
_MOST_OUTLIERS = 2
_TEMPERATURE = 6
"""Twice a log likelihood would have 2. But errors last from frame to frame, so each lag is no new evidence."""
_LONGEST_WAIT_S = 0.25
"""Links are interpolated between frames that are up to this far apart."""


@dataclass(frozen=True, eq=False, kw_only=True)
class PathUnits:
    """The Gaussian over each unit's paths, in radians and metres. A station stores the fields under their names."""

    means: Array
    """Shaped (units, times, joints), at the times `PATH_S`."""
    covariances: Array
    """Shaped (units, times * joints, times * joints)."""

    @cached_property
    def whole(self) -> Posture:
        """The mean and the covariance of all units' postures together."""
        count = self.means.shape[2]
        within = self.covariances[:, -count:, -count:].mean(axis=0)
        return Posture(self.means[:, -1].mean(axis=0), within + np.cov(self.means[:, -1].T))


class _Filter(NamedTuple):
    """One unit's filter, for one choice of the links that are seen."""

    link_means: Array
    link_precision: Array
    log_volume: float
    matrix: Array
    posture_means: Array
    covariance: Array


class LinkHistory:
    """The recent frames' links. Each frame's are shaped (links, 2), with NaN for a link that is not seen."""

    def __init__(self) -> None:
        self._times: deque[float] = deque()
        self._places: deque[Array] = deque()

    def add(self, time: float, places: Array) -> None:
        """Take the next frame's links."""
        self._times.append(time)
        self._places.append(places)
        while len(self._times) > 1 and self._times[1] < time + LAGS_S[0]:
            self._times.popleft()
            self._places.popleft()

    def lagged(self) -> Array:
        """Interpolate the links at `LAGS_S` from the last frame: (lags, links, 2), with NaN where they are unknown."""
        lagged = np.full((len(LAGS_S), *self._places[-1].shape), np.nan)
        lagged[-1] = self._places[-1]
        for lag, time in enumerate(self._times[-1] + LAGS_S[:-1]):
            after = int(np.searchsorted(self._times, time, side="right"))
            step = self._times[after] - self._times[after - 1]
            if after and step <= _LONGEST_WAIT_S:
                share = (self._times[after] - time) / step
                lagged[lag] = share * self._places[after - 1] + (1 - share) * self._places[after]
        return lagged


class LinkArsom:
    """The units as one camera sees them. A filter is fitted when it is first needed."""

    def __init__(self, units: PathUnits, view: LinkView) -> None:
        self._units = units
        self._view = view
        self._joints = units.means.shape[2]
        self._prototypes = view.project(units.means[:, len(LAGS_S) - 1])
        self._moments = lru_cache(None)(self._draw_moments)
        self._filter = lru_cache(256)(self._fit_filter)

    def lift(self, lagged: Array, ahead_s: float = 0.0) -> Posture | None:
        """Predict the posture from `LinkHistory.lagged`, for about a tick after it. It is None if no link is seen."""
        is_seen = np.isfinite(lagged.sum(axis=2))
        if not is_seen.any():
            return None
        rivals = self._nearest_units(lagged, is_seen)
        is_seen = self._without_outliers(rivals[0], lagged, is_seen)
        filters = [self._filter(unit, is_seen.tobytes()) for unit in rivals]
        misses = [lagged[is_seen].ravel() - one.link_means for one in filters]
        pairs = list(zip(filters, misses, strict=True))
        mismatches = np.array([miss @ one.link_precision @ miss + one.log_volume for one, miss in pairs])
        shares = responses(mismatches, _TEMPERATURE)

        answers = np.array([one.posture_means + one.matrix @ miss for one, miss in pairs])
        mean = shares @ answers
        covariance = np.tensordot(shares, [one.covariance for one in filters], 1)
        covariance += ((answers - mean).T * shares) @ (answers - mean)
        blend = np.hstack([(1 - ahead_s / TICK_S) * np.eye(self._joints), ahead_s / TICK_S * np.eye(self._joints)])
        return Posture(blend @ mean, blend @ covariance @ blend.T)

    def _nearest_units(self, lagged: Array, is_seen: Array) -> list[int]:
        """Rank by the links' plain distances at the last lag that has any. Squares would let one wrong link decide."""
        lag = np.flatnonzero(is_seen.any(axis=1))[-1]
        distances = np.linalg.norm((self._prototypes - lagged[lag])[:, is_seen[lag]], axis=2).sum(axis=1)
        return distances.argsort()[:_RIVALS].tolist()

    def _without_outliers(self, unit: int, lagged: Array, is_seen: Array) -> Array:
        """Take out, one by one, the links that the others predict worst."""
        for _ in range(_MOST_OUTLIERS):
            one = self._filter(unit, is_seen.tobytes())
            pulls = one.link_precision @ (lagged[is_seen].ravel() - one.link_means)
            stds = np.abs(pulls) / np.sqrt(one.link_precision.diagonal())
            if stds.max() < _OUTLIER_STDS or is_seen.any(axis=0).sum() <= _MOST_OUTLIERS:
                break
            worst = np.nonzero(is_seen)[1][stds.argmax() // 2]
            is_seen = is_seen & (np.arange(is_seen.shape[1]) != worst)
        return is_seen

    def _draw_moments(self, unit: int) -> tuple[Array, Array]:
        """The mean and the covariance of a unit's examples, each of which is its links and then its two postures."""
        mean = self._units.means[unit]
        random = np.random.default_rng(unit)
        half = random.multivariate_normal(0 * mean.ravel(), self._units.covariances[unit], _PATHS_A_UNIT // 2)
        paths = mean + np.concatenate([half, -half]).reshape(-1, *mean.shape)
        links = self._view.project(paths[:, : len(LAGS_S)]).reshape(len(paths), -1)
        examples = np.hstack([links, paths[:, -2:].reshape(len(paths), -1)])
        # Noise that is independent of all else adds only its variance, so none has to be drawn.
        noise = np.append(np.full(links.shape[1], (NOISE * self._view.width) ** 2), np.zeros(2 * self._joints))
        return examples.mean(axis=0), np.cov(examples.T) + np.diag(noise)

    def _fit_filter(self, unit: int, seen: bytes) -> _Filter:
        mean, covariance = self._moments(unit)
        links = np.flatnonzero(np.frombuffer(seen, bool).repeat(2))
        postures = slice(-2 * self._joints, None)
        link_covariance = covariance[np.ix_(links, links)]
        precision = np.linalg.inv(link_covariance)
        matrix = covariance[postures, links] @ precision
        return _Filter(
            link_means=mean[links],
            link_precision=precision,
            log_volume=np.linalg.slogdet(link_covariance)[1],
            matrix=matrix,
            posture_means=mean[postures],
            covariance=covariance[postures, postures] - matrix @ covariance[links, postures],
        )


def as_prior(arm: Arm, lifted: Posture, widening: float) -> Posture:
    """Multiply the covariance of the units' answer, and let it say nothing of the hand, which has to be seen."""
    in_chain = np.isin(range(len(arm.joints)), arm.chain_joints)
    loose = np.diag((joint_units(arm) * ~in_chain) ** 2)
    return Posture(
        lifted.joints.clip(arm.lower, arm.upper), widening * lifted.covariance * np.outer(in_chain, in_chain) + loose
    )


def fused(arm: Arm, one: Posture, other: Posture) -> Posture:
    """Combine two independent estimates of a posture."""
    gain = one.covariance @ np.linalg.inv(one.covariance + other.covariance)
    return Posture(one.joints + gain @ arm.difference(other.joints, one.joints), one.covariance - gain @ one.covariance)
