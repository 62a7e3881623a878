"""The plots of an audit's page, as numbers that its template draws in SVG. They stay sharp, and weigh little."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from armsight.agent.audit_format import AuditFinding

WIDTH = 520
LEFT = 46
RIGHT = 508
TOP = 10
_BELOW = 26
"""Room for the lower axis's numbers."""
_JOINT_HEIGHT = 250
_DELAY_HEIGHT = 150
_LEAST_DELAY_RANGE_MS = 100.0
_MOST_DOTS = 1000


@dataclass(frozen=True, kw_only=True)
class SvgPlot:
    """A plot in the units of its SVG drawing."""

    height: int
    bottom: int
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: dict[str, str]
    """Each line's path, by its class."""
    dots: Sequence[tuple[float, float, str]] = ()
    """Each dot's place and class."""
    band: tuple[float, float] | None = None
    """Where a shaded span of time starts, and its width."""
    cursor: float | None = None


class _Axis:
    def __init__(self, values: Sequence[float], start: float, end: float, unit: str, margin: float = 0.0) -> None:
        room = margin * (max(values) - min(values)) or (max(values) == min(values))
        self._range = min(values) - room, max(values) + room
        self._ends = start, end
        self._unit = unit

    def __call__(self, value: float) -> float:
        return round(float(np.interp(value, self._range, self._ends)), 1)

    def ticks(self, integer: bool = False) -> list[tuple[float, str]]:
        values = MaxNLocator(5, steps=[1, 2, 5, 10], integer=integer).tick_values(*self._range)
        within = [value for value in values if self._range[0] <= value <= self._range[1]]
        return [(self(value), f"{value:zg}{self._unit}") for value in within]


def joint_plot(finding: AuditFinding) -> SvgPlot | None:
    """Plot the logged and the seen values of a finding's joint, with the finding's span and its picture's moment."""
    evidence = finding.evidence
    if evidence is None:
        return None
    scale, unit = (1000.0, " mm") if evidence.unit == "m" else (math.degrees(1), "°")
    known = [scale * value for value in (*evidence.logged, *evidence.seen) if value is not None]
    if not known:
        return None
    bottom = _JOINT_HEIGHT - _BELOW
    x = _Axis(evidence.times, LEFT, RIGHT, " s")
    y = _Axis(known, bottom, TOP, unit, margin=0.06)
    lines = {}
    for name, values in (("seen", evidence.seen), ("logged", evidence.logged)):
        steps = zip(evidence.times, values, (None, *values), strict=False)
        lines[name] = "".join(
            f"{'M' if before is None else 'L'}{x(time)} {y(scale * value)}"
            for time, value, before in steps
            if value is not None
        )
    band = None
    if finding.start is not None and finding.end is not None:
        band = x(finding.start), round(x(finding.end) - x(finding.start), 1)
    return SvgPlot(
        height=_JOINT_HEIGHT,
        bottom=bottom,
        x_ticks=x.ticks(),
        y_ticks=y.ticks(),
        lines={name: path for name, path in lines.items() if path},
        band=band,
        cursor=x(evidence.time),
    )


def delay_plot(delays: Sequence[tuple[int, float, str]], usual: float) -> SvgPlot | None:
    """Plot each episode's delay, given with its place in the data set and a class, beside the usual one."""
    if len(delays) < 2:
        return None
    every = math.ceil(len(delays) / _MOST_DOTS)
    shown = [one for index, one in enumerate(delays) if index % every == 0 or one[2] == "faulty"][: 2 * _MOST_DOTS]
    bottom = _DELAY_HEIGHT - _BELOW
    x = _Axis([place for place, _, _ in shown], LEFT, RIGHT, "", margin=0.03)
    around = [1000 * usual + side * _LEAST_DELAY_RANGE_MS / 2 for side in (-1, 1)]
    y = _Axis([0, *around, *(1000 * delay for _, delay, _ in shown)], bottom, TOP, "", margin=0.08)
    return SvgPlot(
        height=_DELAY_HEIGHT,
        bottom=bottom,
        x_ticks=x.ticks(integer=True),
        y_ticks=y.ticks(),
        lines={"usual": f"M{LEFT} {y(1000 * usual)}H{RIGHT}"},
        dots=[(x(place), y(1000 * delay), style) for place, delay, style in shown],
    )
