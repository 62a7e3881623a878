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
    """The panel of the camera image, with a button that hides the snakes."""

    def __init__(self, feed: Feed, camera: Camera) -> None:
        picture = _Picture(feed, camera)
        snakes = theme.button("Snakes", "Show the snakes and link estimates (S)", picture.toggle, checkable=True)
        snakes.setChecked(True)
        super().__init__("Camera", None, snakes)
        self.snakes = snakes
        self._picture = picture
        self._feed = feed
        self.pictured: int | None = None
        """The frame whose picture is on show. It trails the playhead while the video is decoded."""
        self.body.addWidget(picture, 1)

    def show_moment(self, moment: Moment, changed: bool, dimmed: bool) -> None:
        """Show the newest decoded image, with that frame's own snakes. `changed` says that the moment is a new one."""
        index, image = self._feed.picture(moment.index) or (None, None)
        if not (changed or index != self.pictured or self._feed.no_picture != self._picture.why_blank):
            return
        seen = moment.seen
        if index is not None and index != moment.index:
            seen = self._feed.settled_interpretation(index)
        self.pictured = index
        self._picture.why_blank = self._feed.no_picture
        self._picture.shown = (image, seen, dimmed)
        self._picture.update()


class _Picture(QWidget):
    def __init__(self, feed: Feed, camera: Camera) -> None:
        super().__init__()
        self.setMinimumSize(160, 100)
        self._feed = feed
        self._camera = camera
        self._snakes = True
        self.why_blank = ""
        self.shown: tuple[Array | None, Interpretation, bool] | None = None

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
        box = QRectF(0, 0, width / ratio, height / ratio)
        box.moveCenter(QRectF(self.rect()).center())
        box.moveTo(round(box.left()), round(box.top()))
        with QPainter(self) as painter:
            painter.drawImage(box, theme.as_image(picture // 3 if dimmed else picture))
            if image is None:
                painter.setPen(QColor(*theme.CAUTION))
                flags = Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap
                painter.drawText(box.adjusted(10, 10, -10, -8), flags, self.why_blank)
