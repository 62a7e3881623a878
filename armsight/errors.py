"""The one exception that users are meant to read."""


class ArmsightError(Exception):
    """Bad input or an impossible request. The message names the file, the cause and the remedy."""
