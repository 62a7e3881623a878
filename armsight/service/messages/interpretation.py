"""Interpretations as messages."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from armsight.service.messages import events
from armsight.service.messages.clock import optional_seconds, seconds, timestamp
from armsight.service.messages.geometry import decode_pose, encode_poses
from armsight.service.records import FaultEvent, PredicateEvent, Reading
from armsight.service.stubs import interpretation_pb2 as pb
from armsight.values import Array, Ending, Interpretation, LinkEstimate, Posture

if TYPE_CHECKING:
    from armsight.geometry.arm import Arm


def encode_interpretation(seen: Interpretation, arm: "Arm") -> pb.Interpretation:
    """All but the contours. Only a joint that is both seen and reported can count as checked."""
    posture = seen.posture if seen.status == "tracking" else None
    comparable = np.zeros(len(arm.joints)) if posture is None or seen.encoders is None else np.isfinite(seen.encoders)
    message = pb.Interpretation(
        status=pb.STATUS_LOST if posture is None else pb.STATUS_TRACKING,
        reason=seen.reason,
        frame_time=timestamp(seen.time),
        link_estimates=[
            pb.LinkEstimate(link=link.link, x_px=link.centre_px[0], y_px=link.centre_px[1], confidence=link.confidence)
            for link in seen.links
        ],
        predicate=seen.predicate,
        confidence=seen.confidence,
        winning_unit=seen.unit,
        encoders=_encode_positions(seen.encoders, arm),
        unchecked_joints=[
            name for name, can in zip(arm.joint_names, comparable, strict=True) if not can or name in seen.unchecked
        ],
        settled_time=timestamp(seen.settled_until),
    )
    message.MergeFrom(encode_ending(seen))
    if posture is not None:
        for name, position, deviation in zip(arm.joint_names, posture.joints, posture.deviations, strict=True):
            message.joints.add(name=name, position=position, deviation=deviation)
        message.covariance.extend(posture.covariance.ravel().tolist())
        message.prediction.extend(_encode_positions(seen.prediction, arm))
        links = arm.link_poses(posture.joints)
        *poses, tool = encode_poses(np.array([*links, links[arm.tool_link] @ arm.link_from_tool]))
        for link, pose in zip(arm.links, poses, strict=True):
            message.link_poses.add(link=link.name, base_from_link=pose)
        message.base_from_tool.CopyFrom(tool)
    return message


def encode_ending(told: Ending | Interpretation) -> pb.Interpretation:
    """The movements and the faults alone."""
    return pb.Interpretation(
        movements=[events.encode_predicate_event(PredicateEvent(0, movement)) for movement in told.movements],
        faults=[events.encode_fault_event(FaultEvent(0, fault)) for fault in told.faults],
    )


def encode_contours(seen: Interpretation) -> list[pb.Contour]:
    return [pb.Contour(link=link.link, points_px=link.contour_px.ravel().tolist()) for link in seen.links]


def decode_interpretation(message: pb.Interpretation) -> Interpretation:
    joints = np.array([joint.position for joint in message.joints])
    contours = {contour.link: contour.points_px for contour in message.contours}
    tracking = message.status == pb.STATUS_TRACKING
    return Interpretation(
        time=seconds(message.frame_time),
        status="tracking" if tracking else "lost",
        reason=message.reason,
        posture=Posture(joints, np.array(message.covariance).reshape(len(joints), -1)) if tracking else None,
        links=tuple(
            LinkEstimate(e.link, (e.x_px, e.y_px), e.confidence, np.array(contours.get(e.link, ())).reshape(-1, 2))
            for e in message.link_estimates
        ),
        prediction=_decode_positions(message.prediction),
        predicate=message.predicate,
        confidence=message.confidence,
        unit=message.winning_unit if message.HasField("winning_unit") else None,
        movements=tuple(events.decode_predicate_event(event).movement for event in message.movements),
        settled_until=seconds(message.settled_time),
        encoders=_decode_positions(message.encoders),
        unchecked=tuple(message.unchecked_joints),
        faults=tuple(events.decode_fault_event(event).fault for event in message.faults),
    )


def decode_reading(message: pb.Interpretation) -> Reading:
    return Reading(
        interpretation=decode_interpretation(message),
        stale=message.status == pb.STATUS_STALE,
        age=optional_seconds(message, "age"),
        joints={joint.name: joint.position for joint in message.joints},
        base_from_tool=decode_pose(message.base_from_tool) if message.HasField("base_from_tool") else None,
        jpeg=message.jpeg or None,
        frames=message.source.frames,
        dropped=message.source.dropped,
        position=optional_seconds(message.source, "position"),
    )


def _encode_positions(values: Array | None, arm: "Arm") -> list[pb.JointPosition]:
    if values is None:
        return []
    pairs = zip(arm.joint_names, values, strict=True)
    return [pb.JointPosition(name=name, position=value if np.isfinite(value) else None) for name, value in pairs]


def _decode_positions(joints: Sequence[pb.JointPosition]) -> Array | None:
    return np.array([joint.position if joint.HasField("position") else np.nan for joint in joints]) if joints else None
