"""Joint logs in CSV: a column a joint, a row a joint, `rostopic echo -p`, `ros2 topic echo --csv` and UR RTDE."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError
from armsight.recordings.joint_log.raw_log import MAX_JOINTS, RawLog, Reading, gather
from armsight.recordings.text.tables import Row, Table, is_number, number, read_table, seconds
from armsight.recordings.text.units import plain, split_unit
from armsight.values import Array

TIME_NAMES: tuple[str, ...]
TIME_NAMES = ("time", "timestamp", "t", "stamp", "headerstamp", "rostime", "unixtime", "epoch", "elapsed")
TIME_NAMES += ("elapsedtime", "timefromstart", "datetime", "seconds", "sec", "secs", "s", "ms", "millis", "ns")
TIME_NAMES += ("zeit", "zeitstempel", "temps", "tiempo", "tempo", "tijd", "czas", "время", "时间", "時間", "시간")
_NANOSECONDS = re.compile(r"(header)?\.?(stamp|time|timestamp)?\.?(nanosec|nanosecs|nanoseconds|nsec|nsecs)")
_SECONDS = re.compile(r"(header)?\.?(stamp|time|timestamp)?\.?(sec|secs|seconds)")
_LIST = re.compile(r"\s*(?:array\((?:'d', )?|tensor\()?[\[(](.*?)[\])]\)?\s*", re.DOTALL)
_RTDE_JOINTS = tuple(f"actual_q_{index}" for index in range(6))
_CELLS_AT_ONCE = 20_000
_DAY_S = 86_400
_OWN_CLOCK_FROM_S = 60
"""Clock readings that start later than 1:00 are the time of day, and do not count from the video's start."""


def read_joint_table(
    path: Path, time_column: str | None = None, usual_time: tuple[str, float | None] | None = None
) -> RawLog:
    """Read a CSV log. It must have `time_column`, and may have `usual_time`, which is a column with its unit."""
    table = read_table(path)
    if time_column is None and usual_time and usual_time[0] in table.header:
        raw = _read(table, usual_time[0])
        return replace(raw, stamp_unit=usual_time[1] or raw.stamp_unit)
    return _read(table, time_column)


def _read(table: Table, time_column: str | None) -> RawLog:
    """Recognise the table's layout, and read it."""
    source = str(table.path)
    header = [plain(name) for name in table.header]
    _, first = table.header_row
    if "field.name0" in header:
        return gather(source, _readings(table, _rostopic_reader(header)))
    if is_ros2_echo(first):
        # Between its messages, the command prints notes such as "A message was lost!!!".
        messages = ((line, cells) for line, cells in table.all_rows() if cells[0].isdigit())
        return gather(source, _readings(replace(table, rows=messages), ros2_reading))
    words = [name for name in table.header if name and not is_number(name)]
    if len(words) <= 1 and len(first) > 1:
        raise ArmsightError(f"{source} has no header. Add a first line: `time`, then the name of each joint.")
    clock = _time_column(table, time_column)
    name = next((header.index(word) for word in ("joint", "jointname", "name") if word in header), None)
    bare_names = [plain(split_unit(word)[0]) for word in table.header]
    value = next((index for index, word in enumerate(bare_names) if word in ("position", "value")), None)
    if clock is not None and name is not None and value is not None:
        return _read_long(table, clock, name, value)
    return _read_wide(_with_lists_spread(table), None if clock is None else table.header[clock])


def _read_long(table: Table, clock: int, name: int, value: int) -> RawLog:
    """Read a table with a row for each joint at each time, given the indices of its three columns."""
    unit = re.sub(r"(?i)position|value", "", table.header[value])

    def reading(cells: list[str]) -> Reading:
        return seconds(cells[clock]), [cells[name].strip() + unit], [number(cells[value])]

    raw = gather(str(table.path), _readings(table, reading))
    return replace(raw, stamp_unit=_unit(table.header[clock]), own_clock=False)


def _time_column(table: Table, wanted: str | None) -> int | None:
    names = [plain(split_unit(name)[0]).lstrip("%") for name in table.header]
    if wanted is None and any(_NANOSECONDS.fullmatch(plain(name)) for name in table.header):
        seconds_column = next((i for i, name in enumerate(table.header) if _SECONDS.fullmatch(plain(name))), None)
        if seconds_column is not None:
            return seconds_column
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
    """Tell whether a row is one of `ros2 topic echo --csv`: seconds, nanoseconds, frame, names, positions."""
    return len(cells) > 4 and cells[0].isdigit() and cells[1].isdigit() and cells[3][:1].isalpha() and cells[3] != "nan"


