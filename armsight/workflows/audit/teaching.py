"""Choose the episodes that a placement is taught from, and teach it.

Teaching withstands a few bad episodes, since calibration leaves out those that do not fit. The choice here keeps them
few: it needs no camera, and ranks episodes by how well the log's speed follows the change in the pictures.
"""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armsight.agent.audit_format import STATIONS, WORK
from armsight.agent.station import HEADER
from armsight.calibration.checks.objections import CalibrationRefused
from armsight.calibration.observations.clock import coarse_clock
from armsight.calibration.observations.survey import spread
from armsight.geometry.arm import Arm
from armsight.recordings.episodes import Episode
from armsight.recordings.recording import load_cameras, load_recordings
from armsight.recordings.synchronise import logged_speed
from armsight.storage import write_atomically
from armsight.values import Progress
from armsight.workflows.audit.checks import holds, video
from armsight.workflows.audit.pictures import SampledFootage
from armsight.workflows.audit.placements import CameraPlacement, Member
from armsight.workflows.audit.setting import AuditSetting

_ENOUGH_S = 60.0
_LEAST_S = 20.0
"""A placement is taught from the first if there are others, and from the second if it holds most of the data set."""
_TAUGHT_S = 130.0
"""Calibration reads no more."""
_KEPT_SHARE = 0.65
_CANDIDATE_LIMITS = (6, 48)
_SCREENED_S = 60.0
_STEADY_SHARE = 0.005
"""Calibration refuses pictures that have shifted by much more of their width than this."""
_SHARE_OF_USUAL = 0.75
"""An episode with less than this share of the usual agreement may have the wrong log."""
_LONG_HOLD = 0.4
"""A joint may be stuck if it holds one reading for this share of the episode longer than it usually does."""


class Screening(NamedTuple):
    """What can be told of an episode before any camera is known."""

    agreement: float
    """The correlation of the logged speed with the change in the pictures, at the best delay."""
    has_flaws: bool
    longest_holds: list[float]
    """For each joint, the longest time for which it keeps one reading, as a share of the episode."""


@dataclass(frozen=True)
class Lesson:
    """What became of teaching one placement."""

    digests: list[str]
    """Those of the episodes that it was taught from."""
    refusal: str | None = None


def is_worth_teaching(placement: CameraPlacement, episode_count: int) -> bool:
    """Tell whether a placement has enough footage for a station. One episode of many is only calibrated."""
    if 2 * len(placement.members) > episode_count:
        return placement.seconds >= _LEAST_S
    return len(placement.members) > 1 and placement.seconds >= _ENOUGH_S


def station_folder(out: Path, number: int) -> Path:
    """Locate the station of the placement that has this number."""
    return out / STATIONS / f"placement-{number}"


def earlier_lesson(out: Path, placement: CameraPlacement) -> Lesson | None:
    """Find what an earlier audit taught for this placement, if it still has those episodes unchanged."""
    with suppress(OSError, ValueError, TypeError):
        lesson = Lesson(**json.loads(_lesson_file(out, placement.number).read_bytes()))
        is_there = lesson.refusal or (station_folder(out, placement.number) / HEADER).exists()
        if is_there and set(lesson.digests) <= {member.digest for member in placement.members}:
            return lesson
    return None


def candidates(placement: CameraPlacement) -> list[Member]:
    """Choose episodes to screen, evenly from those whose camera stands most nearly alike."""
    shifts = np.array([member.shift for member in placement.members])
    places, counts = np.unique(shifts, return_counts=True)
    neighbours = (np.abs(places[:, None] - places) <= _STEADY_SHARE) @ counts
    is_steady = np.abs(shifts - places[neighbours.argmax()]) <= _STEADY_SHARE
    steady = [member for member, keep in zip(placement.members, is_steady, strict=True) if keep]
    needed = _TAUGHT_S / _KEPT_SHARE * len(placement.members) / placement.seconds
    return [steady[index] for index in spread(len(steady), int(np.clip(math.ceil(needed), *_CANDIDATE_LIMITS)))]


