"""Read a table of 2D links: a run's links.csv, or the like from any keypoint tracker."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.formats.csv_file import TIME_NAMES
from armsight.recordings.text.tables import Table, from_text, number, read_table, seconds
from armsight.recordings.text.units import plain, split_unit
from armsight.values import LinkEstimate

_LINK_COLUMN = re.compile(
    r"(.+?)[._ ](var_x|cov_xy|var_y|x|y|confidence)\s*(?:[\[(_]?(?:px|pixels?)[\])]?)?", re.IGNORECASE
)
_NO_CONTOUR = np.zeros((0, 2))


class LinkMoment(NamedTuple):
    """The links that any camera sees at one time, in seconds."""

    time: float
    links: tuple[LinkEstimate, ...]


class _Row(NamedTuple):
    time: float
    camera: str
    links: list[LinkEstimate]


def read_links(path: Path, arm: Arm, cameras: Collection[str]) -> Iterator[LinkMoment]:
    """Read the moments in order. Rows of several cameras that have one time are one moment.

    Raises:
        ArmsightError: The table lacks a time or names none of the arm's links; or, on reaching it, a row is wrong.
    """
    rows = _rows(read_table(path), arm, cameras)
    for time, same in groupby(rows, lambda row: row.time):
        yield LinkMoment(time, tuple(link for row in same for link in row.links))


def _rows(table: Table, arm: Arm, cameras: Collection[str]) -> Iterator[_Row]:
    clock, unit_s = _time_column(table)
    camera_column = _camera_column(table, cameras)
    columns = _link_columns(table, arm)
    needed = max(clock, camera_column or 0, *(max(parts["x"], parts["y"]) for parts in columns.values()))
    last_times = dict.fromkeys(cameras, -math.inf)
    for line, cells in table.rows:
        where = f"{table.path}, line {line}"
        if len(cells) <= needed and next(table.rows, None) is None:
            return  # A tracker that is stopped cuts its last line.
        if len(cells) <= needed or any(map(str.strip, cells[len(table.header) :])):
            raise ArmsightError(
                f"{where}, has {len(cells)} cells, but the header has {len(table.header)}. Correct the line; "
                "with decimal commas, separate the cells by semicolons."
            )
        camera = next(iter(cameras)) if camera_column is None else from_text(cells[camera_column].strip())
        if camera not in cameras:
            raise ArmsightError(f"{where}: the station has no camera {camera!r}. Choose among: {', '.join(cameras)}.")
        try:
            time = unit_s * seconds(cells[clock])
            links = [_estimate(name, parts, cells, camera) for name, parts in columns.items()]
        except ValueError as error:
            raise ArmsightError(f"{where}, has text where a number belongs ({error}). Correct it.") from error
        if not math.isfinite(time):
            raise ArmsightError(f"{where}, has no time. Give it one in seconds, or delete the line.")
        if time <= last_times[camera] or time < max(last_times.values()):
            raise ArmsightError(
                f"{where}, has the time {cells[clock].strip()!r}, which is not later than the line before. "
                "Give each frame one row, in the order of time."
            )
        last_times[camera] = time
        yield _Row(time, camera, [link for link in links if link])


def _estimate(link: str, parts: dict[str, int], cells: list[str], camera: str) -> LinkEstimate | None:
    values = defaultdict(lambda: math.nan, {part: number(cells[at]) for part, at in parts.items() if at < len(cells)})
    if not math.isfinite(values["x"] + values["y"]):
        return None
    covariance = np.array([[values["var_x"], values["cov_xy"]], [values["cov_xy"], values["var_y"]]])
    return LinkEstimate(
        link,
        (values["x"], values["y"]),
        values["confidence"] if 0 <= values["confidence"] <= 1 else 1.0,
        _NO_CONTOUR,
        covariance_px=covariance if np.isfinite(covariance).all() else None,
        camera=camera,
    )


def _time_column(table: Table) -> tuple[int, float]:
    """Find the time's column, and its unit in seconds."""
    names = [plain(split_unit(name)[0]) for name in table.header]
    for name in TIME_NAMES:
        if name in names:
            unit = split_unit(f"time {table.header[names.index(name)]}")[1]
            return names.index(name), unit.in_si if unit and unit.measures == "time" else 1.0
    raise ArmsightError(f"{table.path} has no column `time`. Add one, with each frame's time in seconds.")


def _camera_column(table: Table, cameras: Collection[str]) -> int | None:
    names = [plain(name) for name in table.header]
    if len(cameras) == 1:
        return None
    if "camera" not in names:
        raise ArmsightError(
            f"{table.path} has no column `camera`, but the station has several. "
            f"Add one that says which each row is of: {', '.join(cameras)}."
        )
    return names.index("camera")


def _link_columns(table: Table, arm: Arm) -> dict[str, dict[str, int]]:
    """Find each link's columns, by the part of the name after the link's."""
    moving = [link.name for link in arm.links[1:]]
    spellings = {plain(name): name for name in moving} | {name: name for name in moving}
    columns: dict[str, dict[str, int]] = defaultdict(dict)
    strangers = []
    for index, match in enumerate(map(_LINK_COLUMN.fullmatch, table.header)):
        if match is None:
            continue
        link = spellings.get(match[1]) or spellings.get(plain(match[1]))
        part = match[2].lower()
        if link is None:
            strangers += [match[1]] * (part == "x" and match[1] != arm.links[0].name)
        elif columns[link].setdefault(part, index) != index:
            raise ArmsightError(f"{table.path} has two columns for {link}.{part}. Keep one.")
    remedy = f"Name columns LINK.x and LINK.y, where LINK is one of: {', '.join(moving)}."
    for link, parts in columns.items():
        if ("x" in parts) != ("y" in parts):
            raise ArmsightError(f"{table.path} has only one of the columns {link}.x and {link}.y. Add the other.")
    placed = {link: columns[link] for link in moving if "x" in columns[link]}
    if not placed:
        raise ArmsightError(f"{table.path} has no column for a link of {arm.name}. {remedy}")
    if strangers:
        logging.getLogger(__name__).warning(f"note: {table.path}: {', '.join(strangers)} cannot be used. {remedy}")
    return placed
