"""A processor's name, and those of its features that decide which kernels run."""

import platform
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from etstudio.readers.manifest import Processor

# As Linux spells them.
_FEATURES = (
    "asimd", "asimdhp", "asimddp", "i8mm", "bf16", "sve", "sve2", "sme", "sme2",
    "sse4_1", "avx", "f16c", "fma", "avx2", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16",
    "avx512_fp16", "amx_int8", "amx_bf16",
)  # fmt: skip
_ARM = 0x41
_ARM_PARTS = {
    0xD03: "Cortex-A53", 0xD04: "Cortex-A35", 0xD05: "Cortex-A55", 0xD07: "Cortex-A57", 0xD08: "Cortex-A72",
    0xD09: "Cortex-A73", 0xD0A: "Cortex-A75", 0xD0B: "Cortex-A76", 0xD0C: "Neoverse-N1", 0xD0D: "Cortex-A77",
    0xD40: "Neoverse-V1", 0xD41: "Cortex-A78", 0xD42: "Cortex-A78AE", 0xD44: "Cortex-X1",
    0xD46: "Cortex-A510", 0xD47: "Cortex-A710", 0xD48: "Cortex-X2", 0xD49: "Neoverse-N2",
    0xD4D: "Cortex-A715", 0xD4E: "Cortex-X3", 0xD4F: "Neoverse-V2", 0xD80: "Cortex-A520",
    0xD81: "Cortex-A720", 0xD82: "Cortex-X4", 0xD85: "Cortex-X925", 0xD87: "Cortex-A725",
    0xD8A: "C1-Nano", 0xD8B: "C1-Pro", 0xD8C: "C1-Ultra", 0xD90: "C1-Premium",
}  # fmt: skip
_APPLE_FEATURES = {
    "asimd": "neon", "asimdhp": "arm.FEAT_FP16", "asimddp": "arm.FEAT_DotProd", "i8mm": "arm.FEAT_I8MM",
    "bf16": "arm.FEAT_BF16", "sme": "arm.FEAT_SME", "sme2": "arm.FEAT_SME2",
}  # fmt: skip


def processor_in(cpuinfo: str) -> Processor | None:
    """From the text of /proc/cpuinfo. An Arm chip has no name there, so it goes by its cores."""

    def values(key: str, pattern: str = r"\S.*?") -> list[str]:
        return re.findall(rf"^(?:{key})[ \t]*:[ \t]*({pattern})\s*$", cpuinfo, re.MULTILINE)

    makers, parts = (values(key, "0x[0-9a-f]+") for key in ("CPU implementer", "CPU part"))
    cores = Counter(_core_name(int(m, 16), int(p, 16)) for m, p in zip(makers, parts, strict=False))
    names = [" + ".join(f"{count}× {core}" for core, count in cores.items()), *values("model name")]
    name = next(filter(None, names), None)
    listed = {feature for line in values("Features|flags")[:1] for feature in line.split()}
    return Processor(" ".join(name.split()), [f for f in _FEATURES if f in listed]) if name else None


def this_processor() -> Processor | None:
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "linux":
            return processor_in(Path("/proc/cpuinfo").read_text(errors="replace"))
        if sys.platform == "darwin":
            listing = subprocess.check_output(["/usr/sbin/sysctl", "machdep.cpu", "hw.optional"], text=True)
            settings = dict(re.findall(r"^(\S+): (.*)", listing, re.MULTILINE))
            features = [f for f, key in _APPLE_FEATURES.items() if settings.get(f"hw.optional.{key}") == "1"]
            return Processor(settings.get("machdep.cpu.brand_string", platform.machine()), features or None)
    return Processor(platform.processor()) if platform.processor() else None


def _core_name(maker: int, part: int) -> str:
    return (_ARM_PARTS.get(part) if maker == _ARM else None) or f"core {maker:#x}/{part:#x}"
