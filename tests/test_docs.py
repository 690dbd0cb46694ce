"""The manual's `sh` commands and Python examples run as written. `bash` blocks are not run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from etstudio.cli import main
from tests.ranking_support import capture
from tests.support import files

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = [
    pytest.param(line, id=f"{page.stem}: {line[:60]}")
    for page in PAGES
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    for line in block.replace("\\\n", " ").splitlines()
    if line.startswith("etstudio ")
]


@pytest.fixture
def folder(tmp_path):
    """The files that the manual's examples name."""
    for side, case in (("", "convnet_xnnpack"), ("before", "convnet_portable"), ("after", "convnet_xnnpack")):
        (tmp_path / side).mkdir(exist_ok=True)
        for path in files(case):
            shutil.copy(path, tmp_path / side)
    return tmp_path


@pytest.mark.skipif(
    sys.platform != "linux", reason="only on Linux does a missing display stand in for a window"
)
@pytest.mark.parametrize("command", COMMANDS)
def test_command(folder, command):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    environment["ETSTUDIO_SETTINGS"] = str(folder / "settings.ini")
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="the recipe is for bash")
@pytest.mark.parametrize(("threads", "code"), [(1, 1), (4, 0)])
def test_the_ci_recipe_gates_on_time_only_with_one_set_up(tmp_path, threads, code):
    recipe = (ROOT / "docs/ci.md").read_text(encoding="utf-8")
    gate = re.search(r"name: Gate\n.*?run: \|\n(.*?)\n +- name", recipe, re.DOTALL)[1]
    gate = gate.replace("--max-size-growth 5%", "--max-size-growth 500%")  # The slower model is larger too.
    (tmp_path / "baseline").mkdir()
    for name, case, count in (("baseline/old", "stack_base", 1), ("new", "stack_slow", threads)):
        folder = capture(tmp_path / case, case, threads=count, label=case)
        assert main(["export", str(folder), "--format", "bundle", "-o", f"{tmp_path / name}.etprofile"]) == 0
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["bash", "-ec", gate], cwd=tmp_path, env={"PATH": path, "GITHUB_SHA": "new"})
    comment = (tmp_path / "comment.md").read_text(encoding="utf-8").replace("\\", "")
    assert done.returncode == code
    assert comment.startswith("# stack_base (A) against stack_slow (B)")
    assert ("differ in threads" in comment) == (threads > 1)


def test_python_example_needs_neither_qt_nor_torch(folder):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.DOTALL)
    example += "import sys; assert not {'PySide6', 'torch'} & set(sys.modules)"
    printed = subprocess.run(
        [sys.executable, "-c", example], cwd=folder, check=True, capture_output=True, text=True
    )
    assert printed.stdout.split()[:2] + printed.stdout.split()[-1:] == ["body", "convolution", "faster"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    ("made_by", "page"), [(r"(?:Notice\(|NOTICE_CODE = )", "warnings.md"), (r"Finding\(", "hot-spots.md")]
)
def test_every_code_is_listed_once(made_by, page):
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("etstudio/**/*.py"))
    codes = set(re.findall(rf'{made_by}\s*"([a-z-]+)"', source))
    listed = re.findall(
        r"^\| `([a-z-]+)` \|", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.MULTILINE
    )
    assert sorted(listed) == sorted(codes)
