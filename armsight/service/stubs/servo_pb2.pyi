# mypy: ignore-errors
from armsight.service.stubs import agent_pb2 as _agent_pb2
from armsight.service.stubs import geometry_pb2 as _geometry_pb2
from armsight.service.stubs import interpretation_pb2 as _interpretation_pb2
from armsight.service.stubs import servo_guide_pb2 as _servo_guide_pb2
from armsight.service.stubs import servo_targets_pb2 as _servo_targets_pb2
from armsight.service.stubs import station_pb2 as _station_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ServoState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SERVO_STATE_UNSPECIFIED: _ClassVar[ServoState]
    SERVO_STATE_RUNNING: _ClassVar[ServoState]
    SERVO_STATE_CONVERGED: _ClassVar[ServoState]
    SERVO_STATE_FEATURES_LOST: _ClassVar[ServoState]
    SERVO_STATE_DIVERGING: _ClassVar[ServoState]
    SERVO_STATE_STALLED: _ClassVar[ServoState]
    SERVO_STATE_UNREACHABLE: _ClassVar[ServoState]
SERVO_STATE_UNSPECIFIED: ServoState
SERVO_STATE_RUNNING: ServoState
SERVO_STATE_CONVERGED: ServoState
SERVO_STATE_FEATURES_LOST: ServoState
SERVO_STATE_DIVERGING: ServoState
SERVO_STATE_STALLED: ServoState
SERVO_STATE_UNREACHABLE: ServoState

class GetCellRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetCellResponse(_message.Message):
    __slots__ = ("cell", "joint_names", "max_speeds", "goal_px", "min_proximity", "max_proximity", "max_accelerations", "goal_caveat")
    CELL_FIELD_NUMBER: _ClassVar[int]
    JOINT_NAMES_FIELD_NUMBER: _ClassVar[int]
    MAX_SPEEDS_FIELD_NUMBER: _ClassVar[int]
    GOAL_PX_FIELD_NUMBER: _ClassVar[int]
    MIN_PROXIMITY_FIELD_NUMBER: _ClassVar[int]
    MAX_PROXIMITY_FIELD_NUMBER: _ClassVar[int]
    MAX_ACCELERATIONS_FIELD_NUMBER: _ClassVar[int]
    GOAL_CAVEAT_FIELD_NUMBER: _ClassVar[int]
    cell: str
    joint_names: _containers.RepeatedScalarFieldContainer[str]
    max_speeds: _containers.RepeatedScalarFieldContainer[float]
    goal_px: _containers.RepeatedScalarFieldContainer[float]
    min_proximity: float
    max_proximity: float
    max_accelerations: _containers.RepeatedScalarFieldContainer[float]
    goal_caveat: str
    def __init__(self, cell: _Optional[str] = ..., joint_names: _Optional[_Iterable[str]] = ..., max_speeds: _Optional[_Iterable[float]] = ..., goal_px: _Optional[_Iterable[float]] = ..., min_proximity: _Optional[float] = ..., max_proximity: _Optional[float] = ..., max_accelerations: _Optional[_Iterable[float]] = ..., goal_caveat: _Optional[str] = ...) -> None: ...

class PredictHandoffRequest(_message.Message):
    __slots__ = ("corners_px", "base_from_tool", "proximity")
    CORNERS_PX_FIELD_NUMBER: _ClassVar[int]
    BASE_FROM_TOOL_FIELD_NUMBER: _ClassVar[int]
    PROXIMITY_FIELD_NUMBER: _ClassVar[int]
    corners_px: _containers.RepeatedScalarFieldContainer[float]
    base_from_tool: _geometry_pb2.Pose
    proximity: float
    def __init__(self, corners_px: _Optional[_Iterable[float]] = ..., base_from_tool: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ..., proximity: _Optional[float] = ...) -> None: ...

class PredictHandoffResponse(_message.Message):
    __slots__ = ("base_from_tool", "joints", "refusal", "cell")
    class JointsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    BASE_FROM_TOOL_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    base_from_tool: _geometry_pb2.Pose
    joints: _containers.ScalarMap[str, float]
    refusal: str
    cell: str
    def __init__(self, base_from_tool: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ..., joints: _Optional[_Mapping[str, float]] = ..., refusal: _Optional[str] = ..., cell: _Optional[str] = ...) -> None: ...

