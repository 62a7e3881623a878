"""Writing that loses nothing, and versioned archives of settings and arrays that never involve pickle."""

import filecmp
import io
import json
import logging
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from armsight.errors import ArmsightError, OutputExistsError, option
from armsight.interrupts import deferred_signals
from armsight.ownership import MANIFEST, digests, manifest_text, own_files, read_manifest

MAX_ARCHIVE_BYTES = 2**30


def draft_beside(path: Path) -> Path:
    """Make up a hidden name beside `path`, to write under until the content is whole."""
    return path.with_name(f".{path.name}.draft-{uuid.uuid4().hex[:8]}")


def write_atomically(path: Path, content: bytes | str) -> None:
    """Write a file so that readers see the old one or the whole new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(path)
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def free_name(path: Path, word: str) -> Path:
    """Find the first of `NAME.WORD.EXT`, `NAME.WORD-2.EXT` and so on that is not taken."""
    words = (word if number == 1 else f"{word}-{number}" for number in count(1))
    paths = (path.with_name(f"{path.stem}.{each}{path.suffix}") for each in words)
    return next(each for each in paths if not os.path.lexists(each))


def check_output(path: Path, replace: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse to write over a file unless asked to, and over one that is an input, or lies in one, even then."""
    if not path.exists():
        return
    if path.is_dir():
        raise ArmsightError(f"{path} is a folder. Give the name of a file.")
    places = (path, *path.resolve().parents)
    if any(source and source.exists() and any(map(source.samefile, places)) for source in inputs):
        raise ArmsightError(f"{path} is one of the inputs, which are never replaced. Choose another name.")
    if not replace:
        raise OutputExistsError(f"{path} exists already. Choose another name, or pass {option('replace', True)}.", path)


def check_vacant(folder: Path, marker: str, replace: bool) -> None:
    """Refuse a folder with content, unless asked to replace it and `marker` shows that it is one of ours."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / marker).exists():
        raise ArmsightError(
            f"{folder} exists and has no {marker}, so it is never replaced. Choose another {option('out')}."
        )
    if not replace:
        raise OutputExistsError(
            f"{folder} exists already. Choose another {option('out')}, or pass {option('replace', True)}.", folder
        )


@contextmanager
def new_folder(folder: Path, marker: str, replace: bool = False) -> Iterator[Path]:
    """Yield a draft whose files take the place of those that Armsight wrote in `folder`, if the block ends well.

    The user's files stay. One that is in the way of a new file is renamed to `NAME.kept.EXT`.
    """
    check_vacant(folder, marker, replace)
    with changed_folder(folder, prune=True) as draft:
        yield draft
        check_vacant(folder, marker, replace)


@contextmanager
def changed_folder(folder: Path, prune: bool = False) -> Iterator[Path]:
    """Yield a draft whose files move into `folder` if the block ends well. `prune` deletes Armsight's other files."""
    folder = folder.resolve()
    draft = draft_beside(folder)
    draft.mkdir(parents=True)
    try:
        yield draft
        with deferred_signals():
            _move_in(draft, folder, prune)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def note_written(folder: Path, names: Collection[str], finished: bool = True) -> None:
    """Add files that are written in place to the folder's manifest. Unfinished ones may still come, or change."""
    others = {name: digest for name, digest in read_manifest(folder).items() if name not in names}
    added = digests(folder, names) if finished else dict.fromkeys(names)
    write_atomically(folder / MANIFEST, manifest_text(others | added))


def write_into(folder: Path, name: str, content: bytes | str) -> None:
    """Write one file of a folder of Armsight's. If the user has a file of that name, it is kept under another."""
    with deferred_signals():
        if os.path.lexists(folder / name) and name not in own_files(folder):
            _set_aside(folder / name)
        write_atomically(folder / name, content)
        note_written(folder, [name])


def disown(folder: Path, inputs: Iterable[Path | None]) -> None:
    """Make those inputs that Armsight wrote into the folder the user's, so that replacing the folder keeps them."""
    listed = read_manifest(folder)
    spared = {path.resolve() for path in inputs if path}
    remaining = {name: digest for name, digest in listed.items() if folder.resolve() / name not in spared}
    if remaining != listed:
        write_atomically(folder / MANIFEST, manifest_text(remaining))


def _move_in(draft: Path, folder: Path, prune: bool) -> None:
    names = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path != draft / MANIFEST)
    written = digests(draft, names)
    earlier = own_files(folder)
    write_atomically(draft / MANIFEST, manifest_text(written if prune else digests(folder, earlier) | written))
    if not folder.exists():
        draft.rename(folder)
        return
    for name in (*names, MANIFEST):
        source = draft / name
        target = folder / name
        if name not in earlier and target.name != MANIFEST:
            _make_way(source, target)
        if source.is_dir():
            target.mkdir(exist_ok=True)
        else:
            source.replace(target)
    for name in earlier - written.keys() if prune else ():
        (folder / name).unlink()
        with suppress(OSError):
            os.removedirs((folder / name).parent)


def _make_way(source: Path, target: Path) -> None:
    """Rename what the user has at `target`, unless `source` can take its place without loss."""
    if not os.path.lexists(target):
        return
    is_same = (source.is_dir() and target.is_dir()) or (target.is_file() and filecmp.cmp(source, target, shallow=False))
    if target.is_symlink() or not is_same:
        _set_aside(target)


def _set_aside(path: Path) -> None:
    kept = path.rename(free_name(path, "kept"))
    logging.getLogger(__name__).warning(f"note: {path} may hold work of yours, so it is kept as {kept.name}.")


def check_format_version(source: object, found: float, newest: int) -> None:
    """Refuse a file that a later Armsight wrote.

    Args:
        source: Names the file in the message.
        found: The file's format version.
        newest: The newest version that the caller reads.
    """
    if found > newest:
        raise ArmsightError(
            f"{source} has format version {found:g}, but this Armsight reads up to {newest}. Upgrade Armsight."
        )


def pack(kind: str, version: int, content: Mapping[str, Any]) -> bytes:
    """Store nested JSON values and NumPy arrays as an .npz archive."""
    arrays: dict[str, Any] = {}

    def refer(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"cannot store a {type(value).__name__}")
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"$array": name}

    header = json.dumps({"kind": kind, "version": version, "content": content}, default=refer)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, header=np.frombuffer(header.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def unpack(data: bytes, kind: str, version: int, source: object) -> dict[str, Any]:
    """Read what `pack` stored, with tuples as lists. `version` is the newest known; `source` is for messages."""
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_ARCHIVE_BYTES:
                raise ValueError("it unpacks to more than 1 GiB")
            header = json.loads(
                archive["header"].tobytes(),
                object_hook=lambda item: archive[item["$array"]] if item.keys() == {"$array"} else item,
            )
        found_kind = header["kind"]
        found_version = int(header["version"])
        content = dict(header["content"])
    except (ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ArmsightError(
            f"{source} is damaged, or is no {kind}. Restore it from a copy, or make it anew."
        ) from error
    if found_kind != kind:
        raise ArmsightError(f"{source} holds a {found_kind}, but a {kind} is needed here.")
    check_format_version(source, found_version, version)
    return content
