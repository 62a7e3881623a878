# mypy: ignore-errors
from armsight.service.stubs import events_pb2 as _events_pb2
from armsight.service.stubs import interpretation_pb2 as _interpretation_pb2
from armsight.service.stubs import station_pb2 as _station_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PixelFormat(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PIXEL_FORMAT_UNSPECIFIED: _ClassVar[PixelFormat]
    PIXEL_FORMAT_RGB8: _ClassVar[PixelFormat]
    PIXEL_FORMAT_BGR8: _ClassVar[PixelFormat]
    PIXEL_FORMAT_MONO8: _ClassVar[PixelFormat]
PIXEL_FORMAT_UNSPECIFIED: PixelFormat
PIXEL_FORMAT_RGB8: PixelFormat
PIXEL_FORMAT_BGR8: PixelFormat
PIXEL_FORMAT_MONO8: PixelFormat

class GetStationRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetPostureRequest(_message.Message):
    __slots__ = ("include_contours", "include_jpeg")
    INCLUDE_CONTOURS_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_JPEG_FIELD_NUMBER: _ClassVar[int]
    include_contours: bool
    include_jpeg: bool
    def __init__(self, include_contours: bool = ..., include_jpeg: bool = ...) -> None: ...

class WatchPosturesRequest(_message.Message):
    __slots__ = ("include_contours", "include_jpeg", "max_rate_hz")
    INCLUDE_CONTOURS_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_JPEG_FIELD_NUMBER: _ClassVar[int]
    MAX_RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    include_contours: bool
    include_jpeg: bool
    max_rate_hz: float
    def __init__(self, include_contours: bool = ..., include_jpeg: bool = ..., max_rate_hz: _Optional[float] = ...) -> None: ...

class SubscribePredicatesRequest(_message.Message):
    __slots__ = ("after_sequence", "predicates")
    AFTER_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    PREDICATES_FIELD_NUMBER: _ClassVar[int]
    after_sequence: int
    predicates: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, after_sequence: _Optional[int] = ..., predicates: _Optional[_Iterable[str]] = ...) -> None: ...

class QueryPredicatesRequest(_message.Message):
    __slots__ = ("start_time", "end_time", "predicates", "page_size", "page_token")
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    PREDICATES_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    predicates: _containers.RepeatedScalarFieldContainer[str]
    page_size: int
    page_token: str
    def __init__(self, start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., predicates: _Optional[_Iterable[str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class QueryPredicatesResponse(_message.Message):
    __slots__ = ("movements", "next_page_token", "totals")
    MOVEMENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    movements: _containers.RepeatedCompositeFieldContainer[_events_pb2.PredicateEvent]
    next_page_token: str
    totals: _containers.RepeatedCompositeFieldContainer[PredicateTotal]
    def __init__(self, movements: _Optional[_Iterable[_Union[_events_pb2.PredicateEvent, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., totals: _Optional[_Iterable[_Union[PredicateTotal, _Mapping]]] = ...) -> None: ...

class PredicateTotal(_message.Message):
    __slots__ = ("predicate", "count", "duration", "duration_in_range")
    PREDICATE_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    DURATION_IN_RANGE_FIELD_NUMBER: _ClassVar[int]
    predicate: str
    count: int
    duration: _duration_pb2.Duration
    duration_in_range: _duration_pb2.Duration
    def __init__(self, predicate: _Optional[str] = ..., count: _Optional[int] = ..., duration: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., duration_in_range: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class InterpretRequest(_message.Message):
    __slots__ = ("time", "encoded_image", "raw_image", "ros_image", "finish", "encoders", "include_contours", "camera", "forecast")
    class EncodersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    TIME_FIELD_NUMBER: _ClassVar[int]
    ENCODED_IMAGE_FIELD_NUMBER: _ClassVar[int]
    RAW_IMAGE_FIELD_NUMBER: _ClassVar[int]
    ROS_IMAGE_FIELD_NUMBER: _ClassVar[int]
    FINISH_FIELD_NUMBER: _ClassVar[int]
    ENCODERS_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_CONTOURS_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    FORECAST_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    encoded_image: bytes
    raw_image: RawImage
    ros_image: RosImage
    finish: bool
    encoders: _containers.ScalarMap[str, float]
    include_contours: bool
    camera: str
    forecast: _duration_pb2.Duration
    def __init__(self, time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., encoded_image: _Optional[bytes] = ..., raw_image: _Optional[_Union[RawImage, _Mapping]] = ..., ros_image: _Optional[_Union[RosImage, _Mapping]] = ..., finish: bool = ..., encoders: _Optional[_Mapping[str, float]] = ..., include_contours: bool = ..., camera: _Optional[str] = ..., forecast: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("time", "links", "finish", "forecast")
    TIME_FIELD_NUMBER: _ClassVar[int]
    LINKS_FIELD_NUMBER: _ClassVar[int]
    FINISH_FIELD_NUMBER: _ClassVar[int]
    FORECAST_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    links: _containers.RepeatedCompositeFieldContainer[_interpretation_pb2.LinkEstimate]
    finish: bool
    forecast: _duration_pb2.Duration
    def __init__(self, time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., links: _Optional[_Iterable[_Union[_interpretation_pb2.LinkEstimate, _Mapping]]] = ..., finish: bool = ..., forecast: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class RawImage(_message.Message):
    __slots__ = ("width_px", "height_px", "format", "pixels")
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    PIXELS_FIELD_NUMBER: _ClassVar[int]
    width_px: int
    height_px: int
    format: PixelFormat
    pixels: bytes
    def __init__(self, width_px: _Optional[int] = ..., height_px: _Optional[int] = ..., format: _Optional[_Union[PixelFormat, str]] = ..., pixels: _Optional[bytes] = ...) -> None: ...

class RosImage(_message.Message):
    __slots__ = ("encoding", "format", "width", "height", "is_bigendian", "data")
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    IS_BIGENDIAN_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    encoding: str
    format: str
    width: int
    height: int
    is_bigendian: bool
    data: bytes
    def __init__(self, encoding: _Optional[str] = ..., format: _Optional[str] = ..., width: _Optional[int] = ..., height: _Optional[int] = ..., is_bigendian: bool = ..., data: _Optional[bytes] = ...) -> None: ...

class ReportJointsRequest(_message.Message):
    __slots__ = ("time", "positions")
    class PositionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    TIME_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    positions: _containers.ScalarMap[str, float]
    def __init__(self, time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., positions: _Optional[_Mapping[str, float]] = ...) -> None: ...

class ReportJointsResponse(_message.Message):
    __slots__ = ("readings",)
    READINGS_FIELD_NUMBER: _ClassVar[int]
    readings: int
    def __init__(self, readings: _Optional[int] = ...) -> None: ...

class ListFaultsRequest(_message.Message):
    __slots__ = ("start_time", "end_time", "active_only", "page_size", "page_token")
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_ONLY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    active_only: bool
    page_size: int
    page_token: str
    def __init__(self, start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., active_only: bool = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListFaultsResponse(_message.Message):
    __slots__ = ("faults", "next_page_token")
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    faults: _containers.RepeatedCompositeFieldContainer[_events_pb2.FaultEvent]
    next_page_token: str
    def __init__(self, faults: _Optional[_Iterable[_Union[_events_pb2.FaultEvent, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class SubscribeFaultsRequest(_message.Message):
    __slots__ = ("after_sequence",)
    AFTER_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    after_sequence: int
    def __init__(self, after_sequence: _Optional[int] = ...) -> None: ...
