"""Audit an episode that has no station, by calibration alone.

That gives its camera, its delay and how its log is read, and finds a log that is stuck. It follows no posture, so it
names no movements and misses small faults. A calibration that is refused proves no fault: the episode may be too short.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from armsight.agent.audit_format import CAMERAS, WORK, AuditedEpisode, AuditFinding, JointReading
from armsight.calibration.calibrate import calibrate
from armsight.calibration.checks.objections import CalibrationRefused, Objection
from armsight.calibration.result import Calibration
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.recordings.camera_file import write_camera
from armsight.recordings.episodes import Episode
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.recording import Recording, load_recordings
from armsight.storage import write_atomically
from armsight.values import Progress
from armsight.workflows.audit.checks import video
from armsight.workflows.audit.checks.pairing import Pairing
from armsight.workflows.audit.checks.wording import sentence
from armsight.workflows.audit.evidence import EvidenceMaker
from armsight.workflows.audit.glance import unreadable
from armsight.workflows.audit.judging import concluded, plain_findings
from armsight.workflows.audit.pictures import SampledFootage
from armsight.workflows.audit.setting import AuditSetting
from armsight.workflows.audit.watching import WatchNotes
from armsight.workflows.calibrate import camera_notes, log_reading
from armsight.workflows.camera_files import write_overlay

_FAULTS = {"stuck log": ("log", "frozen"), "camera moves": ("camera", "moving")}
"""The refusals that do prove a fault, with its kind and nature."""


@dataclass(frozen=True, kw_only=True)
class LoneResult:
    """What calibration alone found of one episode."""

    digest: str
    record: AuditedEpisode
    camera_file: str | None = None
    """None if calibration was refused."""
    reading: tuple[JointReading, ...] = ()
    middles: tuple[float, ...] = ()
    """Each joint's median angle. Its zero is best known there."""
    log_reading: LogReading | None = None

    def to_json(self) -> str:
        """Format it for its file."""
        return json.dumps(asdict(self) | {"record": self.record.to_line()})

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        """Read what `to_json` made."""
        stored = json.loads(text)
        stored["record"] = AuditedEpisode.from_line(stored["record"])
        stored["reading"] = tuple(JointReading(**joint) for joint in stored["reading"])
        stored["log_reading"] = stored["log_reading"] and LogReading.from_dict(stored["log_reading"])
        return cls(**stored)


def calibrate_alone(
    setting: AuditSetting, arm: Arm, job: tuple[Episode, str, AuditedEpisode], progress: Progress
) -> LoneResult:
    """Audit an episode, given with its digest and its record so far, unless an earlier audit has."""
    episode, digest, record = job
    path = setting.out / WORK / f"{episode.name}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        earlier = LoneResult.from_json(path.read_bytes())
        if earlier.digest == digest:
            return replace(earlier, record=replace(earlier.record, episode=record.episode, placement=record.placement))
    try:
        [recording] = load_recordings([episode], arm, setting.best_camera_options)
    except ArmsightError as error:
        return LoneResult(digest=digest, record=concluded(record, [unreadable("log", str(error))]))
    result = _examine(setting, arm, episode, recording, LoneResult(digest=digest, record=record), progress)
    write_atomically(path, result.to_json())
    return result


def joint_readings(arm: Arm, reading: LogReading) -> tuple[JointReading, ...]:
    """Give a log's reading as plain values."""
    sources = reading.found or LogReading.plain(arm).found
    return tuple(
        JointReading(
            joint=joint.name,
            column=source.column,
            gain=float(source.gain),
            offset=float(np.nan_to_num(source.offset)),
            unit="m" if joint.slides else "rad",
        )
        for joint, source in zip(arm.joints, sources, strict=True)
    )


def _examine(
    setting: AuditSetting, arm: Arm, episode: Episode, recording: Recording, result: LoneResult, progress: Progress
) -> LoneResult:
    footages = episode.footages(setting.options)
    name = setting.cameras[0] if len(footages) > 1 else next(iter(footages))
    findings = []
    cameras = {}
    log = recording.log.series
    try:
        found = calibrate(arm, [recording], recording.camera, progress)
    except CalibrationRefused as refusal:
        reason = f"It has no station, and calibration alone was refused: {refusal.objection.reason}."
        result = replace(result, record=replace(result.record, reason=reason))
        findings += _proven_by(refusal.objection, name)
    else:
        result = _calibrated(setting.out, arm, found, result)
        cameras = {name: found.camera}
        log = found.recordings[0].log.series

    traces = {camera: SampledFootage(footage).trace() for camera, footage in footages.items()}
    times = traces[name].times
    notes = WatchNotes(made_from="", frame_times=times, traces=traces, watched={}, log=log, log_error="")
    plain = plain_findings(setting, arm, notes, is_compared=False)
    findings = [*plain, *(one for one in findings if one.nature not in {other.nature for other in plain})]
    for camera, trace in traces.items():
        stills = video.standstills(trace, arm, log, 0.0, rides=camera in setting.riding)
        frozen = [still for still in stills if still.is_certain]
        findings += [video.frozen_picture(camera, still.start, still.end, trace.times) for still in frozen[:1]]

    unseen = np.full((len(times), len(arm.joints)), np.nan)
    pairing = Pairing(arm=arm, cameras=list(cameras.values()), times=times, seen=unseen, stds=unseen, log=log)
    maker = EvidenceMaker(
        setting=setting, episode=episode, cameras=cameras, pairing=pairing, logged=log.at(times), usual_backdrops={}
    )
    findings = [maker.with_evidence(finding, number) for number, finding in enumerate(findings, 1)]
    return replace(result, record=concluded(result.record, findings))


def _proven_by(objection: Objection, camera: str) -> list[AuditFinding]:
    if objection.cause not in _FAULTS:
        return []
    kind, nature = _FAULTS[objection.cause]
    message = f"{sentence(objection.reason)}."
    return [AuditFinding(kind=kind, nature=nature, message=message, camera=camera if kind == "camera" else "")]


def _calibrated(out: Path, arm: Arm, found: Calibration, result: LoneResult) -> LoneResult:
    camera_file = f"{CAMERAS}/{result.record.name}.yaml"
    write_camera(out / camera_file, found.camera, **camera_notes(found))
    write_overlay((out / camera_file).with_suffix(".png"), arm, found.overlay)
    reading = log_reading(found)
    unlogged = tuple(arm.joint_names[joint] for joint in found.given[0].unlogged)
    return replace(
        result,
        record=replace(result.record, checked_share=1.0, delay_s=round(found.delays[0], 3), unchecked_joints=unlogged),
        camera_file=camera_file,
        reading=joint_readings(arm, reading),
        middles=tuple(np.nanmedian(found.recordings[0].log.joints, axis=0).tolist()),
        log_reading=reading,
    )
