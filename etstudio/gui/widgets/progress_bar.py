"""How far a long job has come, with a way out."""

from PySide6.QtWidgets import QLabel, QProgressBar, QPushButton, QWidget

from etstudio.gui.widgets.forms import child, load_form


class ProgressBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        load_form(self, "progress.ui")
        self.cancel_button = child(self, QPushButton, "cancel")

    def show_step(self, text: str, fraction: float) -> None:
        child(self, QLabel, "step").setText(f"{text}…")
        child(self, QProgressBar, "bar").setValue(round(100 * fraction))
        self.show()
