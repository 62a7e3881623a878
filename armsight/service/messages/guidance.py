"""A guide's goals, settings and commands as messages."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from armsight.errors import ArmsightError
from armsight.guidance import (
    Goal,
    Guidance,
    GuideSettings,
    PixelGoal,
    Plane,
    PointGoal,
    PoseGoal,
    PostureGoal,
    State,
    TargetGoal,
    checked_array,
    checked_pose,
)
from armsight.service.messages.clock import duration, seconds
from armsight.service.messages.geometry import decode_pose, decode_vector, encode_pose, encode_vector, optional_pose
from armsight.service.messages.interpretation import decode_interpretation
from armsight.service.stubs import servo_guide_pb2 as parts
from armsight.service.stubs import servo_pb2 as pb
from armsight.service.stubs.geometry_pb2 import Vector3

_STATE_PREFIX = "SERVO_STATE_"
_NUMBERS = ("tolerance", "angle_tolerance", "max_tool_speed", "stopping_distance", "max_age")


def encode_state(state: State) -> str:
    """Give the name of a state's `ServoState`."""
    return _STATE_PREFIX + state.upper().replace(" ", "_")


def decode_state(state: int) -> State:
    """Read a `ServoState`."""
    return cast(State, pb.ServoState.Name(state).removeprefix(_STATE_PREFIX).lower().replace("_", " "))


def encode_goal(goal: Goal | None) -> pb.GuideRequest:
    """Make a request that has only this goal. None makes one that holds the arm still."""
    match goal:
        case None:
            return pb.GuideRequest(hold=True)
        case PointGoal():
            return pb.GuideRequest(tool_goal=_encode_point(goal.point, "The goal's point"))
        case PoseGoal():
            return pb.GuideRequest(pose_goal=encode_pose(checked_pose(goal.base_from_tool, "The goal's pose")))
        case PixelGoal():
            x, y = checked_array(goal.pixel, (2,), "The goal's pixel")
            plane = _encode_plane(goal.plane)
            pixel = parts.PixelGoal(x_px=x, y_px=y, plane=plane, standoff=goal.standoff, camera=goal.camera)
            return pb.GuideRequest(pixel_goal=pixel)
        case PostureGoal():
            return pb.GuideRequest(posture_goal=parts.PostureGoal(joints=goal.joints))
        case TargetGoal():
            pose = encode_pose(checked_pose(goal.base_from_target, "The target's pose"))
            return pb.GuideRequest(target_goal=parts.TargetGoal(base_from_target=pose, standoff=goal.standoff))
    raise ArmsightError(f"{goal!r} is no goal. Give a PointGoal, PoseGoal, PixelGoal, PostureGoal or TargetGoal.")


def decode_goal(request: pb.GuideRequest) -> Goal | None:
    """Read a request's goal. It is None if the request has none, or holds the arm still."""
    match request.WhichOneof("goal"):
        case "tool_goal":
            return PointGoal(decode_vector(request.tool_goal))
        case "pose_goal":
            return PoseGoal(decode_pose(request.pose_goal))
        case "pixel_goal":
            pixel = request.pixel_goal
            return PixelGoal((pixel.x_px, pixel.y_px), pixel.standoff, _optional_plane(pixel, "plane"), pixel.camera)
        case "posture_goal":
            return PostureGoal(dict(request.posture_goal.joints))
        case "target_goal":
            return TargetGoal(decode_pose(request.target_goal.base_from_target), request.target_goal.standoff)
    return None


def encode_settings(settings: GuideSettings) -> parts.GuideSettings:
    """Make the message of a guide's settings."""
    limits = {
        name: parts.JointRange(lower=lower, upper=upper) for name, (lower, upper) in settings.joint_limits.items()
    }
    return parts.GuideSettings(
        **{name: getattr(settings, name) for name in _NUMBERS},
        max_speeds=settings.max_speeds,
        max_accelerations=settings.max_accelerations,
        joint_limits=limits,
        table=_encode_plane(settings.table),
    )


def decode_settings(message: parts.GuideSettings) -> GuideSettings:
    """Read a guide's settings. What is unset has its default."""
    return GuideSettings(
        **{field.name: value for field, value in message.ListFields() if field.name in _NUMBERS},
        max_speeds=dict(message.max_speeds),
        max_accelerations=dict(message.max_accelerations),
        joint_limits={name: (limits.lower, limits.upper) for name, limits in message.joint_limits.items()},
        table=_optional_plane(message, "table"),
    )


def encode_guidance(guidance: Guidance) -> pb.GuideResponse:
    """Make a command's message, without the interpretation."""
    return pb.GuideResponse(
        state=encode_state(guidance.state),
        reason=guidance.reason,
        joint_velocities=guidance.joint_velocities,
        set_points=guidance.set_points,
        valid_for=duration(guidance.valid_for),
        base_from_tool=None if guidance.base_from_tool is None else encode_pose(guidance.base_from_tool),
        error=guidance.error,
        angle_error=guidance.angle_error,
        deviation=guidance.deviation,
        goal=None if guidance.goal is None else encode_vector(guidance.goal),
        path=map(encode_vector, guidance.path),
    )


def decode_guidance(message: pb.GuideResponse) -> Guidance:
    """Read a command from its message."""
    return Guidance(
        state=decode_state(message.state),
        reason=message.reason,
        joint_velocities=dict(message.joint_velocities),
        set_points=dict(message.set_points),
        valid_for=seconds(message.valid_for),
        base_from_tool=optional_pose(message, "base_from_tool"),
        error=message.error,
        angle_error=message.angle_error,
        deviation=message.deviation,
        goal=decode_vector(message.goal) if message.HasField("goal") else None,
        path=np.reshape([decode_vector(point) for point in message.path], (-1, 3)),
        seen=decode_interpretation(message.seen) if message.HasField("seen") else None,
    )


def _encode_point(point: ArrayLike, what: str) -> Vector3:
    return encode_vector(checked_array(point, (3,), what))


def _encode_plane(plane: Plane | None) -> parts.Plane | None:
    if plane is None:
        return None
    point = _encode_point(plane.point, "A plane's point")
    return parts.Plane(point=point, normal=_encode_point(plane.normal, "A plane's normal"))


def _optional_plane(message: Any, field: str) -> Plane | None:
    plane = getattr(message, field)
    return Plane(decode_vector(plane.point), decode_vector(plane.normal)) if message.HasField(field) else None
