"""etstudio export: write a profile for another tool."""

import argparse
from pathlib import Path

from etstudio.cli import options
from etstudio.reports.exports import EXPORT_FORMATS, write_export


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="the profile's files or folders")
    titles = "; ".join(f"{name}: {format.title}" for name, format in EXPORT_FORMATS.items())
    parser.add_argument("--format", choices=EXPORT_FORMATS, required=True, help=titles)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="the file to write; a folder for kit-csv",
    )
    options.add_profile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    profile = options.open_files(arguments.files, arguments)
    options.check_output(arguments.output, profile)
    choice, time_format = options.run_choice(arguments), options.time_format(profile.unit, arguments)
    write_export(profile, choice, arguments.format, time_format, arguments.output, arguments.method)
    options.print_notices(profile.notices)
    return 0