class ServoStart(_message.Message):
    __slots__ = ("controller", "goal_px", "gain", "tolerance_px", "max_speeds", "camera", "depth", "target_points", "joint_names", "width_px", "height_px", "particles", "seed", "max_accelerations", "lower_limits", "upper_limits", "reach", "fixed_camera", "camera_name")
    CONTROLLER_FIELD_NUMBER: _ClassVar[int]
    GOAL_PX_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_PX_FIELD_NUMBER: _ClassVar[int]
    MAX_SPEEDS_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    TARGET_POINTS_FIELD_NUMBER: _ClassVar[int]
    JOINT_NAMES_FIELD_NUMBER: _ClassVar[int]
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    PARTICLES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    MAX_ACCELERATIONS_FIELD_NUMBER: _ClassVar[int]
    LOWER_LIMITS_FIELD_NUMBER: _ClassVar[int]
    UPPER_LIMITS_FIELD_NUMBER: _ClassVar[int]
    REACH_FIELD_NUMBER: _ClassVar[int]
    FIXED_CAMERA_FIELD_NUMBER: _ClassVar[int]
    CAMERA_NAME_FIELD_NUMBER: _ClassVar[int]
    controller: str
    goal_px: _containers.RepeatedScalarFieldContainer[float]
    gain: float
    tolerance_px: float
    max_speeds: _containers.RepeatedScalarFieldContainer[float]
    camera: _station_pb2.Camera
    depth: float
    target_points: _containers.RepeatedCompositeFieldContainer[_geometry_pb2.Vector3]
    joint_names: _containers.RepeatedScalarFieldContainer[str]
    width_px: int
    height_px: int
    particles: int
    seed: int
    max_accelerations: _containers.RepeatedScalarFieldContainer[float]
    lower_limits: _containers.RepeatedScalarFieldContainer[float]
    upper_limits: _containers.RepeatedScalarFieldContainer[float]
    reach: float
    fixed_camera: bool
    camera_name: str
    def __init__(self, controller: _Optional[str] = ..., goal_px: _Optional[_Iterable[float]] = ..., gain: _Optional[float] = ..., tolerance_px: _Optional[float] = ..., max_speeds: _Optional[_Iterable[float]] = ..., camera: _Optional[_Union[_station_pb2.Camera, _Mapping]] = ..., depth: _Optional[float] = ..., target_points: _Optional[_Iterable[_Union[_geometry_pb2.Vector3, _Mapping]]] = ..., joint_names: _Optional[_Iterable[str]] = ..., width_px: _Optional[int] = ..., height_px: _Optional[int] = ..., particles: _Optional[int] = ..., seed: _Optional[int] = ..., max_accelerations: _Optional[_Iterable[float]] = ..., lower_limits: _Optional[_Iterable[float]] = ..., upper_limits: _Optional[_Iterable[float]] = ..., reach: _Optional[float] = ..., fixed_camera: bool = ..., camera_name: _Optional[str] = ...) -> None: ...

class ServoRequest(_message.Message):
    __slots__ = ("start", "time", "features_px", "joints", "fixed_features_px", "goal_px")
    class JointsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    START_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    FEATURES_PX_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    FIXED_FEATURES_PX_FIELD_NUMBER: _ClassVar[int]
    GOAL_PX_FIELD_NUMBER: _ClassVar[int]
    start: ServoStart
    time: _timestamp_pb2.Timestamp
    features_px: _containers.RepeatedScalarFieldContainer[float]
    joints: _containers.ScalarMap[str, float]
    fixed_features_px: _containers.RepeatedScalarFieldContainer[float]
    goal_px: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, start: _Optional[_Union[ServoStart, _Mapping]] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., features_px: _Optional[_Iterable[float]] = ..., joints: _Optional[_Mapping[str, float]] = ..., fixed_features_px: _Optional[_Iterable[float]] = ..., goal_px: _Optional[_Iterable[float]] = ...) -> None: ...

class Twist(_message.Message):
    __slots__ = ("linear", "angular")
    LINEAR_FIELD_NUMBER: _ClassVar[int]
    ANGULAR_FIELD_NUMBER: _ClassVar[int]
    linear: _geometry_pb2.Vector3
    angular: _geometry_pb2.Vector3
    def __init__(self, linear: _Optional[_Union[_geometry_pb2.Vector3, _Mapping]] = ..., angular: _Optional[_Union[_geometry_pb2.Vector3, _Mapping]] = ...) -> None: ...

class ServoResponse(_message.Message):
    __slots__ = ("state", "reason", "joint_velocities", "camera_velocity", "error_px", "lyapunov_px2", "mode", "cell", "target_velocity")
    class JointVelocitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    JOINT_VELOCITIES_FIELD_NUMBER: _ClassVar[int]
    CAMERA_VELOCITY_FIELD_NUMBER: _ClassVar[int]
    ERROR_PX_FIELD_NUMBER: _ClassVar[int]
    LYAPUNOV_PX2_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    TARGET_VELOCITY_FIELD_NUMBER: _ClassVar[int]
    state: ServoState
    reason: str
    joint_velocities: _containers.ScalarMap[str, float]
    camera_velocity: Twist
    error_px: float
    lyapunov_px2: float
    mode: str
    cell: str
    target_velocity: Twist
    def __init__(self, state: _Optional[_Union[ServoState, str]] = ..., reason: _Optional[str] = ..., joint_velocities: _Optional[_Mapping[str, float]] = ..., camera_velocity: _Optional[_Union[Twist, _Mapping]] = ..., error_px: _Optional[float] = ..., lyapunov_px2: _Optional[float] = ..., mode: _Optional[str] = ..., cell: _Optional[str] = ..., target_velocity: _Optional[_Union[Twist, _Mapping]] = ...) -> None: ...

