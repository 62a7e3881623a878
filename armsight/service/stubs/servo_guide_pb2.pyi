# mypy: ignore-errors
from armsight.service.stubs import geometry_pb2 as _geometry_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Plane(_message.Message):
    __slots__ = ("point", "normal")
    POINT_FIELD_NUMBER: _ClassVar[int]
    NORMAL_FIELD_NUMBER: _ClassVar[int]
    point: _geometry_pb2.Vector3
    normal: _geometry_pb2.Vector3
    def __init__(self, point: _Optional[_Union[_geometry_pb2.Vector3, _Mapping]] = ..., normal: _Optional[_Union[_geometry_pb2.Vector3, _Mapping]] = ...) -> None: ...

class PixelGoal(_message.Message):
    __slots__ = ("x_px", "y_px", "plane", "standoff", "camera")
    X_PX_FIELD_NUMBER: _ClassVar[int]
    Y_PX_FIELD_NUMBER: _ClassVar[int]
    PLANE_FIELD_NUMBER: _ClassVar[int]
    STANDOFF_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    x_px: float
    y_px: float
    plane: Plane
    standoff: float
    camera: str
    def __init__(self, x_px: _Optional[float] = ..., y_px: _Optional[float] = ..., plane: _Optional[_Union[Plane, _Mapping]] = ..., standoff: _Optional[float] = ..., camera: _Optional[str] = ...) -> None: ...

class PostureGoal(_message.Message):
    __slots__ = ("joints",)
    class JointsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    joints: _containers.ScalarMap[str, float]
    def __init__(self, joints: _Optional[_Mapping[str, float]] = ...) -> None: ...

class TargetGoal(_message.Message):
    __slots__ = ("base_from_target", "standoff")
    BASE_FROM_TARGET_FIELD_NUMBER: _ClassVar[int]
    STANDOFF_FIELD_NUMBER: _ClassVar[int]
    base_from_target: _geometry_pb2.Pose
    standoff: float
    def __init__(self, base_from_target: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ..., standoff: _Optional[float] = ...) -> None: ...

class JointRange(_message.Message):
    __slots__ = ("lower", "upper")
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    lower: float
    upper: float
    def __init__(self, lower: _Optional[float] = ..., upper: _Optional[float] = ...) -> None: ...

class GuideSettings(_message.Message):
    __slots__ = ("tolerance", "angle_tolerance", "max_tool_speed", "stopping_distance", "max_age", "max_speeds", "max_accelerations", "joint_limits", "table")
    class MaxSpeedsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class MaxAccelerationsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class JointLimitsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: JointRange
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[JointRange, _Mapping]] = ...) -> None: ...
    TOLERANCE_FIELD_NUMBER: _ClassVar[int]
    ANGLE_TOLERANCE_FIELD_NUMBER: _ClassVar[int]
    MAX_TOOL_SPEED_FIELD_NUMBER: _ClassVar[int]
    STOPPING_DISTANCE_FIELD_NUMBER: _ClassVar[int]
    MAX_AGE_FIELD_NUMBER: _ClassVar[int]
    MAX_SPEEDS_FIELD_NUMBER: _ClassVar[int]
    MAX_ACCELERATIONS_FIELD_NUMBER: _ClassVar[int]
    JOINT_LIMITS_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    tolerance: float
    angle_tolerance: float
    max_tool_speed: float
    stopping_distance: float
    max_age: float
    max_speeds: _containers.ScalarMap[str, float]
    max_accelerations: _containers.ScalarMap[str, float]
    joint_limits: _containers.MessageMap[str, JointRange]
    table: Plane
    def __init__(self, tolerance: _Optional[float] = ..., angle_tolerance: _Optional[float] = ..., max_tool_speed: _Optional[float] = ..., stopping_distance: _Optional[float] = ..., max_age: _Optional[float] = ..., max_speeds: _Optional[_Mapping[str, float]] = ..., max_accelerations: _Optional[_Mapping[str, float]] = ..., joint_limits: _Optional[_Mapping[str, JointRange]] = ..., table: _Optional[_Union[Plane, _Mapping]] = ...) -> None: ...
