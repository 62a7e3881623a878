"""The client of a guided move, which `Client.servo.guide` gives."""

from collections.abc import Mapping

from typing_extensions import Self

from armsight.errors import ArmsightError
from armsight.guidance import Goal, Guidance, GuideSettings
from armsight.service.client.connection import Duplex
from armsight.service.client.frames import FrameLike, frame_request
from armsight.service.messages.clock import timestamp
from armsight.service.messages.guidance import decode_guidance, encode_goal, encode_settings
from armsight.service.stubs.servo_pb2 import GuideRequest


class GuideStream:
    """A guide on the server, for a `with` block. It never reconnects: if `step` raises, stop the robot."""

    def __init__(self, stream: Duplex, settings: GuideSettings | None) -> None:
        self._stream = stream
        self._settings = settings

    def step(
        self,
        goal: Goal | None,
        image: FrameLike | Mapping[str, FrameLike] | None = None,
        time: float | None = None,
        *,
        now: float | None = None,
        encoders: Mapping[str, float] | None = None,
        frame_encoders: Mapping[str, float] | None = None,
    ) -> Guidance:
        """Send the goal and what the cameras show, and wait for the command.

        Args:
            goal: Where the tool shall go. It may change at any step. None holds the arm still, and also ends
                the states `stalled` and `diverging`.
            image: A frame as `RemoteAgent.interpret` takes it, or frames by their cameras' names. If the first step
                has none, the stream uses the server's own cameras. Otherwise a later step may do without.
            time: When the frames were taken, in seconds on any clock.
            now: The time now, on that clock. Give it in every step or in none. A step without a frame needs it.
            encoders: For an arm that takes positions, its newest encoders by name. They never steer the move. The
                set-points start at the first reading after the arm was held.
            frame_encoders: The encoders at the frame's time, to be checked against it.

        Raises:
            ArmsightError: The goal is malformed, or a frame has no time.
            Refusal: The server refused the goal, the settings or the frame, or went away. Stop the robot.
        """
        request = encode_goal(goal)
        request.encoders.update(encoders or {})
        if now is not None:
            request.MergeFrom(GuideRequest(time=timestamp(now)))
        if self._settings is not None:
            request.settings.CopyFrom(encode_settings(self._settings))
        if image is not None:
            if time is None:
                raise ArmsightError("A frame needs the time at which it was taken. Give `time`, in seconds.")
            images = image if isinstance(image, Mapping) else {"": image}
            for index, (camera, picture) in enumerate(images.items()):
                frame = request.more_frames.add() if index else request.frame
                frame.CopyFrom(frame_request(picture, time, frame_encoders))
                if camera:
                    frame.camera = camera
        reply = self._stream.ask(request)
        self._settings = None
        return decode_guidance(reply)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()
