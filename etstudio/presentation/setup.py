"""How a capture was made, in words: what a reader needs to trust its times."""

from collections.abc import Sequence
from datetime import UTC, datetime

from etstudio.model.profile import Profile
from etstudio.presentation.columns import Column
from etstudio.readers.manifest import Manifest, Revision, manifest_of
from etstudio.util.units import UNKNOWN, first_few

_TREE_STATES = {True: "", False: ", with uncommitted changes", None: ", perhaps with uncommitted changes"}
_LONGEST = 160
_AFFINITY = "cpu_affinity"


def setup_figures(profile: Profile) -> list[tuple[str, str]]:
    """Titles and texts. Only a capture's manifest records any."""
    manifest = manifest_of(profile)
    return manifest_figures(manifest) if manifest else []


def manifest_figures(manifest: Manifest) -> list[tuple[str, str]]:
    processor, device, version = manifest.processor, manifest.device, manifest.versions.get("executorch")
    facts = (
        f"{value} cores" if key == "cores" else value for key, value in device.items() if key != _AFFINITY
    )
    figures = {
        "Label": manifest.label,
        "Commit": _commit_text(manifest.revision) if manifest.revision else "",
        "Processor": processor.name if processor else "",
        "Features": " ".join(processor.features or ()) if processor else "",
        "Device": ", ".join(facts),
        "Threads": str(manifest.threads or "the runtime's choice") if manifest.dumps else "",
        "Pinned cores": device.get(_AFFINITY, ""),
        "Inputs": first_few(manifest.inputs, 4) if manifest.inputs else "",
        "Runtime": manifest.runtime
        or (f"ExecuTorch {version}" if version else manifest.versions.get("runner", "")),
        "Captured": date_text(manifest.created),
    }
    return [
        (title, text[:_LONGEST] + "…" * (len(text) > _LONGEST)) for title, text in figures.items() if text
    ]


def setup_columns(profiles: Sequence[Profile], titles: Sequence[str]) -> list[Column]:
    """A row for each fact, and a column for each profile. Empty if none is a capture."""
    figures = [dict(setup_figures(profile)) for profile in profiles]
    facts = list(dict.fromkeys(title for own in sorted(figures, key=len, reverse=True) for title in own))
    columns = (
        Column(title, [own.get(fact, UNKNOWN) for fact in facts])
        for title, own in zip(titles, figures, strict=True)
    )
    return [Column("", facts), *columns] if facts else []


def date_text(written: str) -> str:
    try:
        date = datetime.fromisoformat(written)
        return date.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC") if date.tzinfo else written
    except (ValueError, OverflowError):
        return written


def _commit_text(revision: Revision) -> str:
    return revision.commit[:12] + _TREE_STATES[revision.is_clean]
