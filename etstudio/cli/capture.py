"""etstudio capture: from a model to its profile."""

import argparse
import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etstudio.capture.monitor import Cancelled, Monitor
from etstudio.capture.request import (
    BACKENDS,
    DEFAULT_ROUNDS,
    DEFAULT_RUNS,
    DEFAULT_WARMUP,
    DTYPES,
    CaptureRequest,
)
from etstudio.capture.variants import REWRITES
from etstudio.cli import main, options, say
from etstudio.util.errors import CaptureError, InputError
from etstudio.util.escaping import printable
from etstudio.util.saving import save_text

if TYPE_CHECKING:
    from etstudio.capture.results import Results
    from etstudio.capture.session import CaptureOutcome

REPORT_NAME = "etstudio-report.md"

_SHOWN_LOG_LINES = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        help="MODEL.pte, FILE.py:FUNCTION, hf:ORG/NAME or its folder, or CONFIG.json",
    )
    add("--vs", metavar="B", help="a second model, run in alternating rounds with the first")
    add("-o", "--output", type=Path, metavar="FOLDER", help="by default a new folder under captures/")
    add("--overwrite", action="store_true", help="replace an earlier capture there")
    add("--label", dest="labels", action="append", metavar="TEXT", help="its name; with --vs, give two")
    add(
        "--open",
        action=argparse.BooleanOptionalAction,
        help="end in the window (default: on a desktop's terminal)",
    )
    add("--verbose", action="store_true", help="show the runner's log as it comes")
    add = parser.add_argument_group("running").add_argument
    add("--runs", type=_positive, metavar="N", help=f"runs to time (default: {DEFAULT_RUNS})")
    add(
        "--warmup",
        type=options.whole_number,
        metavar="N",
        help=f"runs before those (default: {DEFAULT_WARMUP})",
    )
    add(
        "--rounds",
        type=_positive,
        metavar="N",
        help=f"turns that several models take (default: {DEFAULT_ROUNDS})",
    )
    add("--threads", type=_positive, metavar="N", help="by default the runtime chooses")
    add("--method", metavar="NAME", help="by default forward")
    add(
        "--inputs",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help=".npy or .npz; by default seeded ones",
    )
    add("--data", type=Path, metavar="FILE", help="the program's .ptd")
    add("--record", type=Path, metavar="FILE", help="the program's ETRecord, unless it lies beside it")
    add("--prompt-tokens", type=_positive, metavar="N", help="with a key-value cache: the prefill's length")
    add("--new-tokens", type=options.whole_number, metavar="M", help="and the single tokens after it")
    add("--tensors", action="store_true", help="log intermediate tensors too, which inflates the times")
    add(
        "--timeout",
        type=_positive,
        metavar="SECONDS",
        help="fail if an export, a load or a round takes longer",
    )
    add = parser.add_argument_group("exporting").add_argument
    add("--backend", choices=BACKENDS, help=f"default: {BACKENDS[0]}")
    add(
        "--dtype",
        metavar="VARIANT",
        help=f"{', '.join(DTYPES)} (default: {DTYPES[0]}), and any of +{', +'.join(REWRITES)}",
    )
    add_hub_arguments(parser)
    add_place_arguments(parser)
    add = parser.add_argument_group("with CONFIG.json").add_argument
    add("--only", nargs="+", action="extend", metavar="NAME", help="these experiments alone")
    add("--analysis-only", action="store_true", help="run nothing, and compare the results that are there")


def add_hub_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a Hugging Face model").add_argument
    add("--input-size", type=_positive, metavar="N", help="tokens, pixels along a side, or seconds")
    add("--prompt", metavar="TEXT", help="your own text, in place of the built-in one")
    add(
        "--samples",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="your own texts (one a line), pictures or WAV files",
    )
    add("--trust-remote-code", action="store_true", help="let the model's repository run its own code")


def add_place_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where it runs").add_argument
    add("--python", metavar="PATH", help="a Python with executorch and torch, or its environment's folder")
    add("--import", dest="imports", action="append", metavar="MODULE", help="load your own kernels first")
    add("--runner", type=Path, metavar="PATH", help="use this executor_runner instead of Python")
    add("--adb", action="store_true", help="run it on an Android device")
    add("--serial", metavar="S", help="which one, as `adb devices` lists it")
    add("--remote-device", metavar="HOST:PORT", help="connect to one over the network")
    add("--cpu-affinity", metavar="MASK", help="the device's cores to use, such as 0x80")


