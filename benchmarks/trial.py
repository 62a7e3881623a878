"""What the benchmarks of a station share: watching frames that they have altered, and judging the result."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armsight.agent.station import Station
from armsight.geometry.arm import Arm
from armsight.recordings.recording import Recording, load_recordings
from armsight.values import Array, Movement

WRONG_SHARE_OF_LENGTH = 0.04


@dataclass(frozen=True)
class Outcome:
    tracked_pct: float
    error_mm: float
    wrong_pct: float
    recognised_pct: float
    covered_pct: Array
    """For each joint, the tracked frames in which the truth lay within two deviations."""
    gripper_pct: float = np.nan
    """The gripper's mean error, as a share of its taught travel."""


def load(station: Path, video: Path) -> tuple[Station, Recording]:
    opened = Station.open(station)
    return opened, load_recordings([video], opened.arm)[0]


def point_errors_mm(arm: Arm, joints: Array, truth: Array) -> Array:
    """Shaped (frames, points): the origins of the chain's links beyond the second, and last the tool."""
    return 1000 * np.linalg.norm(arm.skeleton(joints) - arm.skeleton(truth), axis=2)[:, 1:]


def trial(
    station: Station, frames: Iterable[tuple[float, Array, Array]], labels=(), free_zeros=False, **options
) -> Outcome:
    """`frames` are times, images and true joints. `free_zeros` takes a constant out of each arm joint's error."""
    agent, arm, rows, said, count = station.agent(**options), station.arm, [], [], 0
    for time, image, truth in frames:
        seen, count = agent.interpret(image, time), count + 1
        said += seen.movements
        if seen.posture:
            rows.append((seen.posture.joints, seen.posture.deviations, truth))
    said = [movement for movement in (*said, *agent.finish().movements) if movement.end is not None]
    recognised = 100 * np.mean([is_recognised(true, said) for true in labels]) if labels else np.nan
    if not rows:
        return Outcome(0, np.nan, 0, recognised, np.full(len(arm.joints), np.nan))
    joints, deviations, truths = np.moveaxis(np.array(rows), 1, 0)
    if free_zeros:
        chain = list(arm.chain_joints)
        joints[:, chain] -= np.median(arm.difference(joints, truths)[:, chain], axis=0)
    errors = point_errors_mm(arm, joints, truths).mean(axis=1)
    wrong = (errors > 1000 * WRONG_SHARE_OF_LENGTH * arm.length).sum()
    covered = 100 * (np.abs(arm.difference(joints, truths)) <= 2 * deviations).mean(axis=0)
    shares = np.abs(joints - truths).mean(axis=0) / np.ptp(station.perception.posture_prior.examples, axis=0).clip(1e-9)
    gripper = np.nan if arm.gripper is None else 100 * shares[arm.gripper]
    return Outcome(100 * len(rows) / count, errors.mean(), 100 * wrong / count, recognised, covered, gripper)


def is_recognised(true: Movement, said: list[Movement]) -> bool:
    overlaps = (min(true.end, m.end) - max(true.start, m.start) for m in said if m.predicate == true.predicate)
    return sum(max(overlap, 0) for overlap in overlaps) > (true.end - true.start) / 2


def logged_frames(recording: Recording, fps: float | None = None, until: float = np.inf):
    for time, image in recording.footage.frames(min_interval=0.99 / fps if fps else 0):
        if time > until:
            return
        yield time, image, recording.log.at(time)
