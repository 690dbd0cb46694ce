"""A kind of input: how it is recognised, how it is read, and where it goes in the profile."""

from collections.abc import Callable, Mapping
from typing import Generic, TypeVar, cast

from etstudio.model.inputs import InputFile
from etstudio.model.profile import Profile
from etstudio.util.frozen import frozen

Contents = TypeVar("Contents")

HEAD_BYTES = 4096


@frozen
class InputKind(Generic[Contents]):
    """What `read` gives is kept in `Profile.side_files`, unless it is a record, a program or a dump."""

    name: str  # an InputFile's `kind`, and the word for it in messages
    recognises: Callable[[InputFile, bytes, int], bool]  # given the file, its first HEAD_BYTES and its size
    read: Callable[[InputFile], Contents]  # raises InputError
    # For contents that change the linked profile, as a compiler's estimates do. It gets all such files.
    add_to: Callable[[Profile, dict[InputFile, Contents]], Profile] | None = None
    # For what an export leaves in folders of its own: such names are also looked for below a folder's dump.
    export_names: tuple[str, ...] = ()
    advice: str = ""  # on what must go with it, for one that is opened alone
    bundled_as: type[Contents] | None = None  # for a side file whose contents a bundle keeps

    def among(self, contents: Mapping[InputFile, object]) -> dict[InputFile, Contents]:
        """The files of this kind, such as those in `Profile.side_files`."""
        return {file: cast(Contents, own) for file, own in contents.items() if file.kind == self.name}
