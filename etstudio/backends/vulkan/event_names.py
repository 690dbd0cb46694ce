"""What an event's name alone tells."""

HOST_PREFIX = "ETVK_"


def is_vulkans(name: str) -> bool:
    return name.startswith((HOST_PREFIX, "nchw_to_image", "nchw_to_buffer")) or '"kernel_name"' in name


def is_on_host(name: str) -> bool:
    return name.startswith(HOST_PREFIX)
