"""pyqtgraph, imported in two thirds of the time.

It copies each name that `dir` finds in Qt's modules into modules of its own, and so makes PySide build
hundreds of classes that nothing uses. Here Qt's modules stand in for the copies, and list nothing meanwhile.
"""

import sys

from PySide6 import QtCore, QtGui, QtWidgets

__all__ = ["pg"]

_NAMES = {module: dir(module) for module in (QtCore, QtGui, QtWidgets)}

for _module in _NAMES:
    sys.modules.setdefault(_module.__name__.replace("PySide6", "pyqtgraph.Qt"), _module)
    vars(_module)["__dir__"] = list
try:
    import pyqtgraph as pg
finally:
    for _module, _names in _NAMES.items():
        vars(_module)["__dir__"] = _names.copy
