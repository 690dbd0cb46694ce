"""What a bundle holds, in words for whoever is about to send one."""

from etstudio.model.profile import Profile
from etstudio.readers.manifest import manifest_of
from etstudio.util.units import count_text

LEFT_OUT = "no weights, input tensors, tensor values or absolute paths"


def bundle_contents(profile: Profile) -> list[str]:
    """Apart from source code, which is the user's choice."""
    methods = profile.methods
    nodes, runs = sum(len(own.graph) for own in methods), sum(len(own.runs) for own in methods)
    constants = sum(own.is_constant for own in methods)
    parts = [
        (nodes, f"the graph's {count_text(nodes, 'node')}, with their names, shapes and scalar arguments"),
        (runs, f"the times of {count_text(runs, 'run')}"),
        (profile.program, "the program's sizes and memory plan"),
        (constants, f"the results of {count_text(constants, 'constant method')}"),
        (any(own.estimates for own in methods), "the compiler's estimates"),
        (manifest_of(profile), "the capture's label, commit, device, runtime and date"),
    ]
    return [text for is_there, text in parts if is_there]


def has_quotes(profile: Profile) -> bool:
    return any(frame.text for own in profile.methods for stack in set(own.graph.stack) for frame in stack)
