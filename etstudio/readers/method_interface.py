"""What it takes to call a program's methods."""

from dataclasses import dataclass

from etstudio.model.dtypes import SCALAR_TYPES
from etstudio.readers.flatbuffer import Buffer, Tables, damaged

Scalar = int | float | bool | None

_TENSOR = 5
_SCALARS = {2: "<i8", 3: "?", 4: "<f8"}


@dataclass(frozen=True)
class TensorSpec:
    position: int  # among the method's inputs, or its outputs
    dtype: str
    sizes: tuple[int, ...]
    is_dynamic: bool  # the sizes are upper bounds
    dim_order: tuple[int, ...]

    def text(self, shape: tuple[int, ...] | None = None) -> str:
        return f"{self.dtype}{list(self.sizes if shape is None else shape)}"


@dataclass(frozen=True)
class MethodInterface:
    name: str
    inputs: list[TensorSpec | Scalar]  # The runtime takes a scalar only with the value it was exported with.
    constant: Scalar  # what a method such as get_vocab_size returns
    outputs: tuple[TensorSpec, ...] = ()  # those that are tensors

    @property
    def tensors(self) -> list[TensorSpec]:
        return [spec for spec in self.inputs if isinstance(spec, TensorSpec)]


def read_interfaces(data: Buffer) -> dict[str, MethodInterface]:
    """Of a .pte that `read_program` has accepted."""
    plans, signatures = Tables.roots(data).children(1), {}
    for index, name in enumerate(plans.strings(0)):
        plan = plans[index : index + 1]
        values = plan.children(2)
        inputs, outputs = ([values[at : at + 1] for at in plan.numbers(slot, "<i4")[0]] for slot in (3, 4))
        specs = [_tensor(value, position) or _scalar(value) for position, value in enumerate(inputs)]
        results = tuple(filter(None, (_tensor(value, position) for position, value in enumerate(outputs))))
        signatures[name] = MethodInterface(name, specs, _scalar(outputs[0]) if outputs else None, results)
    return signatures


def _scalar(value: Tables) -> Scalar:
    dtype = _SCALARS.get(int(value.scalar(0, "u1")[0]))
    scalar: Scalar = value.table(1).scalar(0, dtype).astype(dtype).item() if dtype else None
    return scalar


def _tensor(value: Tables, position: int) -> TensorSpec | None:
    if value.scalar(0, "u1")[0] != _TENSOR:
        return None
    tensor = value.table(1)
    sizes, dim_order = tensor.numbers(2, "<i4")[0], tensor.numbers(3, "u1")[0]
    if sorted(dim_order) != list(range(len(sizes))):
        raise damaged()
    dtype = SCALAR_TYPES.get(int(tensor.scalar(0, "i1")[0]), "unknown")
    return TensorSpec(position, dtype, tuple(sizes), bool(tensor.scalar(8, "i1")[0]), tuple(dim_order))
