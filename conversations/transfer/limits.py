"""How much an import takes. docs/limits.md states these."""

UPLOAD_BYTES = 2_000_000_000
# Of files in one part of an archive. The rest of an upload is left for its chats.
PART_BYTES = 1_500_000_000
UNPACKED_BYTES = 8_000_000_000
# Chats pack to about a tenth. A small zip may pass this ratio, up to the allowance.
UNPACKED_RATIO = 100
UNPACKED_ALLOWANCE = 200_000_000
# Read whole, at some 150 bytes for each file that it lists.
ZIP_INDEX_BYTES = 20_000_000
CHATS = 200_000
CHAT_CHARACTERS = 100_000_000
CHAT_VALUES = 3_000_000
NESTING = 100
LISTED_OMISSIONS = 50_000
