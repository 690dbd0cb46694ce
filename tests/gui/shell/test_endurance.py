"""A seeded random walk, and many profiles in turn. ETSTUDIO_WALK_STEPS=10000 makes the walk long."""

import gc
import multiprocessing
import os
import random
import threading

import psutil
import pytest
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QAction, QContextMenuEvent, QHelpEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QDialog, QFileDialog, QMenu, QWidget

from etstudio.model.profile import Profile
from tests.gui.driving import LEFT, PLAIN, drop, settle, wait_until
from tests.support import FIXTURES, files

STEPS = int(os.environ.get("ETSTUDIO_WALK_STEPS", "250"))
SEED = int(os.environ.get("ETSTUDIO_WALK_SEED", "0"))
CASES = sorted(path.name for path in FIXTURES.iterdir() if path.is_dir() and files(path.name))
ODD_FILES = sorted([*(FIXTURES / "forms").iterdir(), FIXTURES / "stack_base", FIXTURES / "tensors_int8"])
KEY = Qt.Key
KEYS = [
    *"wasdf,.[]+-=0epiohnm/ ", KEY.Key_Up, KEY.Key_Down, KEY.Key_Left, KEY.Key_Right, KEY.Key_Return,
    KEY.Key_Escape, KEY.Key_Home, KEY.Key_End, KEY.Key_PageDown, KEY.Key_Tab, KEY.Key_Backspace,
]  # fmt: skip
MODIFIERS = [PLAIN] * 4 + [Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier]
LEFT_ALONE = {"quit", "capture", "capture_again", "capture_button", "tune"}


