# mypy: ignore-errors
from armsight.service.stubs import geometry_pb2 as _geometry_pb2
from armsight.service.stubs import station_pb2 as _station_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class LocateTargetRequest(_message.Message):
    __slots__ = ("reference_image", "image", "camera", "depth", "target_width", "target_height", "detector")
    REFERENCE_IMAGE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    TARGET_WIDTH_FIELD_NUMBER: _ClassVar[int]
    TARGET_HEIGHT_FIELD_NUMBER: _ClassVar[int]
    DETECTOR_FIELD_NUMBER: _ClassVar[int]
    reference_image: bytes
    image: bytes
    camera: _station_pb2.Camera
    depth: DepthImage
    target_width: float
    target_height: float
    detector: str
    def __init__(self, reference_image: _Optional[bytes] = ..., image: _Optional[bytes] = ..., camera: _Optional[_Union[_station_pb2.Camera, _Mapping]] = ..., depth: _Optional[_Union[DepthImage, _Mapping]] = ..., target_width: _Optional[float] = ..., target_height: _Optional[float] = ..., detector: _Optional[str] = ...) -> None: ...

class DepthImage(_message.Message):
    __slots__ = ("width_px", "height_px", "pixels", "unit", "camera")
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    PIXELS_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    width_px: int
    height_px: int
    pixels: bytes
    unit: float
    camera: _station_pb2.Camera
    def __init__(self, width_px: _Optional[int] = ..., height_px: _Optional[int] = ..., pixels: _Optional[bytes] = ..., unit: _Optional[float] = ..., camera: _Optional[_Union[_station_pb2.Camera, _Mapping]] = ...) -> None: ...

class LocateTargetResponse(_message.Message):
    __slots__ = ("found", "reason", "corners_px", "centre_px", "deviation_px", "matches", "agreement", "camera_from_target", "base_from_target")
    FOUND_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    CORNERS_PX_FIELD_NUMBER: _ClassVar[int]
    CENTRE_PX_FIELD_NUMBER: _ClassVar[int]
    DEVIATION_PX_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    AGREEMENT_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FROM_TARGET_FIELD_NUMBER: _ClassVar[int]
    BASE_FROM_TARGET_FIELD_NUMBER: _ClassVar[int]
    found: bool
    reason: str
    corners_px: _containers.RepeatedScalarFieldContainer[float]
    centre_px: _containers.RepeatedScalarFieldContainer[float]
    deviation_px: float
    matches: int
    agreement: float
    camera_from_target: _geometry_pb2.Pose
    base_from_target: _geometry_pb2.Pose
    def __init__(self, found: bool = ..., reason: _Optional[str] = ..., corners_px: _Optional[_Iterable[float]] = ..., centre_px: _Optional[_Iterable[float]] = ..., deviation_px: _Optional[float] = ..., matches: _Optional[int] = ..., agreement: _Optional[float] = ..., camera_from_target: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ..., base_from_target: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ...) -> None: ...

class PlanReachRequest(_message.Message):
    __slots__ = ("target", "standoff", "start")
    class StartEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    TARGET_FIELD_NUMBER: _ClassVar[int]
    STANDOFF_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    target: _geometry_pb2.Vector3
    standoff: float
    start: _containers.ScalarMap[str, float]
    def __init__(self, target: _Optional[_Union[_geometry_pb2.Vector3, _Mapping]] = ..., standoff: _Optional[float] = ..., start: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Waypoint(_message.Message):
    __slots__ = ("positions",)
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    positions: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, positions: _Optional[_Iterable[float]] = ...) -> None: ...

class PlanReachResponse(_message.Message):
    __slots__ = ("planned", "reason", "joint_names", "waypoints", "error", "arm", "learning")
    PLANNED_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    JOINT_NAMES_FIELD_NUMBER: _ClassVar[int]
    WAYPOINTS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ARM_FIELD_NUMBER: _ClassVar[int]
    LEARNING_FIELD_NUMBER: _ClassVar[int]
    planned: bool
    reason: str
    joint_names: _containers.RepeatedScalarFieldContainer[str]
    waypoints: _containers.RepeatedCompositeFieldContainer[Waypoint]
    error: float
    arm: str
    learning: bool
    def __init__(self, planned: bool = ..., reason: _Optional[str] = ..., joint_names: _Optional[_Iterable[str]] = ..., waypoints: _Optional[_Iterable[_Union[Waypoint, _Mapping]]] = ..., error: _Optional[float] = ..., arm: _Optional[str] = ..., learning: bool = ...) -> None: ...
