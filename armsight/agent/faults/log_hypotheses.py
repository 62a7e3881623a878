"""Ways in which a whole log can be wrong while every encoder is right."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from armsight.agent.faults.comparison import FITS, FREE
from armsight.agent.faults.registry import Finding
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

TURN = 2 * np.pi


class Stretch(NamedTuple):
    """Some seconds of the log and of the postures seen, row by row."""

    logs: Array
    postures: Array
    covariances: Array


def misfits(arm: Arm, stretch: Stretch, logs: Array) -> tuple[float, float]:
    """The usual misfit for each joint of a reading of the log: as it is, and with the best single joint to blame."""
    differences = arm.difference(logs, stretch.postures)
    unknown = np.isnan(differences)
    precisions = np.linalg.inv(stretch.covariances + FREE * unknown[:, None] * np.eye(len(arm.joints)))
    differences[unknown] = 0
    pulls = (precisions @ differences[..., None])[..., 0]
    whole, counts = (pulls * differences).sum(axis=1), (~unknown).sum(axis=1).clip(1)
    leftovers = whole[:, None] - pulls**2 / precisions.diagonal(axis1=1, axis2=2)
    return float(np.median(whole / counts)), float(np.median(leftovers / counts[:, None], axis=0).min())


def impossible(arm: Arm, logs: Array) -> Array:
    """Values that no offset, wrap or sign would give."""
    reach = np.maximum(-arm.lower, arm.upper)
    return np.abs(logs) > np.where(arm.slides, 4 * reach, reach + TURN)


def explain(arm: Arm, stretch: Stretch) -> Finding | None:
    """Other units, another order, or a log that has stopped."""
    logs, names = stretch.logs, np.array(arm.joint_names)
    present, beyond = np.isfinite(logs).sum(axis=0) > 0, impossible(arm, logs).mean(axis=0) > 0.2
    plain, single = misfits(arm, stretch, logs)
    is_gripper = np.arange(len(names)) == arm.gripper

    def is_better(reading: Array) -> bool:
        """Where one faulty encoder explains as much, the reading must follow two joints' moves: one may be chance."""
        misfit = misfits(arm, stretch, reading)[0]
        changed = np.abs(reading - logs).max(axis=0) > 0
        deviations = np.sqrt(np.median(stretch.covariances.diagonal(axis1=1, axis2=2), axis=0))
        follows = (stretch.postures.std(axis=0) > 2 * deviations)[changed].sum() > 1 and misfit < single + 1
        return misfit < FITS and plain > max(4 * misfit, FITS) and (single > 2 * misfit + 2 or bool(follows))

    def finding(nature: str, joints: Array, message: str) -> Finding:
        return Finding("log", nature, tuple(names[joints].tolist()), joints.sum(), "joints", message)

    turning = ~arm.slides & ~is_gripper & present
    if turning.any() and (is_better(np.where(turning, np.radians(logs), np.nan)) or (beyond & turning).sum() > 1):
        in_degrees = misfits(arm, stretch, np.where(turning, np.radians(logs), np.nan))[0] < plain / 10
        units = "degrees" if in_degrees else "other units"
        return finding("units", present, f"The joint log is in {units}. Give radians and metres, or a mapping file.")
    if beyond.any():
        what = f"The joint log has {', '.join(names[beyond])} far beyond the URDF's limits, so in other units."
        return finding("units", beyond, f"{what} Give radians and metres, or a mapping file.")
    columns = _best_columns(arm, stretch)
    if (moved := columns != np.arange(len(names))).any() and is_better(logs[:, columns]):
        where = ", ".join(
            f"{names[column]} holds {names[joint]}" for joint, column in enumerate(columns) if moved[joint]
        )
        return finding("order", moved, f"The joint log is in another order: {where}. Rename its columns.")
    if single > FITS and is_frozen(logs) and is_moving(arm, stretch):
        return finding(
            "frozen", present, "The joint log keeps its values while the arm is seen to move. Has it stopped?"
        )
    return None


def is_frozen(logs: Array) -> bool:
    return not (np.abs(np.diff(logs, axis=0)) > 1e-9).any()


def is_moving(arm: Arm, stretch: Stretch) -> bool:
    """Whether the tool is seen to cover a tenth of the arm's length."""
    tools = arm.tool_pose(stretch.postures)[:, :3, 3]
    return bool(np.linalg.norm(np.ptp(np.quantile(tools, [0.1, 0.9], axis=0), axis=0)) > arm.length / 10)


def _best_columns(arm: Arm, stretch: Stretch) -> Array:
    """For each joint the column that follows it best: cheapest pairs first, then swaps while they help."""
    tolerances = np.sqrt(stretch.covariances.diagonal(axis1=1, axis2=2)) + 0.005 * joint_units(arm)
    gaps = arm.difference(stretch.logs[:, :, None], stretch.postures[:, None]) / tolerances[:, None]
    count = len(arm.joints)
    costs = np.log1p(np.where(np.isnan(gaps), 1e3 * (1 - np.eye(count)), gaps) ** 2 / 4).mean(axis=0).T - 0.3 * np.eye(
        count
    )
    columns = np.full(count, -1)
    for joint, column in zip(*np.unravel_index(costs.argsort(axis=None), costs.shape), strict=True):
        if columns[joint] < 0 and column not in columns:
            columns[joint] = column
    for a, b in [*combinations(range(count), 2)] * 2:
        if costs[a, columns[b]] + costs[b, columns[a]] < costs[a, columns[a]] + costs[b, columns[b]]:
            columns[[a, b]] = columns[[b, a]]
    return columns
