"""The window's colours and type, and small helpers for painting with them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QImage, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QFrame, QHBoxLayout, QLabel, QToolButton, QVBoxLayout, QWidget

from armsight.values import Array, Fault
from armsight.visualization.palette import NEAR_BLACK, RGB
from armsight.visualization.render.scene_style import BACKDROP

WINDOW = NEAR_BLACK
PANEL = BACKDROP
WELL: RGB = (35, 40, 50)
RAISED: RGB = (58, 66, 82)
TEXT: RGB = (228, 232, 238)
MUTED: RGB = (146, 155, 170)
FAULT: RGB = (255, 110, 118)
CAUTION: RGB = (255, 214, 140)

LEFT = Qt.AlignmentFlag.AlignLeft
CENTRE = Qt.AlignmentFlag.AlignHCenter
RIGHT = Qt.AlignmentFlag.AlignRight

_STYLE = f"""
#card {{ background: rgb{PANEL}; border-radius: 6px; }}
#title {{ color: rgb{MUTED}; font-size: 10px; font-weight: 600; letter-spacing: 1px; }}
#muted {{ color: rgb{MUTED}; }}
#notice {{ color: rgb{CAUTION}; background: rgb(58, 47, 24); border-radius: 6px; padding: 5px 10px; }}
QToolButton {{ border: 0; border-radius: 4px; padding: 3px 4px; color: rgb{MUTED}; font-size: 11px; }}
QToolButton:hover {{ background: rgb{WELL}; color: rgb{TEXT}; }}
QToolButton:checked {{ background: rgb{RAISED}; color: rgb{TEXT}; }}
QToolButton:disabled {{ color: rgb(84, 92, 106); }}
QLineEdit {{ background: rgb{WELL}; border: 0; border-radius: 4px; padding: 3px 6px; }}
QTableView {{ background: rgb{PANEL}; border: 0; }}
QHeaderView {{ background: rgb{PANEL}; }}
QHeaderView::section {{ background: rgb{PANEL}; color: rgb{MUTED}; border: 0; padding: 2px 4px; font-size: 11px; }}
QScrollBar:vertical {{ background: rgb{PANEL}; width: 8px; }}
QScrollBar::handle:vertical {{ background: rgb{RAISED}; border-radius: 4px; min-height: 24px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QSplitter::handle {{ background: rgb{WINDOW}; }}
"""


def apply_theme(application: QApplication) -> None:
    """Give the application its dark colours and its font."""
    application.setStyle("Fusion")
    palette = QPalette(QColor(*WELL), QColor(*WINDOW))
    role = QPalette.ColorRole
    for text_role in (role.WindowText, role.Text, role.ButtonText, role.HighlightedText):
        palette.setColor(text_role, QColor(*TEXT))
    palette.setColor(role.Base, QColor(*WELL))
    palette.setColor(role.Highlight, QColor(*RAISED))
    palette.setColor(role.PlaceholderText, QColor(*MUTED))
    application.setPalette(palette)
    application.setFont(font(12))
    application.setStyleSheet(_STYLE)


def font(pixels: int, bold: bool = False) -> QFont:
    """Return the application's font at a size in pixels."""
    result = QApplication.font()
    result.setPixelSize(pixels)
    result.setBold(bold)
    return result


def label(text: str = "", style: str = "") -> QLabel:
    """Make a label that never reads its text as HTML. `style` names a rule of the style sheet."""
    result = QLabel(text)
    result.setObjectName(style)
    result.setTextFormat(Qt.TextFormat.PlainText)
    return result


def key_label(entries: Mapping[str, RGB], remark: str = "") -> QLabel:
    """Make a key that says what colours mean. Its words are read as HTML, so they must never be a user's."""
    dots = [f'<span style="color: rgb{colour}">●</span>&nbsp;{word}' for word, colour in entries.items()]
    result = QLabel(" &nbsp;".join([*dots, remark]))
    result.setObjectName("muted")
    result.setFont(font(11))
    result.setMinimumWidth(1)
    return result


def button(text: str, tip: str, action: Callable[[], object], checkable: bool = False) -> QToolButton:
    """Make a flat button that calls `action` when it is clicked."""
    result = QToolButton()
    result.setText(text)
    result.setToolTip(tip)
    result.setAccessibleName(tip)
    result.setCheckable(checkable)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    result.clicked.connect(lambda: action())
    return result


def row(*parts: QWidget | None) -> QHBoxLayout:
    """Lay widgets out side by side. None stands for a space that stretches."""
    layout = QHBoxLayout()
    layout.setSpacing(2)
    for part in parts:
        if part is None:
            layout.addStretch()
        else:
            layout.addWidget(part)
    return layout


class Card(QFrame):
    """A panel with a title and a row of tools. Its content goes into the layout `body`."""

    def __init__(self, title: str, *tools: QWidget | None) -> None:
        super().__init__()
        self.setObjectName("card")
        heading = label(title.upper(), "title")
        heading.setMinimumSize(1, 22)
        heading.setContentsMargins(0, 0, 8, 0)
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(10, 6, 10, 8)
        self.body.setSpacing(4)
        self.body.addLayout(row(heading, *(tools or (None,))))


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    colour: Sequence[int] = TEXT,
    size: int = 12,
    *,
    bold: bool = False,
    align: Qt.AlignmentFlag = LEFT,
) -> float:
    """Draw one line, cut short to fit, and return its width."""
    painter.setFont(font(size, bold))
    painter.setPen(QColor(*colour))
    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, align | Qt.AlignmentFlag.AlignVCenter, text)
    return painter.fontMetrics().horizontalAdvance(text)


def fill(painter: QPainter, box: QRectF, colour: Sequence[int], radius: float = 3) -> None:
    """Fill a box that has rounded corners."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(*colour))
    painter.drawRoundedRect(box, radius, radius)
    painter.restore()


def canvas(widget: QWidget) -> QPixmap:
    """Make a blank panel of a widget's size, at its screen's resolution."""
    pixmap = QPixmap(widget.size() * widget.devicePixelRatioF())
    pixmap.setDevicePixelRatio(widget.devicePixelRatioF())
    pixmap.fill(QColor(*PANEL))
    return pixmap


def swatch(colour: RGB) -> QIcon:
    """Make an icon that is a square of one colour."""
    pixmap = QPixmap(10, 10)
    pixmap.fill(QColor(*colour))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


def fault_title(fault: Fault) -> str:
    """Name a fault in a few words, such as `elbow offset`."""
    return " ".join([" or ".join(fault.joints), fault.nature or fault.kind]).strip()


def as_image(picture: Array) -> QImage:
    """Copy RGB pixels of shape (height, width, 3) into a Qt image."""
    height, width, _ = picture.shape
    pixels = np.ascontiguousarray(picture)
    borrowed = QImage(pixels.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)
