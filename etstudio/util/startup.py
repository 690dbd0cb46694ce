"""What makes a process of etstudio quick to start and to end."""

import atexit
import gc
import os

BLAS_THREADS = "OPENBLAS_NUM_THREADS"


def import_numpy() -> None:
    """Without OpenBLAS's threads, which take a quarter of the import. Programs started later keep theirs."""
    is_chosen = BLAS_THREADS in os.environ
    os.environ.setdefault(BLAS_THREADS, "1")
    import numpy  # noqa: F401

    if not is_chosen:
        del os.environ[BLAS_THREADS]


def skip_last_collection() -> None:
    """Python would walk every object as it exits, to free memory that the system takes back anyway."""
    atexit.register(gc.freeze)
