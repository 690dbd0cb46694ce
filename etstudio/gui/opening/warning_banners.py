"""The banners about the open profile: its warnings, and what further files would add."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from etstudio.gui.opening.additions import main_kinds
from etstudio.gui.opening.neighbours import matching_neighbours
from etstudio.gui.opening.opener import Opener
from etstudio.gui.opening.requests import LOADER, OpenRequest, Source
from etstudio.gui.state.jobs import JobRunner
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets import dialogs
from etstudio.gui.widgets.banners import Banners, Offers
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.profile import Notice

_ADDS_DUMP = "A dump (.etdp) would add the times: the timeline, the heat and the hot spots."
_ADDS_RECORD = "A record (.etrecord) would add {}the modules and the source lines."


class WarningBanners(QObject):
    def __init__(
        self,
        state: ViewState,
        opener: Opener,
        banners: Banners,
        add_files: Callable[[], None],
        window: QWidget,
    ) -> None:
        super().__init__(window)
        self._state, self._opener, self._banners, self._window = state, opener, banners, window
        self._add_files = add_files
        self._notices: list[Notice] = []
        self._should_search = False
        opener.opened.connect(self._show_missing)
        opener.settled.connect(self._search_beside)
        state.method_changed.connect(self._show_notices)
        state.runs_changed.connect(self._show_notices)

    def _show_missing(self) -> None:
        self._banners.remove("missing")
        missing = self._missing_text()
        self._should_search = bool(missing) and self._opener.asks
        if missing:
            self._banners.show("missing", missing, {"Add Files…": self._add_files})

    def _show_notices(self) -> None:
        holder = self._state.comparison or self._state.profile
        notices = list(holder.notices) if holder else []
        if notices == self._notices:  # What the user dismissed stays away.
            return
        self._notices = notices
        self._banners.remove("mismatch", "notices")
        if mismatches := [notice.message for notice in notices if notice.code == "mismatch"]:
            self._banners.show(
                "mismatch", f"⚠ {mismatches[0]}", self._more(mismatches) | self._export_actions()
            )
        if others := [notice.message for notice in notices if notice.code != "mismatch"]:
            self._banners.show("notices", others[0], self._more(others))

    def _more(self, messages: Sequence[str]) -> dict[str, Callable[[], object]]:
        show = partial(dialogs.show_text, self._window, "Warnings", "", "\n\n".join(messages), is_code=False)
        return {f"{len(messages) - 1} More…": show} if len(messages) > 1 else {}

    def _export_actions(self) -> dict[str, Callable[[], object]]:
        """Most often the file that came last was meant to start a new profile."""
        sides = self._opener.sides
        if len(sides) != 1 or len(sides["a"].source.paths) < 2:
            return {}
        last = sides["a"].source.paths[-1]
        return {f"Open {last.name[:30]} Alone": partial(self._opener.open, OpenRequest(Source((last,))))}

    def _missing_text(self) -> str:
        if self._state.comparison or self._state.profile is None or self._state.profile.bundle:
            return ""
        kinds = main_kinds(self._state.profile.files)
        has_estimates = any(method.estimates for method in self._state.profile.methods)
        parts = [] if FileKind.DUMP in kinds or has_estimates else [_ADDS_DUMP]
        if FileKind.RECORD not in kinds:
            parts.append(_ADDS_RECORD.format("" if FileKind.PROGRAM in kinds else "the graph, "))
        return " ".join(parts)

    def _search_beside(self) -> None:
        if self._should_search:
            self._should_search = False
            loaded = self._opener.sides["a"]
            on_result = partial(self._offer, loaded.files)
            # No offer is the right answer to any failure here.
            JobRunner.named(LOADER).run(
                matching_neighbours, loaded.files, on_result=on_result, on_error=lambda _: None
            )

    def _offer(self, beside: tuple[InputFile, ...], found: list[InputFile]) -> None:
        loaded = self._opener.sides.get("a")
        if found and loaded and loaded.files == beside and self._missing_text():
            paths = [file.path for file in found]
            offers: Offers = {
                f"Add {' and '.join(path.name[:30] for path in paths)}": partial(self._opener.add, paths),
                "Other Files…": self._add_files,
            }
            where = "A file beside this one fits." if len(found) == 1 else "Files beside this one fit."
            self._banners.show("missing", f"{self._missing_text()} {where}", offers)
