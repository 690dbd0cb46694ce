"""etstudio export: write a profile as a bundle, or for another tool."""

import argparse
from pathlib import Path

from etstudio.cli import options, say
from etstudio.readers.bundle import SUFFIX as BUNDLE_SUFFIX
from etstudio.reports.exports import EXPORT_FORMATS, write_export
from etstudio.util.errors import InputError

_BUNDLE = "bundle"
_NARROWING = ("skip", "run_range", "method", "group", "prompt_tokens", "clock_mhz")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="the profile's files or folders")
    titles = "; ".join(f"{name}: {format.title}" for name, format in EXPORT_FORMATS.items())
    titles = f"{_BUNDLE}: the whole profile in one small file, without the weights; {titles}"
    parser.add_argument(
        "--format", choices=(_BUNDLE, *EXPORT_FORMATS), help=f"{titles} (default: by OUT's ending)"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="the file to write; a folder for kit-csv",
    )
    add = parser.add_argument_group("a bundle").add_argument
    add("--with-sources", action="store_true", help="include the model's source files")
    add("--without-quotes", action="store_true", help="leave out the lines of code that stack traces quote")
    options.add_profile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    format = arguments.format or _format_of(arguments.output)
    if format == _BUNDLE:
        return _save_bundle(arguments)
    if arguments.with_sources or arguments.without_quotes:
        raise InputError("--with-sources and --without-quotes go with --format bundle only.")
    profile = options.open_files(arguments.files, arguments)
    options.check_output(arguments.output, profile)
    choice, time_format = options.run_choice(arguments), options.time_format(profile.unit, arguments)
    write_export(profile, choice, format, time_format, arguments.output, arguments.method)
    options.print_notices(profile.notices)
    return 0


def _format_of(output: Path) -> str:
    by_suffix = {format.suffix: name for name, format in EXPORT_FORMATS.items() if format.suffix}
    by_suffix = {BUNDLE_SUFFIX: _BUNDLE} | by_suffix
    if (format := by_suffix.get(output.suffix.lower())) is None:
        raise InputError(f"{output}: give --format, or end the name in one of {', '.join(by_suffix)}.")
    return format


def _save_bundle(arguments: argparse.Namespace) -> int:
    from etstudio.loading.overwriting import check_not_an_input
    from etstudio.reports.exports.bundle import BundleOptions, model_sources, save_bundle

    if given := next((name for name in _NARROWING if getattr(arguments, name) is not None), None):
        option = "--" + given.replace("_", "-")
        raise InputError(
            f"a bundle holds every method and run as it was traced. Give {option} when you open it."
        )
    profile = options.open_files(arguments.files, arguments)
    check_not_an_input(arguments.output, profile, is_bundle=True)
    chosen = BundleOptions(arguments.with_sources, not arguments.without_quotes, (Path.cwd(),))
    save_bundle(profile, arguments.output, chosen)
    options.print_notices(profile.notices)
    if chosen.with_sources:
        names = ", ".join(model_sources(profile, chosen.source_folders))
        say(f"source files in the bundle: {names or 'none, since they are missing or have changed'}.")
    return 0
