"""Validation: watch the teaching recordings as if they were new, to measure and report the errors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from armsight.agent.agent import Agent
from armsight.agent.station import Station
from armsight.agent.taught_camera import TaughtCamera
from armsight.calibration.checks.objections import Objection
from armsight.calibration.observations.survey import names
from armsight.description.arsom import Arsom
from armsight.geometry.arm import Arm
from armsight.parallel import side_by_side
from armsight.perception.model import PerceptionModel
from armsight.perception.training.samples import FOLDS
from armsight.perception.uncertainty import Uncertainty
from armsight.values import Array, Interpretation, Progress
from armsight.workflows.teaching.dataset import BLOCKS, LoggedVideo, TeachingSet

MOST_FRAMES = 1800
MOST_STILLS = 12
WIDEST_MISS = 0.04
"""A frame is tracked rightly if its links are, on average, within this share of the arm's length of the log's."""
MOST_DISAGREEING = 0.3
"""A station that misses more of its own teaching frames than this share was taught from a wrong log."""
_FEWEST_FRAMES = 30
TRIED_SHARE = 0.4
"""How many frames the finished station is tried on, as a share of those that were cross-validated."""
_STRIDE = 5
"""It has no factor in common with `BLOCKS`."""


@dataclass(frozen=True, eq=False)
class ValidatedFrame:
    """What an agent made of one teaching frame."""

    video: LoggedVideo
    index: int
    seen: Interpretation
    held_back: bool
    image: Array | None
    """Kept for the middle frame of each stretch."""

    @property
    def truth(self) -> Array:
        """The frame's logged joints."""
        return self.video.joints[self.index]


def cross_validate(
    dataset: TeachingSet, fold_models: Sequence[PerceptionModel], arsom: Arsom | None, effort: float, progress: Progress
) -> list[ValidatedFrame]:
    """Watch the start of each block from nothing, with an appearance and a background that were learned without it."""

    def agent(video: LoggedVideo, block: int) -> Agent:
        return Agent([TaughtCamera("", fold_models[block % FOLDS])], arsom if video.is_video else None)

    stretches = [(video, block, indices[:most]) for video, block, indices, most in _blocks(dataset, effort)]
    return _watch(dataset, stretches, agent, progress, "Rehearsing")


def try_out(dataset: TeachingSet, station: Station, effort: float, progress: Progress) -> list[ValidatedFrame]:
    """Watch a stretch of each block as `armsight watch` would: with the finished station, from a cold start.

    The stretches begin at evenly spread places in their blocks, lest all show the same part of a repeated task.
    """
    stretches = []
    for video, block, indices, most in _blocks(dataset, effort):
        count = max(int(TRIED_SHARE * most), 1)
        start = max(len(indices) - count, 0) * (_STRIDE * block % BLOCKS) // (BLOCKS - 1)
        stretches.append((video, block, indices[start : start + count]))

    def agent(video: LoggedVideo, _: int) -> Agent:
        return station.agent(stills=not video.is_video)

    return _watch(dataset, stretches, agent, progress, "Trying the station")


def disagreement(arm: Arm, frames: Sequence[ValidatedFrame]) -> Objection | None:
    """Object to a station that sees, in its own teaching videos, other postures than their logs have."""
    tracked = [
        (frame.seen.posture.joints, frame.truth) for frame in frames if frame.seen.posture and frame.video.is_video
    ]
    if not tracked:
        return None
    seen, logged = (arm.skeleton(joints) for joints in np.swapaxes(tracked, 0, 1))
    share = np.mean(np.linalg.norm(seen - logged, axis=-1).mean(axis=-1) > WIDEST_MISS * arm.length)
    if share < MOST_DISAGREEING:
        return None
    return Objection(
        cause="wrong log",
        where=names([video.recording for video in dict.fromkeys(frame.video for frame in frames)]),
        reason=f"the taught station sees another posture than the log has in {share:.0%} of the frames",
        remedy="Check that the log is from these recordings and this URDF. If you know its columns, give a mapping.",
    )


def measure_uncertainty(model: PerceptionModel, frames: Sequence[ValidatedFrame]) -> Uncertainty:
    """Fit the reported uncertainty to the errors that were made in these frames."""
    tracked = [(frame.seen.posture, frame.truth) for frame in frames if frame.seen.posture]
    errors = np.array([model.arm.difference(posture.joints, truth) for posture, truth in tracked])
    covariances = np.array([posture.covariance for posture, _ in tracked]) / model.uncertainty.scale
    return Uncertainty.measured(errors.reshape(-1, len(model.arm.joints)), covariances)


def seen_joints(video: LoggedVideo, frames: Sequence[ValidatedFrame]) -> Array:
    """Return the joints that were seen in each of a video's frames, NaN where it was not watched or tracked."""
    joints = np.full_like(video.joints, np.nan)
    for frame in frames:
        if frame.video is video and frame.seen.posture:
            joints[frame.index] = frame.seen.posture.joints
    return joints


def _blocks(dataset: TeachingSet, effort: float) -> Iterator[tuple[LoggedVideo, int, Array, int]]:
    """Yield each block's frames in the recording that has most of them, and how many of them may be watched."""
    for block in range(BLOCKS):
        video = max(dataset.videos, key=lambda video: np.count_nonzero(video.blocks == block))
        most = max(_FEWEST_FRAMES, int(MOST_FRAMES * min(effort, 1))) if video.is_video else MOST_STILLS
        indices = np.flatnonzero(video.blocks == block)
        if len(indices):
            yield video, block, indices, most // BLOCKS


def _watch(
    dataset: TeachingSet,
    stretches: Sequence[tuple[LoggedVideo, int, Array]],
    new_agent: Callable[[LoggedVideo, int], Agent],
    progress: Progress,
    stage: str,
) -> list[ValidatedFrame]:
    def watch(video: LoggedVideo, block: int, indices: Array, tell: Progress) -> list[ValidatedFrame]:
        agent = new_agent(video, block)
        frames = []
        for index, frame in video.frames(indices):
            seen = agent.interpret(frame.image, frame.time)
            image = frame.image if index == indices[len(indices) // 2] else None
            if np.isfinite(video.joints[index]).all():
                frames.append(ValidatedFrame(video, index, seen, dataset.is_held_back(block), image))
            tell(stage, len(frames) / len(indices))
        return frames

    jobs = [partial(watch, *stretch) for stretch in stretches]
    return [frame for frames in side_by_side(jobs, progress, stage) for frame in frames]
