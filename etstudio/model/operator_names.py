"""Operator names, as programs and dumps spell them."""

from functools import cache
from typing import NamedTuple

from etstudio.model.operators import EMITTED, QUANTIZATION, REMOVABLE, family


class OperatorName(NamedTuple):
    namespace: str  # "" where the dump leaves it out
    op: str
    overload: str

    @property
    def text(self) -> str:
        """As a dump logs it: with a namespace only where that is not ATen's."""
        prefix = "" if self.namespace in ("", "aten") else f"{self.namespace}::"
        return prefix + ".".join(filter(None, self[1:]))

    @property
    def is_aten(self) -> bool:
        return self.namespace in ("", "aten")

    @property
    def may_lack_node(self) -> bool:
        return (
            not self.is_aten or self.op in REMOVABLE or family(self.op) in EMITTED or self.op in QUANTIZATION
        )


UNNAMED = OperatorName("", "", "")


@cache
def parse_operator(name: str) -> OperatorName:
    """From "native_call_add.out", "llama::custom_sdpa.out" or "aten::add.out"."""
    namespace, _, rest = name.removeprefix("native_call_").rpartition("::")
    op, _, overload = rest.partition(".")
    return OperatorName(namespace, op, overload)
