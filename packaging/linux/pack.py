"""The portable .tar.gz and, where dpkg is installed, the .deb."""

import gzip
import platform
import shutil
import subprocess
import tarfile
from email.utils import formatdate
from pathlib import Path

from common import BUILD, DIST, HERE, ICONS, ROOT, VERSION

APP, LINUX = DIST / "etstudio", HERE / "linux"
MAINTAINER = "The etstudio contributors <etstudio@example.org>"
# strip corrupts the rest, whose dependencies were renamed for their wheels.
SAFE_TO_STRIP = (
    "PySide6/**/libicu*",
    "markupsafe/*.so",
    "msgspec/*.so",
    "numpy/_core/*_tests.*.so",
    "numpy/fft/*.so",
    "numpy/random/*.so",
)


def pack(is_fast: bool) -> list[Path]:
    pythons = [*APP.glob("_internal/libpython*"), *APP.glob("_internal/**/lib-dynload/*.so")]
    others = [path for pattern in SAFE_TO_STRIP for path in (APP / "_internal").glob(pattern)]
    subprocess.run(["strip", "--strip-unneeded", *pythons, *others], check=True)
    subprocess.run(["patchelf", "--remove-rpath", *pythons], check=True)  # It names the build machine.
    for path in APP.rglob("*"):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path == APP / "etstudio" else 0o644)
    portable = DIST / f"etstudio-{VERSION}-linux-{platform.machine()}.tar.gz"
    with tarfile.open(portable, "w:gz", compresslevel=1 if is_fast else 9) as archive:
        archive.add(APP, "etstudio")
    return [portable, _deb(is_fast)] if shutil.which("dpkg-deb") else [portable]


def _deb(is_fast: bool) -> Path:
    root = BUILD / "deb/debian/etstudio"
    shutil.rmtree(BUILD / "deb", ignore_errors=True)
    shutil.copytree(APP, root / "usr/lib/etstudio", symlinks=True)
    changelog = f"etstudio ({VERSION}) stable; urgency=medium\n\n  * Release {VERSION}.\n\n"
    changelog += f" -- {MAINTAINER}  {formatdate(localtime=True)}\n"
    licences = (ROOT / "LICENSE").read_bytes() + b"\n" + (ROOT / "resources/NOTICES.txt").read_bytes()
    shared = {
        "applications/etstudio.desktop": (LINUX / "etstudio.desktop").read_bytes(),
        "mime/packages/etstudio.xml": (LINUX / "mime.xml").read_bytes(),
        "lintian/overrides/etstudio": (LINUX / "lintian-overrides").read_bytes(),
        "icons/hicolor/scalable/apps/etstudio.svg": (ROOT / "resources/icons/etstudio.svg").read_bytes(),
        **{
            f"icons/hicolor/{n}x{n}/apps/etstudio.png": (ICONS / f"{n}.png").read_bytes()
            for n in (16, 32, 48, 128, 256)
        },
        "doc/etstudio/copyright": licences
        + b"\nOn Debian, the GPL and LGPL are in /usr/share/common-licenses.\n",
        "doc/etstudio/changelog.gz": gzip.compress(changelog.encode(), mtime=0),
    }
    for name, content in shared.items():
        (root / "usr/share" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "usr/share" / name).write_bytes(content)
    for folder in ("usr/bin", "DEBIAN"):
        (root / folder).mkdir()
    (root / "usr/bin/etstudio").symlink_to("../lib/etstudio/etstudio")
    architecture = _output("dpkg", "--print-architecture")
    control = (
        (LINUX / "control")
        .read_text()
        .format(
            version=VERSION,
            architecture=architecture,
            maintainer=MAINTAINER,
            libraries=_library_packages(root),
            kibibytes=_output("du", "-sk", root / "usr").split()[0],
        )
    )
    (root / "DEBIAN/control").write_text(control)
    subprocess.run(["chmod", "-R", "go=u,go-w", root], check=True)
    deb = DIST / f"etstudio_{VERSION}_{architecture}.deb"
    compression = ["-Zgzip", "-z1"] if is_fast else ["-Zxz", "-z9"]
    subprocess.run(["dpkg-deb", "--root-owner-group", *compression, "--build", root, deb], check=True)
    return deb


def _library_packages(root: Path) -> str:
    """What the bundled binaries load from the system, with the versions that their symbols need."""
    (root.parent / "control").write_text("Source: etstudio\n\nPackage: etstudio\nArchitecture: any\n")
    libraries = [path for path in root.rglob("*.so*") if not path.is_symlink()]
    folders = [f"-l{folder}" for folder in sorted({path.parent for path in libraries})]
    options = ["-O", "--ignore-missing-info", "--warnings=0", *folders]
    found = _output(
        "dpkg-shlibdeps", *options, root / "usr/lib/etstudio/etstudio", *libraries, cwd=root.parents[1]
    )
    return found.removeprefix("shlibs:Depends=")


def _output(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
