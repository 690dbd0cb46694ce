"""Selections that the user has marked, kept from one start to the next."""

import msgspec

from etstudio.analysis.selection import Selection, select_events, select_module, select_nodes
from etstudio.gui.state import settings
from etstudio.gui.state.view_state import ViewState
from etstudio.model.inputs import FileKind
from etstudio.model.profile import Method
from etstudio.presentation.explanations import selection_title

_BOOKMARKS = "files/bookmarks"
_PROFILES_WITH_BOOKMARKS = 50


class Bookmark(msgspec.Struct, frozen=True):
    """By name where there is one, so that it outlasts a new export."""

    method: str
    title: str
    module: str | None = None
    nodes: tuple[str, ...] = ()
    instructions: tuple[int, ...] = ()
    kernels: tuple[int, ...] = ()

    def selection(self, method: Method) -> Selection:
        """Empty if the method no longer has what was marked."""
        if self.module is not None:
            found = select_module(method, self.module)
        elif self.nodes:
            names = set(self.nodes)
            found = select_nodes(
                method, (node for node, name in enumerate(method.graph.name) if name in names)
            )
        else:
            instructions = (each for each in self.instructions if 0 <= each < len(method.instructions))
            found = select_events(
                method, instructions, (k for k in self.kernels if 0 <= k < len(method.kernels))
            )
        return found if found.has_items and selection_title(method, found) == self.title else Selection()


class Bookmarks:
    """Stored for the shown profile's record, or else its first file."""

    def __init__(self, state: ViewState) -> None:
        self._state = state

    def all(self) -> list[Bookmark]:
        profile = self._state.profile
        marks = self._stored().get(self._key(), [])
        return [m for m in marks if profile and (method := profile.method(m.method)) and m.selection(method)]

    def of_selection(self) -> Bookmark | None:
        method, chosen = self._state.method, self._state.selection
        if method is None or not (title := selection_title(method, chosen)):
            return None
        if chosen.module is not None:
            return Bookmark(method.name, title, chosen.module)
        if chosen.kind == "nodes":
            return Bookmark(method.name, title, nodes=tuple(method.graph.name[node] for node in chosen.nodes))
        return Bookmark(method.name, title, instructions=chosen.instructions, kernels=chosen.kernels)

    def toggle(self) -> bool:
        """Whether the selection is now bookmarked."""
        if (mark := self.of_selection()) is None:
            return False
        stored = self._stored()
        marks = stored.pop(self._key(), [])  # with those that the open files cannot show
        stored[self._key()] = [m for m in marks if m != mark] if mark in marks else [*marks, mark]
        settings.write(_BOOKMARKS, dict(list(stored.items())[-_PROFILES_WITH_BOOKMARKS:]))
        return mark not in marks

    def go_to(self, mark: Bookmark) -> None:
        self._state.show_method(mark.method)
        if self._state.method:
            self._state.select(mark.selection(self._state.method))

    def _stored(self) -> dict[str, list[Bookmark]]:
        return settings.read(_BOOKMARKS, dict[str, list[Bookmark]], {})

    def _key(self) -> str:
        files = self._state.profile.files if self._state.profile else ()
        first = min(files, key=lambda file: file.kind != FileKind.RECORD, default=None)
        return first.path.absolute().as_uri() if first else ""
