"""A video file, or a stretch of one, read by its true timestamps."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from armsight.errors import ArmsightError
from armsight.recordings import kinds
from armsight.recordings.footage import Footage, Pictures
from armsight.recordings.pictures import ToRgb
from armsight.values import Array

_THREADED_ABOVE_PIXELS = 1_000_000
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw these as a terminal does.
_MISSING_END_S = 0.25


class VideoFile(Footage):
    """`span` keeps the frames from one time of the file up to, but without, another."""

    def __init__(self, path: Path, span: tuple[float, float] | None = None) -> None:
        kinds.check_file(path)
        self.path, self.file, self.name, self.span = path, path, path.stem, span
        with self._open() as (container, stream):
            self._set_size(stream.width, stream.height)
            period, length = _period(stream), span[1] - span[0] if span else _length(container, stream)
            self.duration = max(length - period, 0) if length else None
            self.count = round(length / period) if length else None
            if container.format.name.startswith("mov") and stream.frames and not span:
                self.count = sum(not entry.is_discard for entry in stream.index_entries)
                if any(entry.pos + entry.size > container.size for entry in stream.index_entries):
                    raise ArmsightError(f"{path} is cut off before its end. Copy or record it again.")
        with closing(self._decoded()) as frames:
            if (first := next(frames, None)) is None:
                raise ArmsightError(f"{path} holds no frames. Record it again.")
            self._first_stamp: float = first.time
            self._set_size(*(first.width, first.height)[:: -1 if round(first.rotation / 90) % 2 else 1])

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        try:
            container: Any = av.open(f"file:{self.file.resolve()}", metadata_errors="replace")
        except av.FFmpegError as error:
            raise ArmsightError(
                f"{self.file} is not a video, or was cut off before its end ({error.strerror}). "
                "Copy or record it again."
            ) from error
        with container:
            streams = [s for s in container.streams.video if not s.disposition & s.disposition.attached_pic]
            if not streams or container.format.name in _TEXT_FORMATS or streams[0].codec_context is None:
                raise ArmsightError(f"{self.file} holds no video that can be decoded. Name a video, such as an MP4.")
            if container.format.flags & av.format.Flags.no_timestamps.value or container.format.name.endswith("_pipe"):
                raise ArmsightError(
                    f"{self.file} is a bare stream with no timestamps. Give it its rate: "
                    "ffmpeg -r FPS -i FILE -c copy out.mkv"
                )
            yield container, streams[0]

    def _pictures(self, start: float) -> Pictures:
        reformatter, to_rgb = VideoReformatter(), ToRgb()
        with closing(self._decoded(self._first_stamp + start if start > 0 else None)) as frames:
            for frame in frames:
                yield frame.time - self._first_stamp, partial(_upright_rgb, frame, reformatter, to_rgb)

    def _decoded(self, seek: float | None = None) -> Generator[Any, None, None]:
        """From the key frame before `seek`, a time of the file."""
        with self._open() as (container, stream):
            stream.codec_context.options = {"err_detect": "explode"}
            stream.thread_type = "AUTO"
            stream.thread_count = 0 if stream.width * stream.height > _THREADED_ABOVE_PIXELS else 1
            start, end = np.subtract(self.span, _period(stream) / 2) if self.span else (-np.inf, np.inf)
            reached, longest_step = None, _period(stream)
            try:
                if (target := seek or start) > 0 and _can_seek(container, stream):
                    container.seek(int(target / stream.time_base), stream=stream)
                for frame in _timed_frames(container, stream):
                    if frame.is_corrupt or frame.time is None:
                        raise self._damaged(reached)
                    if frame.time >= end:
                        return
                    step = 0 if reached is None else frame.time - reached
                    longest_step = max(longest_step, step, float((frame.duration or 0) * stream.time_base))
                    reached = frame.time
                    if frame.time >= start:
                        yield frame
            except (av.FFmpegError, EOFError) as error:
                raise self._damaged(reached) from error
            promised = end if self.span else _start(stream) + _length(container, stream)
            if reached is not None and reached + longest_step + _MISSING_END_S < promised:
                raise self._damaged(reached)

    def _damaged(self, reached: float | None) -> ArmsightError:
        where = "at its start" if reached is None else f"after {reached:.2f} s"
        return ArmsightError(f"{self.file} is damaged or cut off {where}. Copy or record it again.")


def _upright_rgb(frame: Any, reformatter: VideoReformatter, to_rgb: ToRgb) -> Array:
    layout = "gray16le" if frame.format.name.startswith("gray16") else "rgb24"
    return to_rgb(np.rot90(reformatter.reformat(frame, format=layout).to_ndarray(), round(frame.rotation / 90)))


def _period(stream: Any) -> float:
    return 1 / float(stream.average_rate or stream.guessed_rate or 30)


def _start(stream: Any) -> float:
    return float((stream.start_time or 0) * stream.time_base)


def _can_seek(container: Any, stream: Any) -> bool:
    """Other containers seek to a byte that may lie after the key frame."""
    name = container.format.name
    return name.startswith(("mov", "matroska")) or (name == "avi" and not stream.codec_context.has_b_frames)


def _timed_frames(container: Any, stream: Any) -> Iterator[Any]:
    """AVI stamps only the packets, in their stored order, so there the nth frame has the time of the nth packet."""
    stamps: deque[int] = deque()
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise EOFError
        if container.format.name == "avi" and packet.size:
            stamps.append(packet.dts)
        for frame in packet.decode():
            if stamps:
                frame.pts = stamps.popleft()
            yield frame


def _length(container: Any, stream: Any) -> float:
    """The seconds of video that the file's header promises, or 0."""
    if container.format.name == "avi" and stream.frames:
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if tag := stream.metadata.get("DURATION"):  # Matroska; the container's own length may be that of its sound.
        hours, minutes, seconds = map(float, tag.split(":"))
        return 3600 * hours + 60 * minutes + seconds - _start(stream)
    return (container.duration or 0) / av.time_base - _start(stream) if len(container.streams) == 1 else 0.0
