"""What a build takes on disk and in memory, as rankings and gates count it."""

from typing import NamedTuple

from etstudio.analysis.size import size_of
from etstudio.model.profile import Method, Profile
from etstudio.readers.weights import WEIGHTS


class FileSizes(NamedTuple):
    program: int  # the .pte
    weights: int  # its .ptd files

    @property
    def total(self) -> int:
        return self.program + self.weights


def file_sizes(profile: Profile) -> FileSizes | None:
    """None with no program."""
    if profile.program is None:
        return None
    weight_files = WEIGHTS.among(profile.side_files).values()
    return FileSizes(
        profile.program.storage.nbytes, sum(own.storage.nbytes for own in weight_files if own.storage)
    )


def lacks_weights(profile: Profile) -> bool:
    """Whether its program needs weights that are in none of its files."""
    size = size_of(profile)
    return size is not None and any(file.storage is None for file in size.files)


def planned_bytes(method: Method) -> int | None:
    return None if method.plan is None else sum(method.plan.arena_bytes[1:])
