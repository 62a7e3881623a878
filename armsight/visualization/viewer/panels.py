"""The layout of the window's five panels."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from armsight.agent.station_info import StationInfo
from armsight.visualization.feeds.corrections import Corrections
from armsight.visualization.feeds.feed import Moment
from armsight.visualization.feeds.playhead import Playhead
from armsight.visualization.render.scene_layout import SceneLayout
from armsight.visualization.viewer import theme
from armsight.visualization.viewer.camera_panel import CameraPanel
from armsight.visualization.viewer.display import Display
from armsight.visualization.viewer.log_panel import LogPanel
from armsight.visualization.viewer.map_panel import MapView
from armsight.visualization.viewer.reconstruction_panel import ReconstructionPanel
from armsight.visualization.viewer.time_panel import TimePanel


class Panels(QSplitter):
    """The reconstruction, the camera and the map, above the timeline and the log. They serve one station."""

    def __init__(
        self,
        scene: StationInfo,
        playhead: Playhead,
        corrections: Corrections | None,
        save: Callable[[], object],
        display: Display,
    ) -> None:
        super().__init__()
        self.scene = scene
        self.reconstruction = ReconstructionPanel(SceneLayout(scene, playhead.feed.frames), display)
        self.camera = CameraPanel(playhead.feed, scene.cameras)
        self.map = MapView(playhead, scene)
        map_card = theme.Card("Map")
        map_card.body.addWidget(self.map, 1)
        self.time = TimePanel(playhead, scene.arm, corrections)
        self.log = LogPanel(playhead, corrections, save)
        self.time.timeline.rename_asked.connect(self.log.rename)
        above = _split(QSplitter(), {self.reconstruction: 41, self.camera: 39, map_card: 20})
        below = _split(QSplitter(), {self.time: 71, self.log: 29})
        self.setOrientation(Qt.Orientation.Vertical)
        _split(self, {above: 59, below: 41})

    def show_moment(self, moment: Moment) -> None:
        """Show a frame in every panel but the camera's, which is told separately since its image may come later."""
        for panel in (self.reconstruction, self.map, self.time, self.log):
            panel.show_moment(moment)


def _split(splitter: QSplitter, shares: dict[QWidget, int]) -> QSplitter:
    """Fill a splitter with widgets, each with its share in percent."""
    splitter.setHandleWidth(6)
    for widget in shares:
        splitter.addWidget(widget)
    splitter.setSizes([100 * share for share in shares.values()])
    return splitter
