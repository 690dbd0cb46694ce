"""The options that several subcommands share. Imports nothing heavy: `open` starts its worker first."""

import argparse
import math
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from etstudio.cli import say
from etstudio.util.errors import InputError
from etstudio.util.saving import save_text

if TYPE_CHECKING:
    from etstudio.analysis.timing import RunChoice
    from etstudio.model.profile import Notice, Profile
    from etstudio.util.units import TimeFormat, Unit


def add_profile_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading a profile")
    group.add_argument("--unit", choices=("ns", "us", "cycles"), help="what a tick is; a dump does not say")
    rate = group.add_mutually_exclusive_group().add_argument
    rate("--clock-mhz", type=_rate, metavar="MHZ", help="show cycles as time at this clock rate")
    rate(
        "--clock-hz",
        dest="clock_mhz",
        type=_rate_in_hz,
        metavar="HZ",
        help="the same for a slow clock, such as Zephyr's ticks",
    )
    group.add_argument(
        "--skip", type=whole_number, metavar="N", help="leave out the first N runs of each dump"
    )
    group.add_argument(
        "--run-range", type=_run_range, metavar="A:B", help="use runs A to B-1, counted from 0"
    )
    group.add_argument("--method", metavar="NAME", help="use this method only")
    group.add_argument("--group", metavar="TITLE", help="use this group of runs only, such as prefill")
    group.add_argument(
        "--prompt-tokens", type=_count, metavar="N", help="the length of a language model's prompt"
    )
    group.add_argument("--pool", action="store_true", help="pool a folder's dumps of one method")


def add_report_options(parser: argparse.ArgumentParser, some_tables: str) -> None:
    from etstudio.reports.formats import REPORT_FORMATS

    add = parser.add_argument
    add("--format", choices=REPORT_FORMATS, help="by default what the name of OUT ends in, or else text")
    add("--table", metavar="NAME", help=f"print this table alone, such as {some_tables}")
    add("-o", "--output", type=Path, metavar="OUT", help="write to this file")


def open_files(paths: Sequence[Path], arguments: argparse.Namespace) -> "Profile":
    """Open a profile under the options of `add_profile_options`, and check that they fit it."""
    from etstudio.analysis.timing import check_choice
    from etstudio.loading.opening import open_profile

    profile = open_profile(paths, unit=chosen_unit(arguments), pool=arguments.pool)
    check_choice(profile, run_choice(arguments), arguments.method)
    return profile


def chosen_unit(arguments: argparse.Namespace) -> str | None:
    """A clock rate implies cycles."""
    if arguments.clock_mhz and arguments.unit in ("ns", "us"):
        raise InputError(
            f"A clock rate turns cycles into time, so it cannot go with --unit {arguments.unit}."
        )
    unit: str | None = "cycles" if arguments.clock_mhz else arguments.unit
    return unit


def run_choice(arguments: argparse.Namespace) -> "RunChoice":
    from etstudio.analysis.timing import RunChoice

    return RunChoice(arguments.skip, arguments.run_range, arguments.group, arguments.prompt_tokens)


def time_format(unit: "Unit", arguments: argparse.Namespace) -> "TimeFormat":
    from etstudio.util.units import TimeFormat

    return TimeFormat(unit, arguments.clock_mhz and arguments.clock_mhz * 1e6)


def print_notices(notices: Iterable["Notice"]) -> None:
    for notice in notices:
        say(f"warning ({notice.code}): {notice.message}")


def check_output(output: Path | None, *profiles: "Profile") -> None:
    """Refuse to write over an input."""
    from etstudio.loading.overwriting import check_not_an_input

    if output is not None:
        check_not_an_input(output, *profiles)


def write_result(text: str | bytes, output: Path | None) -> None:
    if output is None:
        stream: IO[Any] = sys.stdout if isinstance(text, str) else sys.stdout.buffer
        stream.write(text)
        stream.flush()
    else:
        save_text(output, text)


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def cosine(text: str) -> float:
    if not -1 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a cosine such as 0.99")
    return float(text)


def _count(text: str) -> int:
    if not 0 < whole_number(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count of 1 or more")
    return int(text)


def _rate(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a rate above 0")
    return float(text)


def _rate_in_hz(text: str) -> float:
    return _rate(text) / 1e6


def _run_range(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"(\d*):(\d*)", text):
        first, end = int(match[1] or 0), int(match[2] or sys.maxsize)
        if first < end:
            return first, end
    raise argparse.ArgumentTypeError(f"{text!r} is not a range such as 2:50, 2: or :50")
