"""Show a cell its goal: the target's corners, as the hand camera sees them with the arm jogged there."""

from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.cell import Cell
from armsight.recordings.footage.pictures import read_picture
from armsight.servo.cell_file import read_cell, show_goal
from armsight.servo.targets.finder import NotFound, TargetFinder
from armsight.values import Array


def show(cell_file: Path, corners: str | None, picture: Path | None, reference: Path | None, replace: bool) -> Cell:
    """Write the goal into the cell's file: the `corners`, or those of the `reference` in the `picture`."""
    if corners is not None and picture is None and reference is None:
        return show_goal(cell_file, _parse(corners), replace)
    if corners is not None or picture is None or reference is None:
        raise ArmsightError("Give either --corners, or --picture and --reference.")
    camera = read_cell(cell_file).hand_camera
    seen = TargetFinder(read_picture(reference)).find(read_picture(picture), camera)
    if isinstance(seen, NotFound):
        raise ArmsightError(f"{picture} does not show {reference}: {seen.reason}. Check both, or give --corners.")
    return show_goal(cell_file, seen.corners_px, replace)


def _parse(corners: str) -> Array:
    try:
        return np.array(corners.replace(",", " ").split(), float).reshape(4, 2)
    except ValueError:
        raise ArmsightError(f"--corners is {corners!r}. Give eight numbers: x and y of each corner.") from None
