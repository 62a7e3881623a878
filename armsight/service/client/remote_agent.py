"""Agents on the server that are used like local ones."""

from collections.abc import Iterable, Mapping

from typing_extensions import Self

from armsight.service.client.connection import Duplex
from armsight.service.client.frames import FrameLike, frame_request
from armsight.service.messages.clock import duration, timestamp
from armsight.service.messages.interpretation import decode_interpretation, encode_link
from armsight.service.stubs import agent_pb2 as pb
from armsight.values import Ending, Interpretation, LinkEstimate


class RemoteAgent:
    """Interprets the caller's frames on the server, one after another. `Client.agent` makes one."""

    def __init__(self, stream: Duplex, contours: bool, forecast: float | None = None) -> None:
        self._stream = stream
        self._contours = contours
        self._forecast = duration(forecast)

    def interpret(
        self, image: FrameLike, time: float, encoders: Mapping[str, float] | None = None, *, camera: str = ""
    ) -> Interpretation:
        """Send the next frame, and wait for its interpretation.

        Args:
            image: RGB pixels as uint8 of shape (height, width, 3), the content of a JPEG or PNG file, or an Image or
                CompressedImage message of ROS. It must have the aspect ratio of its camera, and at most
                4096 x 2160 pixels.
            time: When the frame was taken, in seconds on any clock. It must rise from frame to frame of
                one camera.
            encoders: Joint positions by name to compare with the image, in radians or metres.
            camera: The name of the frame's camera, if the station has several.

        Returns:
            The interpretation. Its times are on the same clock as `time`.

        Raises:
            ArmsightError: The array has the wrong type or shape, or the stream has ended.
            Refusal: The server refused the frame, has too many agents, or went away. This ends the stream.
        """
        request = frame_request(image, time, encoders)
        request.MergeFrom(pb.InterpretRequest(include_contours=self._contours, camera=camera, forecast=self._forecast))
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


class RemoteLinkAgent:
    """Describes the caller's 2D links on the server, one frame after another. `Client.link_agent` makes one."""

    def __init__(self, stream: Duplex, forecast: float | None = None) -> None:
        self._stream = stream
        self._forecast = duration(forecast)

    def interpret(self, links: Iterable[LinkEstimate], time: float) -> Interpretation:
        """Send the links of the next frame, and wait for their interpretation.

        Args:
            links: Those that are seen, in the pixels of the station's cameras.
            time: When the frame was taken, in seconds on any clock. It must rise from frame to frame.

        Returns:
            The interpretation. Its times are on the same clock as `time`.

        Raises:
            Refusal: The server refused the links, has too many agents, or went away. This ends the stream.
        """
        request = pb.DescribeRequest(time=timestamp(time), links=map(encode_link, links), forecast=self._forecast)
        return decode_interpretation(self._stream.ask(request))

    def finish(self) -> Ending:
        """End the stream.

        Returns:
            The movement that was still open, now with an end.
        """
        with self._stream:
            return Ending(decode_interpretation(self._stream.ask(pb.DescribeRequest(finish=True))).movements)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()
