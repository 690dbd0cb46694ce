"""etstudio runners: builds the built-in runner, which a pip install does not carry."""

import argparse
import platform
import sys

from etstudio.capture.builtin.building import build_package
from etstudio.capture.environment import bundle_folder
from etstudio.capture.runner_packages import LOADERS, package_path
from etstudio.cli import capturing
from etstudio.util.errors import CaptureError, InputError
from etstudio.util.escaping import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "architectures",
        nargs="*",
        metavar="ARCHITECTURE",
        help=f"{' or '.join(LOADERS)} (default: this machine's, and aarch64 for phones and Arm boards)",
    )
    parser.add_argument(
        "--verbose", action="store_true", help="show pip's and the compiler's log as it comes"
    )


def run(arguments: argparse.Namespace) -> int:
    here = [platform.machine()] if sys.platform == "linux" and platform.machine() in LOADERS else []
    architectures = dict.fromkeys(arguments.architectures or [*here, "aarch64"])
    if unknown := [each for each in architectures if each not in LOADERS]:
        raise InputError(f"there is no runner for {unknown[0]}. Choose {' or '.join(LOADERS)}.")
    for architecture in architectures:
        target = package_path(architecture)
        try:
            if not bundle_folder():  # The installed app carries them.
                with capturing.monitored(arguments.verbose) as monitor:
                    build_package(architecture, target, monitor)
        except CaptureError as error:
            capturing.print_log(error, arguments.verbose)
            raise
        print(printable(str(target)))
    return 0
