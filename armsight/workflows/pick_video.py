"""Write one pick as files: a video of both cameras side by side, and a report."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from armsight.recordings.footage.pictures import read_picture
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.storage import new_folder
from armsight.values import Array, Progress, no_progress
from armsight.visualization.palette import UNKNOWN_GREY
from armsight.visualization.render.overlay import draw_label
from armsight.visualization.render.targets import FOUND, GOAL, draw_outline
from armsight.workflows.pick import Note, Pick, Picker

PANE = (640, 480)
LABEL_SIZE = (640, 640)
STILL_S = 0.7
"""How long the first and the last picture stay."""


def film_pick(
    out: Path,
    seed: int = 0,
    approach: str = "handoff",
    controller: str = "ibvs",
    *,
    label: Path | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Pick the block from a random place, and write pick.mp4 and pick.json. `label` is the picture on its top."""
    with new_folder(out, "pick.json", replace) as folder:
        printed = cv2.resize(read_picture(label), LABEL_SIZE, interpolation=cv2.INTER_AREA) if label else None
        picker = Picker(approach, controller, label=printed, progress=progress)
        progress("Picking", 0)
        pick = picker.pick(picker.random_world(seed))
        write_video(pick, folder / "pick.mp4", progress)
        report = {"version": 1, "seed": seed, "approach": approach, "controller": controller, **pick.report()}
        (folder / "pick.json").write_text(json.dumps(report, indent=2) + "\n")
    return report


def write_video(pick: Pick, path: Path, progress: Progress = no_progress) -> None:
    """Write a pick as a video, with the fixed camera's picture beside the hand camera's."""
    world = pick.world
    note = pick.notes[0]
    count = len(world.moments)
    still = round(STILL_S / world.cell.period)
    with VideoWriter(path, 2 * PANE[0], PANE[1], 1 / world.cell.period, crf=23) as video:
        for period in range(count):
            progress("Writing the video", period / count)
            note = pick.notes.get(period, note)
            frame = _frame(pick, period, note)
            for _ in range(still if period in (0, count - 1) else 1):
                video.write(frame)


def _frame(pick: Pick, period: int, note: Note) -> Array:
    world = pick.world
    fixed = world.pictures.fixed(world.filmed_at(period))
    hand = world.pictures.hand(world.filmed_at(period))
    if note.stage == "servoing":
        draw_outline(hand, world.cell.goal_px, GOAL)
    for picture, seen in ((fixed, note.fixed), (hand, note.hand)):
        if seen is not None:
            draw_outline(picture, seen.corners_px, FOUND)
    left, right = (cv2.resize(picture, PANE, interpolation=cv2.INTER_AREA) for picture in (fixed, hand))
    error = ""
    if note.hand is not None:
        distances = np.linalg.norm(note.hand.corners_px - world.cell.goal_px, axis=1)
        error = f"{distances.mean():.2f} px off"
    draw_label(left, "Fixed camera", f"{note.stage}   {period * world.cell.period:.1f} s   (simulated)", UNKNOWN_GREY)
    draw_label(right, "Hand camera", error, UNKNOWN_GREY)
    return np.hstack([left, right])
