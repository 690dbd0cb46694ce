"""What a user does to the whole window, as real events."""

import time

from PySide6.QtCore import QEventLoop, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QDialog

WAIT_S = 90
LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def wait_until(condition):
    """Unlike qtbot's, it adds no pause of its own."""
    give_up_s = time.monotonic() + WAIT_S
    while True:
        loop = QEventLoop()
        QTimer.singleShot(1, loop.quit)
        loop.exec()
        if result := condition():
            return result
        assert time.monotonic() < give_up_s, "timed out"


def settle(window):
    wait_until(lambda: window.is_drawn() or open_dialog(window))


def drop(window, *paths, compare=False, wait=True):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    at = QPoint(window.width() * (9 if compare else 3) // 10, window.height() // 2)
    action = Qt.DropAction.CopyAction
    enter = QDragEnterEvent(at, action, data, LEFT, PLAIN)
    QApplication.sendEvent(window.windowHandle(), enter)
    assert enter.isAccepted()
    QApplication.sendEvent(window.windowHandle(), QDropEvent(QPointF(at), action, data, LEFT, PLAIN))
    if wait:
        settle(window)


def open_dialog(window):
    return next((dialog for dialog in window.findChildren(QDialog) if dialog.isVisible()), None)


def button(parent, title):
    visible = (each for each in parent.findChildren(QAbstractButton) if each.isVisible())
    return next((each for each in visible if title in each.text().replace("&", "")), None)


def click(parent, title):
    QTest.mouseClick(button(parent, title), LEFT)


def answer(window, title):
    click(open_dialog(window), title)
    settle(window)


def press(window, keys):
    window.activateWindow()
    wait_until(window.isActiveWindow)
    QTest.keySequence(window, QKeySequence(keys))
    settle(window)


def trigger(window, name):
    action = window.findChild(QAction, name)
    assert action.isEnabled()
    action.trigger()
    settle(window)


def choose(parent, name, title):
    box = parent.findChild(QComboBox, name)
    row = box.findText(title, Qt.MatchFlag.MatchStartsWith)
    assert row >= 0, [box.itemText(row) for row in range(box.count())]
    box.showPopup()
    box.view().setCurrentIndex(box.model().index(row, 0))
    QTest.keyClick(box.view(), Qt.Key.Key_Return)


def banner(window, topic):
    shown = window.banners.shown.get(topic)
    return shown.message if shown and shown.isVisible() else None
