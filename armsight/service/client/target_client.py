"""LocateTarget and PlanReach, for the ServoPredictor's client to inherit."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from armsight.geometry.camera import Camera
from armsight.service.client.connection import Connection
from armsight.service.messages.camera import encode_camera
from armsight.service.messages.geometry import decode_pose, encode_vector
from armsight.service.stubs import servo_targets_pb2 as pb
from armsight.values import Array


class LocatedTarget(NamedTuple):
    """See `LocateTargetResponse`. What is not known is None, and `reason` says why."""

    found: bool
    reason: str
    corners_px: Array | None = None
    centre_px: Array | None = None
    deviation_px: float | None = None
    camera_from_target: Array | None = None
    base_from_target: Array | None = None


class PlannedReach(NamedTuple):
    """See `PlanReachResponse`. Without a plan there are no waypoints."""

    planned: bool
    reason: str
    joint_names: tuple[str, ...]
    waypoints: Array
    error: float
    arm: str


class TargetCalls:
    _connection: Connection
    _stub: Any

    def locate_target(
        self,
        reference: Array | bytes,
        image: Array | bytes,
        camera: Camera | None = None,
        *,
        depth: Array | None = None,
        depth_camera: Camera | None = None,
        depth_unit: float | None = None,
        size: tuple[float, float] = (0, 0),
        detector: str = "sift",
    ) -> LocatedTarget:
        """Pictures are grey or RGB arrays, or a JPEG or PNG file's bytes. Depth is as for `in_metres`."""
        request = pb.LocateTargetRequest(
            reference_image=_as_file(reference),
            image=_as_file(image),
            camera=encode_camera(camera) if camera else None,
            depth=None if depth is None else _encode_depth(depth, depth_unit, depth_camera),
            target_width=size[0],
            target_height=size[1],
            detector=detector,
        )
        reply = self._connection.call(self._stub.LocateTarget, request)
        if not reply.found:
            return LocatedTarget(False, reply.reason)
        poses = [
            decode_pose(getattr(reply, name)) if reply.HasField(name) else None
            for name in ("camera_from_target", "base_from_target")
        ]
        corners, centre = np.reshape(reply.corners_px, (4, 2)), np.array(reply.centre_px)
        return LocatedTarget(True, reply.reason, corners, centre, reply.deviation_px, *poses)

    def plan_reach(
        self, target: ArrayLike, start: Mapping[str, float] | None = None, standoff: float = 0.0
    ) -> PlannedReach:
        """Joint waypoints that take the tool to `standoff` metres above `target`, a point in the base frame."""
        request = pb.PlanReachRequest(target=encode_vector(np.asarray(target, float)), start=start, standoff=standoff)
        while (reply := self._connection.call(self._stub.PlanReach, request)).learning:
            pass  # The server has made each call wait.
        waypoints = np.array([waypoint.positions for waypoint in reply.waypoints])
        return PlannedReach(reply.planned, reply.reason, tuple(reply.joint_names), waypoints, reply.error, reply.arm)


def _as_file(picture: Array | bytes) -> bytes:
    if isinstance(picture, bytes):
        return picture
    return cv2.imencode(".png", picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()


def _encode_depth(depth: Array, unit: float | None, camera: Camera | None) -> pb.DepthImage:
    return pb.DepthImage(
        width_px=depth.shape[1],
        height_px=depth.shape[0],
        pixels=depth.astype("<u2" if depth.dtype == np.uint16 else "<f4").tobytes(),
        unit=unit or (1.0 if depth.dtype.kind == "f" else 0.001),
        camera=encode_camera(camera) if camera else None,
    )
