"""Runs before PyInstaller's Qt hook overwrites these, so that `capture` can give them back."""

import os
import sys

for name in ("QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
    if name in os.environ and sys._MEIPASS not in os.environ[name]:
        os.environ.setdefault(f"{name}_ORIG", os.environ[name])
