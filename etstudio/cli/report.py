"""etstudio report: print where the time went."""

import argparse
import sys
from pathlib import Path

from etstudio.cli import options
from etstudio.reports.formats import REPORT_FORMATS, format_of, render_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a record, a program, dumps, or folders of them"
    )
    parser.add_argument(
        "--format", choices=REPORT_FORMATS, help="by default what the name of OUT ends in, or else text"
    )
    parser.add_argument("--table", metavar="NAME", help="print this table alone, such as nodes or operators")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="write to this file")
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
        print("etstudio: that table has no rows.", file=sys.stderr)
    options.write_result(text, arguments.output)
    return 0
