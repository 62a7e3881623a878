"""Units, and how column names spell them."""

import math
import re
import unicodedata
from typing import Literal, NamedTuple


class Unit(NamedTuple):
    measures: Literal["angle", "length", "time"]
    in_si: float


UNITS = {
    name: unit
    for names, unit in {
        "rad radian radians": Unit("angle", 1.0),
        "deg degree degrees °": Unit("angle", math.pi / 180),
        "m metre metres meter meters": Unit("length", 1.0),
        "cm": Unit("length", 1e-2),
        "mm millimetre millimetres millimeter millimeters": Unit("length", 1e-3),
        "s sec secs second seconds": Unit("time", 1.0),
        "ms msec millis milliseconds": Unit("time", 1e-3),
        "us µs usec micros microseconds": Unit("time", 1e-6),
        "ns nsec nanos nanoseconds": Unit("time", 1e-9),
    }.items()
    for name in names.split()
}
DEGREE = math.pi / 180
_WITH_UNIT = re.compile(r"(.+?)[\s_/\[(]+(?:in )?([a-zµ°]+)[\])]?")


def plain(name: str) -> str:
    """A name without what people vary: case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_\-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def split_unit(column: str) -> tuple[str, Unit | None]:
    """Take `elbow [deg]`, `elbow (deg)` or `elbow_deg` apart."""
    match = _WITH_UNIT.fullmatch(column.strip().lower())
    return (match[1], UNITS[match[2]]) if match and match[2] in UNITS else (column, None)
