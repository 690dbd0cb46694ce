"""What the File and Compare menus do to open profiles: dialogs, recent files, captures and watching."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from etstudio.gui.opening import recent
from etstudio.gui.opening.opener import Opener
from etstudio.gui.opening.requests import Loaded, OpenRequest, Source, demo_source
from etstudio.gui.opening.watching import Watcher
from etstudio.gui.widgets.banners import Banners
from etstudio.gui.widgets.text import plain_caption
from etstudio.model.sides import Side

if TYPE_CHECKING:
    from etstudio.gui.capture.dialog import CaptureDialog
    from etstudio.gui.capture.tuning import TuneDialog

_FILTERS = (
    "ExecuTorch files (*.etprofile *.etrecord *.etdp *.etdump *.pte *.bpte *.ptd *.bin *.log *.txt "
    "*.h *.c *.cc *.cpp *.zip *.gz *.tgz *.tar);;All files (*)"
)


class OpenActions(QObject):
    def __init__(self, opener: Opener, banners: Banners, window: QWidget) -> None:
        super().__init__(window)
        self._opener, self._banners, self._window = opener, banners, window
        self._capture: CaptureDialog | None = None
        self._tuning: TuneDialog | None = None
        self._before_change: Loaded | None = None
        self._is_reloading = False
        self._watcher = Watcher(self)
        self.is_watching = False
        self._watcher.changed.connect(self._on_files_changed)
        opener.opened.connect(self._on_opened)
        opener.settled.connect(self._on_settled)

    def open_source(self, source: Source) -> None:
        self._opener.open(OpenRequest(source))

    def open_demo(self) -> None:
        self.open_source(demo_source())

    def capture(self) -> None:
        self._capture_dialog().show()

    def capture_again(self) -> None:
        self._capture_dialog().repeat()

    def tune(self) -> None:
        if self._tuning is None:
            from etstudio.gui.capture.tuning import TuneDialog

            self._tuning = TuneDialog(self._window)
            self._tuning.tuned.connect(self._opener.open_ranking)
        self._tuning.show()
        self._tuning.raise_()

    def swap_sides(self) -> None:
        self._opener.rearrange(self._opener.sides["b"], self._opener.sides["a"])

    def keep_only(self, side: Side) -> None:
        self._opener.rearrange(self._opener.sides[side])

    def toggle_watching(self) -> None:
        self.is_watching = not self.is_watching
        self._watch_open_files()

    def choose_files(self, side: Side | None = None) -> None:
        title = "Compare with" if side else "Open a record, a program and dumps"
        names, _ = QFileDialog.getOpenFileNames(self._window, title, recent.last_folder(), _FILTERS)
        if names:
            self._opener.add([Path(name) for name in names], side)

    def stop(self) -> None:
        self._watcher.watch(())
        for dialog in filter(None, (self._capture, self._tuning)):
            dialog.stop()

    def choose_folder(self, side: Side | None = None) -> None:
        title = "Compare with a folder" if side else "Open a folder"
        if name := QFileDialog.getExistingDirectory(self._window, title, recent.last_folder()):
            self._opener.add([Path(name)], side)

    def choose_history(self) -> None:
        title = "Open a folder with a bundle or a capture of each commit"
        if name := QFileDialog.getExistingDirectory(self._window, title, recent.last_folder()):
            self._opener.open_history(Path(name))

    def list_recent(self, menu: QMenu) -> None:
        entries = recent.recent_files()
        for entry in entries:
            menu.addAction(plain_caption(entry.title), partial(self.open_source, entry.source))
        menu.addSeparator()
        menu.addAction("&Clear", recent.forget_recent).setEnabled(bool(entries))

    def _capture_dialog(self) -> "CaptureDialog":
        if self._capture is None:
            from etstudio.gui.capture.dialog import CaptureDialog  # Most starts capture nothing.

            self._capture = CaptureDialog(self._window)
            self._capture.captured.connect(self._on_captured)
        self._capture.raise_()
        return self._capture

    def _on_captured(self, a: list[Path], b: list[Path]) -> None:
        self._opener.open(OpenRequest(Source(tuple(a)), Source(tuple(b)) if b else None))

    def _latest_side(self) -> Loaded | None:
        return next((each for each in reversed(self._opener.sides.values()) if not each.is_outdated), None)

    def _watch_open_files(self) -> None:
        sides = self._opener.sides.values() if self.is_watching else ()
        files = [file for loaded in sides if not loaded.is_outdated for file in loaded.files]
        self._watcher.watch(file.on_disk for file in files if not file.is_stray)

    def _on_files_changed(self) -> None:
        if self._opener.is_busy:
            self._watcher.tell_again()
        else:
            # A new export is followed by its trace. Between the two, the files are no version at all.
            if (latest := self._latest_side()) and not latest.profile.is_mismatched:
                self._before_change = latest
            self._is_reloading = True
            self._opener.reload()

    def _on_opened(self) -> None:
        self._watch_open_files()
        self._banners.remove("reloaded")
        before, now = self._before_change, self._latest_side()
        if not self._is_reloading:
            self._before_change = None
        elif before and now and not now.profile.is_mismatched:
            compare = partial(self._opener.rearrange, replace(before, is_outdated=True), now)
            message = f"The files changed, and were reloaded at {time.strftime('%H:%M:%S')}."
            self._banners.show("reloaded", message, {"Compare with the Version Before": compare})

    def _on_settled(self) -> None:
        self._is_reloading = False
