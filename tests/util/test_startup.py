import os
import subprocess
import sys

import pytest

from etstudio.util.startup import BLAS_THREADS

_PROBE = f"from etstudio.util.startup import *; import_numpy(); print(os.environ.get({BLAS_THREADS!r}))"


@pytest.mark.parametrize("chosen", [None, "2"])
def test_later_programs_keep_the_users_blas_threads(chosen):
    environment = {name: value for name, value in os.environ.items() if name != BLAS_THREADS}
    environment |= {BLAS_THREADS: chosen} if chosen else {}
    printed = subprocess.check_output([sys.executable, "-c", _PROBE], env=environment, text=True)
    assert printed.strip() == str(chosen)