class GuideRequest(_message.Message):
    __slots__ = ("tool_goal", "pose_goal", "pixel_goal", "posture_goal", "target_goal", "hold", "frame", "more_frames", "time", "encoders", "settings")
    class EncodersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    TOOL_GOAL_FIELD_NUMBER: _ClassVar[int]
    POSE_GOAL_FIELD_NUMBER: _ClassVar[int]
    PIXEL_GOAL_FIELD_NUMBER: _ClassVar[int]
    POSTURE_GOAL_FIELD_NUMBER: _ClassVar[int]
    TARGET_GOAL_FIELD_NUMBER: _ClassVar[int]
    HOLD_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    MORE_FRAMES_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    ENCODERS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    tool_goal: _geometry_pb2.Vector3
    pose_goal: _geometry_pb2.Pose
    pixel_goal: _servo_guide_pb2.PixelGoal
    posture_goal: _servo_guide_pb2.PostureGoal
    target_goal: _servo_guide_pb2.TargetGoal
    hold: bool
    frame: _agent_pb2.InterpretRequest
    more_frames: _containers.RepeatedCompositeFieldContainer[_agent_pb2.InterpretRequest]
    time: _timestamp_pb2.Timestamp
    encoders: _containers.ScalarMap[str, float]
    settings: _servo_guide_pb2.GuideSettings
    def __init__(self, tool_goal: _Optional[_Union[_geometry_pb2.Vector3, _Mapping]] = ..., pose_goal: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ..., pixel_goal: _Optional[_Union[_servo_guide_pb2.PixelGoal, _Mapping]] = ..., posture_goal: _Optional[_Union[_servo_guide_pb2.PostureGoal, _Mapping]] = ..., target_goal: _Optional[_Union[_servo_guide_pb2.TargetGoal, _Mapping]] = ..., hold: bool = ..., frame: _Optional[_Union[_agent_pb2.InterpretRequest, _Mapping]] = ..., more_frames: _Optional[_Iterable[_Union[_agent_pb2.InterpretRequest, _Mapping]]] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., encoders: _Optional[_Mapping[str, float]] = ..., settings: _Optional[_Union[_servo_guide_pb2.GuideSettings, _Mapping]] = ...) -> None: ...

class GuideResponse(_message.Message):
    __slots__ = ("state", "reason", "joint_velocities", "set_points", "valid_for", "error", "angle_error", "deviation", "goal", "path", "seen", "base_from_tool")
    class JointVelocitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class SetPointsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    JOINT_VELOCITIES_FIELD_NUMBER: _ClassVar[int]
    SET_POINTS_FIELD_NUMBER: _ClassVar[int]
    VALID_FOR_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    ANGLE_ERROR_FIELD_NUMBER: _ClassVar[int]
    DEVIATION_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    SEEN_FIELD_NUMBER: _ClassVar[int]
    BASE_FROM_TOOL_FIELD_NUMBER: _ClassVar[int]
    state: ServoState
    reason: str
    joint_velocities: _containers.ScalarMap[str, float]
    set_points: _containers.ScalarMap[str, float]
    valid_for: _duration_pb2.Duration
    error: float
    angle_error: float
    deviation: float
    goal: _geometry_pb2.Vector3
    path: _containers.RepeatedCompositeFieldContainer[_geometry_pb2.Vector3]
    seen: _interpretation_pb2.Interpretation
    base_from_tool: _geometry_pb2.Pose
    def __init__(self, state: _Optional[_Union[ServoState, str]] = ..., reason: _Optional[str] = ..., joint_velocities: _Optional[_Mapping[str, float]] = ..., set_points: _Optional[_Mapping[str, float]] = ..., valid_for: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., error: _Optional[float] = ..., angle_error: _Optional[float] = ..., deviation: _Optional[float] = ..., goal: _Optional[_Union[_geometry_pb2.Vector3, _Mapping]] = ..., path: _Optional[_Iterable[_Union[_geometry_pb2.Vector3, _Mapping]]] = ..., seen: _Optional[_Union[_interpretation_pb2.Interpretation, _Mapping]] = ..., base_from_tool: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ...) -> None: ...

class GetGuidanceRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetGuidanceResponse(_message.Message):
    __slots__ = ("guidance",)
    GUIDANCE_FIELD_NUMBER: _ClassVar[int]
    guidance: GuideResponse
    def __init__(self, guidance: _Optional[_Union[GuideResponse, _Mapping]] = ...) -> None: ...
