# mypy: ignore-errors
from armsight.service.stubs import events_pb2 as _events_pb2
from armsight.service.stubs import geometry_pb2 as _geometry_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATUS_UNSPECIFIED: _ClassVar[Status]
    STATUS_TRACKING: _ClassVar[Status]
    STATUS_LOST: _ClassVar[Status]
    STATUS_STALE: _ClassVar[Status]
STATUS_UNSPECIFIED: Status
STATUS_TRACKING: Status
STATUS_LOST: Status
STATUS_STALE: Status

class Interpretation(_message.Message):
    __slots__ = ("status", "reason", "frame_time", "age", "joints", "covariance", "link_poses", "base_from_tool", "link_estimates", "prediction", "predicate", "confidence", "winning_unit", "encoders", "unchecked_joints", "contours", "jpeg", "source", "movements", "faults", "settled_time", "forecast", "cameras", "pictures")
    class PicturesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    STATUS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    FRAME_TIME_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_FIELD_NUMBER: _ClassVar[int]
    LINK_POSES_FIELD_NUMBER: _ClassVar[int]
    BASE_FROM_TOOL_FIELD_NUMBER: _ClassVar[int]
    LINK_ESTIMATES_FIELD_NUMBER: _ClassVar[int]
    PREDICTION_FIELD_NUMBER: _ClassVar[int]
    PREDICATE_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    WINNING_UNIT_FIELD_NUMBER: _ClassVar[int]
    ENCODERS_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_JOINTS_FIELD_NUMBER: _ClassVar[int]
    CONTOURS_FIELD_NUMBER: _ClassVar[int]
    JPEG_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    MOVEMENTS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    SETTLED_TIME_FIELD_NUMBER: _ClassVar[int]
    FORECAST_FIELD_NUMBER: _ClassVar[int]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    PICTURES_FIELD_NUMBER: _ClassVar[int]
    status: Status
    reason: str
    frame_time: _timestamp_pb2.Timestamp
    age: _duration_pb2.Duration
    joints: _containers.RepeatedCompositeFieldContainer[JointEstimate]
    covariance: _containers.RepeatedScalarFieldContainer[float]
    link_poses: _containers.RepeatedCompositeFieldContainer[LinkPose]
    base_from_tool: _geometry_pb2.Pose
    link_estimates: _containers.RepeatedCompositeFieldContainer[LinkEstimate]
    prediction: _containers.RepeatedCompositeFieldContainer[JointPosition]
    predicate: str
    confidence: float
    winning_unit: int
    encoders: _containers.RepeatedCompositeFieldContainer[JointPosition]
    unchecked_joints: _containers.RepeatedScalarFieldContainer[str]
    contours: _containers.RepeatedCompositeFieldContainer[Contour]
    jpeg: bytes
    source: SourceState
    movements: _containers.RepeatedCompositeFieldContainer[_events_pb2.PredicateEvent]
    faults: _containers.RepeatedCompositeFieldContainer[_events_pb2.FaultEvent]
    settled_time: _timestamp_pb2.Timestamp
    forecast: Forecast
    cameras: _containers.RepeatedScalarFieldContainer[str]
    pictures: _containers.ScalarMap[str, bytes]
    def __init__(self, status: _Optional[_Union[Status, str]] = ..., reason: _Optional[str] = ..., frame_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., age: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., joints: _Optional[_Iterable[_Union[JointEstimate, _Mapping]]] = ..., covariance: _Optional[_Iterable[float]] = ..., link_poses: _Optional[_Iterable[_Union[LinkPose, _Mapping]]] = ..., base_from_tool: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ..., link_estimates: _Optional[_Iterable[_Union[LinkEstimate, _Mapping]]] = ..., prediction: _Optional[_Iterable[_Union[JointPosition, _Mapping]]] = ..., predicate: _Optional[str] = ..., confidence: _Optional[float] = ..., winning_unit: _Optional[int] = ..., encoders: _Optional[_Iterable[_Union[JointPosition, _Mapping]]] = ..., unchecked_joints: _Optional[_Iterable[str]] = ..., contours: _Optional[_Iterable[_Union[Contour, _Mapping]]] = ..., jpeg: _Optional[bytes] = ..., source: _Optional[_Union[SourceState, _Mapping]] = ..., movements: _Optional[_Iterable[_Union[_events_pb2.PredicateEvent, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_events_pb2.FaultEvent, _Mapping]]] = ..., settled_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., forecast: _Optional[_Union[Forecast, _Mapping]] = ..., cameras: _Optional[_Iterable[str]] = ..., pictures: _Optional[_Mapping[str, bytes]] = ...) -> None: ...

