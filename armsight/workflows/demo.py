"""The demo: film the built-in arm, teach a station, and watch an episode that teach never saw."""

import json
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path

import numpy as np

from armsight.agent.run_format import HEADER, POSTURES, RunHeader
from armsight.agent.station import Station
from armsight.geometry.urdf import load_arm
from armsight.perception.learning.backbone import DEFAULT_WEIGHTS, load_resnet
from armsight.recordings.camera_file import write_camera
from armsight.recordings.recording import ReadOptions, Recording, load_recordings
from armsight.simulation.spider import demo_camera, write_spider
from armsight.storage import new_folder, note_written, write_atomically
from armsight.values import Movement, Progress, no_progress
from armsight.workflows.film import film_episode
from armsight.workflows.teaching.teach import teach
from armsight.workflows.watch import Summary, watch

MARKER = "demo.json"
SIZE, FPS, TEACH_S, WATCH_S, EFFORT = (640, 480), 15, 60, 30, 0.4


@dataclass(frozen=True)
class DemoResult:
    summary: Summary
    truth: tuple[Movement, ...]
    times: np.ndarray
    tool_errors: np.ndarray

    def __str__(self) -> str:
        lines = [f"{'from':>7} {'to':>7}  {'Armsight says':<16} {'the truth':<16} tool error"]
        for said in self.summary.movements:
            true = max(self.truth, key=lambda movement: _overlap(movement, said))
            errors = np.ma.masked_invalid(self.tool_errors[(self.times >= said.start) & (self.times <= said.end)])
            error = f"{1000 * errors.mean():7.1f} mm" if errors.count() else ""
            lines.append(f"{said.start:5.1f} s {said.end:5.1f} s  {said.predicate:<16} {true.predicate:<16} {error}")
        recognised = sum(self._is_recognised(movement) for movement in self.truth)
        lines.append(
            f"On this simulated episode, {self.summary.tracked} of {self.summary.frames} frames were tracked, the tool "
            f"was {1000 * np.nanmean(self.tool_errors):.1f} mm off on average, and {recognised} of {len(self.truth)} "
            "movements were recognised."
        )
        return "\n".join(lines)

    def _is_recognised(self, true: Movement) -> bool:
        right = sum(_overlap(true, said) for said in self.summary.movements if said.predicate == true.predicate)
        return right > _overlap(true, true) / 2


def run_demo(
    out: Path, *, weights: str = DEFAULT_WEIGHTS, replace: bool = False, progress: Progress = no_progress
) -> DemoResult:
    with new_folder(out, MARKER, replace) as draft:
        load_resnet(weights)  # Fail before the filming, not after it.
        footage = draft / "footage"
        arm, camera = load_arm(write_spider(footage)), footage / "camera.yaml"
        write_camera(camera, demo_camera(SIZE))
        videos = [
            film_episode(footage, name, seed, seconds, FPS, SIZE, progress)
            for seed, (name, seconds) in enumerate((("teaching", TEACH_S), ("unseen", WATCH_S)))
        ]
        teaching, unseen = load_recordings(videos, arm, ReadOptions(camera=camera))
        teach([teaching], arm, draft / "station", weights=weights, effort=EFFORT, progress=progress)
        station, run = Station.open(draft / "station"), draft / "run"
        summary = watch(unseen.footage, station, run, log=unseen.log, video=True, progress=progress)
        changed(RunHeader.load(run), source=str(out.resolve() / videos[1].relative_to(draft))).save(run)
        note_written(run, [HEADER])
        write_atomically(draft / MARKER, json.dumps({"footage": "simulated"}) + "\n")
        return DemoResult(summary, unseen.labels or (), *_tool_errors(station, unseen, run))


def _tool_errors(station: Station, recording: Recording, run: Path) -> tuple[np.ndarray, np.ndarray]:
    table, arm = (
        np.genfromtxt(run / POSTURES, delimiter=",", usecols=range(3 + len(station.arm.joints)), skip_header=1),
        station.arm,
    )
    times, seen = table[:, 0], table[:, 3:]
    misses = arm.tool_pose(seen)[:, :3, 3] - arm.tool_pose(recording.log.at(times))[:, :3, 3]
    return times, np.linalg.norm(misses, axis=1)


def _overlap(a: Movement, b: Movement) -> float:
    return max(0.0, min(a.end or a.start, b.end or b.start) - max(a.start, b.start))
