"""Towns, regions, countries and time zones, found offline. NOTICE.md credits the data."""
