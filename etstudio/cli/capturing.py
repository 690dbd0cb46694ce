"""What `capture` and `tune` share: options, progress bars, and stopping on Ctrl-C."""

import argparse
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from etstudio.capture.monitor import Cancelled, Monitor
from etstudio.capture.request import CLUSTERS, DEFAULT_ROUNDS, DEFAULT_WARMUP, SME_STATES, CaptureRequest
from etstudio.cli import options
from etstudio.util.escaping import printable

_SHOWN_LOG_LINES = 60


def add_timing_arguments(parser: argparse.ArgumentParser, default_runs: object) -> None:
    add = parser.add_argument_group("timing").add_argument
    add("--runs", type=positive, metavar="N", help=f"runs to time (default: {default_runs})")
    add(
        "--warmup",
        type=options.whole_number,
        metavar="N",
        help=f"runs before those (default: {DEFAULT_WARMUP})",
    )
    add(
        "--rounds",
        type=positive,
        metavar="N",
        help=f"turns that several models take (default: {DEFAULT_ROUNDS})",
    )
    add("--threads", type=positive, metavar="N", help="by default the runtime chooses")
    add(
        "--timeout",
        type=positive,
        metavar="SECONDS",
        help="fail if an export, a load or a round takes longer",
    )


def add_hub_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a Hugging Face model").add_argument
    add(
        "--input-size",
        type=positive,
        metavar="N",
        help="tokens of input or of context, pixels along a side, or seconds",
    )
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
    add("--runner", type=Path, metavar="PATH", help="use this executor_runner")
    add(
        "--builtin-runner", action="store_true", help="use etstudio's own runner, as a device does by default"
    )
    add("--adb", action="store_true", help="run it on an Android device")
    add("--serial", metavar="S", help="which one, as `adb devices` lists it")
    add("--remote-device", metavar="HOST:PORT", help="connect to one over the network")
    add("--ssh", metavar="HOST", help="run it on a Linux machine, through your own ssh")
    add(
        "--cpu-affinity",
        metavar="CORES",
        help=f"the device's cores to use: {', '.join(CLUSTERS)}, or a mask such as 0x80",
    )
    add("--sme", choices=SME_STATES, help="Arm's matrix extension; both compares off (A) with on (B)")
    add("--cool-to", type=positive, metavar="CELSIUS", help="before each round, wait for the device to cool")


def request_of(arguments: argparse.Namespace) -> CaptureRequest:
    given: dict[str, Any] = {}
    for field in fields(CaptureRequest):
        if (value := getattr(arguments, field.name, None)) is not None:
            given[field.name] = tuple(value) if isinstance(value, list) else value
    return CaptureRequest(**given)


@contextmanager
def monitored(shows_log: bool) -> Iterator[Monitor]:
    with _progress_bars(shows_log) as monitor, _cancelled_by_signals(monitor):
        yield monitor


def print_log(error: Exception, is_shown: bool) -> None:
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
        # A step that reaches its end, such as a download, must not leave the next one's bar full and still.
        task = bars.tasks[tasks[subject]]
        task.total, task.finished_time = None if fraction is None else 1, None
        bars.update(task.id, completed=fraction or 0, step=text)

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
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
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


def path_word(path: Path) -> str:
    """A name that starts with a dash would be read as an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
