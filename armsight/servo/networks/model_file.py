"""Reading a trained model's file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from armsight.errors import ArmsightError
from armsight.storage import MAX_ARCHIVE_BYTES, unpack

Model = TypeVar("Model")


def load_model(path: Path, kind: str, version: int, build: Callable[[dict[str, Any]], Model]) -> Model:
    """Read a model's archive and `build` the model from it, or raise an `ArmsightError` that names the file."""
    if not path.is_file() or path.stat().st_size > MAX_ARCHIVE_BYTES:
        raise ArmsightError(f"{path} is no {kind}'s file. Give one that `armsight servo train` wrote.")
    stored = unpack(path.read_bytes(), kind, version, path)
    try:
        return build(stored)
    except (KeyError, TypeError, ValueError) as error:
        raise ArmsightError(f"{path} is damaged. Restore it from a copy, or train it anew.") from error
