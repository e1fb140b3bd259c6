"""Reading a file, in a process of its own. Nothing here imports Django."""
