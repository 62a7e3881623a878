"""A `StationInfo` as the message `Station`, which refers to joints and links by name."""

import numpy as np

from armsight.agent.station_info import StationInfo
from armsight.geometry.arm import Arm, Joint, Link
from armsight.service.messages.camera import decode_camera, encode_camera
from armsight.service.messages.geometry import decode_pose, decode_vector, encode_pose, encode_vector
from armsight.service.stubs import station_pb2 as pb


def encode_scene(scene: StationInfo) -> pb.Station:
    """Make the message of the arm, the camera, the predicates and the map."""
    rows, columns = scene.map_shape
    return pb.Station(
        arm=_encode_arm(scene.arm),
        camera=encode_camera(scene.camera),
        predicates=scene.predicates,
        map=pb.UnitMap(rows=rows, columns=columns, unit_predicates=scene.unit_predicates),
        cameras=[pb.NamedCamera(name=name, camera=encode_camera(one)) for name, one in scene.named_cameras.items()],
    )


def decode_scene(message: pb.Station) -> StationInfo:
    """Read the arm, the camera, the predicates and the map from their message."""
    arm = _decode_arm(message.arm)
    camera = decode_camera(message.camera)
    units = message.map
    named = {one.name: decode_camera(one.camera) for one in message.cameras}
    return StationInfo(
        arm, camera, tuple(message.predicates), (units.rows, units.columns), tuple(units.unit_predicates), named
    )


def _encode_arm(arm: Arm) -> pb.Arm:
    links = [
        pb.Link(
            name=link.name,
            parent=arm.links[link.parent].name if link.parent >= 0 else "",
            parent_from_link=encode_pose(link.parent_from_link),
            axis=encode_vector(link.axis),
            slides=link.slides,
            joint=arm.joint_names[link.joint] if link.joint >= 0 else "",
            gain=link.gain,
            offset=link.offset,
            mesh=pb.Mesh(
                vertices=link.vertices.ravel().tolist(),
                faces=link.faces.ravel().tolist(),
                face_colours=link.face_colours.astype(np.uint8).tobytes(),
            ),
        )
        for link in arm.links
    ]
    return pb.Arm(
        name=arm.name,
        joints=[pb.Joint(**vars(joint)) for joint in arm.joints],
        links=links,
        tool=arm.tool,
        tool_link=arm.links[arm.tool_link].name,
        link_from_tool=encode_pose(arm.link_from_tool),
        gripper_joint="" if arm.gripper is None else arm.joint_names[arm.gripper],
        up=encode_vector(arm.up),
    )


def _decode_arm(arm: pb.Arm) -> Arm:
    joint_index = {joint.name: index for index, joint in enumerate(arm.joints)}
    link_index = {link.name: index for index, link in enumerate(arm.links)}
    links = [
        Link(
            name=link.name,
            parent=link_index.get(link.parent, -1),
            parent_from_link=decode_pose(link.parent_from_link),
            axis=decode_vector(link.axis),
            slides=link.slides,
            joint=joint_index.get(link.joint, -1),
            gain=link.gain,
            offset=link.offset,
            vertices=np.array(link.mesh.vertices, np.float32).reshape(-1, 3),
            faces=np.array(link.mesh.faces, np.int32).reshape(-1, 3),
            face_colours=np.frombuffer(link.mesh.face_colours, np.uint8).reshape(-1, 3).copy(),
        )
        for link in arm.links
    ]
    return Arm(
        name=arm.name,
        joints=tuple(Joint(j.name, j.slides, j.lower, j.upper, j.max_speed) for j in arm.joints),
        links=tuple(links),
        tool=arm.tool,
        tool_link=link_index[arm.tool_link],
        link_from_tool=decode_pose(arm.link_from_tool),
        gripper=joint_index.get(arm.gripper_joint),
        up=decode_vector(arm.up),
    )
