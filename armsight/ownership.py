"""Which files of a folder Armsight wrote, and so may delete.

A folder's manifest lists them with their digests. A file that is not listed, or that was changed since, is the user's.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

MANIFEST = ".armsight-files.json"
FORMAT_VERSION = 1

_STATION = ("station.json", "station.npz", "report.html", "calibration.png")
_RUN = (
    "run.json",
    "scene.npz",
    "postures.csv",
    "predicates.jsonl",
    "faults.jsonl",
    "frames.bin",
    "contours.bin",
    "annotated.mp4",
    "receipt.json",
)
_WITHOUT_MANIFEST = {
    "station.json": _STATION,
    "run.json": _RUN,
    "pick.json": ("pick.json", "pick.mp4"),
    "batch.json": ("batch.json", "summary.csv"),
    "demo.json": ("demo.json", *(f"station/{name}" for name in _STATION), *(f"run/{name}" for name in _RUN)),
}
"""What version 0.1.0, which kept no manifest, wrote beside each marker. Files that people edit are left out."""

Digests = dict[str, str | None]
"""For each file's path within the folder, its SHA-256, or None while it is still being written."""


def read_manifest(folder: Path) -> Digests:
    """List the files that Armsight wrote into a folder. A damaged or newer manifest lists none."""
    if not (folder / MANIFEST).exists():
        marked = (names for marker, names in _WITHOUT_MANIFEST.items() if (folder / marker).exists())
        return dict.fromkeys(next(marked, ()))
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        return dict(stored["files"].items()) if stored["version"] <= FORMAT_VERSION else {}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}


def manifest_text(files: Digests) -> str:
    """Format the content of a manifest file."""
    return json.dumps({"version": FORMAT_VERSION, "files": files}, indent=2, sort_keys=True) + "\n"


def digests(folder: Path, names: Iterable[str]) -> Digests:
    """Hash each of the named files that is a plain file within the folder, and not reached through a link."""
    found: Digests = {}
    for name in names:
        path = folder.resolve() / name
        if path.is_file() and path.resolve() == path and path.is_relative_to(folder.resolve()):
            with path.open("rb") as file:
                found[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def own_files(folder: Path) -> set[str]:
    """List the files of a folder that are still as Armsight wrote them."""
    listed = read_manifest(folder)
    return {name for name, digest in digests(folder, listed).items() if listed[name] in (digest, None)}
