"""Our work makes many objects and few cycles, so the collector's passes can be half of its time.

Switch it off only where a process or a job begins: a command, an API call, a worker's job or the prefetch.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_collection() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
