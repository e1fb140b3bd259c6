"""The call log: its list, one call's page, the export and Replay."""
