"""Each joint over time, with a band of two standard deviations, and its encoder."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from armsight.geometry.arm import Arm
from armsight.values import Array
from armsight.visualization.feeds.feed import Moment
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.render.scene_layout import GHOSTS
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.time_plot import NAMES_PX, VALUES_PX, TimePlot

BAND = (78, 96, 126)
_STATES = {"fault": ("⚠ ", theme.FAULT), "unchecked": ("? ", theme.CAUTION), "": ("", theme.TEXT)}
_LEAST_RANGE = {False: np.radians(20), True: 0.01}


class JointPlots(TimePlot):
    def __init__(self, playhead: Playhead, arm: Arm) -> None:
        super().__init__(playhead)
        self.setMinimumHeight(min(12 * len(arm.joints), 150))
        self._arm = arm
        self.readings: list[tuple[str, str]] = []
        """Each joint's value, and its state: `fault`, `unchecked` or nothing."""

    def show_moment(self, moment: Moment) -> None:
        seen, faulty = moment.seen, {name for fault in moment.faults for name in fault.joints}
        self.readings, unchecked = [], () if seen.encoders is None else seen.unchecked
        for index, joint in enumerate(self._arm.joints):
            scale, unit = (1000, " mm") if joint.slides else (180 / np.pi, "°")
            text = "not seen"
            if seen.posture:
                value, spread = scale * seen.posture.joints[index], 2 * scale * seen.posture.deviations[index]
                text = f"{value:z.1f} ± {spread:.{1 if spread < 10 else 0}f}{unit}"
            state = "fault" if joint.name in faulty else "unchecked" if joint.name in unchecked else ""
            self.readings.append((text, state))
        self.update()

    def paint_plot(self, painter: QPainter) -> None:
        feed, left, span, ratio = self.feed, self.playhead.left, self.playhead.span, self.devicePixelRatioF()
        shown = slice(feed.index_at(left), feed.index_at(left + span) + 2)
        times, frames = feed.times[shown], feed.frames[shown]
        edges = np.linspace(left, left + span, round(ratio * self.columns) + 1)
        for index, joint in enumerate(self._arm.joints):
            box = self._lane(index)
            name = painter.fontMetrics().elidedText(joint.name, Qt.TextElideMode.ElideMiddle, NAMES_PX + 2)
            theme.write(painter, QRectF(0, box.top(), NAMES_PX - 4, box.height()), name, theme.MUTED, 11)
            values, spreads, encoders = (frames[name][:, index] for name in ("joints", "deviations", "encoders"))
            if not joint.slides:
                encoders = encoders - 2 * np.pi * np.nan_to_num(np.rint((encoders - values) / (2 * np.pi)))
            lines = [envelope(times, series, series, edges) for series in (encoders, values)]
            known = np.concatenate(lines, axis=None)
            low, high = (np.nanmin(known), np.nanmax(known)) if np.isfinite(known).any() else (0.0, 0.0)
            height = max(4, round(ratio * box.height()))
            scale = 0.78 * height / max(high - low, _LEAST_RANGE[joint.slides])
            band = envelope(times, values - 2 * spreads, values + 2 * spreads, edges)
            plot = np.full((height, len(edges) - 1, 3), theme.WELL, np.float32)
            layers = zip((band, *lines), (BAND, GHOSTS["encoders"], theme.TEXT), (0, 0.8, 0.55), strict=True)
            for ends, colour, pen in layers:
                bottom, top = height / 2 - scale * (ends - (low + high) / 2)
                _shade(plot, top - pen * ratio, bottom + pen * ratio, colour)
            painter.drawImage(box, theme.as_image(plot.astype(np.uint8)))

    def paint_present(self, painter: QPainter) -> None:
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
    """The least and the greatest value between each two edges, shaped (2, columns), so that no spike is lost."""
    starts, result = np.searchsorted(times, edges), []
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
