"""A video file, or a stretch of one, read by its true timestamps."""

import logging
import struct
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from armsight.errors import ArmsightError
from armsight.recordings import kinds
from armsight.recordings.footage.base import Footage, Pictures
from armsight.recordings.footage.pictures import ToRgb
from armsight.recordings.footage.video_decoder import VideoDecoder, avi_packets, shown_picture, shown_width
from armsight.values import Array

_THREADED_ABOVE_PIXELS = 1_000_000
"""Smaller frames are decoded quickly enough by one thread."""
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw these as a terminal does.
_STAMPED_FORMATS = ("mov", "matroska")
"""These keep each frame's time, and an index of the key frames."""
_MISSING_END_S = 0.25
"""A video that ends earlier than its header says, by more than this, was cut off."""
_DISTINCT_S = 1e-5
"""Frames that are stamped closer than this get other times when they are read."""
_BOX = struct.Struct(">I4s")
"""The size and the kind with which each part of an MP4 begins."""


class VideoFile(Footage):
    """A video that FFmpeg can decode. `span` keeps the frames from one time of the file up to, but without, another."""

    def __init__(self, path: Path, span: tuple[float, float] | None = None) -> None:
        kinds.check_file(path)
        self.path = path
        self.file = path
        self.name = path.stem
        self.span = span
        self._readable_bytes = _before_cut_fragment(path)
        if self._readable_bytes:
            logging.getLogger(__name__).warning(f"warning: {path} was cut off. It is read as far as it is whole.")
        with self._open() as (container, stream):
            self._pixel_aspect: Fraction | None = stream.sample_aspect_ratio
            self._set_size(stream.width, stream.height)
            self._set_size(shown_width(stream.width, self._pixel_aspect), stream.height)
            period = _period(stream)
            length = span[1] - span[0] if span else _length(container, stream)
            self.duration = max(length - period, 0) if length else None
            self.count = round(length / period) if length else None
            if container.format.name.startswith("mov") and stream.frames and not span:
                self.count = sum(not entry.is_discard for entry in stream.index_entries)
                if any(entry.pos + entry.size > container.size for entry in stream.index_entries):
                    raise ArmsightError(f"{path} is cut off before its end. Copy or record it again.")
        with closing(self._decoded()) as frames:
            self._first_stamp, first = next(frames, (0.0, None))
            first = first or next((frame for _, frame in frames if frame), None)
        if first is None:
            raise ArmsightError(f"{path} holds no frames that can be decoded. Copy or record it again.")
        self._set_size(*self._rgb(first, VideoReformatter(), ToRgb()).shape[1::-1])

    def listed_times(self) -> Array:
        """List the packets' times, if they are sure to be the frames'."""
        times = np.sort(self._packet_times()) - self._first_stamp
        times = times[times >= 0].round(6)
        return times if len(times) and (np.diff(times) > _DISTINCT_S).all() else self.times()

    def _packet_times(self) -> list[float]:
        """Read the times of an MP4's or a Matroska file's packets, in stored order. Other files give none."""
        with self._open() as (container, stream), suppress(av.FFmpegError, EOFError):
            if container.format.name.startswith(_STAMPED_FORMATS):
                start, end = self._bounds(stream)
                if start > 0:
                    container.seek(int(start / stream.time_base), stream=stream)
                packets = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
                within = takewhile(lambda packet: (packet.dts or 0) * stream.time_base < end, packets)
                times = [float(packet.pts * stream.time_base) for packet in within if packet.pts is not None]
                return [time for time in times if start <= time < end]
        return []

    def _bounds(self, stream: Any) -> Array:
        return np.subtract(self.span or (-np.inf, np.inf), _period(stream) / 2)

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        part = f"subfile,,start,0,end,{self._readable_bytes},,:" if self._readable_bytes else ""
        try:
            container: Any = av.open(f"{part}file:{self.file.resolve()}", metadata_errors="replace")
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
        reformatter = VideoReformatter()
        to_rgb = ToRgb()
        with closing(self._decoded(self._first_stamp + start if start > 0 else None)) as frames:
            for time, frame in frames:
                yield time - self._first_stamp, frame and partial(self._rgb, frame, reformatter, to_rgb)

    def _rgb(self, frame: Any, reformatter: VideoReformatter, to_rgb: ToRgb) -> Array:
        layout = "gray16le" if frame.format.name.startswith("gray16") else "rgb24"
        return to_rgb(shown_picture(frame, self._pixel_aspect, reformatter, layout))

    def _decoded(self, seek: float | None = None) -> Generator[tuple[float, Any], None, None]:
        """Times of the file with their frames, from the key frame before `seek`. A damaged frame is None."""
        with self._open() as (container, stream):
            stream.codec_context.options = {"err_detect": "explode"}
            stream.thread_type = "AUTO"
            stream.thread_count = 0 if stream.width * stream.height > _THREADED_ABOVE_PIXELS else 1
            start, end = self._bounds(stream)
            is_avi = container.format.name == "avi"
            decoder = VideoDecoder(stream, in_stored_order=is_avi)
            reached = None
            longest_step = _period(stream)
            try:
                target = seek or start
                if target > 0 and _can_seek(container, stream):
                    container.seek(int(target / stream.time_base), stream=stream)
                for packet in avi_packets(container, stream) if is_avi else container.demux(stream):
                    longest_step = max(longest_step, float((packet.duration or 0) * stream.time_base))
                    for time, frame in decoder.decode(packet):
                        if time >= end:
                            return
                        longest_step = max(longest_step, 0 if reached is None else time - reached)
                        reached = time
                        if time >= start:
                            yield time, frame
            except (av.FFmpegError, EOFError) as error:
                raise self._cut_off(reached) from error
            promised = (end if self.span else _start(stream) + _length(container, stream)) - _MISSING_END_S
            if reached is not None and reached + longest_step < promised and not self._has_sound_until(promised):
                raise self._cut_off(reached)

    def _has_sound_until(self, time: float) -> bool:
        """Whether the length in the header is that of the sound, which goes on after the picture."""
        with self._open() as (container, _):
            if self.span or not container.streams.audio:
                return False
            packets = (packet for packet in container.demux(container.streams.audio) if packet.pts is not None)
            return any((packet.pts + (packet.duration or 0)) * packet.time_base >= time for packet in packets)

    def _cut_off(self, reached: float | None) -> ArmsightError:
        where = "at its start" if reached is None else f"after {reached:.2f} s"
        return ArmsightError(f"{self.file} is damaged or cut off {where}. Copy or record it again.")


