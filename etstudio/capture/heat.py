"""Watches a device's temperature and clock around each round, and waits for it to cool."""

import time
from collections.abc import Callable

from etstudio.capture.monitor import Monitor
from etstudio.capture.sensors import Sensors
from etstudio.readers.manifest import Reading

_POLL_S, _LONGEST_WAIT_S = 3, 600


class HeatWatch:
    def __init__(self, sense: Callable[[], Sensors], cool_to: int | None, monitor: Monitor) -> None:
        self._sense, self._cool_to, self._monitor = sense, cool_to, monitor
        self._best_limits_khz: dict[int, int] = {}
        self._has_warned = False

    def before_round(self, subject: str, mask: int) -> Reading | None:
        deadline = time.monotonic() + _LONGEST_WAIT_S
        sensors = self._sense()
        while self._cool_to is not None:
            if (celsius := sensors.celsius) is None:
                self._stop_waiting("the device shows no temperature, so --cool-to has no effect.")
            elif celsius <= self._cool_to:
                break
            elif time.monotonic() > deadline:
                minutes = _LONGEST_WAIT_S // 60
                self._stop_waiting(
                    f"the device is still at {celsius:.0f} °C after {minutes} minutes. Going on."
                )
            else:
                self._monitor.progress(subject, f"cooling from {celsius:.1f} to {self._cool_to} °C", None)
                self._monitor.cancelled.wait(_POLL_S)
                sensors = self._sense()
        return self._reading(sensors, mask)

    def after_round(self, mask: int) -> Reading | None:
        return self._reading(self._sense(), mask)

    def _stop_waiting(self, reason: str) -> None:
        self._monitor.note(reason)
        self._cool_to = None

    def _reading(self, sensors: Sensors, mask: int) -> Reading | None:
        for core, khz in sensors.limits_khz.items():
            self._best_limits_khz[core] = max(khz, self._best_limits_khz.get(core, 0))
        reading = sensors.reading(mask, self._best_limits_khz)
        if reading and reading.is_throttled and not self._has_warned:
            self._has_warned = True
            self._monitor.note("the device is holding its clock down, which makes the runs slower.")
        return reading
