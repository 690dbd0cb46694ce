"""etstudio tune: from a model to the variant to ship."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from etstudio.capture.models import PROGRAM_NAME, SCRIPT_NAME
from etstudio.capture.tuning.request import TuneRequest
from etstudio.capture.tuning.session import TuneOutcome, tune
from etstudio.capture.variants import PRECISIONS, REWRITES
from etstudio.cli import capturing, options
from etstudio.comparison.ranking import MIN_COSINE
from etstudio.reports.formats import REPORT_FORMATS
from etstudio.reports.rank_formats import render_ranking
from etstudio.util.errors import CaptureError
from etstudio.util.escaping import command_line, printable
from etstudio.util.units import TimeFormat


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="FILE.py:FUNCTION, or hf:ORG/NAME or its folder")
    add(
        "--variants",
        type=lambda text: text.split(","),
        action="extend",
        metavar="NAME,…",
        help=f"each is one of {', '.join(PRECISIONS)}, and any of +{', +'.join(REWRITES)} "
        "(default: those that can pay)",
    )
    add("--data", type=Path, metavar="FILE.npz", help="real inputs: half calibrate, and half judge")
    add(
        "--min-cosine",
        type=options.cosine,
        default=MIN_COSINE,
        metavar="COSINE",
        help=f"how near to PyTorch's results the best must be (default: {MIN_COSINE})",
    )
    add("-o", "--output", type=Path, metavar="FOLDER", help="by default one under tuned/")
    add("--overwrite", action="store_true", help="replace another model's variants there")
    add("--format", choices=REPORT_FORMATS, default="text", help="of the table (default: text)")
    add("--verbose", action="store_true", help="show the log as it comes")
    capturing.add_timing_arguments(parser, default_runs="from 10 to 100, by their length")
    capturing.add_hub_arguments(parser)
    capturing.add_place_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    capture = replace(capturing.request_of(arguments), data=None)  # A capture's --data is a .ptd.
    request = TuneRequest(capture, tuple(arguments.variants or ()), arguments.data, arguments.min_cosine)
    outcome = None
    try:
        with capturing.monitored(arguments.verbose) as monitor:
            outcome = tune(request, monitor)
    except CaptureError as error:
        capturing.print_log(error, arguments.verbose)
        raise
    finally:
        if outcome:  # also after Ctrl-C
            _print(outcome, arguments.format)
    return 0


def _print(outcome: TuneOutcome, format: str) -> None:
    if format != "text":  # The text shows them itself.
        options.print_notices(outcome.ranking.notices)
    options.write_result(render_ranking(outcome.ranking, format, TimeFormat()), None)
    lines = [f"Open them with: etstudio open {command_line([capturing.path_word(outcome.root)])}"]
    if (best := outcome.ranking.best) and best.path:
        lines[:0] = [
            f"The program:    {best.path / PROGRAM_NAME}",
            f"Its script:     {best.path / SCRIPT_NAME}",
        ]
    print(*map(printable, lines), sep="\n", file=sys.stderr)
