"""Backends that log no events of their own, and of which etstudio knows only the name."""

from etstudio.backends.base import Backend


class Silent(Backend):
    def __init__(self, backend_id: str, title: str) -> None:
        self.ids, self.title = (backend_id,), title
        self.switch = f"{title} has no switch that logs its layers to a dump: use its own profiler for them."


SILENT_BACKENDS = (
    Silent("OpenvinoBackend", "OpenVINO"),
    Silent("MPSBackend", "MPS"),
    Silent("MetalBackend", "Metal"),
    Silent("MLXBackend", "MLX"),
    Silent("CudaBackend", "CUDA"),
    Silent("NeuropilotBackend", "MediaTek"),
    Silent("EnnBackend", "Samsung"),
)
