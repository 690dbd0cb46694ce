"""The built artefacts, away from the checkout."""

import json
import shutil
import subprocess
import sys
import tarfile

import pytest

import etstudio
from tests.packaging.support import ROOT, assert_drawn, built, output, window_titled
from tests.support import FIXTURES, PROGRAM

pytestmark = pytest.mark.packaged


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    root = tmp_path_factory.mktemp("päckage root")
    output("dpkg-deb", "--extract", built("*.deb"), root)
    return root / "usr/bin/etstudio"


@pytest.fixture
def bare(tmp_path, display):
    """X11, and no Python or anything else on the PATH."""
    own = {"PATH": str(tmp_path), "HOME": str(tmp_path), "LANG": "C.UTF-8"}
    return own | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}


def assert_has_manual(packages):
    pages = [
        {path.relative_to(folder) for path in folder.rglob("*")}
        for folder in (packages / "etstudio/data/docs", ROOT / "docs")
    ]
    assert pages[0] == pages[1]


def test_the_deb_draws_a_real_profile_on_x11(app, bare, tmp_path):
    folder = shutil.copytree(FIXTURES / "llama_xnnpack", tmp_path / "mon modèle")
    done = subprocess.run(
        [app, folder, "--screenshot", tmp_path / "window.png"], env=bare, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert_drawn(tmp_path / "window.png")


def test_the_deb_opens_a_window(app, bare):
    with subprocess.Popen([app, "--demo"], env=bare) as process:
        try:
            assert window_titled("demo", {"DISPLAY": bare["DISPLAY"]})
        finally:
            process.kill()


def test_the_deb_reports_what_the_library_does(app, bare):
    case = FIXTURES / "mobilenet_int8"
    assert (
        json.loads(output(app, "report", case, "--format", "json", env=bare)) == etstudio.load(case).to_dict()
    )
    assert "<svg" in output(app, "report", case, "--format", "html", env=bare)
    assert output(app, "--version", env=bare) == f"etstudio {etstudio.__version__}\n"


def test_graphviz_itself_lays_out_in_the_packed_app(app, bare, tmp_path):
    """The window would fall back to a simple layout, so compare a drawing with the library's."""
    for name, command, environment in (
        ("packed", [app], bare),
        ("library", [sys.executable, "-m", "etstudio"], None),
    ):
        output(
            *command,
            "export",
            FIXTURES / "convnet_xnnpack",
            "--format",
            "svg",
            "-o",
            tmp_path / name,
            env=environment,
        )
    assert (tmp_path / "packed").read_text() == (tmp_path / "library").read_text()


def test_capture_gives_the_users_python_the_users_environment(app, bare, tmp_path, capture_python):
    python = tmp_path / "python"
    python.write_text(
        f'#!/bin/sh\necho "$LD_LIBRARY_PATH $QT_PLUGIN_PATH" > {tmp_path}/seen\nexec {capture_python} "$@"\n'
    )
    python.chmod(0o755)
    own = bare | {"PATH": "/usr/bin:/bin", "LD_LIBRARY_PATH": "/my/lib", "QT_PLUGIN_PATH": "/my/qt"}
    model = FIXTURES / "convnet_xnnpack" / PROGRAM
    output(app, "capture", model, "--python", python, "--runs", "7", "-o", tmp_path / "out", env=own)
    assert (tmp_path / "seen").read_text() == "/my/lib /my/qt\n"
    assert etstudio.load(tmp_path / "out").to_dict()["methods"][0]["runs"] == 7


def test_the_deb_traces_a_program_with_no_python(app, bare, tmp_path):
    output(app, "capture", FIXTURES / "convnet_xnnpack" / PROGRAM, "-o", tmp_path / "ma: sortie", env=bare)
    (method,) = etstudio.load(tmp_path / "ma: sortie").to_dict()["methods"]
    assert method["runs"] == 20
    assert method["untraced"]["median"] > 0
    carried = output(app, "runners", "aarch64", "x86_64", env=bare).splitlines()
    assert [tarfile.is_tarfile(path) for path in carried] == [True, True]


def test_the_portable_archive_runs_and_carries_its_licences(bare, tmp_path):
    with tarfile.open(built("*.tar.gz")) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    app = tmp_path / "unpacked/etstudio"
    assert "XNNPACK" in output(app / "etstudio", "report", FIXTURES / "convnet_xnnpack", env=bare)
    assert_has_manual(app / "_internal")
    assert {"LGPL-3", "ExecuTorch", "LICENSE.graphviz"} <= {
        path.name for path in (app / "_internal/licenses").rglob("*")
    }


def test_a_wheel_and_a_git_url_install_and_run_with_no_torch(bare, tmp_path):
    output(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    output(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, command = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/etstudio"
    for number, source in enumerate([next(tmp_path.glob("*.whl")), f"git+{ROOT.as_uri()}"]):
        output(pip, "install", "--no-compile", source)
        output(command, "--demo", "--screenshot", f"{number}.png", env=bare, cwd=tmp_path)
        assert_drawn(tmp_path / f"{number}.png")
        assert "torch" not in output(pip, "freeze")
        assert_has_manual(next(tmp_path.glob("venv/lib/*/site-packages")))
        output(pip, "uninstall", "--yes", "etstudio")
