"""etstudio rank: speed, size and accuracy of several profiles in one table."""

import argparse
from pathlib import Path

from etstudio.analysis.timing import check_choice
from etstudio.cli import options
from etstudio.comparison.ranking import MIN_COSINE, rank_entries
from etstudio.loading.candidates import lineup_of, open_candidates
from etstudio.reports.formats import format_of
from etstudio.reports.rank_formats import render_ranking
from etstudio.util.errors import InputError, Option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "profiles",
        nargs="+",
        type=Path,
        metavar="PROFILE",
        help="a folder, zip or file, or a folder of experiments; the first is the baseline",
    )
    parser.add_argument(
        "--min-cosine",
        type=options.cosine,
        metavar="COSINE",
        help=f"what the best must be known to reach (default: {MIN_COSINE}, where the error is known)",
    )
    options.add_report_options(parser, "profiles or layers")
    options.add_profile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    lineup = lineup_of([Option("", (path,)) for path in arguments.profiles])
    choice = options.run_choice(arguments)
    if len(lineup.candidates) < 2:
        raise InputError(f"{arguments.profiles[0]}: it is one profile. Name two or more to rank.")
    candidates = open_candidates(lineup.candidates, options.chosen_unit(arguments), arguments.pool)
    profiles = [candidate.profile for candidate in candidates if candidate.profile]
    options.check_output(arguments.output, *profiles)
    for profile in profiles:
        check_choice(profile, choice, arguments.method if profile is profiles[0] else None)
    min_cosine = lineup.min_cosine if arguments.min_cosine is None else arguments.min_cosine
    ranking = rank_entries(candidates, choice, min_cosine, lineup.notices, arguments.method)
    format = arguments.format or format_of(arguments.output)
    text = render_ranking(ranking, format, options.time_format(ranking.unit, arguments), arguments.table)
    if format != "text" or arguments.output or arguments.table:  # The text report shows them itself.
        options.print_notices(ranking.notices)
    options.write_result(text, arguments.output)
    return 0
