"""Sizes past which input is refused. Each is far above what a real chat needs."""

DOCUMENT_BYTES = 1 << 20
"""A request, or one line of a file."""

HEADING_BYTES = 16 << 20
"""A request too large to serve, but whose id is still read for the error reply."""

TEXT_CHARACTERS = 20_000
"""A message or a candidate."""

CHAT_MESSAGES = 2_000
CHAT_CHARACTERS = 1_000_000
CANDIDATES = 1_000
SUGGESTIONS = 50
NAMES = 100

REVIEW_CHARACTERS = 100_000
SHOPPER_CHARACTERS = 2_000
LISTED_ITEMS = 100
REJECTED_ITEMS = 1_000

KEY_CHARACTERS = 256
"""An id, a label, a name or a field's value."""
