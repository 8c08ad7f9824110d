"""Sizes past which input is refused, all well above real use. docs/limits.md lists them."""

MAX_DIMENSIONS = 256
MAX_CONDITIONS = 100_000
MAX_RULE_ENTRIES = 10_000
MAX_READINGS = 1_024
MAX_TEXT_CHARS = 1_024
MAX_ITEMS_PER_REQUEST = 1_000_000
MAX_TAGS_PER_REQUEST = 256
MAX_JSON_LINE_BYTES = 4 * 2**20
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_PLACES_PER_USER = 1_024
MAX_ITEMS_PER_SKIP = 1_024
MAX_COLUMNS = 4_096
MAX_LINE_BYTES = 2**20
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_PACKING_RATIO = 100  # for what unpacks to more than the next
UNPACKED_FREELY_BYTES = 128 * 2**20

# Not refusals: a user's state is built from their latest events, which bounds the cost of a call.
STATE_EVENTS = 2_048
LIVE_SKIPS = 1_024
MAX_REMEMBERED_READING_CHARS = 4_096
MAX_STREAM_USERS = 10_000
