"""Descriptions as makers and users keep them. Each link is a bar, whose sides tell which file was read, and how."""

import numpy as np
import pytest
import trimesh

from armsight.errors import ArmsightError
from armsight.geometry.urdf import load_arm

BAR = (0.04, 0.08, 0.3)
BOX = '<box size="0.04 0.08 0.3"/>'
XACRO = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
LIMIT = '<limit lower="-2" upper="2" effort="1" velocity="1"/>'


@pytest.fixture(autouse=True)
def no_ros(monkeypatch):
    monkeypatch.delenv("ROS_PACKAGE_PATH", raising=False)
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)


def chain(hand=BOX, others=BOX):
    shapes = {"base": others, "upper": others, "hand": hand}
    links = [f'<link name="{name}"><visual><geometry>{shapes[name]}</geometry></visual></link>' for name in shapes]
    joints = [
        f'<joint name="to_{child}" type="revolute"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="0 0 0.3"/><axis xyz="0 1 0"/>{LIMIT}</joint>'
        for parent, child in (("base", "upper"), ("upper", "hand"))
    ]
    return "\n".join(links + joints)


def robot(content, attributes='name="arm"'):
    return f'<?xml version="1.0"?>\n<robot {attributes}>\n{content}\n</robot>\n'


def mesh(filename, scale=1):
    return f'<mesh filename="{filename}" scale="{scale} {scale} {scale}"/>'


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save_bar(path, scale=1):
    return save(path, trimesh.creation.box(np.multiply(BAR, scale)).export(file_type=path.suffix[1:]))


def package(folder, name, scale=None):
    save(folder / "package.xml", f'<package format="3"><name> {name} </name></package>')
    if scale:
        save_bar(folder / "meshes/part.stl", scale)
    return folder


def hand_sides(path, **options):
    return pytest.approx(np.ptp(load_arm(path, **options).links[-1].vertices, axis=0), abs=1e-4)


def before_end(addition):
    return robot(chain() + addition)


ACCEPTED_BY_ROS = {
    "blank first line": "\n " + robot(chain()),
    "licence first": "<!-- licence -->\n" + robot(chain()),
    "dashes in a comment": before_end("<!-- ---- links ---- -->"),
    "latin-1 comment": before_end("<!-- 90° -->").encode("latin-1"),
    "byte order mark": "\ufeff" + robot(chain()),
    "ampersand": robot(chain(), 'name="pick & place"'),
    "default namespace": robot(chain(), 'name="arm" xmlns="http://www.ros.org"'),
    "undeclared prefix": robot(chain().replace("<limit ", '<limit drake:acceleration="1" ')),
    "extension called joint": before_end('<drake:joint name="ball" type="ball"/>'),
    "bad inertia": robot(chain().replace("</link>", '<inertial><inertia ixx="?"/></inertial></link>')),
    "empty visual": robot(chain().replace("</link>", "<visual/><visual><geometry/></visual></link>")),
    "odd collision": robot(chain().replace("</link>", "<collision><geometry><cone/></geometry></collision></link>")),
    "bad colour": robot(chain().replace("</visual>", '<material name="m"><color rgba="red"/></material></visual>')),
    "text after the end": robot(chain()) + "<!-- end --> <gazebo/>",
    "plugin with a path": before_end('<gazebo><plugin filename="$(arg plugin)"/></gazebo>'),
    "floating base": before_end(
        '<link name="world"/><joint name="v" type="floating"><parent link="world"/><child link="base"/></joint>'
    ),
}


@pytest.mark.parametrize("name", ACCEPTED_BY_ROS)
def test_what_ros_accepts_gives_the_same_arm(tmp_path, name):
    arm = load_arm(save(tmp_path / "a.urdf", ACCEPTED_BY_ROS[name]))
    clean = load_arm(save(tmp_path / "b.urdf", robot(chain())))
    assert (arm.joints, arm.tool) == (clean.joints, clean.tool)
    assert np.array_equal(arm.vertices(np.ones(2)), clean.vertices(np.ones(2)))


