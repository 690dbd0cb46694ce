"""File > Save As: says what a bundle will hold, and asks about source code."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QDialog, QLabel, QWidget

from etstudio.gui.state import settings
from etstudio.gui.widgets import dialogs
from etstudio.gui.widgets.forms import child
from etstudio.model.profile import Profile
from etstudio.presentation.bundles import LEFT_OUT, bundle_contents, has_quotes
from etstudio.reports.exports.bundle import BundleOptions, model_sources
from etstudio.util.units import capitalised, first_few


def ask_bundle_options(
    parent: QWidget, profile: Profile, label: str, on_chosen: Callable[[BundleOptions], object]
) -> QDialog:
    listed = "".join(f"\n•  {capitalised(part)}" for part in bundle_contents(profile))
    message = f"{label} is saved as one small file, which holds:\n{listed}\n\nIt holds {LEFT_OUT}."
    dialog = dialogs.new_dialog(parent, "save.ui", message)
    folders = tuple(map(Path, settings.read(settings.SOURCE_FOLDERS, list[str], [])))
    names = list(model_sources(profile, folders))
    quotes, sources = child(dialog, QCheckBox, "quotes"), child(dialog, QCheckBox, "sources")
    quotes.setEnabled(has_quotes(profile))
    quotes.setChecked(quotes.isEnabled())
    sources.setEnabled(bool(names))
    child(dialog, QLabel, "source_names").setText(first_few(names, 12) if names else "None was found.")

    def choose() -> None:
        on_chosen(BundleOptions(sources.isChecked(), quotes.isChecked(), folders))

    dialogs.add_button(dialog, "&Save…", choose).setDefault(True)
    dialog.open()
    return dialog
