"""What is usual among the episodes of one placement. Each is judged against this, so a set's own traits blame none."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import median_abs_deviation

from armsight.agent.faults.comparison import small_parts
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array
from armsight.workflows.audit.checks.pairing import Pairing, quantile

_SPREADS = 4.0
"""A limit lies this many robust standard deviations from what is usual."""
_FEWEST_FOR_SPREAD = 4
_LEAST_DELAY_S = 0.09
"""Nearly three frames at 30 fps. USB cameras vary by a frame or two from one episode to the next."""
_DELAY_STEPS = 0.6
"""A delay is not told more finely than this share of the time between frames."""
_LEAST_OFFSET = np.radians(3)
_LEAST_SMALL_OFFSET = np.radians(10)
"""The last joint moves little of the picture."""
_LEAST_GRIPPER_OFFSET = 0.25
"""A share of its travel. What the fingers hold hides them."""
_SCATTERS = 1.5
"""An offset must also exceed the joint's error within an episode by this factor."""
_MISFIT_FACTOR = 2.0
_MISFIT_LIMITS = (0.006, 0.05)
"""Shares of the arm's length. Less is no more than backlash, and more is wrong even if it is usual."""
_MISMATCH_FACTOR = 1.4
"""Another episode of the same task misfits four times as much as is usual, or more."""
_LEAST_MISMATCH = 0.012
"""No two demonstrations by hand are closer. It allows for a station that fits its own teaching episodes best."""
_SOUND_FACTOR = 2.5
_LEAST_ZERO = np.radians(2)
CLEARLY_BETTER = 0.75
"""A cause explains something if it leaves no more than this share of the misfit."""


@dataclass(frozen=True, kw_only=True)
class SetBaseline:
    """The usual delay, offsets and misfit of some episodes, and how far one of them may depart from each."""

    delay_s: float | None
    """None if no episode shows it."""
    delay_limit_s: float
    offsets: Array
    offset_limits: Array
    wrong_zeros: Array
    """The `offsets` that the pictures bear out, and 0 for those that may be the tracker's own."""
    misfit: float
    misfit_limit: float

    @classmethod
    def of(cls, arm: Arm, pairings: Iterable[Pairing]) -> Self:
        """Take medians over the sound ones of some episodes. A quarter of them must be sound."""
        pairings = [pairing for pairing in pairings if np.isfinite(pairing.misfit(pairing.logged(0)))]
        delays = np.array([pairing.delay.seconds for pairing in pairings if pairing.delay.is_sure])
        delay = float(_usual(delays))
        step = max((pairing.step for pairing in pairings), default=0)
        aligned = _sound([(one, one.logged(one.delay.seconds if one.delay.is_sure else delay)) for one in pairings])

        shape = -1, len(arm.joints)
        own_offsets = np.reshape([pairing.offsets(logged) for pairing, logged in aligned], shape)
        offsets = np.array([_usual(joint) for joint in own_offsets.T])
        scatters = np.reshape([_scatter(pairing, logged) for pairing, logged in aligned], shape)
        offset_limits: list[ArrayLike] = [
            _least_offsets(arm),
            [_SPREADS * _spread(joint) for joint in own_offsets.T],
            [_SCATTERS * _usual(joint) for joint in scatters.T],
        ]

        def misfit_with(zeros: Array) -> float:
            return float(np.nanmedian([pairing.misfit(logged - zeros) for pairing, logged in aligned] or [0]))

        misfit = misfit_with(offsets)
        wrong_zeros = np.where(np.abs(offsets) > _LEAST_ZERO * joint_units(arm), offsets, 0)
        is_borne_out = misfit_with(wrong_zeros) < CLEARLY_BETTER * misfit_with(0 * offsets)
        is_wrong = np.where(small_parts(arm), np.abs(offsets) > _least_offsets(arm), is_borne_out)
        return cls(
            delay_s=delay if len(delays) else None,
            delay_limit_s=max(_LEAST_DELAY_S, _DELAY_STEPS * step, _SPREADS * _spread(delays)),
            offsets=offsets,
            offset_limits=np.array(offset_limits).max(axis=0),
            wrong_zeros=wrong_zeros * is_wrong,
            misfit=misfit,
            misfit_limit=float(np.clip(_MISFIT_FACTOR * misfit, *_MISFIT_LIMITS)),
        )

    @property
    def mismatch_limit(self) -> float:
        """The misfit from which a log that nothing explains is blamed. Some episodes are just harder to track."""
        return max(_MISMATCH_FACTOR * self.misfit_limit, _LEAST_MISMATCH)


def _sound(aligned: list[tuple[Pairing, Array]]) -> list[tuple[Pairing, Array]]:
    """Keep the episodes, each given with its logged joints, that fit about as well as the better ones."""
    if not aligned:
        return []
    offsets = np.array([pairing.offsets(logged) for pairing, logged in aligned])
    usual = np.array([_usual(joint) for joint in offsets.T])
    misfits = np.array([pairing.misfit(logged - usual) for pairing, logged in aligned])
    limit = max(_SOUND_FACTOR * np.nanquantile(misfits, 0.25, method="lower"), _MISFIT_LIMITS[0])
    return [one for one, misfit in zip(aligned, misfits, strict=True) if misfit <= limit]


def _usual(values: Array) -> float:
    """Take the median of the known values. Of two middle ones, the station's own word, which is zero, chooses."""
    known = values[np.isfinite(values)]
    return float(np.median(known if len(known) % 2 else np.append(known, 0.0)))


def _spread(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(median_abs_deviation(known, scale="normal")) if len(known) >= _FEWEST_FOR_SPREAD else 0.0


def _scatter(pairing: Pairing, logged: Array) -> list[float]:
    """Give each joint's median distance from its own usual error."""
    distances = np.abs(pairing.errors(logged - pairing.offsets(logged)))
    return [quantile(joint, pairing.weights, 0.5) for joint in distances.T]


def _least_offsets(arm: Arm) -> Array:
    least = joint_units(arm) * _LEAST_OFFSET
    least[small_parts(arm)] *= _LEAST_SMALL_OFFSET / _LEAST_OFFSET
    if arm.gripper is not None:
        least[arm.gripper] = _LEAST_GRIPPER_OFFSET * min(arm.joints[arm.gripper].travel, np.pi)
    return least
