"""Film the built-in arm at work: a simulated recording with its joint log and its labels."""

from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.recordings.joint_log.writer import write_joint_log
from armsight.recordings.labels import write_labels
from armsight.simulation.pictures import Studio
from armsight.simulation.programme import pick_and_place
from armsight.simulation.spider import demo_camera, spider
from armsight.values import Progress, no_progress

MAX_FPS = 240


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
    if not 0 < fps <= MAX_FPS:
        raise ArmsightError(f"Cannot film at {fps} frames a second. Choose a rate above 0 and up to {MAX_FPS}.")
    programme = pick_and_place(seed, seconds)
    studio = Studio(spider(), demo_camera(size))
    times = np.arange(max(1, round(seconds * fps))) / fps
    joints = programme.joints(times)
    video = folder / f"{name}.mp4"
    with VideoWriter(video, *size, fps, crf=20) as writer:
        for time, posture in zip(times, joints, strict=True):
            writer.write(studio.picture(posture, programme.blocks(time)))
            progress(f"Filming {name}", writer.count / len(times))
        write_joint_log(folder / f"{name}.csv", spider().joint_names, times, joints)
        write_labels(folder / f"{name}.labels.csv", programme.labels)
    return video
