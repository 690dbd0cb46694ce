"""Runners for quick tests: shell scripts that hand over a real dump of ten runs."""

import json
import shlex
import time

import psutil

from etstudio.cli import main
from tests.support import FIXTURES

CONVNET = FIXTURES / "convnet_xnnpack"
TEN_RUNS = ("--runs", 7, "--warmup", 3)
WRITES_DUMP = f'cp {shlex.quote(str(CONVNET / "run.etdp"))} "$dump"'
SME2_GEMM = "xnn_pf32_gemm_minmax_ukernel_32x32__neonsme2"
NEON_GEMM = "xnn_f32_gemm_minmax_ukernel_6x8__asm_aarch64_neonfma_ld128"
NEON_ADD = "xnn_f32_vadd_ukernel__neon_u8"


def script(path, body=WRITES_DUMP):
    """An executable that appends its arguments to `calls` beside it, and has --etdump_path in $dump."""
    path.parent.mkdir(parents=True, exist_ok=True)
    calls = shlex.quote(str(path.parent / "calls"))
    path.write_text(
        "#!/bin/sh\n"
        f'{{ printf "%s\\t" {shlex.quote(path.name)} "$@"; echo; }} >> {calls}\n'
        "for word; do case $word in --etdump_path=*) dump=${word#*=};; esac; done\n"
        f"{body}\n"
    )
    path.chmod(0o755)
    return path


def calls_in(folder):
    return [line.split("\t")[:-1] for line in (folder / "calls").read_text().splitlines()]


def hanging(pid_file):
    """The body of a runner that starts a child and never ends."""
    quoted = shlex.quote(str(pid_file))
    return f"echo about to hang; sleep 600 & echo $$ $! > {quoted}.new; mv {quoted}.new {quoted}; wait"


def kernel_log(*names):
    return "".join(f"Note (XNNPACK): Using gemm microkernel '{name}'.\n" for name in names)


def capture(*words):
    return main(["capture", "--no-open", *map(str, words)])


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
