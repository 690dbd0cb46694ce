"""The JSON of a report and of a diff. Fields and values may be added, but never renamed or removed."""