def test_a_capsule_has_its_round_ends(tmp_path):
    text = robot(chain('<drake:capsule radius="0.05" length="0.2"/>'))
    text = text.replace("<geometry><drake", f'<origin rpy="0 {np.pi / 2} 0"/><geometry><drake')
    assert hand_sides(save(tmp_path / "a.urdf", text)) == (0.3, 0.1, 0.1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<mujoco><worldbody/></mujoco>", "MuJoCo"),
        ('<sdf version="1.9"><model/></sdf>', "Gazebo"),
        ("solid part", "cannot be read"),
        (robot('<group name="arm"/>'), "no links"),
        (robot(chain()).removesuffix("</robot>\n"), "cannot be read"),
        (robot(chain() + "<drake:a/><!-- -- -->" * 200).removesuffix("</robot>\n"), "cannot be read"),
        (before_end('<link name="hand"/>'), "2 links called 'hand'"),
        (robot(chain().replace("0 0 0.3", "0 nan 0.3")), "no number"),
        (robot(chain('<box size="1 1"/>')), "bad size"),
        (robot(chain('<box size="40 80 300"/>')), "'hand' 300.0 m long.*millimetres"),
        (robot(chain().replace("0 0 0.3", "0 0 300")), "span 300 m.*millimetres"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_no_arm_is_refused(tmp_path, text, cause):
    with pytest.raises(ArmsightError, match=f"a.urdf.*{cause}"):
        load_arm(save(tmp_path / "a.urdf", text))


@pytest.mark.parametrize(("metres", "up"), [(0.001, "Z_UP"), (0.0254, "Y_UP")])
def test_a_dae_has_its_unit_applied_and_like_rviz_not_its_up_axis(tmp_path, metres, up):
    text = save_bar(tmp_path / "part.dae", 1 / metres).read_text()
    start, _, rest = text.partition("<up_axis>")
    save(tmp_path / "part.dae", f'{start}<unit meter="{metres}" name="u"/><up_axis>{up}{rest[4:]}')
    assert hand_sides(save(tmp_path / "a.urdf", robot(chain(mesh("part.dae"))))) == BAR


def test_a_gltf_stands_up(tmp_path):
    save(tmp_path / "part.glb", trimesh.creation.box(bounds=[(0, 0, 0), (0.04, 0.3, 0.08)]).export(file_type="glb"))
    vertices = load_arm(save(tmp_path / "a.urdf", robot(chain(mesh("part.glb"))))).links[-1].vertices
    assert [*vertices.min(axis=0), *vertices.max(axis=0)] == pytest.approx([0, -0.08, 0, 0.04, 0, 0.3], abs=1e-6)


@pytest.mark.parametrize("scale", [1000, 100, 39.4, 0.001])
def test_meshes_in_another_unit_are_refused_until_they_are_scaled(tmp_path, scale):
    save_bar(tmp_path / "part.stl", scale)
    with pytest.raises(ArmsightError, match=r"joints span 0\.30 m.*scale"):
        load_arm(save(tmp_path / "a.urdf", robot(chain(mesh("part.stl"), mesh("part.stl")))))
    assert hand_sides(save(tmp_path / "a.urdf", robot(chain(mesh("part.stl", 1 / scale))))) == BAR


def test_an_empty_stl_is_a_link_without_a_shape(tmp_path):
    save(tmp_path / "frame.STL", bytes(80))
    assert len(load_arm(save(tmp_path / "a.urdf", robot(chain(mesh("frame.STL"))))).links[-1].faces) == 0


def cell(tmp_path, hand="package://gripper/meshes/part.stl"):
    """A package whose own mesh has the same name as its gripper's, at half the size."""
    own = package(tmp_path / "ws/src/repository/cell-main", "cell", scale=0.5)
    return save(own / "urdf/a.urdf", robot(chain(mesh(hand), mesh("package://cell/meshes/part.stl"))))


@pytest.mark.parametrize("place", ["repository/gripper", "repository/renamed", "vendor/robots/renamed"])
@pytest.mark.parametrize(
    "hand",
    [
        "package://gripper/meshes/part.stl",
        "model://gripper/meshes/part.stl",
        "file://$(find gripper)/meshes/part.stl",
        "file:///opt/ros/nowhere/share/gripper/meshes/part.stl",
        "C:\\Users\\me\\gripper\\meshes\\part.stl",
    ],
)
def test_a_mesh_comes_from_its_own_package_or_from_none(tmp_path, place, hand):
    with pytest.raises(ArmsightError, match=r"needs the package gripper.*ROS_PACKAGE_PATH"):
        load_arm(cell(tmp_path, hand))
    package(tmp_path / "ws/src" / place, "gripper", scale=1)
    assert hand_sides(cell(tmp_path, hand)) == BAR


@pytest.mark.parametrize(
    ("variable", "place"), [("ROS_PACKAGE_PATH", "deep/renamed"), ("AMENT_PREFIX_PATH", "share/gripper")]
)
def test_ros_tells_which_of_two_packages_is_meant(tmp_path, monkeypatch, variable, place):
    for copy in ("old", "older"):
        package(tmp_path / "ws/src" / copy, "gripper", scale=2)
    with pytest.raises(ArmsightError, match=r"both .*old and .*older"):
        load_arm(cell(tmp_path))
    package(tmp_path / "ros" / place, "gripper", scale=1)
    monkeypatch.setenv(variable, f"{tmp_path / 'absent'}:{tmp_path / 'ros'}")
    assert hand_sides(cell(tmp_path)) == BAR


def test_files_copied_out_of_one_package_load_but_never_stand_in_for_a_second(tmp_path):
    save_bar(tmp_path / "meshes/part.stl")
    own = mesh("package://arm_description/meshes/part.stl")
    assert hand_sides(save(tmp_path / "urdf/a.urdf", robot(chain(own, own)))) == BAR
    with pytest.raises(ArmsightError, match="needs the package"):
        load_arm(save(tmp_path / "urdf/a.urdf", robot(chain(mesh("package://gripper/meshes/part.stl"), own))))


@pytest.fixture
def makers_xacro(tmp_path):
    """As makers write them: a name without a default, a default that is no model, and a driver that is not here."""
    own = package(tmp_path / "Maker_Description", "maker")
    for model, length in (("short", 0.2), ("long", 0.3)):
        save(own / f"config/{model}/sizes.yaml", f"length: {length}")
    save(own / "urdf/inc/chain.xacro", robot(chain("<box size=\"0.04 0.08 ${sizes['length']}\"/>"), XACRO))
    content = """<xacro:arg name="model" default="none"/>
        <xacro:property name="file" value="$(find maker)/config/$(arg model)/sizes.yaml"/>
        <xacro:property name="sizes" value="${xacro.load_yaml(file)}"/>
        <xacro:include filename="inc/chain.xacro"/>
        <ros2_control><param>$(find maker_driver)/script</param></ros2_control>"""
    return save(own / "urdf/arm.urdf.xacro", robot(content, f'name="$(arg name)" {XACRO}'))


def test_a_xacro_takes_its_arguments_and_finds_its_includes_from_any_folder(makers_xacro, tmp_path, monkeypatch):
    save(tmp_path / "inc/chain.xacro", robot(chain('<sphere radius="0.1"/>'), XACRO))
    monkeypatch.chdir(tmp_path)
    assert hand_sides(makers_xacro.relative_to(tmp_path), arguments={"name": "a", "model": "long"}) == BAR


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "robot_args={'name': 'VALUE'}"),
        ({"name": "a"}, "robot_args={'model': 'VALUE'}` with one of: long, short"),
        ({"name": "a", "model": "long", "modle": "short"}, "no argument 'modle'.*name, model"),
    ],
)
def test_the_argument_that_is_missing_or_wrong_is_named(makers_xacro, arguments, cause):
    with pytest.raises(ArmsightError, match=cause):
        load_arm(makers_xacro, arguments=arguments)


def test_an_include_from_an_absent_package_names_it(tmp_path):
    text = robot('<xacro:include filename="$(find gripper)/hand.xacro"/>' + chain(), f'name="arm" {XACRO}')
    with pytest.raises(ArmsightError, match="needs the package gripper"):
        load_arm(save(tmp_path / "a.xacro", text))


def test_xacro_in_a_file_called_urdf_is_expanded(tmp_path):
    text = robot(f'<xacro:macro name="all">{chain()}</xacro:macro><xacro:all/>', f'name="arm" {XACRO}')
    assert hand_sides(save(tmp_path / "a.urdf", text)) == BAR
