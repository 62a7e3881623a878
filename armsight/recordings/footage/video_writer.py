"""Write H.264 video."""

from contextlib import nullcontext, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
from av.video.reformatter import VideoReformatter

from armsight.errors import ArmsightError
from armsight.storage import draft_beside
from armsight.values import Array

_TICK = Fraction(1, 90_000)
_BT601 = 6
FRAGMENT_S = 0.5
_FRAGMENTED = {
    "movflags": "hybrid_fragmented+empty_moov+default_base_moof",
    "frag_duration": str(round(FRAGMENT_S * 1e6)),
    "flush_packets": "1",
}
"""Each fragment is playable as soon as it is written. Closing the file makes an ordinary MP4 of them."""


class VideoWriter:
    """An MP4 file that appears at `path` only if the `with` block ends well. A lower `crf` is a finer picture.

    With `in_place` it grows at `path` instead, and is playable but for its last `FRAGMENT_S` however the process ends.
    """

    def __init__(
        self,
        path: Path,
        width: int,
        height: int,
        fps: float,
        *,
        crf: int = 18,
        preset: str = "veryfast",
        in_place: bool = False,
    ) -> None:
        self.path = Path(path)
        self.width = width
        self.height = height
        self.fps = fps
        self.count = 0
        # Unless it is told to be independent of the processor, x264 gives the same pictures other bytes on each run.
        self._options = {"crf": str(crf), "preset": preset, "bf": "0", "x264-params": "cpu-independent=1"}
        self._in_place = in_place
        self._draft = draft_beside(self.path)
        if in_place:
            self._options["tune"] = "zerolatency"  # The encoder holds no frame back.
        self._reformatter = VideoReformatter()
        self._last_tick = -1

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        file = self.path if self._in_place else self._draft
        layout = _FRAGMENTED if self._in_place else {"movflags": "faststart"}
        self._container = av.open(f"file:{file.resolve()}", "w", "mp4", container_options=layout)
        rate = Fraction(self.fps).limit_denominator(1001)
        self._stream: Any = self._container.add_stream("libx264", rate, self._options)
        self._stream.width = self.width
        self._stream.height = self.height
        self._stream.pix_fmt = "yuv444p" if self.width % 2 or self.height % 2 else "yuv420p"
        self._stream.time_base = self._stream.codec_context.time_base = _TICK
        self._stream.codec_context.colorspace = _BT601
        return self

    def write(self, image: Array, time: float | None = None) -> None:
        """Add an RGB picture at `time` seconds, or at the next step of the frame rate."""
        if image.shape != (self.height, self.width, 3):
            raise ArmsightError(
                f"{self.path} is {self.width}x{self.height}, but frame {self.count + 1} is "
                f"{image.shape[1]}x{image.shape[0]}. Keep to one size."
            )
        frame = self._reformatter.reformat(av.VideoFrame.from_ndarray(image, "rgb24"), format=self._stream.pix_fmt)
        self._last_tick = max(round((self.count / self.fps if time is None else time) / _TICK), self._last_tick + 1)
        frame.pts = self._last_tick
        frame.time_base = _TICK
        self._encode(frame)
        self.count += 1

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = round(1 / self.fps / _TICK)
            self._container.mux(packet)

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._in_place:
            first_error_only = suppress(av.FFmpegError) if error_type else nullcontext()
            with first_error_only, self._container:
                if self.count:
                    self._encode(None)
            return
        try:
            with self._container:
                if error_type is not None:
                    return
                if not self.count:
                    raise ArmsightError(f"There were no frames to write to {self.path}.")
                self._encode(None)
            self._draft.replace(self.path)
        finally:
            self._draft.unlink(missing_ok=True)
