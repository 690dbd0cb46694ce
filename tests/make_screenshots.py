"""Remakes the manual's pictures in docs/images, from the demo and the fixtures. It needs no display."""

import os
import tempfile
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from PySide6.QtCore import QBuffer, qInstallMessageHandler

from etstudio.gui.opening.requests import OpenRequest, Source, demo_source
from etstudio.gui.shell.app import Application
from etstudio.gui.shell.main_window import MainWindow
from tests.gui.driving import wait_until
from tests.support import PROGRAM, RECORD, files

IMAGES = Path(__file__).parents[1] / "docs" / "images"
WHOLE_PX = (1440, 900)


class Picture(NamedTuple):
    cases: tuple[str, ...] = ()  # A and B, or more to rank; the demo if none
    tabs: tuple[str, ...] = ()
    is_alone: bool = False  # only the last tab's view, and not the window
    size_px: tuple[int, int] = WHOLE_PX
    theme: str = "light"
    names: tuple[str, ...] = ()  # of each case's files; all by default


PICTURES = {
    "window": Picture(),
    "hot-spots": Picture((), ("Modules", "Source", "Latency"), theme="dark"),
    "comparing": Picture(("stack_base", "stack_slow"), ("Verdict",)),
    "ranking": Picture(("convnet_portable", "convnet_xnnpack", "convnet_fp16")),
    "history": Picture(("history",), names=(".",)),
    "graph": Picture(("llama_xnnpack",), ("Graph",), True, (900, 640)),
    "side-by-side": Picture((), ("Side by side",), True, (620, 560)),
    "timeline": Picture(("llm_8da4w",), ("Timeline",), True, (1200, 220)),
    "program": Picture(("llm_8da4w",), names=(PROGRAM, RECORD)),
    "generation": Picture(("llm_8da4w",), ("Generation",), True, (1200, 240)),
    "roofline": Picture(("mobilenet_xnnpack",), ("Roofline",), True, (760, 460)),
    "memory": Picture(("llm_8da4w",), ("Memory",), True, (1000, 620)),
    "accuracy": Picture(
        ("accuracy_culprit/fp32", "accuracy_culprit/int8_portable"), ("Tensors",), True, (1000, 620)
    ),
}


def take(picture: Picture) -> Image.Image:
    os.environ["ETSTUDIO_THEME"] = picture.theme
    window = MainWindow(is_interactive=False)
    window.resize(*WHOLE_PX)
    shown = [window, *map(window.raise_tab, picture.tabs)][-1 if picture.is_alone else 0]
    shown.setFixedSize(*picture.size_px)  # Before the profile comes, which each view fits to its size.
    window.show()
    sources = [Source(tuple(files(case, *picture.names))) for case in picture.cases] or [demo_source()]
    if len(sources) > 2:
        sources = [Source(tuple(source.paths[0].parent for source in sources))]
    window.opener.open(OpenRequest(*sources))
    wait_until(window.is_drawn)
    assert window.state.profile, "the files did not open"
    for tab in picture.tabs:  # A comparison brings tabs of its own.
        window.raise_tab(tab)
    wait_until(window.is_drawn)
    png = QBuffer()
    shown.grab().save(png, "PNG")
    window.close()
    return Image.open(BytesIO(png.data().data())).convert("RGB")


def main() -> None:
    qInstallMessageHandler(lambda *_: None)  # The offscreen platform warns of every window.
    application = Application("offscreen")
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ETSTUDIO_SETTINGS"] = str(Path(folder, "settings.ini"))
        for name, picture in PICTURES.items():
            target = IMAGES / f"{name}.png"
            take(picture).quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(target, optimize=True)
            print(f"{target.name}: {target.stat().st_size // 1024} KiB")
    application.quit()


if __name__ == "__main__":
    main()
