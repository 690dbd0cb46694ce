"""The window's questions and messages. None of them blocks: each calls back with the answer."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QLabel,
    QPlainTextEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from etstudio.analysis.timing import RunChoice
from etstudio.gui.widgets.context_menus import copy_text
from etstudio.gui.widgets.forms import child, load_form
from etstudio.gui.widgets.text import code_font
from etstudio.model.profile import Method
from etstudio.util.errors import ChoiceError, Option
from etstudio.util.units import count_text

_ANSWERED = 2


def new_dialog(parent: QWidget, form: str, message: str | None = None) -> QDialog:
    dialog = QDialog(parent.window())
    load_form(dialog, form)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAttribute(Qt.WidgetAttribute.WA_Moved, False)  # So it is centred, whatever the form's position.
    if message is not None:
        child(dialog, QLabel, "message").setText(message)
    return dialog


def add_button(dialog: QDialog, title: str, action: Callable[[], object], closes: bool = True) -> QPushButton:
    """Closing by this button is neither `accepted` nor `rejected`."""
    button = child(dialog, QDialogButtonBox, "buttons").addButton(
        title, QDialogButtonBox.ButtonRole.ActionRole
    )
    if closes:
        button.clicked.connect(lambda: dialog.done(_ANSWERED))
    button.clicked.connect(lambda: action())
    return button


def ask(parent: QWidget, message: str, answers: Mapping[str, Callable[[], object]]) -> QDialog:
    """The first answer is the default."""
    dialog = new_dialog(parent, "question.ui", message)
    first, *_ = [add_button(dialog, title, action) for title, action in answers.items()]
    first.setDefault(True)
    first.setFocus()
    dialog.open()
    return dialog


def ask_which(
    parent: QWidget,
    choice: ChoiceError,
    can_compare: bool,
    on_chosen: Callable[[Option, Option | None], object],
    on_pool: Callable[[], object],
) -> QDialog:
    message = f"These files hold {len(choice.options)} profiles, which may be of different builds."
    if choice.can_pool:
        message += " Pool them only if they are of one."
    dialog = new_dialog(parent, "choice.ui", message)
    first, second = child(dialog, QComboBox, "first"), child(dialog, QComboBox, "second")
    labels = [option.label for option in choice.options]
    first.addItems(labels)
    second.addItems(["Nothing", *labels])
    for widget in (second, child(dialog, QLabel, "second_label")):
        widget.setVisible(can_compare)
    if choice.can_pool:
        add_button(dialog, "&Pool All", on_pool)
    partners = (None, *choice.options)
    dialog.accepted.connect(
        lambda: on_chosen(choice.options[first.currentIndex()], partners[second.currentIndex()])
    )
    dialog.open()
    return dialog


def ask_runs(
    parent: QWidget, method: Method, now: RunChoice, on_chosen: Callable[[RunChoice], object]
) -> None:
    dialog = new_dialog(parent, "runs.ui")
    skip, first, last = (child(dialog, QSpinBox, name) for name in ("skip", "first", "last"))
    total = len(method.runs)
    start, end = now.span or (0, total)
    warmup = int(method.runs.ordinal[method.runs.is_warmup].max(initial=-1)) + 1

    def chosen() -> RunChoice:
        span = (first.value(), last.value() + 1)
        return RunChoice(
            None if skip.value() == warmup else skip.value(), None if span == (0, total) else span
        )

    def show_count() -> None:
        count = len(chosen().runs_of(method))
        child(dialog, QLabel, "count").setText(f"{count:,} of {count_text(total, 'run')}")
        child(dialog, QDialogButtonBox, "buttons").button(QDialogButtonBox.StandardButton.Ok).setEnabled(
            count > 0
        )

    for box, value in ((skip, warmup if now.skip is None else now.skip), (first, start), (last, end - 1)):
        box.setMaximum(total - 1)
        box.setValue(min(value, total))
        box.valueChanged.connect(show_count)
    show_count()
    dialog.accepted.connect(lambda: on_chosen(chosen()))
    dialog.open()


def show_text(parent: QWidget, title: str, message: str, text: str, is_code: bool = True) -> QDialog:
    dialog = new_dialog(parent, "text.ui", message)
    dialog.setWindowTitle(title)
    view = child(dialog, QPlainTextEdit, "text")
    if is_code:
        view.setFont(code_font())
    view.setPlainText(text)
    add_button(dialog, "Cop&y", lambda: copy_text(text), closes=False)
    dialog.open()
    return dialog
