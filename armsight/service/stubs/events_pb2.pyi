# mypy: ignore-errors
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Phase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PHASE_UNSPECIFIED: _ClassVar[Phase]
    PHASE_BEGUN: _ClassVar[Phase]
    PHASE_ENDED: _ClassVar[Phase]
    PHASE_INTERRUPTED: _ClassVar[Phase]

class Holding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    HOLDING_UNSPECIFIED: _ClassVar[Holding]
    HOLDING_YES: _ClassVar[Holding]
    HOLDING_NO: _ClassVar[Holding]
PHASE_UNSPECIFIED: Phase
PHASE_BEGUN: Phase
PHASE_ENDED: Phase
PHASE_INTERRUPTED: Phase
HOLDING_UNSPECIFIED: Holding
HOLDING_YES: Holding
HOLDING_NO: Holding

class PredicateEvent(_message.Message):
    __slots__ = ("sequence", "predicate", "phase", "start_time", "end_time", "duration", "confidence", "novelty", "holding")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    PREDICATE_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    NOVELTY_FIELD_NUMBER: _ClassVar[int]
    HOLDING_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    predicate: str
    phase: Phase
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    duration: _duration_pb2.Duration
    confidence: float
    novelty: float
    holding: Holding
    def __init__(self, sequence: _Optional[int] = ..., predicate: _Optional[str] = ..., phase: _Optional[_Union[Phase, str]] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., duration: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., confidence: _Optional[float] = ..., novelty: _Optional[float] = ..., holding: _Optional[_Union[Holding, str]] = ...) -> None: ...

class FaultEvent(_message.Message):
    __slots__ = ("sequence", "id", "phase", "kind", "nature", "joints", "start_time", "raised_time", "end_time", "duration", "size", "size_unit", "message", "camera")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NATURE_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    RAISED_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SIZE_UNIT_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    id: int
    phase: Phase
    kind: str
    nature: str
    joints: _containers.RepeatedScalarFieldContainer[str]
    start_time: _timestamp_pb2.Timestamp
    raised_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    duration: _duration_pb2.Duration
    size: float
    size_unit: str
    message: str
    camera: str
    def __init__(self, sequence: _Optional[int] = ..., id: _Optional[int] = ..., phase: _Optional[_Union[Phase, str]] = ..., kind: _Optional[str] = ..., nature: _Optional[str] = ..., joints: _Optional[_Iterable[str]] = ..., start_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., raised_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., duration: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., size: _Optional[float] = ..., size_unit: _Optional[str] = ..., message: _Optional[str] = ..., camera: _Optional[str] = ...) -> None: ...
