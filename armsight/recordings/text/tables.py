"""CSV as people save it: any common separator, decimal commas, a title above the header, comments, empty rows."""

import csv
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from armsight.errors import ArmsightError
from armsight.recordings.text.files import read_lines
from armsight.recordings.text.units import UNITS

MAX_TABLE_BYTES = 2**30
_SEPARATORS = "\t;|, "
_SAMPLE_LINES = 60
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_FORMULA = r"(?='*[=+\-@\t\r])"
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_NUMBER_LIST = re.compile(r"\[[-+.\deE]*[\s,][-+.\deE\s,]*\]")
"""A cell such as `[0.1 0.2]`, whose own separators are not the table's."""
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)\s*([ap]m)?", re.IGNORECASE)

Row = tuple[int, list[str]]
"""A line's number and its cells."""


def number(cell: str) -> float:
    """Read a cell's value, which is NaN where it says that there is none. Raises ValueError for other text."""
    cell = unicodedata.normalize("NFKC", cell).strip()
    return math.nan if cell.lower() in _MISSING else float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def seconds(cell: str) -> float:
    """Read a number, or a clock reading such as `1:02.5` or `10:00:03.25`. A date beside it is left aside."""
    clock = _CLOCK.search(cell) if ":" in cell else None
    if not clock:
        return number(cell)
    hours = int(clock[1] or 0)
    if clock[4]:
        hours = hours % 12 + 12 * (clock[4].lower() == "pm")
    return 3600 * hours + 60 * int(clock[2]) + number(clock[3])


@lru_cache(1024)  # A run repeats a few cells in every row.
def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return re.sub(f"^{_FORMULA}", "'", cell)


def from_text(cell: str) -> str:
    """Take off the apostrophe that `as_text` put on."""
    return re.sub(f"^'{_FORMULA}", "", cell)


def is_number(cell: str) -> bool:
    """Tell whether a cell holds a number or a clock reading."""
    try:
        return not math.isnan(seconds(cell))
    except ValueError:
        return False


@dataclass(frozen=True)
class Table:
    """A CSV file whose header is known, and whose rows are still to be read."""

    path: Path
    header: list[str]
    """A row of units under the names is joined to them, as `name [unit]`."""
    header_row: Row
    """The line that was taken for the header, as it stands."""
    rows: Iterator[Row]
    all_rows: Callable[[], Iterator[Row]]
    """Reads the file again from its first line, for a layout that has no header."""


def read_table(path: Path) -> Table:
    """Find a table's separator and header. Its rows are read from the file as they are asked for."""
    separator = _find_separator(path)

    def all_rows() -> Iterator[Row]:
        return _split(read_lines(path, MAX_TABLE_BYTES), separator, path)

    top = list(islice(all_rows(), _SAMPLE_LINES))
    if not top:
        raise ArmsightError(f"{path} is empty. Copy or record it again.")
    line, cells = _find_header(top)
    header = [cell.strip() for cell in (cells[0].lstrip("# "), *cells[1:])]
    header = list(map(from_text, header))
    below = next((row for row in top if row[0] > line), (line, []))
    units = [cell.strip("[]() ").lower() for cell in below[1]]
    has_units = any(unit in UNITS for unit in units) and all(unit in UNITS or unit in _MISSING for unit in units)
    if has_units:
        units += [""] * len(header)
        header = [f"{name} [{unit}]" if unit in UNITS else name for name, unit in zip(header, units, strict=False)]
    last = below[0] if has_units else line
    rows = (row for row in all_rows() if row[0] > last and row[1] != cells and not _is_comment(row))
    return Table(path, header, (line, cells), rows, all_rows)


def _find_separator(path: Path) -> str:
    lines = read_lines(path, MAX_TABLE_BYTES)
    filled = (line for line in lines if line.strip(_SEPARATORS + '\n"'))
    text = "".join(islice(filled, _SAMPLE_LINES))
    sample = _NUMBER_LIST.sub("0", text).splitlines(keepends=True)
    return max(_SEPARATORS, key=lambda candidate: _fit(sample, candidate, path))


def _split(lines: Iterable[str], separator: str, path: Path) -> Iterator[Row]:
    if separator == " ":
        lines = (re.sub(r"^#\s+", "#", line.strip()) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
    except csv.Error as error:
        raise ArmsightError(f"{path}, line {reader.line_num}, is not CSV ({error}). Check the file.") from error


def _is_comment(row: Row) -> bool:
    return row[1][0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(row[1][0])


def _fit(sample: list[str], separator: str, path: Path) -> tuple[int, bool]:
    """Score a separator by how many cells it makes numbers of, and then by whether it splits any line."""
    rows = [cells for _, cells in _split(sample, separator, path) if len(cells) > 1]
    return sum(is_number(cell) for cells in rows for cell in cells), bool(rows)


def _find_header(top: list[Row]) -> Row:
    """The first of the rows that have a word for the most columns."""
    widths = Counter(len(cells) for _, cells in top if any(map(is_number, cells)))
    width = max(widths, key=lambda width: (widths[width], width), default=max(len(cells) for _, cells in top))

    def likeness(row: Row) -> tuple[int, int]:
        words = sum(bool(cell.strip()) and not is_number(cell) for cell in row[1])
        return min(words, width), -abs(len(row[1]) - width)

    return max(top, key=likeness)
