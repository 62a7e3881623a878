"""Units, and how column names spell them."""

import math
import re
import unicodedata
from typing import Literal, NamedTuple


class Unit(NamedTuple):
    """What a unit measures, and its size in radians, metres or seconds."""

    measures: Literal["angle", "length", "time"]
    in_si: float


DEGREE = math.pi / 180
_SPELLINGS = {
    "rad radian radians": Unit("angle", 1.0),
    "deg degree degrees °": Unit("angle", DEGREE),
    "m metre metres meter meters": Unit("length", 1.0),
    "cm": Unit("length", 1e-2),
    "mm millimetre millimetres millimeter millimeters": Unit("length", 1e-3),
    "s sec secs second seconds": Unit("time", 1.0),
    "ms msec millis milliseconds": Unit("time", 1e-3),
    "us µs usec micros microseconds": Unit("time", 1e-6),
    "ns nsec nanos nanoseconds": Unit("time", 1e-9),
}
UNITS = {name: unit for names, unit in _SPELLINGS.items() for name in names.split()}
_WITH_UNIT = re.compile(r"(.+?)[\s_/\[(]+(?:in )?([a-zµ°]+)[\])]?")


def plain(name: str) -> str:
    """Strip a name of what people vary: case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_\-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def split_unit(column: str) -> tuple[str, Unit | None]:
    """Take `elbow [deg]`, `elbow (deg)` or `elbow_deg` apart."""
    match = _WITH_UNIT.fullmatch(column.strip().lower())
    return (match[1], UNITS[match[2]]) if match and match[2] in UNITS else (column, None)
