"""Joint logs in CSV: a column a joint, a row a joint, `rostopic echo -p`, `ros2 topic echo --csv` and UR RTDE."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings.raw_log import RawLog, Reading, gather
from armsight.recordings.tables import Row, Table, is_number, number, read_table, seconds
from armsight.recordings.units import plain, split_unit
from armsight.values import Array

TIME_NAMES: tuple[str, ...]
TIME_NAMES = ("time", "timestamp", "t", "stamp", "headerstamp", "rostime", "unixtime", "epoch", "elapsed")
TIME_NAMES += ("elapsedtime", "timefromstart", "datetime", "seconds", "sec", "secs", "s", "ms", "millis", "ns")
_NANOSECOND_NAMES = ("nanosec", "nsec", "nsecs")
_RTDE_JOINTS = tuple(f"actual_q_{index}" for index in range(6))
_ROWS_AT_ONCE = 10_000
_DAY_S = 86_400


def read_joint_table(path: Path, time_column: str | None = None, usual_time_column: str | None = None) -> RawLog:
    """Read a CSV log. It must have `time_column`, and may have `usual_time_column`."""
    table = read_table(path)
    header, first = [plain(name) for name in table.header], table.header_row[1]
    if "field.name0" in header:
        return gather(str(path), _readings(table, _rostopic_reader(header)))
    if is_ros2_echo(first):
        return gather(str(path), _readings(replace(table, rows=chain([table.header_row], table.rows)), ros2_reading))
    if sum(map(is_number, table.header)) >= len(list(filter(None, table.header))) - 1 and len(first) > 1:
        raise ArmsightError(f"{path} has no header. Add a first line: `time`, then the name of each joint.")
    if time_column is None and usual_time_column and plain(usual_time_column) in header:
        time_column = usual_time_column
    clock = _time_column(table, time_column)
    name = next((header.index(word) for word in ("joint", "jointname", "name") if word in header), None)
    value = next(
        (i for i, word in enumerate(table.header) if plain(split_unit(word)[0]) in ("position", "value")), None
    )
    if clock is not None and name is not None and value is not None:
        unit = re.sub(r"(?i)position|value", "", table.header[value])
        rows = _readings(table, lambda cells: (seconds(cells[clock]), [cells[name] + unit], [number(cells[value])]))
        return replace(gather(str(path), rows), stamp_unit=_unit(table.header[clock]), own_clock=False)
    return _wide(table, clock)


def _time_column(table: Table, wanted: str | None) -> int | None:
    names = [plain(split_unit(name)[0]).lstrip("%") for name in table.header]
    if wanted is None:
        return next((names.index(name) for name in TIME_NAMES if name in names), None)
    if plain(split_unit(wanted)[0]) not in names:
        raise ArmsightError(f"{table.path} has no column {wanted!r}, which the mapping file names as `time`.")
    return names.index(plain(split_unit(wanted)[0]))


def _unit(time_column: str) -> float | None:
    unit = split_unit(f"time {time_column}")[1]
    return unit.in_si if unit and unit.measures == "time" else None


def _readings(table: Table, read: Callable[[list[str]], Reading]) -> Iterator[Reading]:
    for line, cells in table.rows:
        try:
            yield read(cells)
        except (ValueError, IndexError) as error:
            if next(table.rows, None) is not None:  # A logger that is stopped cuts its last line.
                raise ArmsightError(f"{table.path}, line {line}, lacks a time or a position. Correct it.") from error


def _names_and_positions(cells: list[str]) -> tuple[list[str], list[float]]:
    count = [is_number(cell) or cell.lower() == "nan" for cell in cells].index(True)
    return cells[:count], [number(cells[count + index]) for index in range(count)]


def _rostopic_reader(header: list[str]) -> Callable[[list[str]], Reading]:
    """The header is that of the first message; later ones may name more or fewer joints."""
    names = header.index("field.name0")
    stamp = header.index("field.header.stamp") if "field.header.stamp" in header else 0
    return lambda cells: (1e-9 * (number(cells[stamp]) or number(cells[0])), *_names_and_positions(cells[names:]))


def is_ros2_echo(cells: list[str]) -> bool:
    """`ros2 topic echo --csv` writes no header, and each row as seconds, nanoseconds, frame, names, positions."""
    return len(cells) > 4 and cells[0].isdigit() and cells[1].isdigit() and cells[3][:1].isalpha() and cells[3] != "nan"


def ros2_reading(cells: list[str]) -> Reading:
    return int(cells[0]) + 1e-9 * int(cells[1]), *_names_and_positions(cells[3:])


def _wide(table: Table, clock: int | None) -> RawLog:
    header, source = table.header, str(table.path)
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise ArmsightError(f"{source} has two columns named {twice[0]!r}. Keep one.")
    parts: list[list[Array]] = [[] for _ in header]
    unreadable: dict[str, str] = {}
    rows, reads_clock = _whole_rows(table), False
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        for index, cells in enumerate(zip(*(cells for _, cells in batch), strict=True)):
            values, bad = _numbers(cells, seconds if index == clock else number)
            parts[index].append(values)
            reads_clock |= index == clock and ":" in cells[0]
            if bad is not None:
                where = f"{source}, line {batch[bad][0]}: {cells[bad][:40]!r} under {header[index]!r}"
                unreadable.setdefault(header[index], f"{where} is not a number. Correct it.")
    if not parts[0]:
        raise ArmsightError(f"{source} has a header but no rows. Record it again.")
    columns = {name: np.concatenate(part) for name, part in zip(header, parts, strict=True) if name}
    if clock is None:
        return RawLog(source, None, columns, unreadable=unreadable)
    if header[clock] in unreadable:
        raise ArmsightError(unreadable[header[clock]])
    stamps, unit = columns.pop(header[clock]), 1.0 if reads_clock else _unit(header[clock])
    if nanoseconds := next((name for name in columns if plain(name) in _NANOSECOND_NAMES), None):
        stamps = stamps + 1e-9 * columns.pop(nanoseconds)
    if reads_clock:
        known = np.isfinite(stamps)
        stamps[known] = np.unwrap(stamps[known], period=_DAY_S)
    if set(_RTDE_JOINTS) <= set(columns):
        return RawLog(source, stamps, columns, 1.0, True, True, _RTDE_JOINTS, unreadable)
    return RawLog(source, stamps, columns, unit, reads_clock and stamps[0] > 60, unreadable=unreadable)


def _whole_rows(table: Table) -> Iterator[Row]:
    width = len(table.header)
    named = max(index + 1 for index, name in enumerate(table.header) if name or not index)
    for line, cells in table.rows:
        if not cells[0][:1].isdigit() and not any(map(is_number, cells)):
            continue
        if len(cells) == width:
            yield line, cells
        elif len(cells) >= named and not any(map(str.strip, cells[width:])):
            yield line, cells[:width] + [""] * (width - len(cells))
        elif len(cells) > width or next(table.rows, None) is not None:  # A logger that is stopped cuts its last line.
            raise ArmsightError(
                f"{table.path}, line {line}, has {len(cells)} cells, but the header has {named}. Correct the line; "
                "with decimal commas, separate the cells by semicolons."
            )


def _numbers(cells: tuple[str, ...], read: Callable[[str], float]) -> tuple[Array, int | None]:
    """The values, and the index of the first cell that is text."""
    try:
        return np.array(cells, float), None
    except ValueError:
        values, bad = np.full(len(cells), math.nan), None
    for index, cell in enumerate(cells):
        try:
            values[index] = read(cell)
        except ValueError:
            bad = index if bad is None else bad
    return values, bad
