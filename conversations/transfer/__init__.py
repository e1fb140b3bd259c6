"""Bringing data in and taking it out: imports, exports and snapshots."""
