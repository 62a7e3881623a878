"""A recording's files while they grow. Whatever ends the process, they hold all but its last moments."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from armsight.recordings.footage.video_writer import FRAGMENT_S, VideoWriter
from armsight.recordings.joint_log.writer import joint_rows, write_joint_log
from armsight.storage import free_name
from armsight.values import Array

_NOMINAL_FPS = 30
"""Only the header has this rate. Each frame is written with its own time."""


class Take:
    """Each camera's video and the joint log, which are written in place within a `with` block.

    `path` is the video of a camera with no name, or else the folder of the named ones. If it holds an earlier
    recording, the new one grows beside it as `NAME.new` until `move_in`.
    """

    def __init__(self, path: Path, sizes: Mapping[str, tuple[int, int]], joint_names: Sequence[str]) -> None:
        self._target = path
        self._joint_names = joint_names
        self._is_folder = "" not in sizes
        self.path = path
        while self.path.exists() or self.log.exists():
            self.path = self.path.with_name(f"{self.path.name}.new") if self._is_folder else free_name(self.path, "new")
        self.writers = {
            name: VideoWriter(video_path(self.path, name), *size, _NOMINAL_FPS, preset="ultrafast", in_place=True)
            for name, size in sizes.items()
        }
        self._closing = threading.Event()

    @property
    def log(self) -> Path:
        """The joint log's file."""
        return log_path(self.path, self._is_folder)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            write_joint_log(self.log, self._joint_names, [], [])
            self._log_file = stack.enter_context(self.log.open("ab", buffering=0))
            syncer = threading.Thread(target=self._sync, name="sync", daemon=True)
            syncer.start()
            stack.callback(syncer.join)
            stack.callback(self._closing.set)
            for writer in self.writers.values():
                stack.enter_context(writer)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def add_joints(self, times: Array, joints: Array) -> None:
        """Append rows to the log: all of them, or none if the disk is full."""
        whole = self._log_file.tell()
        unwritten = joint_rows(times, joints).encode()
        try:
            while unwritten:
                unwritten = unwritten[self._log_file.write(unwritten) :]
        except OSError:
            self._log_file.truncate(whole)
            raise

    def move_in(self) -> None:
        """Take the place of the earlier recording. At no time does one's video lie beside the other's log."""
        if self.path == self._target:
            return
        target_log = log_path(self._target, self._is_folder)
        target_log.unlink(missing_ok=True)
        for name, writer in self.writers.items():
            target = video_path(self._target, name)
            target.parent.mkdir(exist_ok=True)
            writer.path.replace(target)
        self.log.replace(target_log)
        self.discard()
        self.path = self._target

    def discard(self) -> None:
        """Delete the files."""
        for path in (*(writer.path for writer in self.writers.values()), self.log):
            path.unlink(missing_ok=True)
        if self._is_folder:
            with suppress(OSError):  # Somebody has put a file of their own into it.
                self.path.rmdir()

    def _sync(self) -> None:
        """Have the disk store the files, against a power cut. A slow disk then holds up no frame."""
        while not self._closing.wait(FRAGMENT_S):
            for path in {self.log, self.log.parent, self.path, *(writer.path for writer in self.writers.values())}:
                with suppress(OSError):  # The video comes with its first frame, and Windows opens no folder.
                    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
                    try:
                        os.fsync(descriptor)
                    finally:
                        os.close(descriptor)


def video_path(recording: Path, camera: str) -> Path:
    """Name a camera's video within a recording. A recording by one camera, which has no name, is that video."""
    return recording / f"{camera}.mp4" if camera else recording


def log_path(recording: Path, is_folder: bool) -> Path:
    """Name a recording's joint log."""
    return recording.with_name(f"{recording.name}.csv") if is_folder else recording.with_suffix(".csv")
