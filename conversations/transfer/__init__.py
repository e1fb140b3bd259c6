"""Bringing data in and taking it out: imports, exports, snapshots and leaving."""
