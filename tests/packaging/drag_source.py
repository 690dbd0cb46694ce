"""A file manager's part in a drop: a small X11 window from which the named files can be dragged."""

import sys

from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QDrag
from PySide6.QtWidgets import QApplication, QWidget

TITLE = "drag source"


class Source(QWidget):
    def mousePressEvent(self, _event):
        data, drag = QMimeData(), QDrag(self)
        data.setUrls([QUrl.fromLocalFile(path) for path in sys.argv[1:]])
        drag.setMimeData(data)
        drag.exec(Qt.DropAction.CopyAction)


if __name__ == "__main__":
    application = QApplication([TITLE, "-platform", "xcb"])
    source = Source(windowTitle=TITLE)
    source.setGeometry(1860, 1020, 60, 60)
    source.show()
    application.exec()
