"""The demo: film the built-in arm, teach a station, watch an episode that teach never saw, and audit a few more."""

import json
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path

import numpy as np

from armsight.agent.audit_reader import Audit
from armsight.agent.run_format import HEADER, RunHeader
from armsight.agent.run_reader import Run
from armsight.geometry.urdf import load_arm
from armsight.perception.training.backbone import DEFAULT_WEIGHTS, load_resnet
from armsight.recordings.camera_file import write_camera
from armsight.recordings.joint_log import read_joint_log
from armsight.recordings.joint_log.writer import write_joint_log
from armsight.recordings.recording import load_recordings
from armsight.simulation.spider import demo_camera, spider, write_spider
from armsight.storage import new_folder, note_written, write_atomically
from armsight.values import Array, Movement, Progress, no_progress
from armsight.workflows.audit.audit import audit
from armsight.workflows.film import film_episode
from armsight.workflows.teach import teach
from armsight.workflows.watch import watch

MARKER = "demo.json"
SIZE = (640, 480)
FPS = 15
TEACH_S = 60
WATCH_S = 30
EFFORT = 0.4
AUDITED_EPISODES = 5
AUDITED_S = 8
AUDITED_FPS = 10
LATE_ROWS = 4
SPOILED = (
    f"The log of take2 was made {LATE_ROWS / AUDITED_FPS:g} s late, and in take4 the first joint's encoder sticks."
)


@dataclass(frozen=True)
class DemoResult:
    """The demo's run, beside the simulation's truth.

    Attributes:
        run: The run of the episode that teach never saw.
        truth: The movements that the arm really made.
        tool_errors: How far off the tool point is in each frame, in metres. NaN where the arm is lost.
        audit: The audit of a few short episodes, two of which have a spoiled log.
    """

    run: Run
    truth: tuple[Movement, ...]
    tool_errors: Array
    audit: Audit

    def __str__(self) -> str:
        lines = [f"{'from':>7} {'to':>7}  {'Armsight says':<16} {'the truth':<16} tool error"]
        for said in self.run.movements:
            true = max(self.truth, key=lambda movement: _overlap(movement, said))
            is_during = (self.run.times >= said.start) & (self.run.times <= said.end)
            errors = np.ma.masked_invalid(self.tool_errors[is_during])
            error = f"{1000 * errors.mean():7.1f} mm" if errors.count() else ""
            lines.append(f"{said.start:5.1f} s {said.end:5.1f} s  {said.predicate:<16} {true.predicate:<16} {error}")
        recognised = sum(self._is_recognised(movement) for movement in self.truth)
        lines.append(
            f"On this simulated episode, {self.run.tracked} of {len(self.run)} frames were tracked, the tool "
            f"was {1000 * np.nanmean(self.tool_errors):.1f} mm off on average, and {recognised} of {len(self.truth)} "
            "movements were recognised."
        )
        lines += ["", f"An audit of {len(self.audit)} more episodes. {SPOILED}", self.audit.summary()]
        return "\n".join(lines)

    def _is_recognised(self, true: Movement) -> bool:
        """Whether more than half of a true movement was given the right name."""
        right = sum(_overlap(true, said) for said in self.run.movements if said.predicate == true.predicate)
        return right > _overlap(true, true) / 2


def run_demo(
    out: Path, *, weights: str | None = None, replace: bool = False, progress: Progress = no_progress
) -> DemoResult:
    """Make the folder `out`, with simulated footage, a station that is taught from it, a run and an audit."""
    with new_folder(out, MARKER, replace) as draft:
        load_resnet(weights or DEFAULT_WEIGHTS)  # Fail before the filming, not after it.
        footage = draft / "footage"
        urdf = write_spider(footage)
        camera = footage / "camera.yaml"
        write_camera(camera, demo_camera(SIZE))
        teaching = film_episode(footage, "teaching", 0, TEACH_S, FPS, SIZE, progress)
        unseen = film_episode(footage, "unseen", 1, WATCH_S, FPS, SIZE, progress)
        _film_data_set(draft / "data_set", progress)

        station = draft / "station"
        teach(teaching, robot=urdf, camera=camera, out=station, weights=weights, effort=EFFORT, progress=progress)
        watch(unseen, station=station, out=draft / "run", check_joints=True, video=True, progress=progress)
        [truth] = load_recordings([unseen], load_arm(urdf))
        _point_at_source(draft / "run", out.resolve() / unseen.relative_to(draft))
        write_atomically(draft / MARKER, json.dumps({"footage": "simulated"}) + "\n")
    run = Run(out / "run")
    audited = audit(out / "data_set", station=out / "station", out=out / "audit", replace=replace, progress=progress)
    return DemoResult(run, truth.labels or (), _tool_errors(run, truth.log.at(run.times)), audited)


def _film_data_set(folder: Path, progress: Progress) -> None:
    """Film the episodes to audit, and spoil two of their logs as `SPOILED` says."""
    folder.mkdir()
    arm = spider()
    for number in range(1, AUDITED_EPISODES + 1):
        video = film_episode(folder, f"take{number}", 1 + number, AUDITED_S, AUDITED_FPS, SIZE)
        progress("Filming a data set", number / AUDITED_EPISODES)
        log = read_joint_log(video.with_suffix(".csv"), arm).series
        joints = log.joints.copy()
        if number == 2:
            joints[LATE_ROWS:] = log.joints[:-LATE_ROWS]
            joints[:LATE_ROWS] = log.joints[0]
        if number == 4:
            joints[AUDITED_FPS:, 0] = joints[AUDITED_FPS, 0]
        write_joint_log(video.with_suffix(".csv"), arm.joint_names, log.times, joints)


def _point_at_source(run: Path, source: Path) -> None:
    """Make the run refer to where its recording will be once the draft has moved in."""
    changed(RunHeader.load(run), source=str(source)).save(run)
    note_written(run, [HEADER])


def _tool_errors(run: Run, true_joints: Array) -> Array:
    arm = run.scene.arm
    seen = arm.tool_pose(run.frames["joints"].astype(float))[:, :3, 3]
    true = arm.tool_pose(true_joints)[:, :3, 3]
    return np.linalg.norm(seen - true, axis=1)


def _overlap(a: Movement, b: Movement) -> float:
    return max(0.0, min(a.end or a.start, b.end or b.start) - max(a.start, b.start))
