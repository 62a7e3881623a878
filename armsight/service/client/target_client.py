"""The part of the servo's client that finds a target and plans a reach."""

import io
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from armsight.geometry.camera import Camera
from armsight.service.client.connection import Connection
from armsight.service.messages.camera import encode_camera
from armsight.service.messages.geometry import encode_vector, optional_pose
from armsight.service.stubs import servo_targets_pb2 as pb
from armsight.service.stubs.servo_pb2_grpc import ServoPredictorStub
from armsight.values import Array


class LocatedTarget(NamedTuple):
    """Where a flat target is. What is not known is None.

    Attributes:
        found: Whether the target is in the image.
        reason: Why it was not found, or why it has no pose.
        corners_px: The reference's top left, top right, bottom right and bottom left, of shape (4, 2).
        centre_px: The middle of the target's face.
        deviation_px: The standard deviation of the least certain corner.
        camera_from_target: The target's pose, of shape (4, 4). Its frame is in the middle of its face, with x to the
            reference's right, y to its top and z out of it.
        base_from_target: The same in the base frame, if the camera has a pose.
    """

    found: bool
    reason: str
    corners_px: Array | None = None
    centre_px: Array | None = None
    deviation_px: float | None = None
    camera_from_target: Array | None = None
    base_from_target: Array | None = None


class PlannedReach(NamedTuple):
    """A way to a target, or the reason why there is none.

    Attributes:
        planned: Whether there is a way.
        reason: Why there is none.
        joint_names: The URDF's names of the joints.
        waypoints: Joint positions from the start on, in radians or metres, of shape (waypoints, joints).
        error: How far the tool ends from where it should, in metres.
        arm: The name of the arm that it is planned for.
    """

    planned: bool
    reason: str
    joint_names: tuple[str, ...]
    waypoints: Array
    error: float
    arm: str


class TargetClient:
    """The calls of `armsight.v1.ServoPredictor` that find a target and reach for it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stub = ServoPredictorStub(connection.channel)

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
        """Find a flat target in an image. Not finding it is an answer, and no error.

        Args:
            reference: The target's face, square on and cropped to its edges: grey or RGB pixels as uint8, or the
                content of a JPEG or PNG file.
            image: The image to search, in the same forms.
            camera: The camera of `image`. A pose needs it, and `depth` or `size` as well.
            depth: Distances along the optical axis, of shape (height, width). Zero and NaN are holes.
            depth_camera: The camera of `depth`, if that is not aligned with `image`.
            depth_unit: The metres in one step of `depth`. The default is 1 for floats, and 0.001 for integers.
            size: The face's width and height, in metres.
            detector: `sift` or `orb`.
        """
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
        return LocatedTarget(
            found=True,
            reason=reply.reason,
            corners_px=np.reshape(reply.corners_px, (4, 2)),
            centre_px=np.array(reply.centre_px),
            deviation_px=reply.deviation_px,
            camera_from_target=optional_pose(reply, "camera_from_target"),
            base_from_target=optional_pose(reply, "base_from_target"),
        )

    def plan_reach(
        self, target: ArrayLike, start: Mapping[str, float] | None = None, standoff: float = 0.0
    ) -> PlannedReach:
        """Plan joint waypoints that take the tool to a target. This waits while the server learns to reach.

        Args:
            target: A point in the base frame, in metres.
            start: Where the arm is, by joint name, in radians or metres. The default is its home posture.
            standoff: How far above the target the tool shall stop, in metres.
        """
        request = pb.PlanReachRequest(target=encode_vector(np.asarray(target, float)), start=start, standoff=standoff)
        reply = self._connection.call(self._stub.PlanReach, request)
        while reply.learning:  # The server makes each such call wait, so this loop does not spin.
            reply = self._connection.call(self._stub.PlanReach, request)
        waypoints = np.array([waypoint.positions for waypoint in reply.waypoints])
        return PlannedReach(reply.planned, reply.reason, tuple(reply.joint_names), waypoints, reply.error, reply.arm)


def _as_file(picture: Array | bytes) -> bytes:
    if isinstance(picture, bytes):
        return picture
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()


def _encode_depth(depth: Array, unit: float | None, camera: Camera | None) -> pb.DepthImage:
    return pb.DepthImage(
        width_px=depth.shape[1],
        height_px=depth.shape[0],
        pixels=depth.astype("<u2" if depth.dtype == np.uint16 else "<f4").tobytes(),
        unit=unit or (1.0 if depth.dtype.kind == "f" else 0.001),
        camera=encode_camera(camera) if camera else None,
    )
