"""Give numba somewhere to keep compiled code when neither the install nor the home folder can be written."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_cache_folder() -> None:
    """Point numba at a private temporary folder if none of its usual ones can be written.

    The cache holds code, so it may never lie where other users can write.
    """
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    usual = [os.environ.get("NUMBA_CACHE_DIR"), Path(__file__).with_name("__pycache__"), Path(home_cache, "numba")]
    if any(folder and _can_write(Path(folder)) for folder in usual):
        return
    try:
        folder = tempfile.mkdtemp(prefix="armsight-numba-")
    except OSError as error:
        raise SystemExit(
            "error: Armsight can write no folder for compiled code. Name one in NUMBA_CACHE_DIR."
        ) from error
    os.environ["NUMBA_CACHE_DIR"] = folder
    atexit.register(shutil.rmtree, folder, ignore_errors=True)


def _can_write(folder: Path) -> bool:
    """Whether the folder can be written, or made."""
    nearest = next(place for place in (folder.absolute(), *folder.absolute().parents) if os.path.exists(place))
    return nearest.is_dir() and os.access(nearest, os.W_OK)
