"""Inspect any file that Armsight reads."""

from collections import Counter
from contextlib import closing
from pathlib import Path

import cv2

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.recordings.camera_file import read_camera
from armsight.recordings.camera_file.settings import ANY_SIZE
from armsight.recordings.footage.base import Footage
from armsight.recordings.labels import read_labels
from armsight.recordings.options import DEFAULTS, ReadOptions
from armsight.storage import write_atomically
from armsight.values import Progress, no_progress
from armsight.workflows.inspection.camera import inspect_camera
from armsight.workflows.inspection.description import inspect_description
from armsight.workflows.inspection.identify import identify
from armsight.workflows.inspection.log import inspect_log
from armsight.workflows.inspection.recording import inspect_recordings
from armsight.workflows.inspection.wording import Facts, Say, counted, table


def inspect_file(
    path: Path,
    arm: Arm | None = None,
    options: ReadOptions = DEFAULTS,
    *,
    drawing: Path | None = None,
    say: Say = print,
    progress: Progress = no_progress,
) -> Facts:
    """Read a file as the other commands do, `say` what it holds, and return the facts. Their `rows` are an iterator.

    `arm` is the one that a description gives, or that a log is for. `drawing` is a PNG file to write: of a description,
    or of a recording's first frame.
    """
    kind = identify(path)
    if drawing is not None and drawing.suffix.lower() != ".png":
        raise ArmsightError(f"--draw writes a PNG file, but is {drawing}. Give a name that ends in .png.")
    picture = None
    if kind == "description":
        if arm is None:
            raise ArmsightError(f"{path} is a description. Load it with `load_arm`, and pass the arm.")
        facts = inspect_description(path, arm, say)
        picture = _draw_arm(arm) if drawing else None
    elif kind == "recording":
        facts, footage = inspect_recordings(path, arm, options, say, progress)
        picture = _first_frame(footage) if drawing and footage else None
    elif kind == "camera":
        facts = inspect_camera(path, read_camera(path, options.camera_name, options.lens, size=ANY_SIZE), say)
    elif kind == "labels":
        facts = _inspect_labels(path, say)
    else:
        facts = inspect_log(path, arm, options, say)
    if drawing is not None:
        if not picture:
            raise ArmsightError(f"{path} has nothing to draw. Leave out --draw.")
        write_atomically(drawing, picture)
        say(f"Look at {drawing}.")
    return facts


def _draw_arm(arm: Arm) -> bytes:
    from armsight.visualization.report.arm_drawing import draw_arm

    return draw_arm(arm)


def _first_frame(footage: Footage) -> bytes:
    with closing(footage.frames()) as frames:
        return cv2.imencode(".png", next(frames).image[..., ::-1])[1].tobytes()


def _inspect_labels(path: Path, say: Say) -> Facts:
    labels = read_labels(path)
    say(f"{path} labels {counted(len(labels), 'movement')}, from {labels[0].start:.2f} to {labels[-1].end:.2f} s.")
    say(table(("predicate", "movements"), Counter(movement.predicate for movement in labels).most_common()))
    movements = [{"start": one.start, "end": one.end, "predicate": one.predicate} for one in labels]
    return {"kind": "labels", "movements": movements}
