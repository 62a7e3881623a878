"""The arm's shape as markers, so that a viewer draws it without the URDF and its meshes."""

from typing import Any

import numpy as np

from armsight.geometry.arm import Arm, Link
from armsight.ros.messages import SEEN_PREFIX, RosMessages

_TRIANGLE_LIST = 11
_ADD = 0


def arm_markers(messages: RosMessages, arm: Arm) -> Any:
    """Make a `visualization_msgs/MarkerArray` whose markers follow the seen links' frames."""
    markers = [_marker(messages, number, link) for number, link in enumerate(arm.links) if len(link.faces)]
    return messages.make("visualization_msgs/MarkerArray", markers=markers)


def _marker(messages: RosMessages, number: int, link: Link) -> Any:
    make = messages.make
    nothing = np.empty(0, np.uint8)
    corners = link.vertices[link.faces].reshape(-1, 3).tolist()
    red, green, blue = (np.median(link.face_colours, axis=0) / 255).tolist()
    origin = make("geometry_msgs/Point", x=0.0, y=0.0, z=0.0)
    unturned = make("geometry_msgs/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
    return make(
        "visualization_msgs/Marker",
        header=messages.header(0, SEEN_PREFIX + link.name),
        ns="arm",
        id=number,
        type=_TRIANGLE_LIST,
        action=_ADD,
        pose=make("geometry_msgs/Pose", position=origin, orientation=unturned),
        scale=make("geometry_msgs/Vector3", x=1.0, y=1.0, z=1.0),
        color=make("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=1.0),
        lifetime=make("builtin_interfaces/Duration", sec=0, nanosec=0),
        frame_locked=True,
        points=[make("geometry_msgs/Point", x=x, y=y, z=z) for x, y, z in corners],
        colors=[],
        texture_resource="",
        texture=make("sensor_msgs/CompressedImage", header=messages.header(0), format="", data=nothing),
        uv_coordinates=[],
        text="",
        mesh_resource="",
        mesh_file=make("visualization_msgs/MeshFile", filename="", data=nothing),
        mesh_use_embedded_materials=False,
    )
