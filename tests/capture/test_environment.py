import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

from etstudio.capture.environment import find_python, standalone_script, user_environment
from tests.capture.support import CONVNET, capture

SCRIPTS = sorted(Path(standalone_script("")).glob("*.py"))


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "_MEIPASS", str(tmp_path / "_internal"), raising=False)
    return sys._MEIPASS


@pytest.mark.parametrize("own", [None, "/opt/mine"])
def test_the_installed_app_hands_on_the_users_own_variables(bundle, monkeypatch, own):
    monkeypatch.delenv("LD_LIBRARY_PATH_ORIG", raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", bundle)
    monkeypatch.setenv("QT_PLUGIN_PATH", f"{bundle}/PySide6/Qt/plugins")
    monkeypatch.setenv("QML2_IMPORT_PATH", os.pathsep.join([f"{bundle}/qml", "/my/qml"]))
    monkeypatch.setenv("_PYI_APPLICATION_HOME_DIR", bundle)
    if own:
        monkeypatch.setenv("LD_LIBRARY_PATH_ORIG", own)
        monkeypatch.setenv("QT_PLUGIN_PATH_ORIG", own)
    environment = user_environment()
    assert (environment.get("LD_LIBRARY_PATH"), environment.get("QT_PLUGIN_PATH")) == (own, own)
    assert environment["QML2_IMPORT_PATH"] == "/my/qml"
    assert environment["PATH"] == os.environ["PATH"]
    assert not any(bundle in value for value in environment.values())


def test_a_pip_install_changes_nothing(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/opt/mine")
    assert user_environment() == dict(os.environ)


def test_the_installed_app_asks_for_a_python(bundle, capsys):
    assert capture(CONVNET / "model.pte") == 4
    assert "--python" in capsys.readouterr().err


@pytest.fixture
def bare_python(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "my env"], check=True)
    return "my env"


def test_an_environment_is_named_by_its_folder_and_never_resolved(bare_python, tmp_path):
    assert Path(find_python(bare_python)).parents[1] == tmp_path / bare_python


@pytest.mark.parametrize("model", [CONVNET / "model.pte", f"{CONVNET.parent}/models.py:mobilenet"])
@pytest.mark.parametrize(
    ("installed", "expected"),
    [
        ([], "has no torch"),
        (["executorch"], "has no torch"),
        (["torch"], "has no executorch"),
    ],
)
def test_a_missing_package_is_named(bare_python, monkeypatch, capsys, model, installed, expected):
    Path("site").mkdir()
    for name in installed:
        Path("site", f"{name}.py").touch()
    monkeypatch.setenv("PYTHONPATH", "site")
    assert capture(model, "--python", bare_python) == 4
    assert expected in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_the_scripts_stand_alone_on_python_3_10(script):
    nodes = list(ast.walk(ast.parse(script.read_text(), feature_version=(3, 10))))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    outside = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    if script.name.startswith("hub_"):  # Only a Hugging Face model needs transformers and what comes with it.
        outside -= {"transformers", "huggingface_hub", "tqdm", "PIL"}
    assert outside <= {"torch", "torchao", "executorch", "numpy", *(each.stem for each in SCRIPTS)}
