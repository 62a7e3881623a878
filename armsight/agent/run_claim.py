"""Choose where a run is written, so that no other run is ever lost to a watch that fails."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from armsight.agent.run_format import FRAMES, HEADER, Header
from armsight.errors import ArmsightError
from armsight.storage import check_vacant, new_folder


@contextmanager
def claim(folder: Path, source: Path, replace: bool) -> Iterator[Path]:
    """Yield the folder itself if it is vacant, and else a draft that takes its place if the block ends well."""
    check_vacant(folder, HEADER, replace or _is_cut_off(folder))
    folder = folder.resolve()
    if not (folder / HEADER).exists():
        with _kept_if_it_has_frames(folder), _only_writer(folder):
            yield folder
    elif source.is_relative_to(folder):
        raise ArmsightError(f"{source} lies in {folder}, which would be replaced. Choose another --out.")
    else:
        with new_folder(folder, HEADER, replace=True) as draft, _only_writer(folder):
            yield draft


def _is_cut_off(folder: Path) -> bool:
    with suppress(ArmsightError):
        return not Header.load(folder).complete
    return False


@contextmanager
def _only_writer(folder: Path) -> Iterator[None]:
    """A run that is still being written looks like one that was cut off, but for this lock."""
    lock = FileLock(folder / ".writing", blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise ArmsightError(f"Another watch is writing to {folder}. Wait for it, or choose another --out.") from error
    try:
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


@contextmanager
def _kept_if_it_has_frames(folder: Path) -> Iterator[None]:
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        has_frames = (folder / FRAMES).exists() and (folder / FRAMES).stat().st_size
        if not has_frames and not (folder / ".writing").exists():
            for path in folder.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            with suppress(OSError):
                for path in created:
                    path.rmdir()
