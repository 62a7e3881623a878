"""The transport controls over the timeline and the joint plots."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap

from armsight.geometry.arm import Arm
from armsight.visualization.feeds.corrections import Corrections
from armsight.visualization.feeds.feed import Moment
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.render.scene_style import GHOSTS
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.joint_plots import BAND, JointPlots
from armsight.visualization.viewer.timeline import TimelinePlot

_Shape = list[tuple[int, int]]


class TimePanel(theme.Card):
    """The buttons that play and step, the clock, the timeline and the joint plots."""

    def __init__(self, playhead: Playhead, arm: Arm, corrections: Corrections | None) -> None:
        back = theme.button("", "One frame back (Left)", lambda: playhead.step(-1))
        play = theme.button("", "Play or pause (Space)", playhead.toggle)
        forth = theme.button("", "One frame on (Right)", lambda: playhead.step(1))
        live = theme.button("● LIVE", "Follow the newest frame (End)", playhead.to_end, checkable=True)
        slower = theme.button("\N{MINUS SIGN}", "Slower (-)", lambda: playhead.change_speed(-1))
        faster = theme.button("+", "Faster (+)", lambda: playhead.change_speed(1))
        keys = theme.button("Keys", "List the keys (F1)", lambda: None)
        key = theme.key_label({"seen": theme.TEXT, "±2 sd": BAND, "encoder": GHOSTS["encoders"]})
        speed = theme.label()
        clock = theme.label()
        super().__init__("Timeline", back, play, forth, slower, speed, faster, live, clock, None, key, keys)
        self.play = play
        self.keys = keys
        self._live = live
        self._speed = speed
        self.clock = clock
        self._playhead = playhead
        self._play_icon = _icon([(8, 4), (27, 16), (8, 28)])
        self._pause_icon = _icon(_bar(7, 7), _bar(18, 7))
        back.setIcon(_icon(_bar(6, 4), [(26, 6), (11, 16), (26, 26)]))
        forth.setIcon(_icon(_bar(22, 4), [(6, 6), (21, 16), (6, 26)]))
        live.setVisible(playhead.feed.live)
        speed.setFixedWidth(40)
        speed.setAlignment(Qt.AlignmentFlag.AlignCenter)
        clock.setFixedWidth(330)  # A label that changes size lays out the whole window again.
        clock.setIndent(10)
        clock.setFixedHeight(22)
        self.timeline = TimelinePlot(playhead, corrections)
        self.joints = JointPlots(playhead, arm)
        self.body.addWidget(self.timeline)
        self.body.addWidget(self.joints, 1)
        self._playing: bool | None = None

    def show_moment(self, moment: Moment) -> None:
        """Bring the buttons, the clock and the plots up to date with a frame."""
        playhead = self._playhead
        feed = self._playhead.feed
        if playhead.playing != self._playing:
            self._playing = playhead.playing
            self.play.setIcon(self._pause_icon if playhead.playing else self._play_icon)
        self._live.setChecked(playhead.following)
        self._speed.setText(f"{playhead.speed:g}\N{MULTIPLICATION SIGN}")
        place = f"{moment.index + 1:,} of {len(feed.times):,}"
        if feed.stills:
            self.clock.setText(f"Photograph {place}")
        elif feed.live:
            behind = "" if playhead.following else f"    {feed.duration - moment.seen.time:.0f} s behind"
            self.clock.setText(feed.clock(moment.seen.time) + behind)
        else:
            self.clock.setText(f"{feed.clock(moment.seen.time)} / {feed.clock(feed.duration)}    frame {place}")
        self.timeline.update()
        self.joints.show_moment(moment)


def _bar(left: int, width: int) -> _Shape:
    return [(left, 5), (left + width, 5), (left + width, 27), (left, 27)]


def _icon(*shapes: _Shape) -> QIcon:
    """Make an icon of polygons, whose corners are on a grid of 32 by 32."""
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(*theme.TEXT))
        for shape in shapes:
            painter.drawPolygon([QPointF(*corner) for corner in shape])
    return QIcon(pixmap)
