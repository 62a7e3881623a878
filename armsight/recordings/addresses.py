"""Cameras' addresses, which may hold a password anywhere: before the host, in the path or in the query."""

import os
import re

from armsight.errors import ArmsightError

SCHEMES = ("rtsp", "rtsps", "http", "https")
_HOST = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:[0-9]{1,5})?")
_SIGNS_OF_AN_ADDRESS = re.compile(
    r"""
    (^|[^a-z])(rtsp|rstp|rtmp|ht+p)s?([:;]+[/\\]|//)  # A scheme, with the usual slips.
    | \w:[^\\/\s=].*@                                 # user:password@host
    | :[0-9]+/.*[?=]                                  # A port, and then a query.
    | [/?&_;](pwd|pass|passwd|password|token|auth|secret|(api|stream)?_?key)=
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_address(text: str) -> bool:
    """Tell whether a text is no file, and looks like a camera's address, even a mistyped one."""
    return bool(_SIGNS_OF_AN_ADDRESS.search(text)) and not os.path.exists(text)


def refuse_address(text: str) -> None:
    """Refuse a camera's address that was given in the place of something else, without repeating it."""
    if is_address(text):
        raise ArmsightError(
            "An argument looks like a camera's URL. It is not shown, since it may hold a password. Only `serve` and "
            "`record` read a camera: give them its URL in $ARMSIGHT_SOURCE. The other commands read files."
        )


def without_secrets(url: str) -> str:
    """Name a stream by its scheme and host alone, so that the name can be shown."""
    scheme, _, rest = url.partition("://")
    if scheme not in SCHEMES:
        raise ArmsightError(f"A stream's URL must begin with one of {', '.join(f'{s}://' for s in SCHEMES)}.")
    authority = re.split("[/?#]", rest)[0]
    host = authority.rpartition("@")[2]
    if "@" in rest[len(authority) :] or not _HOST.fullmatch(host):  # Where the password ends is anyone's guess.
        return f"the {scheme} stream"
    return f"{scheme}://{host}"
