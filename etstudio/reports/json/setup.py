"""The JSON of a capture's set-up."""

from etstudio.readers.manifest import Manifest
from etstudio.reports.json.fields import Document


def setup_document(manifest: Manifest | None) -> Document | None:
    if manifest is None:
        return None
    revision, processor = manifest.revision, manifest.processor
    return {
        "label": manifest.label or None,
        "commit": revision and revision.commit,
        "committed": (revision and revision.committed) or None,
        "is_clean": revision and revision.is_clean,
        "processor": processor and processor.name,
        "features": processor and processor.features,
        "device": manifest.device,
        "threads": manifest.threads,
        "inputs": manifest.inputs,
        "runtime": manifest.runtime or None,
        "versions": manifest.versions,
        "created": manifest.created or None,
    }
