import numpy as np
import pytest
import trimesh
import yourdfpy
from hypothesis import given
from hypothesis import strategies as st

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.fingers import finger_gap
from armsight.geometry.transforms import rotation_vector
from armsight.geometry.urdf import load_arm
from armsight.storage import pack, unpack

BOX = '<geometry><box size="0.02 0.02 0.08"/></geometry>'


def link(name, shape=BOX, tag="visual"):
    return f'<link name="{name}"><{tag}><origin xyz="0 0 0.04"/>{shape}</{tag}></link>'


def joint(name, kind, parent, child, xyz="0.02 0.01 0.2", rpy="0.3 -0.2 0.5", axis="0 1 0", extra=""):
    limit = (
        "" if kind in ("fixed", "continuous") else f'<limit lower="0" upper="{0.04 if kind == "prismatic" else 2}"/>'
    )
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    place = f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{place}{limit}{extra}</joint>'


def urdf_text(shape=BOX, tag="visual", finger_axis="0 1 0", finger_y=0.01):
    links = [
        link(name, shape if name == "b" else BOX, tag) for name in ("base", "a", "b", "c", "palm", "left", "right")
    ]
    mimic = '<mimic joint="j9" multiplier="-1"/>'
    joints = [
        joint("j9", "prismatic", "palm", "left", f"0 {finger_y} 0.08", "0 0 0", finger_axis),
        joint("twin", "prismatic", "palm", "right", f"0 {-finger_y} 0.08", "0 0 0", finger_axis, mimic),
        joint("spin", "continuous", "base", "a", axis="0 0 1"),
        joint("bend", "revolute", "a", "b", axis="0.6 0 0.8"),
        joint("slide", "prismatic", "b", "c"),
        joint("bolt", "fixed", "c", "palm"),
        joint("to_tip", "fixed", "palm", "tip", "0 0 0.15", "0 0 0"),
    ]
    return f'<robot name="test">{"".join(links)}<link name="tip"/>{"".join(joints)}</robot>'


def saved(folder, text, name="arm.urdf"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("arm"), urdf_text())


@pytest.fixture(scope="module")
def arm(path):
    return load_arm(path)


postures = st.lists(st.floats(-3, 3), min_size=4, max_size=4).map(np.array)


@given(joints=postures)
def test_links_and_tool_are_where_yourdfpy_puts_them(arm, path, joints):
    other = yourdfpy.URDF.load(str(path), load_meshes=False)
    other.update_cfg(dict(zip(arm.joint_names, joints, strict=True)))
    for body, pose in zip(arm.links, arm.link_poses(joints), strict=True):
        assert pose == pytest.approx(other.get_transform(body.name), abs=1e-9)
    assert arm.tool_pose(joints) == pytest.approx(other.get_transform("tip"), abs=1e-9)


@given(joints=postures)
def test_jacobians_match_finite_differences(arm, joints):
    moves = arm.point_jacobians(arm.link_poses(joints), arm.mesh.vertex_links, arm.vertices(joints))
    for index, step in enumerate(1e-6 * np.eye(4)):
        assert moves[..., index] == pytest.approx((arm.vertices(joints + step) - arm.vertices(joints)) / 1e-6, abs=1e-4)
        before, after = arm.tool_pose(joints), arm.tool_pose(joints + step)
        twist = np.r_[after[:3, 3] - before[:3, 3], rotation_vector(after[:3, :3] @ before[:3, :3].T)] / 1e-6
        assert arm.tool_jacobian(joints)[:, index] == pytest.approx(twist, abs=1e-4)


def test_tool_and_gripper_are_deduced_without_telling_names(arm):
    assert (arm.tool, arm.joint_names, arm.gripper) == ("tip", ("spin", "bend", "slide", "j9"), 3)


@pytest.mark.parametrize(("axis", "y", "gaps"), [("0 1 0", 0.01, (0.02, 0.1)), ("0 -1 0", 0.05, (0.1, 0.02))])
def test_the_finger_gap_is_measured_whichever_way_the_joint_closes(tmp_path, axis, y, gaps):
    arm = load_arm(saved(tmp_path, urdf_text(finger_axis=axis, finger_y=y)))
    assert finger_gap(arm, np.array([[0, 0, 0, 0], [0, 0, 0, 0.04]])) == pytest.approx(gaps, abs=0.021)


@pytest.mark.parametrize("kind", ["stl", "obj", "dae"])
@pytest.mark.parametrize("tag", ["visual", "collision"])
def test_a_heavy_mesh_in_a_package_becomes_light_and_keeps_its_size(tmp_path, kind, tag):
    (tmp_path / "parts/meshes").mkdir(parents=True)
    trimesh.creation.icosphere(5, 50).export(tmp_path / f"parts/meshes/ball.{kind}")
    shape = f'<geometry><mesh filename="package://parts/meshes/ball.{kind}" scale="0.001 0.001 0.001"/></geometry>'
    ball = load_arm(saved(tmp_path, urdf_text(shape, tag), "parts/urdf/arm.urdf"), face_budget=3000).links[2]
    assert len(ball.faces) < 1500
    assert np.linalg.norm(ball.vertices - (0, 0, 0.04), axis=1) == pytest.approx(0.05, abs=1e-3)


def test_xacro_is_expanded_and_the_tool_point_can_be_moved(tmp_path, arm):
    start = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="test"><xacro:property name="z" value="0.075"/>'
    text = urdf_text().replace('<robot name="test">', start).replace("0 0 0.15", "0 0 ${z}")
    other = load_arm(saved(tmp_path, text, "arm.urdf.xacro"), tool_offset=(0, 0, 0.075))
    assert other.tool_pose(np.ones(4)) == pytest.approx(arm.tool_pose(np.ones(4)))


def test_a_stored_arm_moves_like_the_original(arm):
    again = Arm.from_dict(unpack(pack("arm", 1, arm.to_dict()), "arm", 1, "test"))
    assert (again.joints, again.passive_joints) == (arm.joints, arm.passive_joints)
    assert np.array_equal(again.vertices(np.ones(4)), arm.vertices(np.ones(4)))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "cannot be read"),
        (urdf_text()[:-200], {}, "cannot be read"),
        (urdf_text('<geometry><mesh filename="gone.stl"/></geometry>'), {}, "needs the mesh gone.stl"),
        (urdf_text().replace('joint="j9"', 'joint="nobody"'), {}, "mimics no actuated joint"),
        (urdf_text().replace('"revolute"', '"floating"'), {}, "floating"),
        (urdf_text().replace('<parent link="base"', '<parent link="c"'), {}, "loop"),
        (urdf_text().replace("</robot>", '<link name="stray"/></robot>'), {}, "not one tree"),
        (urdf_text(), {"tool": "hand"}, "choose among: base, a"),
        (urdf_text(), {"gripper": "twin"}, "choose among: spin"),
        (urdf_text(), {"gripper": "bend", "tool": "tip"}, "is no gripper"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_urdf_is_refused_with_its_name_and_the_cause(tmp_path, text, options, cause):
    with pytest.raises(ArmsightError, match=f"arm.urdf.*{cause}"):
        load_arm(saved(tmp_path, text), **options)
