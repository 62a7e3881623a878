"""The ServoPredictor's client: `Client(...).servo`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from armsight.geometry.camera import Camera
from armsight.service.client.connection import Connection, Duplex
from armsight.service.client.target_client import TargetCalls
from armsight.service.messages.camera import encode_camera
from armsight.service.messages.clock import timestamp
from armsight.service.messages.geometry import decode_pose, decode_vector, encode_pose, encode_vector
from armsight.service.stubs import servo_pb2 as pb
from armsight.service.stubs.servo_pb2_grpc import ServoPredictorStub
from armsight.values import Array


class ServedCell(NamedTuple):
    """See `GetCellResponse`."""

    name: str
    joint_names: tuple[str, ...]
    max_speeds: Array
    goal_px: Array
    proximities: tuple[float, float]
    max_accelerations: Array
    goal_caveat: str


class PredictedHandoff(NamedTuple):
    """See `PredictHandoffResponse`. With a refusal there is no pose."""

    base_from_tool: Array | None
    joints: dict[str, float]
    refusal: str
    cell: str


class ServoReply(NamedTuple):
    """See `ServoResponse`. `state` is a `ServoState` in words, such as `running` or `features lost`."""

    state: str
    reason: str
    joint_velocities: dict[str, float]
    camera_velocity: Array | None
    error_px: float
    lyapunov_px2: float
    mode: str
    cell: str


class ServoStream:
    """One run. It never reconnects: if `step` raises, stop the robot."""

    def __init__(self, stream: Duplex, start: pb.ServoStart) -> None:
        self._stream = stream
        self._start: pb.ServoStart | None = start

    def step(
        self,
        features_px: ArrayLike | None,
        time: float | None = None,
        joints: Mapping[str, float] | None = None,
        fixed_features_px: ArrayLike | None = None,
    ) -> ServoReply:
        request = pb.ServoRequest(
            start=self._start,
            time=timestamp(time),
            features_px=_flat(features_px),
            joints=joints,
            fixed_features_px=_flat(fixed_features_px),
        )
        self._start, reply = None, self._stream.ask(request)
        state = pb.ServoState.Name(reply.state).removeprefix("SERVO_STATE_").lower().replace("_", " ")
        twist = np.r_[decode_vector(reply.camera_velocity.linear), decode_vector(reply.camera_velocity.angular)]
        velocities = dict(reply.joint_velocities), twist if reply.HasField("camera_velocity") else None
        return ServoReply(state, reply.reason, *velocities, reply.error_px, reply.lyapunov_px2, reply.mode, reply.cell)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()


class ServoClient(TargetCalls):
    def __init__(self, connection: Connection) -> None:
        self._connection, self._stub = connection, ServoPredictorStub(connection.channel)

    def cell(self) -> ServedCell:
        reply = self._connection.call(self._stub.GetCell, pb.GetCellRequest())
        return ServedCell(
            name=reply.cell,
            joint_names=tuple(reply.joint_names),
            max_speeds=np.array(reply.max_speeds),
            goal_px=np.reshape(reply.goal_px, (-1, 2)),
            proximities=(reply.min_proximity, reply.max_proximity),
            max_accelerations=np.array(reply.max_accelerations),
            goal_caveat=reply.goal_caveat,
        )

    def predict_handoff(
        self, corners_px: ArrayLike, base_from_tool: Array | None = None, proximity: float = 0.0
    ) -> PredictedHandoff:
        """With no `base_from_tool`, the server takes the pose that its agent sees."""
        tool = None if base_from_tool is None else encode_pose(base_from_tool)
        request = pb.PredictHandoffRequest(corners_px=_flat(corners_px), base_from_tool=tool, proximity=proximity)
        reply = self._connection.call(self._stub.PredictHandoff, request)
        pose = decode_pose(reply.base_from_tool) if reply.HasField("base_from_tool") else None
        return PredictedHandoff(pose, dict(reply.joints), reply.refusal, reply.cell)

    def start(
        self,
        controller: str = "ibvs",
        goal_px: ArrayLike | None = None,
        *,
        gain: float = 0.0,
        tolerance_px: float = 0.0,
        max_speeds: ArrayLike | None = None,
        camera: Camera | None = None,
        depth: float = 0.0,
        target_points: ArrayLike = (),
        joint_names: Sequence[str] = (),
        picture_px: tuple[int, int] = (0, 0),
        particles: int = 0,
        seed: int = 0,
        max_accelerations: ArrayLike | None = None,
        joint_limits: ArrayLike | None = None,
        reach: float = 0.0,
    ) -> ServoStream:
        """See `ServoStart`; zero means the default. The first step reports whatever the server finds wrong here.

        `joint_limits` is (joints, 2) as (lower, upper).
        """
        limits = _flat(joint_limits)
        start = pb.ServoStart(
            controller=controller,
            goal_px=_flat(goal_px),
            gain=gain,
            tolerance_px=tolerance_px,
            max_speeds=_flat(max_speeds),
            camera=encode_camera(camera) if camera else None,
            depth=depth,
            target_points=map(encode_vector, np.asarray(target_points, float)),
            joint_names=joint_names,
            width_px=picture_px[0],
            height_px=picture_px[1],
            particles=particles,
            seed=seed,
            max_accelerations=_flat(max_accelerations),
            lower_limits=limits[::2],
            upper_limits=limits[1::2],
            reach=reach,
        )
        return ServoStream(self._connection.duplex(self._stub.Servo), start)


def _flat(values: ArrayLike | None) -> list[float]:
    return [] if values is None else np.ravel(values).astype(float).tolist()
