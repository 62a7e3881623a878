"""The limits that the API states."""

MAX_MESSAGE_BYTES = 32 * 2**20
MAX_IMAGE_PIXELS = 4096 * 2160
MAX_STREAMS = 1024
MAX_INTERPRET_STREAMS = 8
DEFAULT_PAGE_SIZE = 100
MAX_PAGE_SIZE = 1000
MAX_NAMES = 1000
"""Predicates in one filter, and joints in one reading."""
MAX_CLOCK_SKEW_S = 2.0
"""How far the time of a reported joint reading may be from the server's clock."""
