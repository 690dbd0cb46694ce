"""etstudio report: print where the time went."""

import argparse
from contextlib import suppress
from pathlib import Path

from etstudio.cli import options, say
from etstudio.model.ceilings import PRECISIONS, Ceilings
from etstudio.reports.formats import format_of, json_bytes, render_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a record, a program, dumps, or folders of them"
    )
    options.add_report_options(parser, "nodes or operators")
    options.add_profile_options(parser)
    add = parser.add_argument_group("the processor's ceilings").add_argument
    add(
        "--peak-gflops",
        type=_peak,
        action="append",
        default=[],
        metavar="[TYPE=]N",
        help="of f32, or of f16, bf16 or i8",
    )
    add("--peak-gbps", type=_giga, metavar="N", help="of memory, in GB a second")


def run(arguments: argparse.Namespace) -> int:
    profile = options.open_files(arguments.files, arguments)
    options.check_output(arguments.output, profile)
    if given := Ceilings(dict(arguments.peak_gflops or ()), arguments.peak_gbps, is_given=True):
        from etstudio.analysis.roofline.ceilings import with_ceilings

        profile = with_ceilings(profile, given, options.time_format(profile.unit, arguments))
    format = arguments.format or format_of(arguments.output)
    choice, time_format = options.run_choice(arguments), options.time_format(profile.unit, arguments)
    text: str | bytes
    if format == "json" and not arguments.table:  # It can be tens of megabytes, which are slow to decode.
        from etstudio.reports.json.profile import profile_document

        text = json_bytes(profile_document(profile, choice, arguments.method))
    else:
        text = render_report(profile, choice, format, time_format, arguments.method, arguments.table)
    if format != "text" or arguments.output or arguments.table:  # The text report shows them itself.
        options.print_notices(profile.notices)
    if not text:
        say("that table has no rows.")
    options.write_result(text, arguments.output)
    return 0


def _giga(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1e9:
            return float(text) * 1e9
    raise argparse.ArgumentTypeError(f"{text!r} is not a rate above 0")


def _peak(text: str) -> tuple[str, float]:
    precision, _, rate = text.rpartition("=")
    if precision not in ("", *PRECISIONS):
        raise argparse.ArgumentTypeError(f"{precision!r} is not one of {', '.join(PRECISIONS)}")
    return precision or PRECISIONS[0], _giga(rate)
