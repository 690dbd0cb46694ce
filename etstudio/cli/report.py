"""etstudio report: print where the time went."""

import argparse
from pathlib import Path

from etstudio.cli import options, say
from etstudio.reports.formats import format_of, render_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a record, a program, dumps, or folders of them"
    )
    options.add_report_options(parser, "nodes or operators")
    options.add_profile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    profile = options.open_files(arguments.files, arguments)
    options.check_output(arguments.output, profile)
    format = arguments.format or format_of(arguments.output)
    text = render_report(
        profile,
        options.run_choice(arguments),
        format,
        options.time_format(profile.unit, arguments),
        arguments.method,
        arguments.table,
    )
    if format != "text" or arguments.output or arguments.table:  # The text report shows them itself.
        options.print_notices(profile.notices)
    if not text:
        say("that table has no rows.")
    options.write_result(text, arguments.output)
    return 0
