"""Each camera's image, with the snakes and the link estimates on it."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from armsight.geometry.camera import Camera
from armsight.values import Array, Interpretation
from armsight.visualization.feeds.feed import Feed, Moment
from armsight.visualization.palette import ALARM_RED, NEAR_BLACK
from armsight.visualization.render.overlay import draw_interpretation, draw_label, resized
from armsight.visualization.viewer import theme


class CameraPanel(theme.Card):
    """The panel of the cameras' images, with a button that hides the snakes."""

    def __init__(self, feed: Feed, cameras: Mapping[str, Camera]) -> None:
        pictures = [_Picture(feed, name, camera) for name, camera in cameras.items()]

        def toggle() -> None:
            for picture in pictures:
                picture.toggle()

        snakes = theme.button("Snakes", "Show the snakes and link estimates (S)", toggle, checkable=True)
        snakes.setChecked(True)
        super().__init__("Cameras" if len(cameras) > 1 else "Camera", None, snakes)
        self.snakes = snakes
        self._pictures = pictures
        grid = QGridLayout()
        grid.setSpacing(3)
        columns = round(math.sqrt(len(pictures)))
        for number, picture in enumerate(pictures):
            grid.addWidget(picture, *divmod(number, columns))
        self.body.addLayout(grid, 1)

    @property
    def pictured(self) -> int | None:
        """The frame whose picture the first camera shows. It trails the playhead while the video is decoded."""
        return self._pictures[0].pictured

    @property
    def is_up_to_date(self) -> bool:
        """Whether each camera shows the frame that it was last asked for, or has none."""
        return all(picture.is_up_to_date for picture in self._pictures)

    def show_moment(self, moment: Moment, changed: bool, dimmed: bool) -> None:
        """Show each camera's newest decoded image. `changed` says that the moment is a new one."""
        for picture in self._pictures:
            picture.show_moment(moment, changed, dimmed)


class _Picture(QWidget):
    def __init__(self, feed: Feed, name: str, camera: Camera) -> None:
        super().__init__()
        self.setMinimumSize(*((80, 50) if name else (160, 100)))
        self._feed = feed
        self._name = name
        self._camera = camera
        self._snakes = True
        self.pictured: int | None = None
        self.is_up_to_date = False
        self.why_blank = ""
        self._is_faulty = False
        self.shown: tuple[Array | None, Interpretation, bool] | None = None

    def show_moment(self, moment: Moment, changed: bool, dimmed: bool) -> None:
        """Show the newest decoded image, with that frame's own snakes."""
        feed = self._feed
        wanted = feed.frame_of(moment.index, self._name)
        index, image = (None if wanted is None else feed.picture(wanted, self._name)) or (None, None)
        why_blank = "No frame came from this camera at this time." if wanted is None else feed.no_picture
        self.is_up_to_date = index == wanted or (index is None and bool(why_blank))
        if not (changed or index != self.pictured or why_blank != self.why_blank):
            return
        seen = moment.seen if index in (None, moment.index) else feed.settled_interpretation(index)
        seen = replace(seen, links=tuple(link for link in seen.links if link.camera == self._name))
        self.pictured = index
        self.why_blank = why_blank
        self.shown = (image, seen, dimmed)
        self._is_faulty = any(fault.camera == self._name for fault in moment.alarms)
        self.update()

    def toggle(self) -> None:
        self._snakes = not self._snakes
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.shown:
            return
        image, seen, dimmed = self.shown
        camera = self._camera
        ratio = self.devicePixelRatioF()
        zoom = min(self.width() / camera.width, self.height() / camera.height) * ratio
        width = max(1, round(camera.width * zoom))
        height = max(1, round(camera.height * zoom))
        if image is None:
            picture = np.full((height, width, 3), theme.WINDOW, np.uint8)
        else:
            picture = resized(image, (width, height))
        if self._snakes:
            picture = draw_interpretation(picture, seen, self._feed.colours, banner=False, zoom=zoom)
        draw_label(picture, self._name, "", ALARM_RED if self._is_faulty else NEAR_BLACK)
        box = QRectF(0, 0, width / ratio, height / ratio)
        box.moveCenter(QRectF(self.rect()).center())
        box.moveTo(round(box.left()), round(box.top()))
        with QPainter(self) as painter:
            painter.drawImage(box, theme.as_image(picture // 3 if dimmed else picture))
            if image is None:
                painter.setPen(QColor(*theme.CAUTION))
                flags = Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap
                painter.drawText(box.adjusted(10, 10, -10, -8), flags, self.why_blank)
