"""etstudio open: the window, or a picture of it."""

import argparse
import gc
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

from etstudio.cli import options, say
from etstudio.gui.opening.requests import LOADER, OpenRequest, Source, demo_source, load_source
from etstudio.util import startup, workers
from etstudio.util.errors import InputError
from etstudio.util.locations import data_path

if TYPE_CHECKING:
    from etstudio.util.units import Unit

_NO_SCREEN = "offscreen"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="a record, a program, dumps, or folders of them"
    )
    parser.add_argument(
        "--vs", nargs="+", action="extend", type=Path, metavar="FILE", help="compare with this profile"
    )
    parser.add_argument("--demo", action="store_true", help="open a bundled profile")
    parser.add_argument("--select", metavar="NODE_OR_MODULE", help="start with this selected")
    parser.add_argument("--watch", action="store_true", help="reload when the files change")
    parser.add_argument(
        "--screenshot", type=Path, metavar="OUT.png", help="save a picture of the window, and exit"
    )
    parser.add_argument("--desktop", action="store_true", help=argparse.SUPPRESS)
    options.add_profile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    source = _first_source(arguments)
    platforms = _platforms(arguments)
    if platforms == _NO_SCREEN and not arguments.screenshot:
        return _print_instead(source, arguments, "There is no display")
    gc.disable()  # Start-up makes many objects that all stay. The window turns it on again.
    merges = arguments.desktop and not arguments.screenshot
    if not merges:
        _start_loader(source, arguments)
    startup.import_numpy()
    try:
        from etstudio.gui.shell import app
    except ImportError as error:
        page = data_path("docs", "installing.md")
        cause = f"Qt cannot be loaded ({error}). Install the system libraries that {page} lists"
        if arguments.screenshot:
            raise InputError(f"{cause}.") from error
        return _print_instead(source, arguments, cause)
    application = app.Application(platforms)
    if arguments.screenshot:
        app.take_screenshot(_request(source, arguments), arguments.screenshot)
        return 0
    if platforms and application.platformName() == _NO_SCREEN:
        return _print_instead(source, arguments, "The display cannot be opened")
    if not merges:
        return app.run_window(application, _request(source, arguments), arguments.watch)
    if application.hand_over(arguments.files):
        return 0
    _start_loader(source, arguments)
    return app.run_window(application, None, arguments.watch, arguments.files)


def _first_source(arguments: argparse.Namespace) -> Source | None:
    if arguments.demo and arguments.files:
        raise InputError("--demo opens files of its own. Leave out either it or the files.")
    if arguments.demo:
        return demo_source()
    if not arguments.files and (arguments.vs or arguments.select):
        raise InputError("--vs and --select need a profile. Name its files first.")
    return Source(tuple(arguments.files), arguments.pool) if arguments.files else None


def _platforms(arguments: argparse.Namespace) -> str | None:
    """The platforms that Qt should try in turn. It aborts if none works, so the last always does."""
    if sys.platform in ("win32", "darwin") or os.environ.get("QT_QPA_PLATFORM"):
        return None
    displays = {"wayland": "WAYLAND_DISPLAY", "xcb": "DISPLAY"}
    usable = [name for name, variable in displays.items() if os.environ.get(variable)]
    return _NO_SCREEN if arguments.screenshot else ";".join([*usable, _NO_SCREEN])


def _start_loader(source: Source | None, arguments: argparse.Namespace) -> None:
    """It works while this process imports Qt and the views."""
    unit = options.chosen_unit(arguments)
    loader = workers.start_early(LOADER, preload=["etstudio.loading.opening"])
    if source:
        loader.submit(workers.Call(load_source, (source, unit, ()), with_progress=True))


def _request(source: Source | None, arguments: argparse.Namespace) -> OpenRequest | None:
    if source is None:
        return None
    return OpenRequest(
        source,
        Source(tuple(arguments.vs), arguments.pool) if arguments.vs else None,
        cast("Unit | None", options.chosen_unit(arguments)),
        arguments.clock_mhz and arguments.clock_mhz * 1e6,
        options.run_choice(arguments),
        arguments.method,
        arguments.select,
        is_exact=True,
    )


def _print_instead(source: Source | None, arguments: argparse.Namespace, cause: str) -> int:
    if source is None:
        raise InputError(f"{cause}. `etstudio report FILES` prints a profile, and --screenshot draws one.")
    from etstudio.cli import diff, report

    unset = dict.fromkeys(("format", "table", "output", "peak_gflops", "peak_gbps", *diff.GATE_OPTIONS))
    plain = argparse.Namespace(**vars(arguments) | unset | {"files": list(source.paths)})
    code = diff.run(plain) if arguments.vs else report.run(plain)
    say(f"{cause}. This is the text report; for a picture, add --screenshot OUT.png.")
    return code