def _before_cut_fragment(path: Path) -> int | None:
    """Where the whole fragments end, in a fragmented MP4 whose last was only half written. FFmpeg may refuse it all."""
    length = path.stat().st_size
    place = 0
    whole = None
    previous = b""
    with path.open("rb") as file:
        while place + _BOX.size <= length:
            file.seek(place)
            size, kind = _BOX.unpack(file.read(_BOX.size))
            if place == 0 and kind != b"ftyp":
                return None
            if place + size > length or not any(kind):  # A power cut can leave zeros.
                break
            if size < _BOX.size:  # It runs to the file's end, or is over 4 GiB long.
                return None
            place += size
            if (previous, kind) == (b"moof", b"mdat"):
                whole = place
            previous = kind
    return whole if place < length or previous == b"moof" else None


def _period(stream: Any) -> float:
    return 1 / float(stream.average_rate or stream.guessed_rate or 30)


def _start(stream: Any) -> float:
    return float((stream.start_time or 0) * stream.time_base)


def _can_seek(container: Any, stream: Any) -> bool:
    """Other containers seek to a byte that may lie after the key frame."""
    name = container.format.name
    return name.startswith(_STAMPED_FORMATS) or (name == "avi" and not stream.codec_context.has_b_frames)


def _length(container: Any, stream: Any) -> float:
    """The seconds of video that the file's header promises, or 0."""
    if container.format.name == "avi" and stream.frames:
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    tag = stream.metadata.get("DURATION")  # Matroska's. The container's own length may be that of its sound.
    if tag:
        hours, minutes, seconds = map(float, tag.split(":"))
        return 3600 * hours + 60 * minutes + seconds - _start(stream)
    return (container.duration or 0) / av.time_base - _start(stream) if len(container.streams) == 1 else 0.0
