"""Choose where a run is written, so that no other run is ever lost to a watch that fails."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from armsight.agent.run_format import FILES, FRAMES, HEADER, RunHeader
from armsight.errors import ArmsightError, option
from armsight.ownership import MANIFEST, own_files
from armsight.storage import check_vacant, new_folder, note_written

_LOCK = ".writing"


@contextmanager
def claim(folder: Path, header: RunHeader, replace: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield the folder itself if it is vacant, and else a draft whose files move in if the block ends well."""
    check_vacant(folder, HEADER, replace or _is_cut_off_attempt(folder, header))
    folder = folder.resolve()
    if not (folder / HEADER).exists():
        with _kept_if_it_has_frames(folder), _only_writer(folder), _noted(folder):
            yield folder
        return
    replaced = {folder / name for name in (*FILES, *own_files(folder))}
    for path in (Path(header.source), *inputs):
        if path.resolve() in replaced:
            raise ArmsightError(
                f"{path} is part of the run {folder}, which would be replaced. Choose another {option('out')}."
            )
    with _only_writer(folder), new_folder(folder, HEADER, replace=True) as draft:
        yield draft


def _is_cut_off_attempt(folder: Path, header: RunHeader) -> bool:
    """Whether the folder holds the beginning of a run of the same recording, which the new run makes again."""
    with suppress(ArmsightError):
        earlier = RunHeader.load(folder)
        return not earlier.complete and header.has_same_frames(earlier)
    return False


@contextmanager
def _noted(folder: Path) -> Iterator[None]:
    """List the run's files as Armsight's own, before they are written and again with their digests."""
    note_written(folder, FILES, finished=False)
    try:
        yield
    finally:
        with suppress(OSError):  # On a full disk the first note stands.
            note_written(folder, FILES)


@contextmanager
def _only_writer(folder: Path) -> Iterator[None]:
    """Lock the folder. Without that, a run that is still being written would look like one that was cut off."""
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise ArmsightError(
            f"Another watch is writing to {folder}. Wait for it, or choose another {option('out')}."
        ) from error
    try:
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


@contextmanager
def _kept_if_it_has_frames(folder: Path) -> Iterator[None]:
    """Make the folder, and remove what was made if the block ends before the first frame."""
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        has_frames = (folder / FRAMES).exists() and (folder / FRAMES).stat().st_size
        if not has_frames and not (folder / _LOCK).exists():
            for name in (*FILES, MANIFEST):
                (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                for path in created:
                    path.rmdir()
