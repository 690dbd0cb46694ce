"""Arm devices, made of QEMU with an empty system root, behind the stand-in adb and behind a real sshd."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.capture.conftest import device, in_scratch_folder  # noqa: F401
from tests.capture.support import wait_until

ROOT = Path(__file__).parents[2]
QEMU = Path(os.environ.get("ETSTUDIO_QEMU", ROOT / ".venv-qemu/bin/qemu-execve-aarch64"))


@pytest.fixture(autouse=True)
def built_runners(monkeypatch):
    monkeypatch.setenv("ETSTUDIO_RUNNERS", str(ROOT / "build/runners"))


def write_program(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def arm(tmp_path):
    """A folder whose `bin` makes a shell an Arm one. Its file `cpu` names the processor.

    The runner is started by `env -i`, so that stands in for a kernel that runs Arm programs.
    """
    assert QEMU.exists(), f"{QEMU} is missing: run `make test-runner`"
    folder = tmp_path / "arm"
    (folder / "root").mkdir(parents=True)
    (folder / "cpu").write_text("max")
    write_program(folder / "bin/uname", 'test "$1" = -m && echo aarch64 || /bin/uname "$@"')
    write_program(
        folder / "bin/env",
        f'shift; echo "$*" >> {folder}/starts; test -f {folder}/hook && . {folder}/hook\n'
        f'exec /usr/bin/env -i {shlex.quote(str(QEMU))} -L {folder}/root -cpu "$(cat {folder}/cpu)" "$@"',
    )
    return folder


@pytest.fixture
def phone(device, arm):  # noqa: F811
    adb = device / "adb"
    adb.write_text(adb.read_text().replace("exec ", f"PATH={arm}/bin:$PATH exec "))
    return device


@pytest.fixture
def board(tmp_path, arm, monkeypatch):
    """The folder of an sshd on loopback, which `ssh board` reaches. Like many, its login prints a line."""
    folder = tmp_path / "board"
    folder.mkdir()
    for name in ("host_key", "key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    write_program(
        folder / "login",
        f'echo Welcome; export PATH={arm}/bin:$PATH XDG_CACHE_HOME="{folder}/my cache"\n'
        'eval "$SSH_ORIGINAL_COMMAND"',
    )
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host_key\nAuthorizedKeysFile {folder}/key.pub\n"
        f"ForceCommand {folder}/login\nPidFile {folder}/pid\nSetEnv HOME={folder}\nStrictModes no\n"
        "PasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\n"
    )
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host_key.pub').read_text()}")
    (folder / "config").write_text(
        f"HostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {folder}/key\n"
        f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {folder}/known_hosts\n"
        "KexAlgorithms curve25519-sha256\n"
    )
    write_program(folder / "bin/ssh", f'exec {shutil.which("ssh")} -F {folder}/config "$@"')
    monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # Root's sshd needs it, and only the service makes it.
    command = ["/usr/sbin/sshd", "-D", "-f", folder / "sshd_config", "-E", folder / "log"]
    with subprocess.Popen(command) as server:
        try:
            wait_until(lambda: (folder / "pid").exists() or server.poll() is not None)
            assert server.poll() is None, (folder / "log").read_text()
            yield folder
        finally:
            server.terminate()
