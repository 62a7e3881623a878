"""A recording's two files while they grow. Whatever ends the process, they hold all but its last moments."""

import os
import threading
from collections.abc import Sequence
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
    """A video and its joint log, which are written in place within a `with` block.

    If `path` holds an earlier recording, they grow beside it as `NAME.new.mp4` and `NAME.new.csv` until `move_in`.
    """

    def __init__(self, path: Path, size: tuple[int, int], joint_names: Sequence[str]) -> None:
        self._target = path
        self._joint_names = joint_names
        self.video = _vacant(path)
        self.log = self.video.with_suffix(".csv")
        self.writer = VideoWriter(self.video, *size, _NOMINAL_FPS, preset="ultrafast", in_place=True)
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            write_joint_log(self.log, self._joint_names, [], [])
            self._log_file = stack.enter_context(self.log.open("ab", buffering=0))
            syncer = threading.Thread(target=self._sync, name="sync", daemon=True)
            syncer.start()
            stack.callback(syncer.join)
            stack.callback(self._closing.set)
            stack.enter_context(self.writer)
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
        if self.video != self._target:
            self._target.with_suffix(".csv").unlink(missing_ok=True)
            self.video = self.video.replace(self._target)
            self.log = self.log.replace(self._target.with_suffix(".csv"))

    def discard(self) -> None:
        """Delete both files."""
        self.video.unlink(missing_ok=True)
        self.log.unlink(missing_ok=True)

    def _sync(self) -> None:
        """Have the disk store both files, against a power cut. A slow disk then holds up no frame."""
        while not self._closing.wait(FRAGMENT_S):
            for path in (self.log, self.video, self.video.parent):
                with suppress(OSError):  # The video comes with its first frame, and Windows opens no folder.
                    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
                    try:
                        os.fsync(descriptor)
                    finally:
                        os.close(descriptor)


def _vacant(path: Path) -> Path:
    """A name under which neither a video nor a log exists."""
    while path.exists() or path.with_suffix(".csv").exists():
        path = free_name(path, "new")
    return path
