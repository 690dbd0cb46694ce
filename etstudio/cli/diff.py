"""etstudio diff: compare two profiles, and gate on the result."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

from etstudio.analysis.noise import ENOUGH_RUNS
from etstudio.analysis.timing import check_choice
from etstudio.cli import options, say
from etstudio.comparison import Comparison, compare_profiles
from etstudio.comparison.gate import check_judgeable, slower_than, unjudged
from etstudio.comparison.limits import inexact_results, memory_growths, size_growth
from etstudio.comparison.memory import Growth
from etstudio.loading.opening import open_profile
from etstudio.loading.other_side import with_each_others_export
from etstudio.presentation.accuracy import figures_text
from etstudio.reports.diff_formats import render_diff
from etstudio.reports.formats import format_of
from etstudio.util.units import TimeFormat, bytes_text, percent_text

EXIT_TRIPPED = 1
EXIT_NOISY = 3
GATE_OPTIONS = ("fail_over", "min_runs", "strict", "min_cosine", "max_size_growth", "max_memory_growth")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="A, the profile from before")
    parser.add_argument(
        "--vs",
        nargs="+",
        type=Path,
        required=True,
        action="extend",
        metavar="FILE",
        help="B, the one from after",
    )
    options.add_report_options(parser, "rows or categories")
    gate = parser.add_argument_group("gating", "With any of these, files that cannot be judged exit 2.")
    gate.add_argument(
        "--fail-over",
        type=_percentage,
        metavar="PERCENT",
        help="exit 1 if a method, or a group of its runs, is slower by over this, such as 10%%",
    )
    gate.add_argument(
        "--min-runs",
        type=options.whole_number,
        metavar="N",
        help=f"the runs that each side needs (default: {ENOUGH_RUNS})",
    )
    gate.add_argument(
        "--strict", action="store_true", help="exit 3 if anything has too much noise or too few runs"
    )
    gate.add_argument(
        "--min-cosine",
        type=options.cosine,
        metavar="COSINE",
        help="exit 1 if a result of B is further from A's",
    )
    for name, subject in (
        ("size", "the .pte and its .ptd grow"),
        ("memory", "a method's planned memory grows"),
    ):
        summary = f"exit 1 if {subject} by over this"
        gate.add_argument(f"--max-{name}-growth", type=_percentage, metavar="PERCENT", help=summary)
    options.add_profile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    comparison = _compare(arguments)
    options.check_output(arguments.output, comparison.a, comparison.b)
    if arguments.fail_over is not None or arguments.min_runs is not None or arguments.strict:
        check_judgeable(comparison, _min_runs(arguments))
    excesses = list(_excesses(comparison, arguments))
    format = arguments.format or format_of(arguments.output)
    time_format = options.time_format(comparison.unit, arguments)
    text = render_diff(comparison, format, time_format, arguments.table)
    if format != "text" or arguments.output or arguments.table:  # The text report shows them itself.
        options.print_notices(comparison.notices)
    code = _gate(comparison, arguments, time_format)
    for sentence in excesses:
        say(sentence)
        code = EXIT_TRIPPED
    options.write_result(text, arguments.output)
    return code


def _compare(arguments: argparse.Namespace) -> Comparison:
    unit, choice = options.chosen_unit(arguments), options.run_choice(arguments)
    sides = (open_profile(paths, unit=unit, pool=arguments.pool) for paths in (arguments.files, arguments.vs))
    a, b = with_each_others_export(*sides)
    for profile in (a, b):
        check_choice(profile, choice, arguments.method)
    return compare_profiles(a, b, choice, method=arguments.method)


def _min_runs(arguments: argparse.Namespace) -> int:
    default = 1 if arguments.fail_over is None else ENOUGH_RUNS
    return default if arguments.min_runs is None else int(arguments.min_runs)


def _gate(comparison: Comparison, arguments: argparse.Namespace, time_format: TimeFormat) -> int:
    limit, min_runs = arguments.fail_over, _min_runs(arguments)
    slower = [] if limit is None else slower_than(comparison, limit, min_runs)
    reasons = unjudged(comparison, min_runs) if arguments.strict or limit is not None else []
    for pair in slower:
        say(
            f"{pair.title} is {percent_text(pair.delta, pair.a.typical)} slower "
            f"({time_format.change(pair.delta)}), over the limit of {100 * arguments.fail_over:g}%."
        )
    for reason in reasons:
        say(f"{reason}{'' if arguments.strict else ', and passes without --strict'}.")
    return EXIT_TRIPPED if slower else EXIT_NOISY if reasons and arguments.strict else 0


def _excesses(comparison: Comparison, arguments: argparse.Namespace) -> Iterator[str]:
    """A sentence for each limit on accuracy, size or memory that B breaks."""
    if arguments.min_cosine is not None:
        for place, error in inexact_results(comparison, arguments.min_cosine):
            yield f"{place} misses the limit of {arguments.min_cosine:g}: {figures_text(error)}."
    growths: list[tuple[str, Growth, float]] = []
    if arguments.max_size_growth is not None:
        growths.append(("the files", size_growth(comparison), arguments.max_size_growth))
    if (limit := arguments.max_memory_growth) is not None:
        growths += [
            (f"the planned memory of {name}", own, limit) for name, own in memory_growths(comparison).items()
        ]
    for subject, growth, limit in growths:
        if growth.delta > limit * growth.a:
            share = percent_text(growth.delta, growth.a) if growth.a else bytes_text(growth.delta)
            sizes = f"{bytes_text(growth.a)} → {bytes_text(growth.b)}"
            yield f"{subject} grew by {share} ({sizes}), over the limit of {100 * limit:g}%."


def _percentage(text: str) -> float:
    """The sign is needed: 0.25 could mean either a quarter or a quarter of one percent."""
    try:
        percent = float(text[:-1]) if text.endswith("%") else math.nan
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage such as 10%")
    return percent / 100
