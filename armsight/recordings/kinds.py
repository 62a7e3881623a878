"""Tell from a path what kind of recording it is, without importing any reader."""

import importlib.util
import re
from pathlib import Path

from armsight.errors import ArmsightError

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mts", ".ts", ".mpg", ".mpeg", ".wmv"}
BAG_SUFFIXES = {".bag", ".mcap", ".db3"}


def is_picture(path: Path) -> bool:
    """Tell by its ending whether a path is a single picture."""
    return path.suffix.lower() in PICTURE_SUFFIXES and not path.is_dir()


def is_video(path: Path) -> bool:
    """Tell by its ending whether a path is a video."""
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


def is_bag(path: Path) -> bool:
    """Tell whether a path is a ROS 1 bag, an MCAP file, or a ROS 2 bag's folder or database."""
    if not path.is_dir():
        return path.suffix.lower() in BAG_SUFFIXES
    return (path / "metadata.yaml").is_file() and any(any(path.glob(kind)) for kind in ("*.db3*", "*.mcap*"))


def is_lerobot(path: Path) -> bool:
    """Tell whether a path is the top folder of a LeRobot data set."""
    return (path / "meta" / "info.json").is_file()


def stem(path: Path) -> str:
    """Give a recording's name: a file's without its ending, or a folder's whole."""
    return path.resolve().name if path.is_dir() else path.stem


def entries(folder: Path) -> list[Path]:
    """List a folder's content without hidden files, in natural order: 2 comes before 10."""
    return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=_natural_order)


def _natural_order(path: Path) -> tuple[list[float | str], str]:
    """Split a name into text and numbers, by turns. In a time stamp, .5 comes after .25."""
    stamped = re.fullmatch(r"(\D*)(\d{9,}\.\d+)(\D*)", path.stem)
    parts = stamped.groups() if stamped else re.split(r"(\d+)", path.stem)
    number = float if stamped else int
    return [number(part) if index % 2 else part.casefold() for index, part in enumerate(parts)], path.name


def check_file(path: Path) -> None:
    """Refuse a path that does not exist, is a folder, or is an empty file."""
    if not path.exists():
        raise ArmsightError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        raise ArmsightError(f"{path} is a folder, but a file is needed here. Name the file.")
    if not path.stat().st_size:
        raise ArmsightError(f"{path} is empty. Copy or record it again.")


def require_formats_extra(package: str, path: Path) -> None:
    """Refuse to read `path` if the optional package that it needs is not installed."""
    if importlib.util.find_spec(package) is None:
        raise ArmsightError(f"Reading {path} needs {package}. In Armsight's folder, run: pip install '.[formats]'")
