"""Callboard on inputs of unusual size, through the real server."""
