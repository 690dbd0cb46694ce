"""One small module a backend. To add one, subclass `Backend` and list it here."""

from collections.abc import Sequence
from functools import cache

from etstudio.linking.backends.base import Backend
from etstudio.linking.backends.coreml import CoreMl
from etstudio.linking.backends.ethos_u import EthosU
from etstudio.linking.backends.neutron import Neutron
from etstudio.linking.backends.qnn import Qnn
from etstudio.linking.backends.vulkan import Vulkan
from etstudio.linking.backends.xnnpack import Xnnpack
from etstudio.linking.signatures import LoggedEvent

_BACKENDS: tuple[Backend, ...] = (Xnnpack(), CoreMl(), Vulkan(), Qnn(), EthosU(), Neutron())


@cache
def backend_named(backend_id: str) -> Backend:
    backend = next((known for known in _BACKENDS if backend_id in known.ids), None)
    if backend is None:
        backend = Backend()
        title = backend_id.removesuffix("Backend")
        backend.title = {"Vgf": "VGF"}.get(title, title) or backend.title
    return backend


def guess_backend_id(events: Sequence[LoggedEvent]) -> str:
    """The backend that logs such events, or "" if they do not tell."""
    return next((known.ids[0] for known in _BACKENDS if any(map(known.recognises, events))), "")
