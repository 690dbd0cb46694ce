"""What a build takes on disk and in memory, as rankings and gates count it."""

from typing import NamedTuple

from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.profile import Method, Profile
from etstudio.readers.files import opened


class FileSizes(NamedTuple):
    program: int  # the .pte
    weights: int  # its .ptd files

    @property
    def total(self) -> int:
        return self.program + self.weights


def file_sizes(profile: Profile) -> FileSizes | None:
    """None with no program."""
    programs = profile.files_of(FileKind.PROGRAM)
    if not programs:
        return None
    return FileSizes(_size(programs[0]), sum(map(_size, profile.files_of(FileKind.WEIGHTS))))


def lacks_weights(profile: Profile) -> bool:
    """Whether its program needs a .ptd, and none is among its files."""
    program = profile.program
    if program is None or profile.files_of(FileKind.WEIGHTS):
        return False
    plans = program.plans.values()
    keys = {key for plan in plans for delegate in plan.delegates for key in delegate.weight_keys.values()}
    return any(plan.values.external.any() for plan in plans) or not keys <= program.named_bytes.keys()


def planned_bytes(method: Method) -> int | None:
    return None if method.plan is None else sum(method.plan.arena_bytes[1:])


def _size(file: InputFile) -> int:
    with opened(file) as data:
        return len(data)
