"""How much of a file Callboard takes."""

from datetime import timedelta

FILE_BYTES = 50_000_000
CHARACTERS = 10_000_000
PAGES = 3000
PIXELS = 110_000_000
UNPACKED_BYTES = 100_000_000
FILES_PER_MESSAGE = 20
DRAFT_AGE = timedelta(days=7)

# Of the processes that read files.
READERS = 3
SECONDS = 120
MEMORY_BYTES = 1_500_000_000
