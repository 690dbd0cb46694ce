"""All that is known about the selection, as titled lists of facts."""

from etstudio.analysis.details.describing import details_of
from etstudio.analysis.details.facts import Details, Reference

__all__ = ["Details", "Reference", "details_of"]
