"""Recognises Vela's files. They are read only once it is known which of them belong together."""

from etstudio.backends.ethos_u.roles import EXPORT_ADVICE, Role, role_of
from etstudio.model.inputs import FileKind, InputFile
from etstudio.model.profile import Profile
from etstudio.readers.files import opened
from etstudio.readers.input_kind import HEAD_BYTES, InputKind


def _read_role(file: InputFile) -> Role | None:
    with opened(file) as data:
        return role_of(bytes(data[:HEAD_BYTES]))


def _add_to(profile: Profile, roles: dict[InputFile, Role | None]) -> Profile:
    from etstudio.backends.ethos_u.estimating import with_estimates  # Few profiles have such files.

    files = {role: [file for file in roles if roles[file] is role] for role in Role}
    return with_estimates(profile, files)


VELA_FILE = InputKind(
    FileKind.ESTIMATES,
    lambda _file, head, _size: role_of(head) is not None,
    _read_role,
    _add_to,
    export_names=("*.tosa", "*_debug.xml", "*_summary_*.csv", "*_per-layer.csv", "*_vela.npz", "debug.json"),
    advice=EXPORT_ADVICE,
)
