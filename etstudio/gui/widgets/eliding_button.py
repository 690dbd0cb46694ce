"""A button that gives way in a crowded row, rather than widen the window."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QPushButton, QSizePolicy, QStyle, QStyleOptionButton, QStylePainter, QWidget

_NARROWEST_PX = 64


class ElidingButton(QPushButton):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def minimumSizeHint(self) -> QSize:
        whole = self.sizeHint()
        return QSize(min(whole.width(), _NARROWEST_PX), whole.height())

    def paintEvent(self, event: QPaintEvent) -> None:
        option, metrics = QStyleOptionButton(), self.fontMetrics()
        self.initStyleOption(option)
        if (lack_px := self.sizeHint().width() - self.width()) > 0:
            room_px = metrics.horizontalAdvance(self.text()) - lack_px
            option.text = metrics.elidedText(self.text(), Qt.TextElideMode.ElideMiddle, room_px)
        painter = QStylePainter(self)
        with painter:
            painter.drawControl(QStyle.ControlElement.CE_PushButton, option)
