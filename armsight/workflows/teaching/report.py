"""Teach's report: what the finished station made of the teaching recordings, as one page to look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armsight.agent.station import Station
from armsight.calibration.result import JointCalibration
from armsight.errors import option
from armsight.geometry.arm import Arm
from armsight.storage import write_atomically
from armsight.values import Array
from armsight.visualization.report import teach_page
from armsight.workflows.teaching.validation import ValidatedFrame

REPORT = "report.html"
_LEAST_TRACKED_SHARE = 0.9
_LEAST_TRAVEL_M = 0.002
_LEAST_TRAVEL_RAD = 0.03
"""A joint that moved less stays within the posture prior's own least width."""
_BARELY_SEEN_RAD = np.radians(8)
"""The mean error above which a joint is of little use."""


@dataclass(frozen=True)
class Findings:
    """The report's text, for the caller to show as well."""

    sentences: tuple[str, ...]
    warnings: tuple[str, ...]


def write_report(
    path: Path, station: Station, tried: Mapping[str, Sequence[ValidatedFrame]], calibration: JointCalibration
) -> Findings:
    """Write the page, and return its text. `tried` has the frames of each new camera."""
    arm = station.arm
    gripper = "no gripper" if arm.gripper is None else f"gripper joint {arm.joint_names[arm.gripper]}"
    sentences = [f"Arm {arm.name}: {len(arm.joints)} joints, tool {arm.tool}, {gripper}."]
    sentences += [*calibration.summary.splitlines(), *_delays(station), *station.reading.sentences]
    sections = []
    for name, frames in tried.items():
        groups: dict[str, list[ValidatedFrame]] = {"Held back": [], "Trained on": []}
        for frame in frames:
            groups["Held back" if frame.held_back else "Trained on"].append(frame)
        errors = {group: _errors(arm, members) for group, members in groups.items() if members}
        alone = f"Camera {name} alone. " if name else ""
        sentences += [alone + _verdict(group, *found) for group, found in errors.items()]
        sections.append(_section(station.only([name]), frames, errors))
    if station.arsom is None:
        sentences.append(f"Photographs teach postures only, so watch with {option('stills', True)}.")
    else:
        sentences.append(f"Predicates: {', '.join(station.arsom.predicates)}.")
    warnings = _warnings(station, {name: _errors(arm, frames) for name, frames in tried.items()})
    findings = Findings(tuple(sentences), (*calibration.warnings, *warnings))
    arsom = teach_page.map_plot(station.scene, station.arsom.training_errors) if station.arsom else None
    write_atomically(path, teach_page.page(findings.sentences, findings.warnings, sections, arsom))
    return findings


def _section(station: Station, frames: Sequence[ValidatedFrame], errors: Mapping[str, tuple[Array, Array]]) -> str:
    """Show how a station of one camera did."""
    arm = station.arm
    taught = np.ptp(station.perception.posture_prior.examples, axis=0)
    shown = [(frame.image, frame.seen, frame.truth) for frame in frames if frame.image is not None]
    return teach_page.camera_section(
        station.camera_names[0],
        teach_page.joint_table(arm, taught, {name: joints for name, (joints, _) in errors.items()}),
        teach_page.outlines(station.scene, shown),
        teach_page.error_plot(_errors(arm, frames)[1], np.array([frame.held_back for frame in frames])),
    )


def _delays(station: Station) -> list[str]:
    first, *others = station.cameras
    return [
        f"Camera {camera.name} stamps its frames {abs(camera.delay_s) * 1000:.0f} ms "
        f"{'later' if camera.delay_s > 0 else 'earlier'} than {first.name} does."
        for camera in others
        if round(camera.delay_s, 3)
    ]


def _errors(arm: Arm, frames: Sequence[ValidatedFrame]) -> tuple[Array, Array]:
    """Return each frame's joint errors and tool error, NaN where the arm was lost."""
    truth = np.array([frame.truth for frame in frames])
    seen = np.array([frame.seen.posture.joints if frame.seen.posture else np.nan * frame.truth for frame in frames])
    tool = arm.tool_pose(seen)[:, :3, 3] - arm.tool_pose(truth)[:, :3, 3]
    return np.abs(arm.difference(seen, truth)), np.linalg.norm(tool, axis=1)


def _verdict(name: str, joints: Array, tool: Array) -> str:
    tracked = np.isfinite(tool)
    error = f", with a mean tool error of {1000 * tool[tracked].mean():.1f} mm" if tracked.any() else ""
    return f"{name}: {len(tool)} frames, of which {tracked.mean():.0%} were tracked{error}."


def _warnings(station: Station, errors: Mapping[str, tuple[Array, Array]]) -> list[str]:
    """`errors` has each camera's `_errors`. A joint is seen if any camera sees it."""
    arm = station.arm
    remedy = "Show more of it, nearer and better lit, or teach from more video."
    warnings = [
        f"The arm was often lost{f' by camera {name}' if name else ''}. {remedy}"
        for name, (_, tool) in errors.items()
        if np.isfinite(tool).mean() < _LEAST_TRACKED_SHARE
    ]
    means = [np.ma.masked_invalid(joints).mean(axis=0) for joints, _ in errors.values()]
    is_barely_seen = np.ma.stack(means).min(axis=0).filled(0) > _BARELY_SEEN_RAD
    viewpoint = " or ".join(f"camera {name}" if name else "this camera" for name in errors)
    taught = np.ptp(station.perception.posture_prior.examples, axis=0)
    for index in arm.chain_joints if arm.gripper is None else (*arm.chain_joints, arm.gripper):
        name = arm.joint_names[index]
        if taught[index] < (_LEAST_TRAVEL_M if arm.slides[index] else _LEAST_TRAVEL_RAD):
            warnings.append(f"{name} hardly moved, so it is expected to stay still. Move it while recording.")
        elif is_barely_seen[index] and not arm.slides[index]:
            warnings.append(f"{name} can barely be seen from {viewpoint}. Heed its deviation.")
    return warnings