class Walker:
    def __init__(self, window, seed):
        self.window, self.random = window, random.Random(seed)
        self.steps = {
            self.click: 30, self.drag: 8, self.wheel: 8, self.hover: 4, self.type: 18, self.raise_tab: 8,
            self.use_menu: 6, self.use_context_menu: 3, self.use_control: 10, self.drop: 4, self.resize: 1,
        }  # fmt: skip

    def step(self):
        for dialog in self.window.findChildren(QDialog):
            if dialog.isVisible():
                self.random.choice(self.visible(QAbstractButton, dialog)).click()
                dialog.close()
        if self.window.state.profile or self.window.opener.is_busy:
            self.random.choices(list(self.steps), self.steps.values())[0]()
        else:
            self.drop()
        if self.random.random() < 0.7:  # At other times the user does not wait.
            settle(self.window)

    def use_popup(self):
        """From a timer, since a menu may run a loop of its own."""
        if popup := QApplication.activePopupWidget():
            entries = popup.actions() if isinstance(popup, QMenu) else []
            popup.close()
            if entries and (entry := self.random.choice(entries)).objectName() not in LEFT_ALONE:
                entry.trigger()

    def visible(self, kind, parent=None):
        found = (parent or self.window).findChildren(kind)
        return [
            each
            for each in found
            if each.isVisible() and each.isEnabled() and each.objectName() not in LEFT_ALONE
        ]

    def place(self):
        """A widget of the views, and a point in it."""
        area = self.window.workspace
        at = QPoint(self.random.randrange(area.width()), self.random.randrange(area.height()))
        widget = area.childAt(at) or area
        return widget, widget.mapFrom(area, at)

    def click(self):
        widget, at = self.place()
        widget.setFocus()
        self.random.choice([QTest.mouseClick] * 3 + [QTest.mouseDClick])(
            widget, LEFT, self.random.choice(MODIFIERS), at
        )
        QTest.mouseRelease(widget, LEFT, PLAIN, at)

    def drag(self):
        widget, at = self.place()
        modifier = self.random.choice(MODIFIERS)
        QTest.mousePress(widget, LEFT, modifier, at)
        for _ in range(3):
            at += QPoint(self.random.randint(-150, 150), self.random.randint(-40, 40))
            QTest.mouseMove(widget, at)
        QTest.mouseRelease(widget, LEFT, modifier, at)

    def wheel(self):
        widget, at = self.place()
        turn, modifier = QPoint(0, 120 * self.random.randint(-8, 8)), self.random.choice(MODIFIERS)
        where = QPointF(at), QPointF(widget.mapToGlobal(at))
        event = QWheelEvent(
            *where, QPoint(), turn, Qt.MouseButton.NoButton, modifier, Qt.ScrollPhase.NoScrollPhase, False
        )
        QApplication.sendEvent(widget, event)

    def hover(self):
        widget, at = self.place()
        QTest.mouseMove(widget, at)
        QApplication.sendEvent(widget, QHelpEvent(QEvent.Type.ToolTip, at, widget.mapToGlobal(at)))

    def type(self):
        if (widget := self.window.focusWidget() or self.window).objectName() not in LEFT_ALONE:
            QTest.keyClick(widget, self.random.choice(KEYS), self.random.choice(MODIFIERS[:-1]))

    def raise_tab(self):
        self.window.raise_tab(self.random.choice(self.window.workspace.offered_tabs()))

    def use_menu(self):
        menu = self.random.choice(self.window.findChildren(QMenu))
        owner = menu
        while isinstance(owner, QMenu):
            owner = owner.parentWidget()
        if owner.isVisible() and menu.menuAction().isEnabled():
            menu.aboutToShow.emit()
            entries = [
                each for each in menu.actions() if each.isEnabled() and each.objectName() not in LEFT_ALONE
            ]
            self.random.choice(entries or [QAction()]).trigger()

    def use_context_menu(self):
        widget, at = self.place()
        QApplication.sendEvent(
            widget, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, widget.mapToGlobal(at))
        )

    def use_control(self):
        control = self.random.choice(self.visible(QComboBox) + self.visible(QAbstractButton))
        if isinstance(control, QComboBox):
            QTest.keyClick(control, self.random.choice([KEY.Key_Up, KEY.Key_Down, KEY.Key_Home, KEY.Key_End]))
        else:
            QTest.mouseClick(control, LEFT)

    def drop(self):
        whole = files(self.random.choice(CASES))
        some = self.random.sample(whole, self.random.randint(1, len(whole)))
        paths = self.random.choice([whole, whole, whole, some, some, [self.random.choice(ODD_FILES)]])
        drop(self.window, *paths, compare=self.random.random() < 0.3, wait=False)

    def resize(self):
        self.window.resize(self.random.randint(600, 1920), self.random.randint(400, 1080))


@pytest.mark.timeout(max(600, STEPS))
def test_a_random_walk_raises_nothing(window, monkeypatch):
    for name in ("getOpenFileName", "getOpenFileNames", "getSaveFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_, **__: ("", ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_, **__: "")
    walker, seen = Walker(window, SEED), set()
    popups = QTimer(window, interval=5, timeout=walker.use_popup)
    popups.start()
    for _ in range(STEPS):
        walker.step()
        assert not window.findChild(QDialog, "fault"), (
            window.findChild(QDialog, "fault").findChild(QWidget, "text").toPlainText()
        )
        seen |= set(window.workspace.visible_views())
    wait_until(lambda: not QApplication.activePopupWidget())
    popups.stop()
    assert len(seen) > 8


def test_fifty_profiles_in_turn_leak_nothing(window):
    cases = ("convnet_xnnpack", "stack_base", "two_methods", "branching", "mobilenet_xnnpack")

    def usage_after(rounds):
        for case in cases * rounds:
            drop(window, *files(case))
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        profiles = sum(isinstance(each, Profile) for each in gc.get_objects())
        counts = (
            len(window.findChildren(QObject)),
            threading.active_count(),
            len(multiprocessing.active_children()),
        )
        return (profiles, *counts), psutil.Process().memory_info().rss

    counts, memory = usage_after(2)
    counts_later, memory_later = usage_after(8)
    assert counts_later == counts
    assert memory_later - memory < 20 << 20
