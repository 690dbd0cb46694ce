# The app as one folder. Run packaging/build.py, which draws the icons first and packs the result.
import os
import re
import sys
from pathlib import Path

ROOT = Path(SPECPATH).parent
sys.path[:0] = [str(ROOT), SPECPATH]

from common import APP_ID, FILE_TYPES, ICONS, RUNNERS, VERSION, licence_files

from etstudio.capture.runner_packages import LOADERS, package_path

IS_LINUX = sys.platform == "linux"
# Subcommands and tabs are imported by name.
modules = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in (ROOT / "etstudio").rglob("*.py")
    if "standalone" not in path.parts
]
analysis = Analysis(
    [str(ROOT / "packaging/launch.py")],
    pathex=[str(ROOT)],
    hiddenimports=modules,
    runtime_hooks=[] if IS_LINUX else [str(ROOT / "packaging/keep_qt_variables.py")],
    datas=[
        (str(ROOT / "docs"), "etstudio/data/docs"),
        (str(ROOT / "ui"), "etstudio/data/ui"),
        (str(ROOT / "resources"), "etstudio/data/resources"),
        (str(ROOT / "etstudio/capture/standalone/*.py"), "etstudio/capture/standalone"),
        *((str(package_path(architecture, RUNNERS)), "etstudio/data/runners") for architecture in LOADERS),
        *licence_files(),
    ],
    excludes=[
        "PIL", "pytest", "_pytest", "hypothesis", "psutil", "setuptools", "pkg_resources", "tkinter", "mypy", "yaml",
        "ssl", "_ssl", "_hashlib", "sqlite3", "readline", "curses", "_uuid", "numpy.f2py", "PySide6.QtTest",
    ],
)

# These hooks import Graphviz and Qt into every process. Graphviz before Qt crashes it on X11,
# and Qt would slow the workers and `etstudio report`.
late = {"pyi_rth_pygraphviz", *(["pyi_rth_pyside6"] if IS_LINUX else [])}
analysis.scripts = [script for script in analysis.scripts if script[0] not in late]

USED_PLUGINS = re.compile(
    r"platforms/(lib)?q(xcb|offscreen|windows|cocoa)\b|imageformats/(lib)?qsvg|iconengines/|styles/"
    r"|platforminputcontexts/lib(compose|ibus)|platformthemes/libqxdgdesktopportal"
    r"|platforms/libqwayland(-generic)?\.so|wayland-shell-integration/libxdg-shell|wayland-decoration-client/"
)
UNUSED = re.compile(r"/translations/|Qt6(Wayland(?!Client)|Wl|EglF|Qml|Quick|Pdf|VirtualKeyboard)|pygraphviz/bin/|opengl32sw|lib(ssl|crypto)-|__pycache__")


def is_used(entry):
    name = entry[0].replace(os.sep, "/")
    return not UNUSED.search(name) and ("/plugins/" not in name or bool(USED_PLUGINS.search(name)))


if IS_LINUX:  # The system's own graphics and font libraries must be used. These few vary in name.
    analysis.exclude_system_libraries(["libffi*", "libbz2*", "liblzma*", "libpython*", "libexpat*"])
binaries, datas = ([entry for entry in own if is_used(entry)] for own in (analysis.binaries, analysis.datas))
archive = PYZ(analysis.pure)


def program(name, console):
    return EXE(
        archive,
        analysis.scripts,
        exclude_binaries=True,
        name=name,
        console=console,
        icon=None if IS_LINUX else str(ICONS / ("etstudio.ico" if sys.platform == "win32" else "etstudio.icns")),
        upx=False,
        codesign_identity=os.environ.get("MACOS_SIGNING_IDENTITY") or None,
    )


# A Windows program either has a console or has none, so there are two.
programs = [program("etstudio", console=sys.platform != "darwin")]
programs += [program("etstudio-window", console=False)] if sys.platform == "win32" else []
folder = COLLECT(*programs, binaries, datas, name="etstudio", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="etstudio.app",
        icon=str(ICONS / "etstudio.icns"),
        bundle_identifier=APP_ID,
        version=VERSION,
        info_plist={
            "NSHighResolutionCapable": True,
            "LSMinimumSystemVersion": "14.0",
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": own.title,
                    "CFBundleTypeRole": "Viewer",
                    "LSHandlerRank": "Default",
                    "LSItemContentTypes": [f"{APP_ID}.{own.name}"],
                }
                for own in FILE_TYPES
            ],
            "UTImportedTypeDeclarations": [
                {
                    "UTTypeIdentifier": f"{APP_ID}.{own.name}",
                    "UTTypeDescription": own.title,
                    "UTTypeConformsTo": ["public.data"],
                    "UTTypeTagSpecification": {"public.filename-extension": list(own.extensions)},
                }
                for own in FILE_TYPES
            ],
        },
    )
