"""An agent on the server that is used like a local one."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from armsight.errors import ArmsightError
from armsight.service.client.connection import Duplex
from armsight.service.messages.clock import timestamp
from armsight.service.messages.interpretation import decode_interpretation
from armsight.service.stubs import agent_pb2 as pb
from armsight.values import Array, Ending, Interpretation


class RemoteAgent:
    def __init__(self, stream: Duplex, contours: bool) -> None:
        self._stream, self._contours = stream, contours

    def interpret(
        self, image: Array | bytes, time: float, encoders: Mapping[str, float] | None = None
    ) -> Interpretation:
        """`image` is RGB, or the content of a JPEG or PNG file. `time` is in seconds on any clock, and must rise."""
        request = pb.InterpretRequest(time=timestamp(time), encoders=encoders, include_contours=self._contours)
        if isinstance(image, bytes):
            request.encoded_image = image
        elif image.dtype == np.uint8 and image.shape[2:] == (3,):
            raw = request.raw_image
            raw.height_px, raw.width_px = image.shape[:2]
            raw.format, raw.pixels = pb.PIXEL_FORMAT_RGB8, image.tobytes()
        else:
            raise ArmsightError(f"The image is {image.dtype} of shape {image.shape}. Give uint8 of (height, width, 3).")
        return decode_interpretation(self._stream.ask(request))

    def finish(self) -> Ending:
        """Close the open movement and faults, and the stream."""
        with self._stream:
            last = decode_interpretation(self._stream.ask(pb.InterpretRequest(finish=True)))
        return Ending(last.movements, last.faults)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()
