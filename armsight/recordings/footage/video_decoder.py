"""Decode a video stream past any damage, and show its frames as a player does."""

import heapq
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from armsight.values import Array

_CHUNK_HEADER_BYTES = 8


class VideoDecoder:
    """Turns packets into pairs of a time and a frame, in order. A frame that was lost to damage is None.

    Each frame is built on those before it, so damage spoils all up to the next key frame.
    """

    def __init__(self, stream: Any, in_stored_order: bool) -> None:
        """`in_stored_order` is for AVI, which stamps only the packets: its nth frame has the nth packet's time."""
        self._stream = stream
        self._in_stored_order = in_stored_order
        self._awaited: list[int] = []
        """A heap of the stamps of the packets whose frames have not come out."""
        self._is_broken = False
        self._mended_at = -math.inf
        """The stamp of the last key frame that ended any damage."""
        self._latest = -math.inf

    def decode(self, packet: Any) -> Iterator[tuple[float, Any]]:
        """Yield the frames that a packet completes. The empty packet at the stream's end gives all that is left."""
        if self._in_stored_order:
            packet.pts = packet.dts
        stamp = packet.pts
        if stamp is not None and packet.size and not packet.is_discard:
            heapq.heappush(self._awaited, stamp)
        if self._is_broken and packet.is_keyframe and stamp is not None:
            self._stream.codec_context.flush_buffers()
            self._is_broken = False
            self._mended_at = stamp
        if not self._is_broken and (stamp is None or stamp >= self._mended_at):
            yield from self._sound_frames(packet)
        if self._is_broken and not packet.size:
            yield from self._lost_before(math.inf)

    def _sound_frames(self, packet: Any) -> Iterator[tuple[float, Any]]:
        try:
            frames = [] if packet.is_corrupt else packet.decode()
            self._is_broken = packet.is_corrupt
        except av.FFmpegError:
            frames = []
            self._is_broken = True
        for frame in frames:
            yield from self._lost_before(self._mended_at)
            stamp = self._stamp(frame)
            if frame.is_corrupt or stamp is None:
                self._is_broken = True
                return
            if stamp < self._latest and stamp not in self._awaited:  # Damage has put it out of its order.
                self._is_broken = True
                return
            while self._awaited and self._awaited[0] <= stamp:
                heapq.heappop(self._awaited)
            self._latest = stamp
            yield float(stamp * self._stream.time_base), frame

    def _stamp(self, frame: Any) -> int | None:
        if not (self._in_stored_order and self._awaited):
            return frame.pts
        if frame.pts is not None and (frame.key_frame or not self._stream.codec_context.has_b_frames):
            return max(frame.pts, self._awaited[0])  # An earlier packet may have given no frame.
        return self._awaited[0]

    def _lost_before(self, end: float) -> Iterator[tuple[float, None]]:
        while self._awaited and self._awaited[0] < end:
            stamp = heapq.heappop(self._awaited)
            if stamp > self._latest:
                self._latest = stamp
                yield float(stamp * self._stream.time_base), None


def avi_packets(container: Any, stream: Any) -> Iterator[Any]:
    """Yield an AVI's packets, stamped by its index, with a corrupt one for each that cannot be found.

    FFmpeg stamps them by counting, so all that follow a lost one would come too early.
    """
    entries = [(entry.pos + _CHUNK_HEADER_BYTES, entry.timestamp) for entry in stream.index_entries]
    numbers = {place: number for number, (place, _) in enumerate(entries)}
    expected = len(entries)
    for packet in container.demux(stream):
        number = numbers.get(packet.pos)
        if number is not None:
            for _, stamp in entries[expected:number]:
                lost = av.Packet(1)
                lost.dts = stamp
                lost.is_corrupt = True
                yield lost
            packet.dts = entries[number][1]
            expected = number + 1
        yield packet


def shown_picture(frame: Any, pixel_aspect: Fraction | None, reformatter: VideoReformatter, layout: str) -> Array:
    """Convert a frame to an array with square pixels, turned and mirrored as its display matrix says."""
    width = shown_width(frame.width, pixel_aspect)
    picture = reformatter.reformat(frame, width=width, format=layout, threads=1).to_ndarray()
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return picture
    # A stored (x, y) is shown at (x, y) @ shown_from_stored.
    shown_from_stored = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2]
    if abs(shown_from_stored[0, 1]) > abs(shown_from_stored[0, 0]):
        picture = picture.swapaxes(0, 1)
        shown_from_stored = shown_from_stored[::-1]
    x_step, y_step = np.where(np.diag(shown_from_stored) < 0, -1, 1)
    return np.ascontiguousarray(picture[::y_step, ::x_step])


def shown_width(stored_width: int, pixel_aspect: Fraction | None) -> int:
    """Give a frame's width once its pixels are square."""
    return max(round(stored_width * (pixel_aspect or 1)), 1)
