"""Armsight's values as standard ROS 2 messages, of whichever library's classes."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from armsight.agent.station_info import StationInfo
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import invert, quaternion
from armsight.ros.diagnostics import Diagnostic
from armsight.values import Array

SEEN_PREFIX = "seen/"
"""Begins the names of the frames that move, so that they do not clash with those of the robot's own TF."""
_LENS_MODELS = {"plumb_bob": ("plumb_bob", 5), "rational": ("rational_polynomial", 8), "fisheye": ("equidistant", 4)}
"""ROS's name for each, and its usual number of coefficients."""


def ros_name(camera: str) -> str:
    """Make a camera's name fit for a topic or a frame. A station's only camera is `camera`."""
    name = re.sub("[^A-Za-z0-9]+", "_", camera).strip("_")
    return name if name[:1].isalpha() else f"camera_{name}".rstrip("_")


def camera_frame(camera: str) -> str:
    """Name a camera's optical frame. The driver's own may already have a parent in TF, so this is another."""
    return f"armsight_{ros_name(camera)}_optical_frame"


class RosMessages:
    """Makes the messages about one station. Times are seconds.

    Args:
        make: Makes a message from its type's name and all of its fields. Numbers in a row are given as a NumPy array,
            and a single byte as `bytes`.
        scene: The arm and the cameras.
        base_frame: The name of the arm's base in TF. The default is the URDF's.
    """

    def __init__(self, make: Callable[..., Any], scene: StationInfo, base_frame: str = "") -> None:
        self.make = make
        self.base_frame = base_frame or scene.arm.links[0].name
        self._scene = scene

    def header(self, time: float, frame: str = "") -> Any:
        """Make a `std_msgs/Header`."""
        return self.make("std_msgs/Header", stamp=self._span("Time", time), frame_id=frame)

    def text(self, text: str) -> Any:
        """Make a `std_msgs/String`."""
        return self.make("std_msgs/String", data=text)

    def joint_state(self, time: float, joints: Array) -> Any:
        """Make a `sensor_msgs/JointState` of a posture, without the joints that are NaN."""
        known = np.flatnonzero(np.isfinite(joints))
        return self.make(
            "sensor_msgs/JointState",
            header=self.header(time),
            name=[self._scene.arm.joint_names[joint] for joint in known],
            position=joints[known].astype(float),
            velocity=np.empty(0),
            effort=np.empty(0),
        )

    def camera_transforms(self, time: float) -> Any:
        """Make the `tf2_msgs/TFMessage` of the cameras' poses."""
        cameras = self._scene.cameras
        return self._transforms(time, {camera_frame(name): invert(camera.pose) for name, camera in cameras.items()})

    def seen_transforms(self, time: float, base_from_tool: Array, link_poses: Iterable[Array] = ()) -> Any:
        """Make the `tf2_msgs/TFMessage` of the tool as it is seen, and of the links if their poses are given."""
        poses = {SEEN_PREFIX + link.name: pose for link, pose in zip(self._scene.arm.links, link_poses, strict=False)}
        return self._transforms(time, poses | {"seen_tool": base_from_tool})

    def camera_info(self, time: float, name: str, camera: Camera) -> Any:
        """Make the `sensor_msgs/CameraInfo` of the camera of this name."""
        model, count = _LENS_MODELS[camera.model]
        padding = [0.0] * (count - len(camera.distortion))
        return self.make(
            "sensor_msgs/CameraInfo",
            header=self.header(time, camera_frame(name)),
            height=camera.height,
            width=camera.width,
            distortion_model="rational_polynomial" if len(camera.distortion) > count else model,
            d=np.array([*camera.distortion, *padding], float),
            k=camera.matrix.ravel(),
            r=np.eye(3).ravel(),
            p=(camera.matrix @ np.eye(3, 4)).ravel(),
            binning_x=0,
            binning_y=0,
            roi=self.make("sensor_msgs/RegionOfInterest", x_offset=0, y_offset=0, height=0, width=0, do_rectify=False),
        )

    def diagnostics(self, time: float, statuses: Iterable[Diagnostic]) -> Any:
        """Make a `diagnostic_msgs/DiagnosticArray`."""
        return self.make(
            "diagnostic_msgs/DiagnosticArray", header=self.header(time), status=[*map(self._status, statuses)]
        )

    def numbers(self, values: ArrayLike) -> Any:
        """Make a `std_msgs/Float64MultiArray`, which the forward controllers of ros2_control take."""
        layout = self.make("std_msgs/MultiArrayLayout", dim=[], data_offset=0)
        return self.make("std_msgs/Float64MultiArray", layout=layout, data=np.array(values, float))

    def trajectory(self, names: Sequence[str], positions: ArrayLike, seconds: float) -> Any:
        """Make a `trajectory_msgs/JointTrajectory` that starts at once, and ends at one point after `seconds`."""
        point = self.make(
            "trajectory_msgs/JointTrajectoryPoint",
            positions=np.array(positions, float),
            velocities=np.empty(0),
            accelerations=np.empty(0),
            effort=np.empty(0),
            time_from_start=self._span("Duration", seconds),
        )
        return self.make(
            "trajectory_msgs/JointTrajectory", header=self.header(0), joint_names=list(names), points=[point]
        )

    def _transforms(self, time: float, base_from_frames: Mapping[str, Array]) -> Any:
        header = self.header(time, self.base_frame)
        stamped = []
        for frame, base_from_frame in base_from_frames.items():
            x, y, z = base_from_frame[:3, 3].tolist()
            translation = self.make("geometry_msgs/Vector3", x=x, y=y, z=z)
            x, y, z, w = quaternion(base_from_frame).tolist()
            rotation = self.make("geometry_msgs/Quaternion", x=x, y=y, z=z, w=w)
            transform = self.make("geometry_msgs/Transform", translation=translation, rotation=rotation)
            stamped.append(
                self.make("geometry_msgs/TransformStamped", header=header, child_frame_id=frame, transform=transform)
            )
        return self.make("tf2_msgs/TFMessage", transforms=stamped)

    def _status(self, status: Diagnostic) -> Any:
        values = [
            self.make("diagnostic_msgs/KeyValue", key=key, value=str(value))
            for key, value in status.values.items()
            if value is not None
        ]
        return self.make(
            "diagnostic_msgs/DiagnosticStatus",
            level=bytes([status.level]),
            name=status.name,
            message=status.message,
            hardware_id=self._scene.arm.name,
            values=values,
        )

    def _span(self, kind: str, seconds: float) -> Any:
        """Make a `Time` or a `Duration`, to the microsecond: the finest step that a float of Unix time keeps."""
        whole, micros = divmod(round(seconds * 1e6), 10**6)
        return self.make(f"builtin_interfaces/{kind}", sec=whole, nanosec=1000 * micros)
