"""The colours of the window and of exported pictures, safe for colour blindness (after Okabe and Ito)."""

from dataclasses import dataclass
from functools import lru_cache

from etstudio.analysis.timing import CPU_OPERATORS, OVERHEAD
from etstudio.model.profile import CPU


@dataclass(frozen=True)
class Colours:
    window: str  # around the views
    canvas: str  # behind a view
    raised: str  # boxes and headings on the canvas
    border: str
    text: str
    muted: str  # second-rank text
    accent: str  # the selection
    accent_wash: str  # behind selected rows
    warning: str
    slower: str
    faster: str
    heat: tuple[str, ...]  # cold to hot; `text` is legible on each
    tint: float  # how much of a backend's colour makes it stand out from the canvas


LIGHT = Colours(
    window="#f1f3f5", canvas="#ffffff", raised="#f5f6f8", border="#ccd1d9", text="#1b1f24", muted="#5d6672",
    accent="#0b62d6", accent_wash="#dceafd", warning="#9a5b00", slower="#c2410c", faster="#0369a1",
    heat=("#fdf8ee", "#fee9b8", "#fdc87a", "#fa9d55", "#f2703f"), tint=0.34,
)  # fmt: skip
DARK = Colours(
    window="#1b1e23", canvas="#121418", raised="#22262d", border="#3c434e", text="#e8ebef", muted="#9ba5b2",
    accent="#62a8ff", accent_wash="#1b3252", warning="#f0b849", slower="#fb923c", faster="#56b4e9",
    heat=("#2a2a2d", "#4d3a29", "#7a4a21", "#a84f1a", "#cf4413"), tint=0.52,
)  # fmt: skip

# By title, so that the window starts without importing any backend.
_BACKENDS = {
    "XNNPACK": "#1fa588",
    "Core ML": "#b479c9",
    "Vulkan": "#cc79a7",
    "QNN": "#8a86e0",
    "Ethos-U": "#3fa3dc",
    CPU: "#d99a2b",
    CPU_OPERATORS: "#d99a2b",
    OVERHEAD: "#8d96a3",
}
_OTHER_BACKEND = "#6f9bd1"
SERIES = ("#3fa3dc", "#d99a2b", "#1fa588", "#cc79a7", "#8a86e0", "#d5703a", "#a3a635", "#8d96a3")


def backend_colour(title: str) -> str:
    """For a backend's title or a share of the summary bar; the same in light and dark."""
    return _BACKENDS.get(title, _OTHER_BACKEND)


@lru_cache(maxsize=4096)  # Frames ask for the same few again and again.
def mix(first: str, second: str, weight: float) -> str:
    """`first` at weight 0, `second` at 1."""
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * weight) for a, b in pairs).hex()


def heat_colour(colours: Colours, fraction: float) -> str:
    """For a time as a fraction of the hottest one."""
    position = min(max(fraction, 0.0), 1.0) * (len(colours.heat) - 1)
    step = min(int(position), len(colours.heat) - 2)
    return mix(colours.heat[step], colours.heat[step + 1], position - step)


def change_colour(colours: Colours, fraction: float) -> str:
    """For a change as a fraction of the largest one, from -1 (faster) to 1 (slower)."""
    return mix(
        colours.raised, colours.slower if fraction > 0 else colours.faster, 0.6 * min(abs(fraction), 1.0)
    )
