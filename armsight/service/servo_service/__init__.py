"""The service `armsight.v1.ServoPredictor`. Its calls are described in protos/armsight/v1/servo.proto."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import grpc
import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.cell import Cell
from armsight.service.errors import Refusal
from armsight.service.messages.geometry import encode_pose, optional_pose
from armsight.service.server import Service
from armsight.service.server.interceptor import Context
from armsight.service.server.quota import Quota
from armsight.service.servo_service.guiding import GuideHandlers, ServedAgent
from armsight.service.servo_service.session import ServoSession, pixels
from armsight.service.servo_service.targets import TargetHandlers
from armsight.service.servo_setup import ServoSetup
from armsight.service.stubs import servo_pb2 as pb
from armsight.service.stubs.servo_pb2_grpc import add_ServoPredictorServicer_to_server
from armsight.values import Array

MAX_SERVO_STREAMS = 64
SeenPosture = Callable[[], tuple[Arm, Array] | None]
T = TypeVar("T")


class ServoService(TargetHandlers, GuideHandlers, Service):
    """Tells a robot how to move: hand-off poses, servo velocities, guided moves, targets and reaches.

    Args:
        setup: The cell and the models to answer from.
        seen_posture: Returns the arm and its joints as a live agent sees them now, or None. It stands in when a
            request for a hand-off gives no pose.
        agent: The agent's service, which `Guide` steers by. A fixed camera's servo uses its station.
    """

    name = "armsight.v1.ServoPredictor"

    def __init__(
        self, setup: ServoSetup, seen_posture: SeenPosture | None = None, agent: ServedAgent | None = None
    ) -> None:
        GuideHandlers.__init__(self, agent)
        TargetHandlers.__init__(self, setup.planner, setup.own_cell, setup.is_built_in)
        self._setup = setup
        self._station = agent.station if agent else None
        self._seen_posture = seen_posture
        self._streams = Quota(MAX_SERVO_STREAMS, "Servo streams")
        # All that may train or compile takes turns, so that it happens once and no running stream waits for it.
        self._preparer = ThreadPoolExecutor(1, "servo")

    def register(self, server: grpc.aio.Server) -> None:
        """Add the handlers to a gRPC server."""
        add_ServoPredictorServicer_to_server(self, server)

    async def GetCell(self, request: pb.GetCellRequest, context: Context) -> pb.GetCellResponse:
        """Give the cell that the answers hold for."""
        cell = await self._prepare(self._setup.need_cell)
        return pb.GetCellResponse(
            cell=cell.name,
            joint_names=cell.arm.joint_names,
            max_speeds=cell.max_speeds,
            goal_px=cell.goal_px.ravel(),
            min_proximity=cell.proximities[0],
            max_proximity=cell.proximities[1],
            max_accelerations=cell.max_accelerations,
            goal_caveat=cell.goal_caveat(cell.goal_px),
        )

    async def PredictHandoff(self, request: pb.PredictHandoffRequest, context: Context) -> pb.PredictHandoffResponse:
        """Give a pose from which the hand camera sees the target, or the reason why there is none."""
        corners = pixels(request.corners_px)
        given = optional_pose(request, "base_from_tool")
        predictor = await self._prepare(lambda: self._setup.handoff)
        base_from_tool = self._seen_tool(predictor.cell) if given is None else given
        handoff = await self._prepare(predictor.predict, corners, base_from_tool, request.proximity or None)
        reply = pb.PredictHandoffResponse(refusal=handoff.refusal, cell=predictor.cell.name if predictor.cell else "")
        if handoff.base_from_tool is not None:
            reply.base_from_tool.CopyFrom(encode_pose(handoff.base_from_tool))
        if handoff.joints is not None and predictor.cell is not None:
            reply.joints.update(zip(predictor.cell.arm.joint_names, handoff.joints.tolist(), strict=True))
        return reply

    async def Servo(
        self, requests: AsyncIterator[pb.ServoRequest], context: Context
    ) -> AsyncIterator[pb.ServoResponse]:
        """Run one controller, with a velocity for each request."""
        with self._streams.place():
            session = None
            async for request in requests:
                if session is None:
                    session = await self._prepare(ServoSession, request.start, self._setup, self._station)
                elif request.HasField("start"):
                    raise ArmsightError("Only a stream's first request may have start. Open another stream.")
                yield await asyncio.to_thread(session.step, request)

    async def _prepare(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._preparer.submit(work, *arguments))

    def _seen_tool(self, cell: Cell | None) -> Array:
        """Return the pose of the cell's tool, which need not be the station's, at the joints that the agent sees."""
        seen = self._seen_posture() if self._seen_posture else None
        if seen is None:
            raise Refusal(grpc.StatusCode.FAILED_PRECONDITION, "No agent sees the arm now. Give base_from_tool.")
        arm, joints = seen
        if cell is None:
            return arm.tool_pose(joints)
        count = len(cell.arm.joints)
        if arm.name != cell.arm.name or arm.joint_names[:count] != cell.arm.joint_names:
            raise Refusal(
                grpc.StatusCode.FAILED_PRECONDITION,
                f"The agent watches the arm {arm.name}, but the cell has {cell.arm.name}. "
                "Serve its own cell with `armsight serve --cell FILE`.",
            )
        return cell.arm.tool_pose(np.asarray(joints)[:count])
