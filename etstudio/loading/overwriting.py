"""The files that a report, an export or a picture must never replace."""

from contextlib import suppress
from pathlib import Path

from etstudio.loading.kinds import has_usual_suffix, kind_of_file
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.profile import Profile
from etstudio.readers.archives import is_packed
from etstudio.readers.input_kind import HEAD_BYTES
from etstudio.util.errors import InputError
from etstudio.util.saving import is_stream


def check_not_an_input(output: Path, *profiles: Profile, is_bundle: bool = False) -> None:
    """Of these profiles, or of any other. A new bundle may replace an old one."""
    with suppress(OSError):  # Writing will say what is wrong with the path.
        if is_stream(output) or not output.exists():
            return
        read = (file.on_disk for profile in profiles for file in profile.files if _is_read(file))
        if any(path.exists() and output.samefile(path) for path in set(read)):
            raise InputError(
                f"{output}: it is one of the files being read. Choose another name for the output."
            )
        if (what := _input_in(output)) and not (is_bundle and what == f"a {FileKind.BUNDLE}"):
            raise InputError(
                f"{output}: it is {what}, which would be lost. Choose another name for the output."
            )


def _is_read(file: InputFile) -> bool:
    return bool(file.archive) or not file.is_stray


def _input_in(path: Path) -> str | None:
    with path.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    kind: str = FileKind.OTHER
    with suppress(InputError):
        kind = kind_of_file(InputFile(path, kind, named=False), head, path.stat().st_size)
    if kind != FileKind.OTHER:
        return f"a {kind}" if not kind.endswith("s") else f"a file of {kind}"
    if is_packed(head):
        return "an archive"
    # A debug buffer has no signature, and a damaged file may have lost it.
    is_binary = b"\0" in head and (has_usual_suffix(path) or path.suffix == ".bin")
    return "binary data" if is_binary else None
