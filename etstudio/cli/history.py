"""etstudio history: latency, size and memory over commits, and what caused each step."""

import argparse
from pathlib import Path

from etstudio.cli import options
from etstudio.comparison.history import history_of
from etstudio.reports.formats import format_of
from etstudio.reports.history_formats import render_history


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="FOLDER", help="with a bundle or a capture of each commit"
    )
    options.add_report_options(parser, "points or steps")
    options.add_profile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options.check_output(arguments.output)
    choice, unit = options.run_choice(arguments), options.chosen_unit(arguments)
    history = history_of(arguments.folder, choice, arguments.method, unit, arguments.pool)
    format = arguments.format or format_of(arguments.output)
    text = render_history(history, format, options.time_format(history.unit, arguments), arguments.table)
    if format != "text" or arguments.output or arguments.table:  # The text report shows them itself.
        options.print_notices(history.notices)
    options.write_result(text, arguments.output)
    return 0
