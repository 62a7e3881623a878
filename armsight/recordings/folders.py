"""Tell what a folder of videos is: several recordings, or the cameras of one."""

from collections.abc import Sequence
from pathlib import Path

from armsight.errors import ArmsightError, option
from armsight.recordings import kinds
from armsight.recordings.camera_names import find_camera

_LEAST_PICTURES = 0.8
"""The share of a folder's files that are pictures if it is a recording. A station or a run has a few among others."""


def recordings_in(folder: Path, cameras: Sequence[str] = ()) -> list[Path]:
    """List the recordings in a folder of recordings. `cameras` is that of `holds_cameras`."""
    return [
        entry
        for entry in _entries(folder)
        if _is_view(entry) or kinds.is_bag(entry) or kinds.is_lerobot(entry) or holds_cameras(entry, cameras)
    ]


def holds_cameras(folder: Path, cameras: Sequence[str] = (), has_log: bool = False) -> bool:
    """Tell whether a folder is one recording, with a video for each camera.

    It is if a video is named after one of `cameras`, or if the joint log is the folder's and not the videos' own.
    `has_log` says that the user named one for the folder.

    Raises:
        ArmsightError: The folder has a joint log, and so have some of its videos.
    """
    views = camera_files(folder)
    if not views or any(kinds.is_bag(entry) or kinds.is_lerobot(entry) for entry in _entries(folder)):
        return False
    if any(find_camera(camera, list(views)) for camera in cameras):
        return True
    log = beside(folder, ".csv")
    if not log.exists() and not (has_log and len(views) > 1):
        return False
    logged = [view for view in views.values() if beside(view, ".csv").exists()]
    if 0 < len(logged) < len(views):
        raise ArmsightError(
            f"{folder} may be one recording by several cameras, since a joint log goes with it, or several recordings, "
            f"since {logged[0].name} has a log of its own. Name its cameras with {option('image')}, or name each video."
        )
    return not logged


def camera_files(folder: Path) -> dict[str, Path]:
    """List a folder's videos and folders of pictures, by their names, with the ending only if that tells two apart."""
    files: dict[str, Path] = {}
    for entry in filter(_is_view, _entries(folder)):
        name = kinds.stem(entry)
        files[entry.name if name in files else name] = entry
    return files


def without_depth(keys: Sequence[str]) -> list[str]:
    """Pass over the cameras that are named as depth streams, unless all are."""
    return [key for key in keys if "depth" not in key.lower()] or list(keys)


def beside(path: Path, ending: str) -> Path:
    """Locate the file of a recording's name with this ending, in any letter case. It may not exist."""
    wanted = (path.resolve() if path.name in ("", "..") else path).with_name(kinds.stem(path) + ending)
    others = () if wanted.exists() else wanted.parent.iterdir()
    return next((other for other in others if other.name.casefold() == wanted.name.casefold()), wanted)


def _entries(folder: Path) -> list[Path]:
    """List what may be recordings. A file, a bag and a folder of pictures hold none."""
    if not folder.is_dir() or kinds.is_bag(folder) or kinds.is_lerobot(folder):
        return []
    entries = kinds.entries(folder)
    return [] if any(map(kinds.is_picture, entries)) and not any(map(kinds.is_video, entries)) else entries


def _is_view(path: Path) -> bool:
    """Whether a path is what one camera took: a video, or a folder of pictures."""
    entries = kinds.entries(path) if path.is_dir() else []
    holds_pictures = bool(entries) and sum(map(kinds.is_picture, entries)) >= _LEAST_PICTURES * len(entries)
    return holds_pictures or kinds.is_video(path)
