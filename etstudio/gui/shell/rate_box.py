"""A clock's rate in MHz, from a processor's down to the 100 Hz of a Zephyr tick."""

from PySide6.QtWidgets import QDoubleSpinBox


class RateBox(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        """Without the zeros that six decimals would leave."""
        return super().textFromValue(value).rstrip("0").removesuffix(self.locale().decimalPoint())
