"""The dashboard: `figures` counts, `charts` places the marks, and `page` shows both."""
