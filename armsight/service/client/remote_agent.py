"""An agent on the server that is used like a local one."""

from collections.abc import Mapping

from typing_extensions import Self

from armsight.service.client.connection import Duplex
from armsight.service.client.frames import FrameLike, frame_request
from armsight.service.messages.interpretation import decode_interpretation
from armsight.service.stubs import agent_pb2 as pb
from armsight.values import Ending, Interpretation


class RemoteAgent:
    """Interprets the caller's frames on the server, one after another. `Client.agent` makes one."""

    def __init__(self, stream: Duplex, contours: bool) -> None:
        self._stream = stream
        self._contours = contours

    def interpret(self, image: FrameLike, time: float, encoders: Mapping[str, float] | None = None) -> Interpretation:
        """Send the next frame, and wait for its interpretation.

        Args:
            image: RGB pixels as uint8 of shape (height, width, 3), the content of a JPEG or PNG file, or an Image or
                CompressedImage message of ROS. It must have the aspect ratio of the station's camera, and at most
                4096 x 2160 pixels.
            time: When the frame was taken, in seconds on any clock. It must rise from frame to frame.
            encoders: Joint positions by name to compare with the image, in radians or metres.

        Returns:
            The interpretation. Its times are on the same clock as `time`.

        Raises:
            ArmsightError: The array has the wrong type or shape, or the stream has ended.
            Refusal: The server refused the frame, has too many agents, or went away. This ends the stream.
        """
        request = frame_request(image, time, encoders)
        request.include_contours = self._contours
        return decode_interpretation(self._stream.ask(request))

    def finish(self) -> Ending:
        """End the stream.

        Returns:
            The movements and the faults that were still open, now with an end.
        """
        with self._stream:
            last = decode_interpretation(self._stream.ask(pb.InterpretRequest(finish=True)))
        return Ending(last.movements, last.faults)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()
