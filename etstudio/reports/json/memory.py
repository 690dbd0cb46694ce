"""Memory in the JSON of a report."""

from etstudio.analysis.memory.plan import Arena, MemoryPlan, memory_plan
from etstudio.analysis.size.method_allocator import method_allocator_bytes
from etstudio.analysis.size.method_weights import Weights
from etstudio.analysis.size.needs import scratch_bytes
from etstudio.model.profile import Method, Profile
from etstudio.reports.json.fields import Document


def memory_document(profile: Profile, method: Method) -> Document | None:
    """None without a program."""
    if (memory := memory_plan(method)) is None:
        return None
    weights = Weights(profile, method)
    return {
        "planned_bytes": memory.planned_bytes,
        "peak_bytes": memory.peak_bytes,
        "gap_bytes": memory.gap_bytes,
        "state_bytes": memory.state_bytes,
        "upper_bound": memory.is_upper_bound,
        "arenas": [_arena(memory, arena) for arena in memory.arenas],
        "weight_bytes": weights.nbytes,
        "weights": {
            "stores": {store.value: size for store, size in weights.by_store().items()},
            "modules": [{"path": path, "bytes": size} for path, size in weights.by_module().items()],
        },
        "scratch_bytes": scratch_bytes(memory.plan),
        "method_allocator_bytes": {
            f"bits_{bits}": method_allocator_bytes(memory.plan, bits) for bits in (32, 64)
        },
    }


def _arena(memory: MemoryPlan, arena: Arena) -> Document:
    return {
        "id": arena.id,
        "bytes": arena.nbytes,
        "peak_bytes": arena.peak_bytes,
        "peak_instruction": arena.peak_instruction,
        "at_peak": [_tensor(memory, at) for at in memory.alive_at(arena, arena.peak_instruction).tolist()],
    }


def _tensor(memory: MemoryPlan, allocation: int) -> Document:
    owner, form, allocations = memory.owner(allocation), memory.form(allocation), memory.allocations
    return {
        "name": owner.name,
        "role": memory.role(allocation).text,
        "node": memory.method.graph.name[owner.node] if owner.node >= 0 else None,
        "module": owner.module,
        "dtype": form.dtype,
        "shape": list(form.shape),
        "bytes": int(allocations.nbytes[allocation]),
        "offset": int(allocations.offset[allocation]),
        "first_instruction": int(allocations.first[allocation]),
        "last_instruction": int(allocations.last[allocation]),
    }
