"""What each home of a method is, in the user's words."""

from enum import StrEnum

import numpy as np
from msgspec.structs import replace

from etstudio.analysis.records import Untracked
from etstudio.analysis.sharing import kept_with_argument
from etstudio.analysis.timing import OVERHEAD
from etstudio.model.profile import Method, Part

UNNAMED = "unnamed operator"  # A dump does not name primitives, such as those that work out sizes.


class Kind(StrEnum):
    NODE = "node"
    INSERTED = "inserted"  # a kernel that no node asked for
    UNLINKED = "unlinked"  # an operator or a kernel whose node is not known
    PARTITION = "partition"  # a delegate call with no times inside
    DELEGATE_OTHER = "delegate_other"
    FRAMEWORK = "framework"


class Home(Untracked, frozen=True):
    kind: Kind
    op: str  # bare; a kernel's title where that is all there is; "" for what is no operator
    backend: str  # its title, "CPU" or OVERHEAD
    instruction: int
    kernel: int
    node: int
    number: int = 0  # from 1 among equal operators of its module, or equal inserted kernels; else 0


@kept_with_argument
def described_homes(method: Method) -> list[Home]:
    homes, kernels = method.homes, method.kernels
    is_timed = kernels.is_share | np.array([unit == "ticks" for unit in kernels.unit], bool)  # no counters
    with_kernels = set(kernels.instruction[is_timed].tolist())
    columns = (homes.part, homes.instruction, homes.kernel, homes.node)
    described = [
        _describe(method, part, instruction, kernel, node, instruction in with_kernels)
        for part, instruction, kernel, node in zip(*(c.tolist() for c in columns), strict=True)
    ]
    return _with_numbers(method, described)


def _describe(method: Method, part: int, instruction: int, kernel: int, node: int, has_kernels: bool) -> Home:
    instructions, kernels = method.instructions, method.kernels
    if part == Part.FRAMEWORK:
        return Home(Kind.FRAMEWORK, "", OVERHEAD, instruction, kernel, node)
    if part == Part.DELEGATE_OTHER:
        kind, op = Kind.DELEGATE_OTHER if has_kernels else Kind.PARTITION, ""
    elif node >= 0:
        kind, op = Kind.NODE, method.graph.op[node]
    elif kernel >= 0:
        kind = Kind.INSERTED if kernels.inserted[kernel] else Kind.UNLINKED
        op = kernels.op[kernel] or kernels.title[kernel]
    else:
        kind, op = Kind.UNLINKED, instructions.op[instruction] or UNNAMED
    return Home(kind, op, instructions.backend_title[instruction], instruction, kernel, node)


def _with_numbers(method: Method, homes: list[Home]) -> list[Home]:
    alike: dict[tuple[str | None, str], dict[int, int]] = {}
    places = []
    for home in homes:
        module, owner = (method.graph.module[home.node], home.node) if home.node >= 0 else (None, home.kernel)
        owners = alike.setdefault((module, home.op), {}) if home.kind in (Kind.NODE, Kind.INSERTED) else {}
        places.append((owners, owners.setdefault(owner, len(owners) + 1)))
    return [
        replace(home, number=number) if len(owners) > 1 else home
        for home, (owners, number) in zip(homes, places, strict=True)
    ]
