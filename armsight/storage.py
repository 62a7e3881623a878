"""Atomic writing, and versioned archives of settings and arrays that never involve pickle."""

import io
import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from armsight.errors import ArmsightError

MAX_ARCHIVE_BYTES = 2**30


def _sibling(path: Path, purpose: str) -> Path:
    return path.with_name(f".{path.name}.{purpose}-{uuid.uuid4().hex[:8]}")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Readers see the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _sibling(path, "draft")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_vacant(folder: Path, marker: str, replace: bool) -> None:
    """Refuse a folder with content, unless asked to replace it and `marker` shows that it is one of ours."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / marker).exists():
        raise ArmsightError(f"{folder} exists and has no {marker}, so it is never replaced. Choose another --out.")
    if not replace:
        raise ArmsightError(f"{folder} exists already. Choose another --out, or pass --replace.")


@contextmanager
def new_folder(folder: Path, marker: str, replace: bool = False) -> Iterator[Path]:
    """Yield a draft that takes the place of `folder` only if the block ends well."""
    check_vacant(folder, marker, replace)
    folder = folder.resolve()
    draft, old = _sibling(folder, "draft"), _sibling(folder, "old")
    draft.mkdir(parents=True)
    try:
        yield draft
        check_vacant(folder, marker, replace)
        if folder.exists():
            folder.rename(old)
        draft.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def pack(kind: str, version: int, content: Mapping[str, Any]) -> bytes:
    """Store nested JSON values and NumPy arrays as an .npz archive."""
    arrays: dict[str, Any] = {}

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"cannot store a {type(value).__name__}")
        arrays[name := f"array{len(arrays)}"] = value
        return {"$array": name}

    header = json.dumps({"kind": kind, "version": version, "content": content}, default=refer)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, header=np.frombuffer(header.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def unpack(data: bytes, kind: str, version: int, source: object) -> dict[str, Any]:
    """The inverse of `pack`, with tuples as lists. `source` names the data in errors."""
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_ARCHIVE_BYTES:
                raise ValueError("it unpacks to more than 1 GiB")
            header = json.loads(
                archive["header"].tobytes(),
                object_hook=lambda item: archive[item["$array"]] if item.keys() == {"$array"} else item,
            )
        found_kind, found_version, content = header["kind"], int(header["version"]), dict(header["content"])
    except (ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ArmsightError(
            f"{source} is damaged, or is no {kind}. Restore it from a copy, or make it anew."
        ) from error
    if found_kind != kind:
        raise ArmsightError(f"{source} holds a {found_kind}, but a {kind} is needed here.")
    if found_version > version:
        raise ArmsightError(
            f"{source} has format version {found_version}, but this Armsight reads up to {version}. Upgrade Armsight."
        )
    return content
