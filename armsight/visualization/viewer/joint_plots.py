"""Each joint over time, with a band of two standard deviations, and its encoder."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from armsight.geometry.arm import Arm
from armsight.values import Array
from armsight.visualization.feeds.feed import Moment
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.render.scene_style import GHOSTS
from armsight.visualization.units import display_unit
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.time_plot import NAMES_PX, VALUES_PX, TimePlot

BAND = (78, 96, 126)
_STATES = {"fault": ("⚠ ", theme.FAULT), "unchecked": ("? ", theme.CAUTION), "": ("", theme.TEXT)}
_FILL = 0.78
"""The share of its lane that a curve fills."""
# A lane spans at least this much, so that the noise of a joint at rest is not magnified.
_LEAST_RANGE_RAD = np.radians(20)
_LEAST_RANGE_M = 0.01


class JointPlots(TimePlot):
    """One lane for each joint, with its name on the left and its present value on the right."""

    def __init__(self, playhead: Playhead, arm: Arm) -> None:
        super().__init__(playhead)
        self.setMinimumHeight(min(12 * len(arm.joints), 150))
        self._arm = arm
        self.readings: list[tuple[str, str]] = []
        """Each joint's value, and its state: `fault`, `unchecked` or nothing."""

    def show_moment(self, moment: Moment) -> None:
        """Show each joint's value in a frame, and whether it is faulty or unchecked."""
        seen = moment.seen
        states = {} if seen.encoders is None else dict.fromkeys(seen.unchecked, "unchecked")
        for fault in moment.faults:
            states |= dict.fromkeys(fault.joints, "fault")
        self.readings = []
        for index, joint in enumerate(self._arm.joints):
            text = "not seen"
            if seen.posture:
                scale, unit = display_unit(joint)
                value = scale * seen.posture.joints[index]
                spread = 2 * scale * seen.posture.deviations[index]
                decimals = 1 if spread < 10 else 0
                text = f"{value:z.1f} ± {spread:.{decimals}f}{unit}"
            self.readings.append((text, states.get(joint.name, "")))
        self.update()

    def paint_plot(self, painter: QPainter) -> None:
        """Paint each joint's name and curves."""
        for index, joint in enumerate(self._arm.joints):
            box = self._lane(index)
            name = painter.fontMetrics().elidedText(joint.name, Qt.TextElideMode.ElideMiddle, NAMES_PX + 2)
            theme.write(painter, QRectF(0, box.top(), NAMES_PX - 4, box.height()), name, theme.MUTED, 11)
            painter.drawImage(box, theme.as_image(self._curves(index, box.height())))

    def _curves(self, index: int, lane_height: float) -> Array:
        """Draw one joint's band, encoder and estimate as an RGB image, column by column."""
        left = self.playhead.left
        right = left + self.playhead.span
        shown = slice(self.feed.index_at(left), self.feed.index_at(right) + 2)
        times = self.feed.times[shown]
        frames = self.feed.frames[shown]
        values = frames["joints"][:, index]
        spreads = 2 * frames["deviations"][:, index]
        encoders = frames["encoders"][:, index]
        slides = self._arm.joints[index].slides
        if not slides:
            turns_apart = np.nan_to_num(np.rint((encoders - values) / (2 * np.pi)))
            encoders = encoders - 2 * np.pi * turns_apart

        ratio = self.devicePixelRatioF()
        edges = np.linspace(left, right, round(ratio * self.columns) + 1)
        band = envelope(times, values - spreads, values + spreads, edges)
        encoder_line = envelope(times, encoders, encoders, edges)
        value_line = envelope(times, values, values, edges)
        known = np.concatenate([encoder_line, value_line], axis=None)
        known = known[np.isfinite(known)]
        low = known.min() if len(known) else 0.0
        high = known.max() if len(known) else 0.0

        height = max(4, round(ratio * lane_height))
        scale = _FILL * height / max(high - low, _LEAST_RANGE_M if slides else _LEAST_RANGE_RAD)
        plot = np.full((height, len(edges) - 1, 3), theme.WELL, np.float32)
        for ends, colour, pen in (
            (band, BAND, 0),
            (encoder_line, GHOSTS["encoders"], 0.8),
            (value_line, theme.TEXT, 0.55),
        ):
            bottom, top = height / 2 - scale * (ends - (low + high) / 2)
            _shade(plot, top - pen * ratio, bottom + pen * ratio, colour)
        return plot.astype(np.uint8)

    def paint_present(self, painter: QPainter) -> None:
        """Paint the present values and the playhead."""
        for index, (text, state) in enumerate(self.readings):
            lane = self._lane(index)
            box = QRectF(lane.right(), lane.top(), VALUES_PX, lane.height())
            sign, colour = _STATES[state]
            theme.write(painter, box.adjusted(0, -4, 0, 4), sign + text, colour, 11, align=theme.RIGHT)
        self.paint_playhead(painter, 0)

    def _lane(self, index: int) -> QRectF:
        height = self.height() // len(self._arm.joints)
        return QRectF(NAMES_PX, index * height, self.columns, height - 2)


def envelope(times: Array, lows: Array, highs: Array, edges: Array) -> Array:
    """Find the least of `lows` and the greatest of `highs` between each two edges, so that no spike is lost.

    Returns:
        An array of shape (2, len(edges) - 1), with NaN where there are no values.
    """
    starts = np.searchsorted(times, edges)
    result = []
    for series, extreme in ((lows, np.fmin), (highs, np.fmax)):
        at_edges = np.interp(edges, times, series, left=np.nan, right=np.nan)
        within = extreme.reduceat(np.append(series, np.nan), starts)[:-1]
        within[starts[1:] == starts[:-1]] = np.nan
        result.append(extreme(within, extreme(at_edges[:-1], at_edges[1:])))
    return np.array(result)


def _shade(plot: Array, tops: Array, bottoms: Array, colour: tuple[int, int, int]) -> None:
    """Fill each column between two heights, with smooth ends."""
    rows = np.arange(len(plot), dtype=np.float32)[:, None]
    cover = np.fmax(np.minimum(rows + 1, bottoms, dtype=np.float32) - np.maximum(rows, tops, dtype=np.float32), 0)
    plot += cover[..., None] * (np.array(colour, np.float32) - plot)