def screen(setting: AuditSetting, arm: Arm, episode: Episode, progress: Progress) -> Screening:
    """Set an episode's log against the change in its best camera's pictures."""
    [recording] = load_recordings([episode], arm, replace(setting.best_camera_options, camera=None))
    log = recording.log
    trace = SampledFootage(recording.footage).trace(_SCREENED_S)
    starts = trace.times[:-1]
    ends = trace.times[1:]
    changes = np.nan_to_num(trace.changes[1:])
    clock = coarse_clock(arm, log, np.column_stack([starts, ends, changes]))
    speeds = logged_speed(arm, clock.retimed(log), starts, ends)
    agreement = np.ma.corrcoef(np.ma.masked_invalid(np.sqrt(speeds)), np.sqrt(changes)).filled(0)[0, 1]

    is_frozen = any(still.is_certain for still in video.standstills(trace, arm, log.series, clock.delay))
    is_blind = any(video.blind_spells("", trace, rides=False))
    longest_holds = []
    for joint in arm.chain_joints:
        stills = holds.still_rows(log.series.times, log.joints[:, [joint]], holds.flicker(arm)[[joint]])
        longest_holds.append(max((rows.stop - rows.start for rows in stills), default=0) / len(log.joints))
    return Screening(float(agreement), is_frozen or is_blind, longest_holds)


def choose(screened: Sequence[tuple[Member, Screening]]) -> list[Member]:
    """Take the episodes that seem soundest: most of them, and more if that is little footage."""
    if not screened:
        return []
    longest_holds = np.array([screening.longest_holds for _, screening in screened])
    may_be_stuck = (longest_holds > np.median(longest_holds, axis=0) + _LONG_HOLD).any(axis=1)
    agreements = np.array([screening.agreement for _, screening in screened])
    disagrees = agreements < _SHARE_OF_USUAL * np.median(agreements)
    is_suspect = may_be_stuck | disagrees | [screening.has_flaws for _, screening in screened]
    order = np.lexsort([-agreements, is_suspect])
    chosen: list[Member] = []
    for index in order:
        seconds = sum(member.seconds for member in chosen)
        is_enough = seconds >= _ENOUGH_S and len(chosen) >= _KEPT_SHARE * len(screened)
        if is_enough or (is_suspect[index] and seconds >= _LEAST_S):
            break
        chosen.append(screened[index][0])
    return sorted(chosen, key=lambda member: member.number)


@dataclass(frozen=True, kw_only=True)
class TeachJob:
    """Teaches one placement, given its number, its chosen episodes and their digests."""

    setting: AuditSetting
    arm: Arm
    weights: str | None
    effort: float

    def __call__(self, job: tuple[int, list[Episode], list[str]], progress: Progress) -> Lesson:
        from armsight.perception.training.backbone import DEFAULT_WEIGHTS
        from armsight.workflows.teaching.teach import teach_station

        number, episodes, digests = job
        out = self.setting.out
        _lesson_file(out, number).unlink(missing_ok=True)
        lesson = Lesson(digests)
        try:
            teach_station(
                load_cameras(episodes, self.arm, self.setting.options),
                self.arm,
                station_folder(out, number),
                weights=self.weights or DEFAULT_WEIGHTS,
                effort=self.effort,
                overwrite=True,
                progress=progress,
            )
        except CalibrationRefused as refusal:
            picture = f" {STATIONS}/{refusal.picture.name} shows what was tried." if refusal.picture else ""
            lesson = Lesson(digests, f"{refusal.objection.reason}. {refusal.objection.remedy}{picture}")
        write_atomically(_lesson_file(out, number), json.dumps(asdict(lesson)))
        return lesson


def _lesson_file(out: Path, number: int) -> Path:
    return out / WORK / f"placement-{number}.json"
