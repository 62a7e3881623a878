"""An agent for one stream of a client's own frames."""

from armsight.agent.taught_camera import no_such_camera
from armsight.service.agent_service.clocked_agent import ClockedAgent, StationLike
from armsight.service.agent_service.encoders import in_joint_order
from armsight.service.messages import images
from armsight.service.messages.clock import optional_seconds, seconds
from armsight.service.messages.interpretation import encode_contours, encode_interpretation
from armsight.service.stubs import interpretation_pb2
from armsight.service.stubs.agent_pb2 import InterpretRequest
from armsight.values import Ending, Interpretation


class RequestAgent:
    """Interprets requests in turn. The first one says how far ahead to forecast."""

    def __init__(self, station: StationLike) -> None:
        self._station = station
        self._agent: ClockedAgent | None = None

    def interpret(self, request: InterpretRequest) -> Interpretation:
        """Interpret a request's frame."""
        scene = self._station.scene
        name = request.camera if scene.named_cameras else ""
        if name not in scene.cameras:
            raise no_such_camera(name, list(scene.cameras))
        image = images.fit(images.decode_frame(request), scene.cameras[name])
        encoders = in_joint_order(request.encoders, scene.arm, self._station.reading) if request.encoders else None
        self._agent = self._agent or ClockedAgent(self._station, forecast=optional_seconds(request, "forecast"))
        return self._agent.interpret(image, seconds(request.time), encoders, camera=name)

    def reply(self, request: InterpretRequest) -> interpretation_pb2.Interpretation:
        """Interpret a request's frame, and make the reply."""
        seen = self.interpret(request)
        reply = encode_interpretation(seen, self._station.scene.arm)
        if seen.time == round(seconds(request.time), 6):  # Otherwise another camera has sent a later frame.
            reply.frame_time.CopyFrom(request.time)
        if request.include_contours:
            reply.contours.extend(encode_contours(seen))
        return reply

    def finish(self) -> Ending:
        """End the movement and the faults that are still open."""
        return self._agent.finish() if self._agent else Ending()
