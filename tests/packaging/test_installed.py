"""The .deb's whole life in a new, minimal Debian root."""

import os
import shutil
import subprocess
import time

import pytest

from tests.packaging.support import ROOT, assert_drawn, built, output, window_titled
from tests.support import FIXTURES

pytestmark = [pytest.mark.installed, pytest.mark.timeout(1800)]

CLEAN = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "DEBIAN_FRONTEND": "noninteractive",
}
TYPES = {"model.etrecord": "record", "run.etdp": "dump", "model.pte": "program"}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    assert os.geteuid() == 0, "debootstrap and chroot need root"
    folder = tmp_path_factory.mktemp("debian")
    # The package runs on the release that built it, and on later ones.
    suite = os.environ.get("DEBIAN_SUITE", "bookworm")
    output("debootstrap", "--variant=minbase", suite, folder)
    for name in ("etc/resolv.conf", "etc/hosts"):
        shutil.copy(f"/{name}", folder / name)
    yield folder
    shutil.rmtree(folder)


def inside(root, script):
    """Mounts are private to the command, so none can outlive it."""
    mounts = 'mount -t proc proc "$0/proc" && mount --bind /tmp/.X11-unix "$0/tmp/.X11-unix"'
    (root / "tmp/.X11-unix").mkdir(exist_ok=True)
    return ["unshare", "--mount", "sh", "-c", f'{mounts} && exec chroot "$0" sh -c "$1"', root, script]


def test_install_open_upgrade_and_remove(root, display):
    environment = CLEAN | {"DISPLAY": display}

    def run(script):
        return output(*inside(root, script), env=environment)

    shutil.copy(built("*.deb"), root / "etstudio.deb")
    shutil.copytree(FIXTURES / "convnet_xnnpack", root / "my profile")
    run("apt-get install -y --no-install-recommends /etstudio.deb")
    assert not list(root.glob("usr/bin/python*"))
    run("QT_QPA_PLATFORM=xcb etstudio '/my profile' --screenshot /window.png")
    assert_drawn(root / "window.png")
    assert "With no tracer" in run("etstudio capture '/my profile/model.pte' -o /tmp/traced")

    run("apt-get install -y --no-install-recommends libglib2.0-bin")
    for name, kind in TYPES.items():
        shutil.copy(root / "my profile" / name, root / "nameless")
        for path in (f"/my profile/{name}", "/nameless"):
            assert f"application/x-executorch-{kind}" in run(f"gio info -a standard::content-type '{path}'")
    subprocess.run(inside(root, "gio open '/my profile/run.etdp'"), env=environment, check=True)
    window = window_titled("run.etdp", environment)
    process = output("xdotool", "getwindowpid", window, env=environment).strip()
    output("xdotool", "windowfocus", "--sync", window, "key", "ctrl+q", env=environment)
    deadline = time.monotonic() + 30
    while os.path.exists(f"/proc/{process}/exe"):  # noqa: PTH110 - a zombie's link must read as absent
        assert time.monotonic() < deadline, "the window did not close"
        time.sleep(0.2)
    settings = root / "root/.config/etstudio/etstudio.ini"
    stored = settings.read_text()
    assert "run.etdp" in stored

    run("dpkg-deb -R /etstudio.deb /next && sed -i 's/^Version: .*/&+1/' /next/DEBIAN/control")
    run("dpkg-deb -Znone -b /next /next.deb && rm -r /next && apt-get install -y /next.deb")
    assert run("dpkg-query -W etstudio").strip().endswith("+1")
    assert "XNNPACK" in run("etstudio report '/my profile'")
    assert settings.read_text() == stored

    run("apt-get purge -y etstudio")
    assert run("find /usr /etc /opt -iname '*etstudio*' -o -iname '*executorch*'") == ""


def test_linters_find_no_error():
    output("desktop-file-validate", ROOT / "packaging/linux/etstudio.desktop")
    output("lintian", "--allow-root", "--fail-on", "error", built("*.deb"))


def test_the_deb_is_small():
    assert built("*.deb").stat().st_size <= 65e6
