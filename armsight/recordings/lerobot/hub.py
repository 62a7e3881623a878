"""Data sets on the Hugging Face hub, which are named `hf://OWNER/NAME`, or `hf://OWNER/NAME@REVISION`."""

import re
from functools import cache
from pathlib import Path

from armsight.errors import ArmsightError

_ADDRESS = re.compile(r"hf:/+(?:datasets/)?(?P<name>[\w.-]+/[\w.-]+)(?:@(?P<revision>.+))?")
"""A `Path` keeps only one of the two slashes."""
_WANTED = ["meta/*", "data/*", "videos/*"]


def hub_name(path: Path) -> str | None:
    """Give the `OWNER/NAME` of a data set on the hub, or None for any other path."""
    match = _ADDRESS.fullmatch(path.as_posix())
    return match and match["name"]


@cache
def local_path(path: Path) -> Path:
    """Download a data set of the hub into the hub's own cache, and give its folder. Other paths stay as they are."""
    if not path.as_posix().startswith("hf:/"):
        return path
    match = _ADDRESS.fullmatch(path.as_posix())
    if match is None:
        raise ArmsightError("A data set on the Hugging Face hub is written as hf://OWNER/NAME.")
    from huggingface_hub import snapshot_download

    name = match["name"]
    try:
        return Path(snapshot_download(name, repo_type="dataset", revision=match["revision"], allow_patterns=_WANTED))
    except Exception as error:  # The hub's errors and those of its HTTP client have no common type.
        raise ArmsightError(
            f"hf://{name} could not be downloaded ({type(error).__name__}). Check its name and the network. "
            "For a private data set, log in with `hf auth login`."
        ) from error
