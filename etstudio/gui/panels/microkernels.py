"""The microkernels in XNNPACK's log: type, shape, architecture and SME2, with A against B."""

from PySide6.QtWidgets import QCheckBox, QWidget

from etstudio.analysis.microkernels import Registered
from etstudio.gui.state.view_state import ViewState
from etstudio.gui.widgets.layouts import stack
from etstudio.gui.widgets.state_view import StateView
from etstudio.gui.widgets.tables import Table
from etstudio.gui.widgets.text import plain_label
from etstudio.presentation.microkernels import CAVEAT, microkernel_columns, microkernel_summary

_NO_LOG = (
    "No kernel log is open. A runner built with -DXNN_LOG_LEVEL=5 prints one: "
    "capture it with an xnntrace experiment, or open it with the profile."
)


class MicrokernelsPanel(StateView):
    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self._registered = Registered([])
        self.summary = plain_label(role="heading", wrap=True)
        self.caveat = plain_label(CAVEAT, role="muted", wrap=True)
        self.table = Table("Microkernels")
        self.matrix_only = QCheckBox("Matrix kernels only")
        self.differences_only = QCheckBox("Differences only")
        for box in (self.matrix_only, self.differences_only):
            box.toggled.connect(self._fill)
            self.table.tools.addWidget(box)
        for label, top_px in ((self.summary, 8), (self.caveat, 2)):
            label.setContentsMargins(8, top_px, 8, 0)
        stack(self, self.summary, self.caveat, self.table, main=self.table)

    def show_method(self) -> None:
        self._registered = Registered.among(*(profile.side_files for profile in self.state.profiles.values()))
        has_log = any(self._registered.sides)
        self.summary.setText(microkernel_summary(self._registered) if has_log else "")
        for widget in (self.summary, self.caveat, self.matrix_only, self.table.filter):
            widget.setVisible(has_log)
        self.differences_only.setVisible(self._registered.is_comparison)
        self._fill()

    def show_runs(self) -> None:
        self._fill()

    def _fill(self) -> None:
        registered = self._registered
        kernels = registered.kernels
        if self.matrix_only.isChecked():
            kernels = [kernel for kernel in kernels if kernel.is_matrix]
        if self.differences_only.isChecked() and registered.is_comparison:
            kernels = list(filter(registered.only_in, kernels))
        self.table.copies = lambda row: {"name": kernels[row].name}
        *columns, _ = microkernel_columns(registered, kernels)  # The long name is in the tooltip.
        self.table.show_columns(
            columns,
            self.state.colours,
            stretch=int(registered.is_comparison),
            empty_text="No microkernel is of the chosen kind." if any(registered.sides) else _NO_LOG,
            tooltip=lambda row: kernels[row].name,
        )
