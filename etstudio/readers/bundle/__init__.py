""".etprofile: a linked profile in one file. The model only describes weights, so a bundle cannot hold any."""

from etstudio.model.inputs import FileKind, InputFile
from etstudio.readers.input_kind import InputKind

SUFFIX = ".etprofile"
HEADER_NAME = "etprofile.json"  # the zip's first member, in every version


def _is_bundle(file: InputFile, head: bytes, _size: int) -> bool:
    is_marked = head.startswith(HEADER_NAME.encode(), 30) or file.plain_path.suffix.lower() == SUFFIX
    return is_marked and head.startswith(b"PK\x03\x04")


# It takes the place of all other files, so `loading.bundles` reads it.
BUNDLE = InputKind(FileKind.BUNDLE, _is_bundle, lambda _file: None)
