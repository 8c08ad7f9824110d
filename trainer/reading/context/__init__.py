"""From a log's other columns to conditions, and to the spec that reproduces them on a device."""
