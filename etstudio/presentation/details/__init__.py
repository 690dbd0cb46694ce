"""All that is known about the selection, as titled lists of facts."""

from etstudio.presentation.details.describing import details_of
from etstudio.presentation.details.facts import Details, Reference

__all__ = ["Details", "Reference", "details_of"]
