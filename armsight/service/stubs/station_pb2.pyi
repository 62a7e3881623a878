# mypy: ignore-errors
from armsight.service.stubs import geometry_pb2 as _geometry_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Station(_message.Message):
    __slots__ = ("arm", "camera", "predicates", "map", "cameras")
    ARM_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    PREDICATES_FIELD_NUMBER: _ClassVar[int]
    MAP_FIELD_NUMBER: _ClassVar[int]
    CAMERAS_FIELD_NUMBER: _ClassVar[int]
    arm: Arm
    camera: Camera
    predicates: _containers.RepeatedScalarFieldContainer[str]
    map: UnitMap
    cameras: _containers.RepeatedCompositeFieldContainer[NamedCamera]
    def __init__(self, arm: _Optional[_Union[Arm, _Mapping]] = ..., camera: _Optional[_Union[Camera, _Mapping]] = ..., predicates: _Optional[_Iterable[str]] = ..., map: _Optional[_Union[UnitMap, _Mapping]] = ..., cameras: _Optional[_Iterable[_Union[NamedCamera, _Mapping]]] = ...) -> None: ...

class NamedCamera(_message.Message):
    __slots__ = ("name", "camera")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FIELD_NUMBER: _ClassVar[int]
    name: str
    camera: Camera
    def __init__(self, name: _Optional[str] = ..., camera: _Optional[_Union[Camera, _Mapping]] = ...) -> None: ...

class Arm(_message.Message):
    __slots__ = ("name", "joints", "links", "tool", "tool_link", "link_from_tool", "gripper_joint", "up")
    NAME_FIELD_NUMBER: _ClassVar[int]
    JOINTS_FIELD_NUMBER: _ClassVar[int]
    LINKS_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    TOOL_LINK_FIELD_NUMBER: _ClassVar[int]
    LINK_FROM_TOOL_FIELD_NUMBER: _ClassVar[int]
    GRIPPER_JOINT_FIELD_NUMBER: _ClassVar[int]
    UP_FIELD_NUMBER: _ClassVar[int]
    name: str
    joints: _containers.RepeatedCompositeFieldContainer[Joint]
    links: _containers.RepeatedCompositeFieldContainer[Link]
    tool: str
    tool_link: str
    link_from_tool: _geometry_pb2.Pose
    gripper_joint: str
    up: _geometry_pb2.Vector3
    def __init__(self, name: _Optional[str] = ..., joints: _Optional[_Iterable[_Union[Joint, _Mapping]]] = ..., links: _Optional[_Iterable[_Union[Link, _Mapping]]] = ..., tool: _Optional[str] = ..., tool_link: _Optional[str] = ..., link_from_tool: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ..., gripper_joint: _Optional[str] = ..., up: _Optional[_Union[_geometry_pb2.Vector3, _Mapping]] = ...) -> None: ...

class Joint(_message.Message):
    __slots__ = ("name", "slides", "lower", "upper", "max_speed")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SLIDES_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    MAX_SPEED_FIELD_NUMBER: _ClassVar[int]
    name: str
    slides: bool
    lower: float
    upper: float
    max_speed: float
    def __init__(self, name: _Optional[str] = ..., slides: bool = ..., lower: _Optional[float] = ..., upper: _Optional[float] = ..., max_speed: _Optional[float] = ...) -> None: ...

class Link(_message.Message):
    __slots__ = ("name", "parent", "parent_from_link", "axis", "slides", "joint", "gain", "offset", "mesh")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    PARENT_FROM_LINK_FIELD_NUMBER: _ClassVar[int]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    SLIDES_FIELD_NUMBER: _ClassVar[int]
    JOINT_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    MESH_FIELD_NUMBER: _ClassVar[int]
    name: str
    parent: str
    parent_from_link: _geometry_pb2.Pose
    axis: _geometry_pb2.Vector3
    slides: bool
    joint: str
    gain: float
    offset: float
    mesh: Mesh
    def __init__(self, name: _Optional[str] = ..., parent: _Optional[str] = ..., parent_from_link: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ..., axis: _Optional[_Union[_geometry_pb2.Vector3, _Mapping]] = ..., slides: bool = ..., joint: _Optional[str] = ..., gain: _Optional[float] = ..., offset: _Optional[float] = ..., mesh: _Optional[_Union[Mesh, _Mapping]] = ...) -> None: ...

class Mesh(_message.Message):
    __slots__ = ("vertices", "faces", "face_colours")
    VERTICES_FIELD_NUMBER: _ClassVar[int]
    FACES_FIELD_NUMBER: _ClassVar[int]
    FACE_COLOURS_FIELD_NUMBER: _ClassVar[int]
    vertices: _containers.RepeatedScalarFieldContainer[float]
    faces: _containers.RepeatedScalarFieldContainer[int]
    face_colours: bytes
    def __init__(self, vertices: _Optional[_Iterable[float]] = ..., faces: _Optional[_Iterable[int]] = ..., face_colours: _Optional[bytes] = ...) -> None: ...

class Camera(_message.Message):
    __slots__ = ("width_px", "height_px", "fx_px", "fy_px", "cx_px", "cy_px", "lens_model", "distortion", "camera_from_base")
    WIDTH_PX_FIELD_NUMBER: _ClassVar[int]
    HEIGHT_PX_FIELD_NUMBER: _ClassVar[int]
    FX_PX_FIELD_NUMBER: _ClassVar[int]
    FY_PX_FIELD_NUMBER: _ClassVar[int]
    CX_PX_FIELD_NUMBER: _ClassVar[int]
    CY_PX_FIELD_NUMBER: _ClassVar[int]
    LENS_MODEL_FIELD_NUMBER: _ClassVar[int]
    DISTORTION_FIELD_NUMBER: _ClassVar[int]
    CAMERA_FROM_BASE_FIELD_NUMBER: _ClassVar[int]
    width_px: int
    height_px: int
    fx_px: float
    fy_px: float
    cx_px: float
    cy_px: float
    lens_model: str
    distortion: _containers.RepeatedScalarFieldContainer[float]
    camera_from_base: _geometry_pb2.Pose
    def __init__(self, width_px: _Optional[int] = ..., height_px: _Optional[int] = ..., fx_px: _Optional[float] = ..., fy_px: _Optional[float] = ..., cx_px: _Optional[float] = ..., cy_px: _Optional[float] = ..., lens_model: _Optional[str] = ..., distortion: _Optional[_Iterable[float]] = ..., camera_from_base: _Optional[_Union[_geometry_pb2.Pose, _Mapping]] = ...) -> None: ...

class UnitMap(_message.Message):
    __slots__ = ("rows", "columns", "unit_predicates")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    UNIT_PREDICATES_FIELD_NUMBER: _ClassVar[int]
    rows: int
    columns: int
    unit_predicates: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, rows: _Optional[int] = ..., columns: _Optional[int] = ..., unit_predicates: _Optional[_Iterable[str]] = ...) -> None: ...
