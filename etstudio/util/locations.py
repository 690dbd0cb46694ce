"""Where the data that ships with etstudio lies."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def data_path(*parts: str) -> Path:
    """A file under ui/, resources/ or docs/, in a wheel, the frozen app or a checkout."""
    packed = _PACKAGE / "data"
    return (packed if packed.is_dir() else _PACKAGE.parent).joinpath(*parts)