def ros2_reading(cells: list[str]) -> Reading:
    """Read a row of `ros2 topic echo --csv`."""
    return int(cells[0]) + 1e-9 * int(cells[1]), *_names_and_positions(cells[3:])


def _with_lists_spread(table: Table) -> Table:
    """Make a column that holds lists, as pandas saves arrays, into columns `q[0]`, `q[1]`..."""
    first = list(islice(table.rows, 1))
    rows = chain(first, table.rows)
    first_cells = first[0][1][: len(table.header)] if first else []
    counts = {}
    for index, items in enumerate(map(_items, first_cells)):
        if len(items) <= MAX_JOINTS and any(map(is_number, items)):
            counts[index] = len(items)
    if not counts:
        return replace(table, rows=rows)

    def spread(cells: list[str], parts: Callable[[str, int], list[str]]) -> list[str]:
        result = []
        for index, cell in enumerate(cells):
            result += parts(cell, counts[index]) if index in counts else [cell]
        return result

    def values(cell: str, count: int) -> list[str]:
        items = _items(cell)
        return items if len(items) == count else [cell] * count

    header = spread(table.header, lambda name, count: [f"{name}[{place}]" for place in range(count)])
    return replace(table, header=header, rows=((line, spread(cells, values)) for line, cells in rows))


def _items(cell: str) -> list[str]:
    match = _LIST.fullmatch(cell)
    return re.findall(r"[^\s,;]+", match[1]) if match else []


def _read_wide(table: Table, clock: str | None) -> RawLog:
    """Read a table with a column for each joint. `clock` is the name of its time column."""
    source = str(table.path)
    columns, unreadable, has_clock_readings = _read_columns(table, clock)
    if clock is None:
        return RawLog(source, None, columns, unreadable=unreadable)
    if clock in unreadable:
        raise ArmsightError(unreadable[clock])
    stamps = columns.pop(clock)
    nanoseconds = next((name for name in columns if _NANOSECONDS.fullmatch(plain(name))), None)
    if nanoseconds and not np.nanmax(columns[nanoseconds], initial=0) > 1e9 and not (stamps % 1 > 0).any():
        stamps = stamps + 1e-9 * columns.pop(nanoseconds)
    raw = RawLog(source, stamps, columns, stamp_unit=_unit(clock), unreadable=unreadable)
    if has_clock_readings:
        known = np.isfinite(stamps)
        stamps[known] = np.unwrap(stamps[known], period=_DAY_S)  # A log may run past midnight.
        raw = replace(raw, stamps=stamps, stamp_unit=1.0, own_clock=stamps[0] > _OWN_CLOCK_FROM_S)
    if set(_RTDE_JOINTS) <= set(columns):
        raw = replace(raw, stamp_unit=1.0, own_clock=True, carries_more=True, chain=_RTDE_JOINTS)
    return raw


def _read_columns(table: Table, clock: str | None) -> tuple[dict[str, Array], dict[str, str], bool]:
    """Read every column as numbers, a batch of rows at a time.

    Returns:
        The columns by name, what to say of each that holds text, and whether the times are readings like `10:00:03`.
    """
    header = table.header
    repeated = [name for name, count in Counter(header).items() if count > 1]
    unreadable = {name: f"{table.path} has two columns named {name!r}. Keep one." for name in repeated}
    parts = [array("d") for _ in header]
    has_clock_readings = False
    rows = _whole_rows(table)
    rows_at_once = _CELLS_AT_ONCE // len(header) + 1
    for batch in iter(lambda: list(islice(rows, rows_at_once)), []):
        lines, cell_rows = zip(*batch, strict=True)
        cell_columns = zip(*cell_rows, strict=True)
        for name, part, cells in zip(header, parts, cell_columns, strict=True):
            values, bad = _numbers(cells, seconds if name == clock else number)
            part.frombytes(values.tobytes())
            has_clock_readings |= name == clock and ":" in cells[0]
            if bad is not None:
                where = f"{table.path}, line {lines[bad]}: {cells[bad][:40]!r} under {name!r}"
                unreadable.setdefault(name, f"{where} is not a number. Correct it.")
    if not parts[0]:
        raise ArmsightError(f"{table.path} has a header but no rows. Record it again.")
    columns = {name: np.frombuffer(part) for name, part in zip(header, parts, strict=True) if name}
    return columns, unreadable, has_clock_readings


def _whole_rows(table: Table) -> Iterator[Row]:
    """Yield the rows that hold numbers, each with as many cells as the header."""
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
        values = np.full(len(cells), math.nan)
        bad = None
    for index, cell in enumerate(cells):
        try:
            values[index] = read(cell)
        except ValueError:
            bad = index if bad is None else bad
    return values, bad
