"""Findings on what a backend does around the model's own work, and on what it leaves untold."""

from etstudio.analysis.cost_centres import CentreKind
from etstudio.analysis.findings.finding import Case, Finding
from etstudio.analysis.selection import select_culprits, select_events
from etstudio.model.silence import switches
from etstudio.util.units import count_text

_LEAST_COPY_SHARE = 0.05  # Some copying is the price of any accelerator.
_LEAST_SILENT_SHARE = 0.1


def device_copies(case: Case) -> Finding | None:
    centres = _inserted(case, "copy")
    ticks = case.ticks_of(centres)
    if case.share(ticks) < _LEAST_COPY_SHARE:
        return None
    partitions = len({case.centres[at].instruction for at in centres})
    return Finding(
        "device-copies",
        "Copies to and from the device",
        f"Copying the inputs and outputs of {count_text(partitions, 'partition')} costs {case.cost(ticks)}.",
        "Remove the operators that end them, which the partition table names, so that they merge."
        if partitions > 1
        else "Pass and return less data: move steps such as a final argmax into the model.",
        ticks,
        select_culprits(case.method, centres),
    )


def gpu_layout_changes(case: Case) -> Finding | None:
    centres = _inserted(case, "clone")
    ticks = case.ticks_of(centres)
    if case.share(ticks) < _LEAST_COPY_SHARE:
        return None
    costliest = case.centres[max(centres, key=case.timing.typical_centres.__getitem__)]
    tensor = case.method.kernels.details.get(costliest.kernel, {}).get("Result")
    which = "" if not tensor else f", led by one of {tensor}" if len(centres) > 1 else f", for one {tensor}"
    return Finding(
        "gpu-layout-changes",
        "Layout changes on the GPU",
        f"Moving tensors between textures, buffers and packings, in {count_text(len(centres), 'place')}, "
        f"costs {case.cost(ticks)}{which}.",
        "Export adds one between operators that want different layouts. Find it in the side-by-side panel, "
        "and replace the operator after it: a 1×1 convolution can stand for a flatten and a linear layer.",
        ticks,
        select_culprits(case.method, centres),
    )


def silent_backend(case: Case) -> Finding | None:
    """It claims no time, since nothing here makes a run faster."""
    instructions, calls = case.method.instructions, case.timing.typical_instructions
    alike: dict[tuple[str, str], list[int]] = {}
    for partition, switch in switches(case.method).items():
        if calls[partition] > 0:
            alike.setdefault((instructions.backend_title[partition], switch), []).append(partition)
    if not alike:
        return None
    (backend, switch), partitions = max(alike.items(), key=lambda pair: calls[pair[1]].sum())
    ticks = float(calls[partitions].sum())
    if case.share(ticks) < _LEAST_SILENT_SHARE:
        return None
    return Finding(
        "silent-backend",
        "No times for single layers",
        f"The dump times no layer inside {count_text(len(partitions), f'{backend} partition')}, which "
        f"{'takes' if len(partitions) == 1 else 'take'} {case.cost(ticks)}.",
        switch,
        culprits=select_events(case.method, partitions),
    )


def _inserted(case: Case, op: str) -> list[int]:
    return [
        at for at, centre in case.centres.items() if centre.kind == CentreKind.INSERTED and centre.op == op
    ]
