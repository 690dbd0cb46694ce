"""The command line. Each subcommand is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path

from etstudio.cli.streams import forgiving_streams
from etstudio.util import startup
from etstudio.util.errors import CaptureError, InputError
from etstudio.util.escaping import printable
from etstudio.util.garbage_collection import no_collection
from etstudio.version import __version__

EXIT_BAD_INPUT = 2
EXIT_FAILED = 4
EXIT_INTERRUPTED = 130

# Only the chosen one is imported, which keeps start-up short.
COMMANDS = {
    "open": "open files in the window (the default)",
    "report": "print where the time went",
    "diff": "compare two profiles, layer by layer",
    "rank": "compare several profiles by speed, size and accuracy",
    "history": "follow latency, size and memory over commits",
    "export": "write a profile as one small file, or for another tool",
    "capture": "trace a model and save the files",
    "tune": "try a model's variants, and name the one to ship",
    "runners": "build the runner that capture sends to a device",
}
_BRIEF_COMMANDS = ("report", "diff", "rank", "history", "export")
_FIRST_COMMANDS = ("open", "report", "diff", "export", "capture")  # those of 0.1.0


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    name = words.pop(0) if _starts_with_command(words) else "open"
    with forgiving_streams() as lost:
        code = _exit_code(name, words)
        sys.stdout.flush()
        if lost:
            say(f"standard output: cannot be written ({lost[0].strerror}). Choose another place.")
        return code or (EXIT_BAD_INPUT if lost else 0)


def _starts_with_command(words: list[str]) -> bool:
    """`etstudio rank` opened a folder of that name before it was a command, and still does."""
    if not words or words[0] not in COMMANDS:
        return False
    return words[0] in _FIRST_COMMANDS or len(words) > 1 or not Path(words[0]).exists()


def _exit_code(name: str, words: list[str]) -> int:
    try:
        return _run_briefly(name, words) if name in _BRIEF_COMMANDS else _run(name, words)
    except InputError as error:
        return _fail(str(error), EXIT_BAD_INPUT)
    except CaptureError as error:
        return _fail(str(error), EXIT_FAILED)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except Exception:
        import traceback

        traceback.print_exc()
        return _fail("internal error. Please report it, with the text above.", EXIT_FAILED)


def _run(name: str, words: list[str]) -> int:
    command = importlib.import_module(f"etstudio.cli.{name}")
    parser = _parser(name)
    command.add_arguments(parser)
    code: int = command.run(parser.parse_intermixed_args(words))
    return code


@no_collection()
def _run_briefly(name: str, words: list[str]) -> int:
    startup.skip_last_collection()
    startup.import_numpy()
    return _run(name, words)


def say(message: str) -> None:
    """On stderr. A message may hold names from a file."""
    print(f"etstudio: {printable(message)}", file=sys.stderr)


def _parser(name: str) -> argparse.ArgumentParser:
    listing = "\n".join(f"  {command:<9}{summary}" for command, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="etstudio" if name == "open" else f"etstudio {name}",
        description="A profiler for ExecuTorch models."
        if name == "open"
        else f"{COMMANDS[name].capitalize()}.",
        epilog=f"commands, each with its own --help:\n{listing}" if name == "open" else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"etstudio {__version__}")
    return parser


def _fail(message: str, code: int) -> int:
    say(message)
    return code
