"""Labels files: `start,end,predicate`, in seconds from the video's first frame."""

import csv
import io
import math
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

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


def read_labels(path: Path) -> tuple[Movement, ...]:
    """The movements in order. Words that differ only in case or spacing are one predicate."""
    table = read_table(Path(path))
    (start, start_unit), (end, end_unit), (word, _) = (_column(table, name) for name in _COLUMNS)
    spellings = {plain(predicate): predicate for predicate in (*DEFAULT_PREDICATES, UNKNOWN)}
    found = []
    for line, cells in table.rows:
        if any(map(str.strip, cells[len(table.header) :])):
            raise ArmsightError(f"{path}, line {line}, has more cells than the header. Quote text that has a comma.")
        cells = cells + [""] * len(table.header)
        try:
            span = seconds(cells[start]) * start_unit, seconds(cells[end]) * end_unit
        except ValueError:
            span = math.nan, math.nan
        if not 0 <= span[0] <= span[1] < math.inf:
            raise ArmsightError(
                f"{path}, line {line}: {cells[start][:40]!r} to {cells[end][:40]!r} is no span of time. "
                "Give seconds from the video's first frame, with the start before the end."
            )
        predicate = from_text(" ".join(cells[word].split()))
        if not 0 < len(predicate) <= MAX_PREDICATE_LENGTH or _CONTROL.search(predicate):
            raise ArmsightError(
                f"{path}, line {line}: give a predicate of 1 to {MAX_PREDICATE_LENGTH} printable characters."
            )
        if span[0] < span[1]:
            found.append((line, Movement(spellings.setdefault(plain(predicate), predicate), *span)))
    if not found:
        raise ArmsightError(f"{path} holds no movements. Add some, or remove the file to use the default predicates.")
    found.sort(key=lambda item: item[1].start)
    movements = [movement for _, movement in found]
    for index, ((line, one), (next_line, following)) in enumerate(pairwise(found)):
        assert one.end is not None
        if one.end > following.start + _ROUNDING_S:
            raise ArmsightError(f"{path}: lines {line} and {next_line} overlap in time. End one where the next starts.")
        movements[index] = replace(one, end=min(one.end, following.start))
    return tuple(movements)


def _column(table: Table, name: str) -> tuple[int, float]:
    """A column's index, and the seconds in its unit."""
    columns = [split_unit(column) for column in table.header]
    for spelling in _COLUMNS[name]:
        for index, (column, unit) in enumerate(columns):
            if plain(column) == spelling:
                return index, unit.in_si if unit else 1.0
    raise ArmsightError(f"{table.path} has no column `{name}`. Its header must be: start,end,predicate")


def write_labels(path: Path, movements: Iterable[Movement]) -> None:
    """A predicate that a spreadsheet would run as a formula gets an apostrophe, which `read_labels` takes off."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMNS)
    writer.writerows((f"{m.start:.4f}", f"{m.end:.4f}", as_text(m.predicate)) for m in movements)
    write_atomically(Path(path), text.getvalue())
