"""Teach's report: what the finished station made of the teaching recordings, as one page to look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armsight.agent.station import Station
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


def write_report(folder: Path, station: Station, validated: Sequence[ValidatedFrame], calibration: str) -> Findings:
    """Write the page into a station's folder, and return its text. `calibration` is the calibration's summary."""
    arm = station.arm
    held_back = [frame for frame in validated if frame.held_back]
    groups = {"Held back": held_back, "Trained on": [frame for frame in validated if not frame.held_back]}
    errors = {name: _errors(arm, frames) for name, frames in groups.items() if frames}
    gripper = "no gripper" if arm.gripper is None else f"gripper joint {arm.joint_names[arm.gripper]}"
    sentences = [f"Arm {arm.name}: {len(arm.joints)} joints, tool {arm.tool}, {gripper}."]
    sentences += [*calibration.splitlines(), *station.reading.sentences]
    sentences += [_verdict(name, *found) for name, found in errors.items()]
    if station.arsom is None:
        sentences.append(f"Photographs teach postures only, so watch with {option('stills', True)}.")
    else:
        sentences.append(f"Predicates: {', '.join(station.arsom.predicates)}.")
    findings = Findings(tuple(sentences), tuple(_warnings(station, *_errors(arm, validated))))

    taught = np.ptp(station.perception.posture_prior.examples, axis=0)
    shown = [(frame.image, frame.seen, frame.truth) for frame in validated if frame.image is not None]
    page = teach_page.page(
        findings.sentences,
        findings.warnings,
        teach_page.joint_table(arm, taught, {name: joints for name, (joints, _) in errors.items()}),
        teach_page.outlines(station.scene, shown),
        teach_page.error_plot(_errors(arm, validated)[1], np.array([frame.held_back for frame in validated])),
        teach_page.map_plot(station.scene, station.arsom.training_errors) if station.arsom else None,
    )
    write_atomically(folder / REPORT, page)
    return findings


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


def _warnings(station: Station, joints: Array, tool: Array) -> list[str]:
    arm = station.arm
    tracked = np.isfinite(tool)
    warnings = []
    if tracked.mean() < _LEAST_TRACKED_SHARE:
        warnings.append("The arm was often lost. Show more of it, nearer and better lit, or teach from more video.")
    taught = np.ptp(station.perception.posture_prior.examples, axis=0)
    for index in arm.chain_joints if arm.gripper is None else (*arm.chain_joints, arm.gripper):
        name = arm.joint_names[index]
        if taught[index] < (_LEAST_TRAVEL_M if arm.slides[index] else _LEAST_TRAVEL_RAD):
            warnings.append(f"{name} hardly moved, so it is expected to stay still. Move it while recording.")
        elif tracked.any() and not arm.slides[index] and joints[tracked, index].mean() > _BARELY_SEEN_RAD:
            warnings.append(f"{name} can barely be seen from this camera. Heed its deviation.")
    return warnings
