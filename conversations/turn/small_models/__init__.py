"""The extra care that a small model gets, from its choice to call to the values it writes."""
