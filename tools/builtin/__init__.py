"""The tools that come with Callboard. The registry loads each module and package here."""
