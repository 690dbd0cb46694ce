"""Driving a `Table` as a user would."""

import pytest
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtTest import QAbstractItemModelTester

TOP = QModelIndex()
STRICT = [pytest.mark.qt_log_level_fail("WARNING"), pytest.mark.qt_log_ignore(".*propagateSizeHints.*")]


def checked_model(table):
    """From now on, a breach of Qt's rules for models logs a warning, which fails a test with STRICT."""
    QAbstractItemModelTester(table.model, QAbstractItemModelTester.FailureReportingMode.Warning, table)


def shown_texts(table, parent=TOP, column=0):
    model = table.model
    return [model.index(row, column, parent).data() for row in range(model.rowCount(parent))]


def click_row(qtbot, table, row, modifier=Qt.KeyboardModifier.NoModifier):
    index = table.model.index_of(row)
    table.view.scrollTo(index)
    at = table.view.visualRect(index).center()
    qtbot.mouseClick(table.view.viewport(), Qt.MouseButton.LeftButton, modifier, at)
