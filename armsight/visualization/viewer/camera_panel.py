"""The camera image with the snakes and the link estimates on it."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from armsight.geometry.camera import Camera
from armsight.values import Array, Interpretation
from armsight.visualization.feeds.feed import Feed, Moment
from armsight.visualization.render.overlay import draw_interpretation, resized
from armsight.visualization.viewer import theme


class CameraPanel(theme.Card):
    def __init__(self, feed: Feed, camera: Camera) -> None:
        picture = _Picture(feed, camera)
        snakes = theme.button("Snakes", "Show the snakes and link estimates (S)", picture.toggle, checkable=True)
        snakes.setChecked(True)
        super().__init__("Camera", None, snakes)
        self.snakes, self._picture, self._feed = snakes, picture, feed
        self.pictured: int | None = None
        """The frame whose picture is on show. It trails the playhead while the video is decoded."""
        self.body.addWidget(picture, 1)

    def show_moment(self, moment: Moment, changed: bool, dimmed: bool) -> None:
        index, image = self._feed.picture(moment.index) or (None, None)
        if changed or index != self.pictured or self._feed.no_picture != self._picture.excuse:
            seen = moment.seen if index in (None, moment.index) else self._feed.interpret(index or 0)
            self.pictured, self._picture.excuse = index, self._feed.no_picture
            self._picture.shown = image, seen, dimmed
            self._picture.update()


class _Picture(QWidget):
    def __init__(self, feed: Feed, camera: Camera) -> None:
        super().__init__()
        self.setMinimumSize(160, 100)
        self._feed, self._camera, self._snakes, self.excuse = feed, camera, True, ""
        self.shown: tuple[Array | None, Interpretation, bool] | None = None

    def toggle(self) -> None:
        self._snakes = not self._snakes
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.shown:
            return
        (image, seen, dimmed), camera, ratio = self.shown, self._camera, self.devicePixelRatioF()
        zoom = min(self.width() / camera.width, self.height() / camera.height) * ratio
        size = max(1, round(camera.width * zoom)), max(1, round(camera.height * zoom))
        picture = np.full((*size[::-1], 3), theme.WINDOW, np.uint8) if image is None else resized(image, size)
        if self._snakes:
            picture = draw_interpretation(picture, seen, self._feed.colours, banner=False, zoom=zoom)
        box = QRectF(0, 0, size[0] / ratio, size[1] / ratio)
        box.moveCenter(QRectF(self.rect()).center())
        box.moveTo(round(box.left()), round(box.top()))
        with QPainter(self) as painter:
            painter.drawImage(box, theme.as_image(picture // 3 if dimmed else picture))
            if image is None:
                painter.setPen(QColor(*theme.CAUTION))
                flags = Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap
                painter.drawText(box.adjusted(10, 10, -10, -8), flags, self.excuse)
