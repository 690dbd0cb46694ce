import os
import subprocess
import sys

import pytest

from etstudio.startup import BLAS_THREADS

_PROBE = f"from etstudio.startup import *; import_numpy(); print(os.environ.get({BLAS_THREADS!r}))"


@pytest.mark.parametrize("chosen", [None, "2"])
def test_later_programs_keep_the_users_blas_threads(chosen):
    environment = {name: value for name, value in os.environ.items() if name != BLAS_THREADS}
    environment |= {BLAS_THREADS: chosen} if chosen else {}
    printed = subprocess.check_output([sys.executable, "-c", _PROBE], env=environment, text=True)
    assert printed.strip() == str(chosen)


def test_later_imports_do_not_pass_through_pysides_hook():
    probe = "from etstudio.startup import *; import_qt(); import PySide6.QtGui; print(__import__.__name__)"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "__import__"


def test_pyqtgraph_leaves_unused_qt_classes_unbuilt_but_within_reach():
    probe = """
from PySide6 import QtWidgets
from etstudio.gui.quick_pyqtgraph import pg
print("QWizard" in vars(QtWidgets), "QWizard" in dir(QtWidgets), pg.QtWidgets.QWizard is QtWidgets.QWizard)
"""
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).split() == [
        "False",
        "True",
        "True",
    ]
