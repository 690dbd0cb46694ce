"""The names that profiles go by."""

from pathlib import Path

from etstudio.model.inputs import PROFILE_KINDS
from etstudio.model.profile import Profile
from etstudio.readers.manifest import Revision, manifest_of

_COMMIT_DIGITS = 7


def short_commit(revision: Revision) -> str:
    """With a + if the tree had changes that were not committed."""
    return revision.commit[:_COMMIT_DIGITS] + "+" * (revision.is_clean is False)


def label_of(profile: Profile) -> str:
    """Its capture's; "" if it has none."""
    manifest = manifest_of(profile)
    return manifest.label if manifest else ""


def pair_labels(a: Profile, b: Profile) -> tuple[str, str]:
    """Their labels, with their commits if those alone differ; or else the part of their paths that does."""
    labels, places = (label_of(a), label_of(b)), _differing_names(a, b)
    if labels[0] != labels[1]:
        return labels[0] or places[0], labels[1] or places[1]
    commits = _commit(a), _commit(b)
    if all(commits) and commits[0] != commits[1]:
        return f"{labels[0]} {commits[0]}".strip(), f"{labels[1]} {commits[1]}".strip()
    return places


def leading_path(profile: Profile) -> Path:
    """The bundle or the dump, or else the record or the program."""
    files = [profile.bundle] if profile.bundle else profile.dumps or profile.files
    return max(files, key=lambda file: file.kind in PROFILE_KINDS).path.absolute()


def _commit(profile: Profile) -> str:
    manifest = manifest_of(profile)
    return short_commit(manifest.revision) if manifest and manifest.revision else ""


def _differing_names(a: Profile, b: Profile) -> tuple[str, str]:
    # A bundle stands for a folder.
    x, y = (leading_path(own).with_suffix("") / "_" if own.bundle else leading_path(own) for own in (a, b))
    pairs = zip(reversed(x.parent.parts), reversed(y.parent.parts), strict=False)
    return next((pair for pair in pairs if pair[0] != pair[1]), (leading_path(a).name, leading_path(b).name))