def run(arguments: argparse.Namespace) -> int:
    from etstudio.capture.results import Results
    from etstudio.capture.session import capture

    request = _request(arguments)
    try:
        with _progress_bars(arguments.verbose) as monitor, _cancelled_by_signals(monitor):
            outcome = capture(request, monitor)
    except CaptureError as error:
        _print_log(error, arguments.verbose)
        raise
    results = Results(outcome)
    if request.is_config:
        _report_experiments(outcome, results)
    a, b = results.to_open
    words = [*map(_word, a), *(["--vs", *map(_word, b)] if b else [])]
    opens = not outcome.failures and (_is_on_desktop() if arguments.open is None else arguments.open)
    prints = words and not request.is_config and not opens
    code = main(["diff" if b else "report", *words]) if prints else 0
    if words:
        print(f"Open it with: etstudio open {shlex.join(words)}", file=sys.stderr)
    _raise_failures(outcome, arguments.verbose)
    return main(["open", *words]) if opens else code


def _request(arguments: argparse.Namespace) -> CaptureRequest:
    given: dict[str, Any] = {}
    for field in fields(CaptureRequest):
        if (value := getattr(arguments, field.name)) is not None:
            given[field.name] = tuple(value) if isinstance(value, list) else value
    return CaptureRequest(**given)


def _report_experiments(outcome: "CaptureOutcome", results: "Results") -> None:
    from etstudio.reports.formats import render_page

    root = outcome.batch.root
    if not results.paths:
        if outcome.failures:
            return
        raise InputError(f"{root}: holds no results of these experiments. Run them without --analysis-only.")
    page = results.page()
    save_text(root / REPORT_NAME, render_page(page, "md"))
    options.write_result(render_page(page, "text"), None)
    print(f"The report is in {root / REPORT_NAME}", file=sys.stderr)


def _raise_failures(outcome: "CaptureOutcome", is_log_shown: bool) -> None:
    failures, total = outcome.failures, len(outcome.batch.experiments)
    for name, error in failures.items():
        _print_log(error, is_log_shown)
        if total == 1:
            raise error
        say(f"{name}: {error}")
    if failures:
        kept = f" The rest are in {outcome.batch.root}." * (len(failures) < total)
        raise CaptureError(f"{len(failures)} of {total} experiments failed: {', '.join(failures)}.{kept}")


def _print_log(error: Exception, is_shown: bool) -> None:
    from etstudio.capture.failures import RunnerError

    if isinstance(error, RunnerError) and not is_shown:
        if (hidden := len(error.log) - _SHOWN_LOG_LINES) > 0:
            print(f"  | ({hidden} earlier lines: see them with --verbose)", file=sys.stderr)
        for line in error.log[-_SHOWN_LOG_LINES:]:
            print(f"  | {printable(line.expandtabs())}", file=sys.stderr)


@contextmanager
def _progress_bars(shows_log: bool) -> Iterator[Monitor]:
    """One for each export and experiment. Without a terminal, only their last state is printed."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    name, step = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[step]}"))
    # Drawing takes the processor from what is being timed, so it is seldom done.
    bars = Progress(name, BarColumn(), TimeElapsedColumn(), step, console=console, refresh_per_second=2)
    tasks: dict[str, TaskID] = {}

    def show(subject: str, text: str, fraction: float | None) -> None:
        if subject not in tasks:
            bars.start()
            tasks[subject] = bars.add_task(printable(subject), total=None, step=text)
        bars.update(tasks[subject], total=None if fraction is None else 1, completed=fraction, step=text)

    def log(line: str) -> None:
        if shows_log:
            console.print(f"  | {printable(line.expandtabs())}")

    try:
        yield Monitor(show, lambda note: console.print(printable(f"etstudio: {note}")), log)
    finally:
        if tasks:
            bars.stop()


@contextmanager
def _cancelled_by_signals(monitor: Monitor) -> Iterator[None]:
    """Ctrl-C, a closed terminal and a CI job's kill all ask the capture to stop.

    An exception raised at any line could fall between a program's start and its being noted for clean-up.
    """
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # not under nohup
    handlers = {number: signal.signal(number, lambda *_: monitor.cancelled.set()) for number in heeded}
    try:
        yield
        monitor.check()
    except Cancelled:
        raise KeyboardInterrupt from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _is_on_desktop() -> bool:
    if sys.platform in ("win32", "darwin"):
        has_display = "SSH_CONNECTION" not in os.environ
    else:
        has_display = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return has_display and sys.stdout is not None and sys.stdout.isatty()


def _word(path: Path) -> str:
    """A name that starts with a dash would be read as an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
