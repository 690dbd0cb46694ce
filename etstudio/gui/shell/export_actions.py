"""The File menu's reports, exports and pictures."""

from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QBuffer, QObject, Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from etstudio.gui.opening import recent
from etstudio.gui.opening.opener import in_unit
from etstudio.gui.shell.workspace import Workspace
from etstudio.gui.state import settings
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.progress_bar import ProgressBar
from etstudio.util.errors import InputError
from etstudio.util.saving import replacing
from etstudio.util.units import capitalised, first_few

if TYPE_CHECKING:
    from etstudio.gui.shell.export_jobs import Shown
    from etstudio.reports.exports.bundle import BundleOptions

_FOLDER = "files/output_folder"
_BUNDLE = "bundle"


def save_picture(widget: QWidget, target: Path) -> None:
    png = QBuffer()
    widget.grab().save(png, "PNG")
    with replacing(target) as temporary:
        temporary.write_bytes(png.data().data())


class _Export(NamedTuple):
    write: Callable[..., Path]
    shown: "Shown"
    format: str
    target: Path


class ExportActions(QObject):
    saved = Signal(str)
    failed = Signal(Exception)

    def __init__(
        self, state: ViewState, workspace: Workspace, progress: ProgressBar, window: QWidget
    ) -> None:
        super().__init__(window)
        self._state, self._workspace, self._progress, self._window = state, workspace, progress, window
        self._jobs = JobRunner(self)
        self._queue: deque[_Export] = deque()  # The first is being written.
        progress.cancel_button.clicked.connect(self.cancel)

    @property
    def unwritten(self) -> list[Path]:
        return [export.target for export in self._queue]

    def cancel(self) -> None:
        self._queue.clear()
        self._jobs.cancel()
        self._advance()

    def save_as(self) -> None:
        """The shown side, as a bundle."""
        from etstudio.gui.shell.save_dialog import ask_bundle_options

        if profile := self._state.profile:
            subject = f"Side {self._state.side.upper()}" if self._state.comparison else "The profile"
            ask_bundle_options(self._window, profile, subject, self._write_bundle)

    def _write_bundle(self, options: "BundleOptions") -> None:
        from etstudio.gui.shell.export_jobs import write_bundle

        self._write(partial(write_bundle, options), _BUNDLE, "Bundle", "run.etprofile")

    def list_reports(self, menu: QMenu) -> None:
        from etstudio.gui.shell.export_jobs import write_diff, write_history, write_ranking, write_report
        from etstudio.reports.formats import REPORT_FORMATS

        groups = {"report": write_report}
        if self._state.comparison:
            groups = {"comparison": write_diff, f"report of {self._state.side.upper()}": write_report}
        if self._state.lineup:
            groups = {"ranking": write_ranking, **groups}
        if self._state.history:
            groups = {"history": write_history, **groups}
        for subject, write in groups.items():
            menu.addSeparator()
            for name, (title, suffix) in REPORT_FORMATS.items():
                save = partial(self._write, write, name, title, subject.split()[0] + suffix)
                menu.addAction(f"{capitalised(subject)} as {title}…", save)

    def list_exports(self, menu: QMenu) -> None:
        from etstudio.gui.shell.export_jobs import write_for_tool
        from etstudio.reports.exports import EXPORT_FORMATS

        for name, (title, suffix, *_) in EXPORT_FORMATS.items():
            menu.addAction(f"{title}…", partial(self._write, write_for_tool, name, title, f"profile{suffix}"))

    def list_pictures(self, menu: QMenu) -> None:
        views: dict[str, QWidget] = {"Whole Window": self._window, **self._workspace.visible_views()}
        for title, view in views.items():
            menu.addAction(
                f"{title}…", partial(self._save_picture, view, f"{title.lower().replace(' ', '-')}.png")
            )

    def _save_picture(self, view: QWidget, name: str) -> None:
        if target := self._choose_target("PNG", name):
            try:
                save_picture(view, target)
            except InputError as error:
                self.failed.emit(error)
            else:
                self.saved.emit(f"Saved {target}")

    def _write(self, write: Callable[..., Path], format: str, title: str, name: str) -> None:
        from etstudio.gui.shell.export_jobs import Shown, write_history, write_ranking

        state = self._state
        if (target := self._choose_target(title, name, format == _BUNDLE)) and state.method:
            unit = None if state.unit_assumed else state.time_format.unit
            profiles = {side: in_unit(profile, unit) for side, profile in state.profiles.items()}
            compared = tuple(profiles.values()) if state.comparison else ()
            shown = Shown(profiles[state.side], compared, state.method.name, state.choice, state.time_format)
            if write is write_ranking:
                shown = shown._replace(lineup=state.lineup)
            if write is write_history:
                shown = shown._replace(history=state.history)
            self._queue.append(_Export(write, shown, format, target))
            self._advance()

    def _choose_target(self, title: str, name: str, is_bundle: bool = False) -> Path | None:
        from etstudio.loading.overwriting import check_not_an_input

        suggestion = Path(settings.read(_FOLDER, str, recent.last_folder()), name)
        kinds = f"{title} (*{suggestion.suffix});;All files (*)"
        chosen, _ = QFileDialog.getSaveFileName(self._window, f"Save as {title}", str(suggestion), kinds)
        if not chosen:
            return None
        try:
            ranked = (each.profile for each in self._state.lineup.candidates) if self._state.lineup else ()
            check_not_an_input(
                Path(chosen), *self._state.profiles.values(), *filter(None, ranked), is_bundle=is_bundle
            )
        except InputError as error:
            self.failed.emit(error)
            return None
        settings.write(_FOLDER, str(Path(chosen).parent))
        return Path(chosen)

    def _advance(self) -> None:
        if not self._queue:
            self._progress.hide()
            return
        self._progress.show_step(f"Writing {first_few([target.name for target in self.unwritten], 2)}", 0.5)
        if not self._jobs.is_busy:
            self._jobs.run(*self._queue[0], on_result=self._on_saved, on_error=self._on_failed)

    def _on_saved(self, target: Path) -> None:
        self._queue.popleft()
        self._advance()
        self.saved.emit(f"Saved {target}")

    def _on_failed(self, error: Exception) -> None:
        self._queue.popleft()
        self._advance()
        self.failed.emit(error)
