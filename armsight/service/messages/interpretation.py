"""Interpretations as messages."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from armsight.service.messages import events
from armsight.service.messages.clock import duration, optional_seconds, seconds, timestamp
from armsight.service.messages.geometry import encode_pose, encode_poses, optional_pose
from armsight.service.records import FaultEvent, PredicateEvent, Reading
from armsight.service.stubs import interpretation_pb2 as pb
from armsight.values import Array, Ending, Forecast, Interpretation, LinkEstimate, Posture

if TYPE_CHECKING:
    from armsight.geometry.arm import Arm


def encode_interpretation(seen: Interpretation, arm: "Arm") -> pb.Interpretation:
    """Make an interpretation's message, without the contours."""
    posture = seen.posture if seen.status == "tracking" else None
    message = pb.Interpretation(
        status=pb.STATUS_LOST if posture is None else pb.STATUS_TRACKING,
        reason=seen.reason,
        frame_time=timestamp(seen.time),
        link_estimates=map(encode_link, seen.links),
        predicate=seen.predicate,
        confidence=seen.confidence,
        winning_unit=seen.unit,
        encoders=_encode_positions(seen.encoders, arm),
        unchecked_joints=_unchecked_joints(seen, arm),
        settled_time=timestamp(seen.settled_until),
        forecast=_encode_forecast(seen.forecast, arm) if seen.forecast else None,
        cameras=seen.cameras,
    )
    message.MergeFrom(encode_ending(seen))
    if posture is not None:
        _add_posture(message, posture, arm)
        message.prediction.extend(_encode_positions(seen.prediction, arm))
        links = arm.link_poses(posture.joints)
        base_from_tool = links[arm.tool_link] @ arm.link_from_tool
        *poses, tool = encode_poses(np.array([*links, base_from_tool]))
        for link, pose in zip(arm.links, poses, strict=True):
            message.link_poses.add(link=link.name, base_from_link=pose)
        message.base_from_tool.CopyFrom(tool)
    return message


def encode_ending(told: Ending | Interpretation) -> pb.Interpretation:
    """Make a message with only the movements and the faults."""
    return pb.Interpretation(
        movements=[events.encode_predicate_event(PredicateEvent(0, movement)) for movement in told.movements],
        faults=[events.encode_fault_event(FaultEvent(0, fault)) for fault in told.faults],
    )


def encode_contours(seen: Interpretation) -> list[pb.Contour]:
    """Make the messages of the links' outlines."""
    return [
        pb.Contour(link=one.link, points_px=one.contour_px.ravel().tolist(), camera=one.camera) for one in seen.links
    ]


def encode_link(link: LinkEstimate) -> pb.LinkEstimate:
    """Make a link estimate's message, without its contour."""
    return pb.LinkEstimate(
        link=link.link,
        x_px=link.centre_px[0],
        y_px=link.centre_px[1],
        confidence=link.confidence,
        direction_rad=None if math.isnan(link.direction_rad) else link.direction_rad,
        covariance_px=() if link.covariance_px is None else link.covariance_px.ravel().tolist(),
        camera=link.camera,
    )


def decode_interpretation(message: pb.Interpretation) -> Interpretation:
    """Read an interpretation from its message."""
    tracking = message.status == pb.STATUS_TRACKING
    return Interpretation(
        time=seconds(message.frame_time),
        status="tracking" if tracking else "lost",
        reason=message.reason,
        posture=_decode_posture(message) if tracking else None,
        links=decode_links(message.link_estimates, message.contours),
        prediction=_decode_positions(message.prediction),
        predicate=message.predicate,
        confidence=message.confidence,
        unit=message.winning_unit if message.HasField("winning_unit") else None,
        movements=tuple(events.decode_predicate_event(event).movement for event in message.movements),
        settled_until=seconds(message.settled_time),
        encoders=_decode_positions(message.encoders),
        unchecked=tuple(message.unchecked_joints),
        faults=tuple(events.decode_fault_event(event).fault for event in message.faults),
        forecast=_decode_forecast(message.forecast) if message.HasField("forecast") else None,
        cameras=tuple(message.cameras),
    )


def decode_reading(message: pb.Interpretation) -> Reading:
    """Read a live agent's interpretation, with its age and its source's counters."""
    return Reading(
        interpretation=decode_interpretation(message),
        stale=message.status == pb.STATUS_STALE,
        age=optional_seconds(message, "age"),
        joints={joint.name: joint.position for joint in message.joints},
        base_from_tool=optional_pose(message, "base_from_tool"),
        jpeg=message.jpeg or None,
        pictures=dict(message.pictures),
        frames=message.source.frames,
        dropped=message.source.dropped,
        position=optional_seconds(message.source, "position"),
    )


def _unchecked_joints(seen: Interpretation, arm: "Arm") -> list[str]:
    """Name the joints whose encoders were not checked. Only one that is both seen and reported can be."""
    if seen.status != "tracking" or seen.posture is None or seen.encoders is None:
        return list(arm.joint_names)
    readings = zip(arm.joint_names, seen.encoders, strict=True)
    return [name for name, value in readings if not np.isfinite(value) or name in seen.unchecked]


def decode_links(estimates: Sequence[pb.LinkEstimate], snakes: Sequence[pb.Contour] = ()) -> tuple[LinkEstimate, ...]:
    """Read link estimates from their messages."""
    contours = {(contour.camera, contour.link): contour.points_px for contour in snakes}
    return tuple(
        LinkEstimate(
            link=estimate.link,
            centre_px=(estimate.x_px, estimate.y_px),
            confidence=estimate.confidence,
            contour_px=np.array(contours.get((estimate.camera, estimate.link), ())).reshape(-1, 2),
            direction_rad=estimate.direction_rad if estimate.HasField("direction_rad") else math.nan,
            covariance_px=np.reshape(estimate.covariance_px, (2, 2)) if len(estimate.covariance_px) == 4 else None,
            camera=estimate.camera,
        )
        for estimate in estimates
    )


def _add_posture(message: pb.Interpretation | pb.Forecast, posture: Posture, arm: "Arm") -> None:
    for name, position, deviation in zip(arm.joint_names, posture.joints, posture.deviations, strict=True):
        message.joints.add(name=name, position=position, deviation=deviation)
    message.covariance.extend(posture.covariance.ravel().tolist())


def _decode_posture(message: pb.Interpretation | pb.Forecast) -> Posture:
    joints = np.array([joint.position for joint in message.joints])
    return Posture(joints, np.array(message.covariance).reshape(len(joints), -1))


def _encode_forecast(forecast: Forecast, arm: "Arm") -> pb.Forecast:
    message = pb.Forecast(
        ahead=duration(forecast.seconds),
        base_from_tool=encode_pose(arm.tool_pose(forecast.posture.joints)),
        predicate=forecast.predicate,
        confidence=forecast.confidence,
    )
    _add_posture(message, forecast.posture, arm)
    return message


def _decode_forecast(message: pb.Forecast) -> Forecast:
    return Forecast(seconds(message.ahead), _decode_posture(message), message.predicate, message.confidence)


def _encode_positions(values: Array | None, arm: "Arm") -> list[pb.JointPosition]:
    if values is None:
        return []
    pairs = zip(arm.joint_names, values, strict=True)
    return [pb.JointPosition(name=name, position=value if np.isfinite(value) else None) for name, value in pairs]


def _decode_positions(joints: Sequence[pb.JointPosition]) -> Array | None:
    if not joints:
        return None
    return np.array([joint.position if joint.HasField("position") else np.nan for joint in joints])
