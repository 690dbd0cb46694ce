"""etstudio capture: from a model to its profile."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from etstudio.capture.request import (
    BACKENDS,
    DEFAULT_RUNS,
    DTYPES,
)
from etstudio.capture.variants import REWRITES
from etstudio.cli import capturing, main, options, say
from etstudio.util.errors import CaptureError, InputError
from etstudio.util.escaping import command_line
from etstudio.util.saving import save_text

if TYPE_CHECKING:
    from etstudio.capture.results import Results
    from etstudio.capture.session import CaptureOutcome

REPORT_NAME = "etstudio-report.md"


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
    capturing.add_timing_arguments(parser, DEFAULT_RUNS)
    add = parser.add_argument_group("running").add_argument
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
    add(
        "--prompt-tokens",
        type=capturing.positive,
        metavar="N",
        help="with a key-value cache: the prefill's length",
    )
    add("--new-tokens", type=options.whole_number, metavar="M", help="and the single tokens after it")
    add("--tensors", action="store_true", help="log intermediate tensors too, which inflates the times")
    add = parser.add_argument_group("exporting").add_argument
    add(
        "--backend",
        choices=BACKENDS,
        metavar="NAME",
        help="xnnpack (default), portable, vulkan, openvino, or an Ethos-U such as ethos-u55-128, "
        "which is estimated with no board",
    )
    add(
        "--dtype",
        metavar="VARIANT",
        help=f"{', '.join(DTYPES)} (default: {DTYPES[0]}), and any of +{', +'.join(REWRITES)}",
    )
    capturing.add_hub_arguments(parser)
    capturing.add_place_arguments(parser)
    add = parser.add_argument_group("with CONFIG.json").add_argument
    add("--only", nargs="+", action="extend", metavar="NAME", help="these experiments alone")
    add("--analysis-only", action="store_true", help="run nothing, and compare the results that are there")


def run(arguments: argparse.Namespace) -> int:
    from etstudio.capture.results import Results
    from etstudio.capture.session import capture

    request = capturing.request_of(arguments)
    try:
        with capturing.monitored(arguments.verbose) as monitor:
            outcome = capture(request, monitor)
    except CaptureError as error:
        capturing.print_log(error, arguments.verbose)
        raise
    results = Results(outcome)
    if request.is_config:
        _report_experiments(outcome, results)
    a, b = results.to_open
    words = [*map(capturing.path_word, a), *(["--vs", *map(capturing.path_word, b)] if b else [])]
    opens = not outcome.failures and (_is_on_desktop() if arguments.open is None else arguments.open)
    prints = words and not request.is_config and not opens
    code = main(["diff" if b else "report", *words]) if prints else 0
    if words:
        print(f"Open it with: etstudio open {command_line(words)}", file=sys.stderr)
    _raise_failures(outcome, arguments.verbose)
    if tuning := request.tune_command:
        print(f"Try faster variants with: {command_line(tuning)}", file=sys.stderr)
    return main(["open", *words]) if opens else code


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
        capturing.print_log(error, is_log_shown)
        if total == 1:
            raise error
        say(f"{name}: {error}")
    if failures:
        kept = f" The rest are in {outcome.batch.root}." * (len(failures) < total)
        raise CaptureError(f"{len(failures)} of {total} experiments failed: {', '.join(failures)}.{kept}")


def _is_on_desktop() -> bool:
    if sys.platform in ("win32", "darwin"):
        has_display = "SSH_CONNECTION" not in os.environ
    else:
        has_display = bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return has_display and sys.stdout is not None and sys.stdout.isatty()
