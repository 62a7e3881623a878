"""Rank the ways in which a log may be meant, by its names, its values and the URDF's limits."""

from collections.abc import Sequence

import numpy as np

from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.conventions.any_arm import in_unknown_units, plain_guesses
from armsight.recordings.joint_log.conventions.lerobot import lerobot_guesses
from armsight.recordings.joint_log.conventions.logged_values import LoggedValues, UnitGuess
from armsight.recordings.joint_log.correction import Convention
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.sources import Sources

MOST_CONVENTIONS = 6
"""Calibration tries each one, which takes time."""
_HINT = 0.3
"""What a hint from the names or the values is worth, in radians beyond the limits."""
_HOPELESS = 2.5
"""A reading that goes this many radians further beyond the limits than the best is not offered."""


def guess_conventions(
    arm: Arm, given: Sources, logs: Sequence[JointLog], mapping: Mapping, is_ordered: bool = True
) -> tuple[Sources, tuple[Convention, ...]]:
    """Choose a first reading for all `logs`, and list the conventions as corrections from it, the likeliest first.

    `given` is what the names and the mapping say, and `logs` have the values of its columns as the files do.
    """
    values = LoggedValues(arm, given, logs)
    guesses = [*lerobot_guesses(values, mapping), *plain_guesses(values)] or [in_unknown_units(values)]
    guesses = [values.with_gripper(guess) for guess in guesses]
    costs = [values.excess(guess.sources) - _HINT * guess.hints for guess in guesses]
    kept: list[UnitGuess] = []
    for index in np.argsort(costs, kind="stable"):
        guess = guesses[index]
        if costs[index] < min(costs) + _HOPELESS and not any(values.are_alike(guess, other) for other in kept):
            kept.append(guess)
    first = values.wrapped(kept[0].sources)
    return first, tuple(values.convention(guess, first, is_ordered) for guess in kept[:MOST_CONVENTIONS])
