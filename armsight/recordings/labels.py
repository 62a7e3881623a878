"""Labels files: `start,end,predicate`, in seconds from the video's first frame."""

import csv
import io
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from armsight.errors import ArmsightError
from armsight.recordings.text.tables import Table, as_text, from_text, read_table, seconds
from armsight.recordings.text.units import plain, split_unit
from armsight.storage import write_atomically
from armsight.values import DEFAULT_PREDICATES, UNKNOWN, Movement

MAX_PREDICATE_LENGTH = 100
_COLUMNS = {
    "start": ("start", "starttime", "begin", "from", "onset"),
    "end": ("end", "endtime", "stop", "to"),
    "predicate": ("predicate", "label", "action", "movement", "name"),
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ROUNDING_S = 0.011
"""Times that were rounded to hundredths may overlap by this much."""


class _Column(NamedTuple):
    place: int
    unit_s: float


def read_labels(path: Path) -> tuple[Movement, ...]:
    """Read the movements, in order of time. Words that differ only in case or spacing are one predicate."""
    table = read_table(Path(path))
    start_column = _column(table, "start")
    end_column = _column(table, "end")
    word_column = _column(table, "predicate")
    spellings = {plain(predicate): predicate for predicate in (*DEFAULT_PREDICATES, UNKNOWN)}
    by_line = {}
    for line, cells in table.rows:
        where = f"{path}, line {line}"
        if any(map(str.strip, cells[len(table.header) :])):
            raise ArmsightError(f"{where}, has more cells than the header. Quote text that has a comma.")
        cells = cells + [""] * len(table.header)
        start, end = _span(cells, start_column, end_column, where)
        predicate = _predicate(cells[word_column.place], where)
        if start < end:
            by_line[line] = Movement(spellings.setdefault(plain(predicate), predicate), start, end)
    if not by_line:
        raise ArmsightError(f"{path} holds no movements. Add some, or remove the file to use the default predicates.")
    return _in_order(by_line, path)


def _span(cells: list[str], start_column: _Column, end_column: _Column, where: str) -> tuple[float, float]:
    start_text = cells[start_column.place]
    end_text = cells[end_column.place]
    with suppress(ValueError):
        start = seconds(start_text) * start_column.unit_s
        end = seconds(end_text) * end_column.unit_s
        if 0 <= start <= end < math.inf:
            return start, end
    raise ArmsightError(
        f"{where}: {start_text[:40]!r} to {end_text[:40]!r} is no span of time. "
        "Give seconds from the video's first frame, with the start before the end."
    )


def _predicate(cell: str, where: str) -> str:
    predicate = from_text(" ".join(cell.split()))
    if not 0 < len(predicate) <= MAX_PREDICATE_LENGTH or _CONTROL.search(predicate):
        raise ArmsightError(f"{where}: give a predicate of 1 to {MAX_PREDICATE_LENGTH} printable characters.")
    return predicate


def _in_order(by_line: dict[int, Movement], path: Path) -> tuple[Movement, ...]:
    """Sort the movements, and trim the overlaps that rounding made. Larger ones are refused."""
    lines = sorted(by_line, key=lambda line: by_line[line].start)
    movements = []
    for line, next_line in pairwise(lines):
        movement = by_line[line]
        next_start = by_line[next_line].start
        assert movement.end is not None
        if movement.end > next_start + _ROUNDING_S:
            raise ArmsightError(f"{path}: lines {line} and {next_line} overlap in time. End one where the next starts.")
        movements.append(replace(movement, end=min(movement.end, next_start)))
    return (*movements, by_line[lines[-1]])


def _column(table: Table, name: str) -> _Column:
    columns = [split_unit(column) for column in table.header]
    for spelling in _COLUMNS[name]:
        for index, (column, unit) in enumerate(columns):
            if plain(column) == spelling:
                return _Column(index, unit.in_si if unit else 1.0)
    raise ArmsightError(f"{table.path} has no column `{name}`. Its header must be: start,end,predicate")


def write_labels(path: Path, movements: Iterable[Movement]) -> None:
    """Write movements as a labels file.

    A predicate that a spreadsheet would run as a formula gets an apostrophe, which `read_labels` takes off.
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMNS)
    writer.writerows((f"{m.start:.4f}", f"{m.end:.4f}", as_text(m.predicate)) for m in movements)
    write_atomically(Path(path), text.getvalue())
