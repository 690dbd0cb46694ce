"""Short names for the open profiles."""

from collections.abc import Mapping

from etstudio.analysis.profile_labels import label_of, leading_path, pair_labels
from etstudio.gui.opening.additions import main_kinds
from etstudio.gui.opening.requests import Loaded, demo_source
from etstudio.model.sides import Side
from etstudio.presentation.setup import setup_figures


def side_titles(sides: Mapping[Side, Loaded]) -> dict[Side, str]:
    profiles = {side: loaded.profile for side, loaded in sides.items()}
    titles = {side: label_of(own) or "/".join(leading_path(own).parts[-2:]) for side, own in profiles.items()}
    if len(profiles) == 2:
        titles["a"], titles["b"] = pair_labels(profiles["a"], profiles["b"])
    for side, loaded in sides.items():
        if loaded.source == demo_source():
            titles[side] = "Demo"
        if loaded.is_outdated:
            titles[side] += " (before)"
    return titles


def side_details(loaded: Loaded) -> str:
    """Its files and its set-up, a line each."""
    profile = loaded.profile
    files = (
        [profile.bundle]
        if profile.bundle
        else [own for own in profile.files if main_kinds([own]) or own.named]
    )
    return "\n".join([*(str(file.path) for file in files), *map(": ".join, setup_figures(profile))])