class Forecast(_message.Message):
    __slots__ = ("ahead", "joints", "covariance", "base_from_tool", "predicate", "confidence")
    AHEAD_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_FIELD_NUMBER: _ClassVar[int]
    BASE_FROM_TOOL_FIELD_NUMBER: _ClassVar[int]
    PREDICATE_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    ahead: _duration_pb2.Duration
    joints: _containers.RepeatedCompositeFieldContainer[JointEstimate]
    covariance: _containers.RepeatedScalarFieldContainer[float]
    base_from_tool: _geometry_pb2.Pose
    predicate: str
    confidence: float
    def __init__(self, ahead: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., joints: _Optional[_Iterable[_Union[JointEstimate, _Mapping]]] = ..., covariance: _Optional[_Iterable[float]] = ..., base_from_tool: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ..., predicate: _Optional[str] = ..., confidence: _Optional[float] = ...) -> None: ...

class JointEstimate(_message.Message):
    __slots__ = ("name", "position", "deviation")
    NAME_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    DEVIATION_FIELD_NUMBER: _ClassVar[int]
    name: str
    position: float
    deviation: float
    def __init__(self, name: _Optional[str] = ..., position: _Optional[float] = ..., deviation: _Optional[float] = ...) -> None: ...

class JointPosition(_message.Message):
    __slots__ = ("name", "position")
    NAME_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    name: str
    position: float
    def __init__(self, name: _Optional[str] = ..., position: _Optional[float] = ...) -> None: ...

class LinkPose(_message.Message):
    __slots__ = ("link", "base_from_link")
    LINK_FIELD_NUMBER: _ClassVar[int]
    BASE_FROM_LINK_FIELD_NUMBER: _ClassVar[int]
    link: str
    base_from_link: _geometry_pb2.Pose
    def __init__(self, link: _Optional[str] = ..., base_from_link: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ...) -> None: ...

class LinkEstimate(_message.Message):
    __slots__ = ("link", "x_px", "y_px", "confidence", "direction_rad", "covariance_px", "camera")
    LINK_FIELD_NUMBER: _ClassVar[int]
    X_PX_FIELD_NUMBER: _ClassVar[int]
    Y_PX_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_RAD_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_PX_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    link: str
    x_px: float
    y_px: float
    confidence: float
    direction_rad: float
    covariance_px: _containers.RepeatedScalarFieldContainer[float]
    camera: str
    def __init__(self, link: _Optional[str] = ..., x_px: _Optional[float] = ..., y_px: _Optional[float] = ..., confidence: _Optional[float] = ..., direction_rad: _Optional[float] = ..., covariance_px: _Optional[_Iterable[float]] = ..., camera: _Optional[str] = ...) -> None: ...

class Contour(_message.Message):
    __slots__ = ("link", "points_px", "camera")
    LINK_FIELD_NUMBER: _ClassVar[int]
    POINTS_PX_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    link: str
    points_px: _containers.RepeatedScalarFieldContainer[float]
    camera: str
    def __init__(self, link: _Optional[str] = ..., points_px: _Optional[_Iterable[float]] = ..., camera: _Optional[str] = ...) -> None: ...

class SourceState(_message.Message):
    __slots__ = ("frames", "dropped", "position")
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    frames: int
    dropped: int
    position: _duration_pb2.Duration
    def __init__(self, frames: _Optional[int] = ..., dropped: _Optional[int] = ..., position: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...
