"""The client of the visual servo, which `Client.servo` gives."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from armsight.geometry.camera import Camera
from armsight.guidance import Guidance, GuideSettings
from armsight.service.client.connection import Duplex
from armsight.service.client.guide_stream import GuideStream
from armsight.service.client.target_client import TargetClient
from armsight.service.messages.camera import encode_camera
from armsight.service.messages.clock import timestamp
from armsight.service.messages.geometry import decode_vector, encode_pose, encode_vector, optional_pose
from armsight.service.messages.guidance import decode_guidance, decode_state
from armsight.service.stubs import servo_pb2 as pb
from armsight.values import Array


class ServedCell(NamedTuple):
    """The work cell that a server's answers hold for.

    Attributes:
        name: Its name. Those of the simulated cells begin with "built-in".
        joint_names: The joints, from the base to the tool.
        max_speeds: Each joint's limit, in radians or metres a second.
        goal_px: The target's corners in the hand camera at the goal, of shape (corners, 2).
        proximities: The least and the greatest distance from the target for a hand-off, in metres.
        max_accelerations: Each joint's limit, in radians or metres a second squared.
        goal_caveat: What the goal rests on if it was computed. It is empty if the goal was shown.
    """

    name: str
    joint_names: tuple[str, ...]
    max_speeds: Array
    goal_px: Array
    proximities: tuple[float, float]
    max_accelerations: Array
    goal_caveat: str


class PredictedHandoff(NamedTuple):
    """A pose from which the hand camera sees the target, or the reason why there is none.

    Attributes:
        base_from_tool: Where to move the tool, of shape (4, 4), or None if refused.
        joints: The joints there by name, in radians or metres. Empty if refused, or if the server has no cell.
        refusal: Why there is no pose. It is empty if there is one.
        cell: The name of the cell that the answer holds for.
    """

    base_from_tool: Array | None
    joints: dict[str, float]
    refusal: str
    cell: str


class ServoReply(NamedTuple):
    """The velocity to hold until the next step.

    Attributes:
        state: `running`, `converged`, `features lost`, `diverging`, `stalled` or `unreachable`.
        reason: Why the velocity is zero or slowed, or what a converged run's goal rests on.
        joint_velocities: By name, in radians or metres a second. Empty for a run with a camera of your own.
        camera_velocity: For such a run: vx, vy, vz in m/s and wx, wy, wz in rad/s, in the camera's optical frame.
        error_px: The features' mean distance from the goal, or NaN if one is missing.
        lyapunov_px2: Half the sum of their squared distances.
        mode: `servoing`, `guiding` (by the fixed camera) or `probing`.
        cell: The name of the cell that the velocity holds for, if one is used.
        target_velocity: For a run with a fixed camera of your own: the target's velocity in its own frame, likewise.
    """

    state: str
    reason: str
    joint_velocities: dict[str, float]
    camera_velocity: Array | None
    error_px: float
    lyapunov_px2: float
    mode: str
    cell: str
    target_velocity: Array | None = None


class ServoStream:
    """One run of one controller, for a `with` block. It never reconnects: if `step` raises, stop the robot."""

    def __init__(self, stream: Duplex, start: pb.ServoStart) -> None:
        self._stream = stream
        self._start: pb.ServoStart | None = start

    def step(
        self,
        features_px: ArrayLike | None,
        time: float | None = None,
        joints: Mapping[str, float] | None = None,
        fixed_features_px: ArrayLike | None = None,
        goal_px: ArrayLike | None = None,
    ) -> ServoReply:
        """Send what the cameras and the encoders show now, and wait for the velocity to hold until the next step.

        Args:
            features_px: The features in the goal's order, of shape (features, 2). NaN or None for what is not seen.
            time: When they were seen, in seconds on any clock. Give it in every step of a run, or in none.
            joints: The joint positions by name, in radians or metres. A calibrated controller in a cell needs them.
            fixed_features_px: For the supervisor: the target's corners in the fixed camera, of shape (4, 2).
            goal_px: With a fixed camera, a new goal for the features from now on.

        Raises:
            Refusal: The server refused the run's settings or this step, or went away. Stop the robot.
        """
        request = pb.ServoRequest(
            start=self._start,
            time=timestamp(time),
            features_px=_flat(features_px),
            joints=joints,
            fixed_features_px=_flat(fixed_features_px),
            goal_px=_flat(goal_px),
        )
        reply = self._stream.ask(request)
        self._start = None
        return ServoReply(
            state=decode_state(reply.state),
            reason=reply.reason,
            joint_velocities=dict(reply.joint_velocities),
            camera_velocity=_twist(reply, "camera_velocity"),
            error_px=reply.error_px,
            lyapunov_px2=reply.lyapunov_px2,
            mode=reply.mode,
            cell=reply.cell,
            target_velocity=_twist(reply, "target_velocity"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()


class ServoClient(TargetClient):
    """The calls of `armsight.v1.ServoPredictor`. A call that fails raises `Refusal`."""

    def guide(self, settings: GuideSettings | None = None) -> GuideStream:
        """Start a guide, which takes the tool to goals by the station's cameras alone.

        Args:
            settings: The limits of the motion. The defaults are slow and safe. The first `step` reports whatever the
                server finds wrong with them.

        Returns:
            The guide. Use it in a `with` block, and keep it from goal to goal.
        """
        return GuideStream(self._connection.duplex(self._stub.Guide), settings)

    def guidance(self) -> Guidance | None:
        """Fetch the newest command of any open guide, with its goal and its path, or None if there is none."""
        reply = self._connection.call(self._stub.GetGuidance, pb.GetGuidanceRequest())
        return decode_guidance(reply.guidance) if reply.HasField("guidance") else None

    def cell(self) -> ServedCell:
        """Fetch the work cell that the server's answers hold for.

        Raises:
            Refusal: The server has no cell.
        """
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
        """Ask for a pose from which the hand camera sees the target, and can take over from the fixed camera.

        Args:
            corners_px: The target's first three corners in the fixed camera, or all four, of shape (corners, 2).
            base_from_tool: The tool's present pose, of shape (4, 4). The default is what the server's agent sees.
            proximity: The hand camera's distance from the target after the move, in metres. Zero means the middle
                of the trained range.

        Raises:
            Refusal: No pose was given, and no agent sees the arm.
        """
        tool = None if base_from_tool is None else encode_pose(base_from_tool)
        request = pb.PredictHandoffRequest(corners_px=_flat(corners_px), base_from_tool=tool, proximity=proximity)
        reply = self._connection.call(self._stub.PredictHandoff, request)
        pose = optional_pose(reply, "base_from_tool")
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
        fixed_camera: bool = False,
        camera_name: str = "",
    ) -> ServoStream:
        """Begin a run of a controller. It works in the server's cell, unless it is given a camera or joints of its own.

        Zero or nothing means the server's default. A cell's limits can only be tightened. The first `step` reports
        whatever the server finds wrong with these arguments.

        Args:
            controller: `ibvs`, `pbvs`, `supervisor`, `neural`, `uncalibrated`, `broyden`, `kalman`, `sampling`,
                `remedied` or `frozen`.
            goal_px: Where the features shall come, of shape (features, 2). The default is the cell's goal.
            gain: How fast the error shall decay, in 1/s.
            tolerance_px: The mean feature error that counts as converged.
            max_speeds: In radians or metres a second: one for each joint, or six for `camera`.
            camera: For `ibvs` and `pbvs`, a camera of your own. The replies then hold its velocity.
            depth: For `ibvs` with `camera`, the features' depth at the goal, in metres.
            target_points: With `camera`, each feature in the target's own frame, in metres, of shape (features, 3).
            joint_names: For an uncalibrated controller, the joints of a robot of your own.
            picture_px: With `joint_names`, the image's width and height, so that probing keeps the features in it.
            particles: How many particles `sampling` and `remedied` use.
            seed: The seed of their random numbers.
            max_accelerations: Like `max_speeds`, but a second squared.
            joint_limits: Each joint's lower and upper limit, of shape (joints, 2). Every step then needs `joints`.
            reach: For a robot whose kinematics the server lacks, the most metres that its tool moves for one radian.
            fixed_camera: For `ibvs` and `pbvs`: the camera stands still, and the hand carries the target. Without
                `camera`, the camera and the arm are the station's. A `camera` that has a pose is always fixed.
            camera_name: Which of the station's cameras that is. The default is the first.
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
            fixed_camera=fixed_camera,
            camera_name=camera_name,
        )
        return ServoStream(self._connection.duplex(self._stub.Servo), start)


def _twist(reply: pb.ServoResponse, field: str) -> Array | None:
    twist = getattr(reply, field)
    return np.r_[decode_vector(twist.linear), decode_vector(twist.angular)] if reply.HasField(field) else None


def _flat(values: ArrayLike | None) -> list[float]:
    return [] if values is None else np.ravel(values).astype(float).tolist()
