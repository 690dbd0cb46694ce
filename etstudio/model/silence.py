"""Partitions that ran, but whose backend timed no layer inside them."""

from etstudio.model.profile import Method

SWITCH = "To time its layers"  # among such a partition's details


def switches(method: Method) -> dict[int, str]:
    """By partition: how to make its backend log layers, or that nothing does."""
    return {at: details[SWITCH] for at, details in method.instructions.details.items() if SWITCH in details}
