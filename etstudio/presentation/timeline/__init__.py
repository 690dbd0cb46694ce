"""A profile's events in rows, for the timeline and the Perfetto export."""
