"""A device's cores, clocks and temperature, as Linux shows them under /sys."""

import re
from collections.abc import Iterable

from etstudio.readers.manifest import Reading
from etstudio.util.errors import InputError

_CORES, _THERMAL = "/sys/devices/system/cpu/cpu[0-9]*", "/sys/class/thermal"
_FILES = (
    f"{_CORES}/cpu_capacity",
    *(f"{_CORES}/cpufreq/{name}_freq" for name in ("cpuinfo_max", "scaling_max", "scaling_cur")),
    *(f"{_THERMAL}/thermal_zone*/{name}" for name in ("type", "temp")),
    *(f"{_THERMAL}/cooling_device*/{name}" for name in ("type", "cur_state")),
)
# It prints FILE:VALUE for each that exists and may be read.
SENSING_SCRIPT = f"grep -s . {' '.join(_FILES)} /dev/null; true"

_LINE = re.compile(r".*/(cpu|thermal_zone|cooling_device)(\d+)/(?:cpufreq/)?(\w+):(.*)")
# A phone has dozens of zones. Some hold a fixed threshold, and one that is just "soc" may be its charge.
_PROCESSOR_ZONE = re.compile(r"(?!.*(?:trip|limit)).*(?:cpu|core|cluster|pkg|big|mid|little|soc[-_])", re.I)
_CLOCK_COOLER = re.compile(r"(?:thermal-)?cpufreq(?:-cpu(\d+)|-\d+)?|Processor")
_PLAUSIBLE_MILLIDEGREES = range(1_000, 150_000)


class Sensors:
    """What SENSING_SCRIPT printed at one moment. A mask of 0 stands for all cores."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._values: dict[tuple[str, str], dict[int, str]] = {}
        for match in filter(None, map(_LINE.fullmatch, lines)):
            self._values.setdefault((match[1], match[3]), {})[int(match[2])] = match[4].strip()

    @property
    def celsius(self) -> float | None:
        """Of the processor's hottest zone."""
        kinds = self._values.get(("thermal_zone", "type"), {})
        found = [
            value / 1000
            for zone, value in self._numbers("thermal_zone", "temp").items()
            if value in _PLAUSIBLE_MILLIDEGREES
            and (len(kinds) == 1 or _PROCESSOR_ZONE.match(kinds.get(zone, "")))
        ]
        return max(found, default=None)

    @property
    def limits_khz(self) -> dict[int, int]:
        """By core, the highest clock that is allowed now."""
        return self._numbers("cpu", "scaling_max_freq")

    def cluster_mask(self, names: str) -> int:
        """For "big", or several joined by +."""
        clusters = self._clusters()
        if missing := [name for name in names.split("+") if name not in clusters]:
            known = ", ".join(f"{name} ({mask:#x})" for name, mask in clusters.items())
            detail = f"It has {known}." if clusters else "It shows no cores of different speeds. Give a mask."
            raise InputError(f"the device has no {missing[0]} cores. {detail}")
        return sum(clusters[name] for name in set(names.split("+")))

    def reading(self, mask: int, best_limits_khz: dict[int, int]) -> Reading | None:
        """Many devices never allow their nominal top clock, so a limit counts only if it has fallen."""
        clocks, limits = (
            {core: khz for core, khz in values.items() if _holds(mask, core)}
            for values in (self._numbers("cpu", "scaling_cur_freq"), self.limits_khz)
        )
        has_fallen = any(khz < best_limits_khz.get(core, 0) for core, khz in limits.items())
        mhz, limit_mhz = (max(each.values(), default=0) // 1000 or None for each in (clocks, limits))
        reading = Reading(self.celsius, mhz, limit_mhz, has_fallen or self._is_cooled_by_clock(mask))
        return None if reading == Reading() else reading

    def _is_cooled_by_clock(self, mask: int) -> bool:
        """A cooler is named after the first core of its cluster, if after any."""
        kinds, speeds = self._values.get(("cooling_device", "type"), {}), self._speeds()
        used = {speed for core, speed in speeds.items() if _holds(mask, core)}
        for cooler, state in self._numbers("cooling_device", "cur_state").items():
            match = _CLOCK_COOLER.fullmatch(kinds.get(cooler, "")) if state else None
            if match and (not mask or (match[1] and speeds.get(int(match[1])) in used)):
                return True
        return False

    def _clusters(self) -> dict[str, int]:
        speeds, masks = self._speeds(), dict[str, int]()
        if len(set(speeds.values())) > 1:
            names = {min(speeds.values()): "little", max(speeds.values()): "big"}
            for core in sorted(speeds, key=speeds.__getitem__):
                name = names.get(speeds[core], "mid")
                masks[name] = masks.get(name, 0) | 1 << core
        return masks

    def _speeds(self) -> dict[int, int]:
        """The scheduler's capacity knows that a small core does less in a cycle, and the clock does not."""
        capacities = self._numbers("cpu", "cpu_capacity")
        return capacities if len(set(capacities.values())) > 1 else self._numbers("cpu", "cpuinfo_max_freq")

    def _numbers(self, kind: str, name: str) -> dict[int, int]:
        return {at: int(text) for at, text in self._values.get((kind, name), {}).items() if text.isdecimal()}


def _holds(mask: int, core: int) -> bool:
    return not mask or bool(mask >> core & 1)
