"""Film the built-in arm at work: a simulated recording with its joint log and its labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import look_at
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.recordings.joint_log.writer import write_joint_log
from armsight.recordings.labels import write_labels
from armsight.simulation.pictures import Studio, arm_triangles, board_before
from armsight.simulation.programme import Programme, pick_and_place
from armsight.simulation.spider import demo_camera, spider
from armsight.values import Array, Progress, no_progress

MAX_FPS = 240
_LOG_RATE = 50
"""Rows a second, in a log that several cameras share."""
_BOARD_DISTANCE = 0.6
_BOARD_SHARE = 0.55
"""Of the picture's width: the arm is hidden, but enough of the room is left to show that the lens is not covered."""
_PLACES = {"front": (1.45, -0.95, 0.9), "side": (0.1, -1.7, 0.7), "top": (1.3, 0.6, 1.4)}
_LOOKED_AT = (0.24, -0.03, 0.3)


@dataclass(frozen=True)
class SimulatedCamera:
    """A posed camera, and how it films."""

    camera: Camera
    fps: float
    delay_s: float = 0.0
    """How much later a frame is stamped than the moment that it shows."""
    hidden_s: tuple[float, float] = (0.0, 0.0)
    """From the first of these times to the second, a board hides the arm from this camera."""


@dataclass(frozen=True)
class SecondArm:
    """Another arm of the same kind, which follows a programme of its own."""

    base: Array
    """The pose of its base, in the first arm's base frame."""
    seed: int


def placed_camera(place: str, size: tuple[int, int]) -> Camera:
    """Make a camera that sees the whole arm from the `front`, the `side` or the `top`."""
    return demo_camera(size).posed(look_at(eye=_PLACES[place], target=_LOOKED_AT))


def film_episode(
    folder: Path,
    name: str,
    seed: int,
    seconds: float,
    fps: float,
    size: tuple[int, int] = (640, 480),
    progress: Progress = no_progress,
) -> Path:
    """Write NAME.mp4, NAME.csv and NAME.labels.csv, and return the first. The seed chooses the moves, not the room."""
    programme = pick_and_place(seed, seconds)
    video = folder / f"{name}.mp4"
    times = _film(video, SimulatedCamera(demo_camera(size), fps), programme, seconds, None, progress)
    write_joint_log(folder / f"{name}.csv", spider().joint_names, times, programme.joints(times))
    write_labels(folder / f"{name}.labels.csv", programme.labels)
    return video


def film_cameras(
    folder: Path,
    name: str,
    seed: int,
    seconds: float,
    cameras: Mapping[str, SimulatedCamera],
    second_arm: SecondArm | None = None,
) -> Path:
    """Write the folder NAME with a video for each camera, NAME.csv and NAME.labels.csv, and return the folder.

    With a second arm, the log's columns start with `left_` for the first and with `right_` for the second.
    """
    programme = pick_and_place(seed, seconds)
    (folder / name).mkdir(parents=True, exist_ok=True)
    for camera, filming in cameras.items():
        _film(folder / name / f"{camera}.mp4", filming, programme, seconds, second_arm, no_progress)
    times = np.arange(round(seconds * _LOG_RATE)) / _LOG_RATE
    arms = {"": programme}
    if second_arm is not None:
        arms = {"left_": programme, "right_": pick_and_place(second_arm.seed, seconds)}
    columns = [prefix + joint for prefix in arms for joint in spider().joint_names]
    write_joint_log(folder / f"{name}.csv", columns, times, np.hstack([one.joints(times) for one in arms.values()]))
    write_labels(folder / f"{name}.labels.csv", programme.labels)
    return folder / name


def _film(
    video: Path,
    filming: SimulatedCamera,
    programme: Programme,
    seconds: float,
    second_arm: SecondArm | None,
    progress: Progress,
) -> Array:
    """Write one camera's video, and return its frames' times."""
    fps = filming.fps
    if not 0 < fps <= MAX_FPS:
        raise ArmsightError(f"Cannot film at {fps} frames a second. Choose a rate above 0 and up to {MAX_FPS}.")
    camera = filming.camera
    studio = Studio(spider(), camera)
    board = board_before(camera, _BOARD_DISTANCE, _BOARD_SHARE)
    other = second_arm and pick_and_place(second_arm.seed, seconds)
    times = np.arange(max(1, round(seconds * fps))) / fps
    with VideoWriter(video, camera.width, camera.height, fps, crf=20) as writer:
        for time in times - filming.delay_s:
            others = [board] if filming.hidden_s[0] <= time < filming.hidden_s[1] else []
            if second_arm and other:
                others.append(arm_triangles(spider(), other.joints(time), second_arm.base))
            writer.write(studio.picture(programme.joints(time), programme.blocks(time), others))
            progress(f"Filming {video.stem}", writer.count / len(times))
    return times
