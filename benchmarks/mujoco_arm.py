"""An arm that MuJoCo moves and draws. It imports nothing of Armsight, so it shares none of its mistakes."""

import json
import os
import xml.etree.ElementTree as ET
from pathlib import Path

os.environ.setdefault("MUJOCO_GL", "egl")

import cv2
import mujoco
import numpy as np
import trimesh
import yaml
from scipy.spatial.transform import Rotation

INERTIAL = '<inertial><mass value="0.5"/><inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial>'
DRIVE_GAIN = 50
"""With as much damping, each joint's force makes a velocity loop."""
FINEST_M = 0.0005
"""Finer detail of the makers' meshes only slows the software renderer. It is under a pixel."""
NOISE = 2.0
"""In grey levels."""
NOISE_PICTURES = 16


class MujocoArm:
    """The arm of one of the rendered data sets on a table, before a photograph, seen by that set's camera."""

    def __init__(self, data_set: Path):
        about = json.loads((data_set / "set.json").read_text())
        self.urdf = data_set.parents[1] / "robots" / about["robot"]
        self.tool = about["tool"]
        self.gripper = about["gripper"]
        self.camera_file = data_set / "camera.yaml"
        camera = yaml.safe_load(self.camera_file.read_text())
        size = (camera["image_width"], camera["image_height"])
        robot = ET.parse(self.urdf).getroot()
        self._mimics = {
            joint.get("name"): joint.find("mimic").get("joint")
            for joint in robot.findall("joint")
            if joint.find("mimic") is not None
        }

        self.model = _scene(robot, self.urdf.parent, camera).compile()
        self.model.dof_damping[:] = DRIVE_GAIN
        self.model.dof_frictionloss[:] = 0
        self._motors = mujoco.MjData(self.model)
        self._links = mujoco.MjData(self.model)
        self._scratch = mujoco.MjData(self.model)
        all_names = [self.model.joint(index).name for index in range(self.model.njnt)]
        self.names = [name for name in all_names if name not in self._mimics]
        self._own = [all_names.index(name) for name in self.names]
        self._drivers = [self.names.index(self._mimics.get(name, name)) for name in all_names]
        self.is_arm = np.array([name != self.gripper for name in self.names])
        self.gains = np.ones(len(self.names))
        self.play = 0.0

        self._renderer = mujoco.Renderer(self.model, size[1], size[0])
        photograph = cv2.imread(str(data_set.parent / "backdrops/lab-a.jpg"))[..., ::-1]
        self._backdrop = cv2.resize(photograph, size, interpolation=cv2.INTER_AREA)
        self._rng = np.random.default_rng(0)
        self._noise = self._rng.normal(0, NOISE, (size[1] + NOISE_PICTURES, size[0] + NOISE_PICTURES, 3))
        self._noise = self._noise.round().astype(np.int16)

    @property
    def joints(self):
        """Where the links truly are."""
        return self._links.qpos[self._own].copy()

    @property
    def motors(self):
        """Where the motors are, which is what an encoder measures."""
        return self._motors.qpos[self._own].copy()

    def place(self, joints, slack=0.0):
        """Put the links at rest in a posture, with each motor this far ahead of its link."""
        mujoco.mj_resetData(self.model, self._motors)
        self._motors.qpos[:] = (joints + slack)[self._drivers]
        self._links.qpos[:] = joints[self._drivers]

    def drive(self, velocities, seconds):
        """Let the motors follow velocities, and the links follow the motors through their play."""
        self._motors.qfrc_applied[:] = DRIVE_GAIN * (self.gains * velocities)[self._drivers]
        mujoco.mj_step(self.model, self._motors, round(seconds / self.model.opt.timestep))
        half_play = (self.play / 2 * self.is_arm)[self._drivers]
        self._links.qpos[:] = self._links.qpos.clip(self._motors.qpos - half_play, self._motors.qpos + half_play)

    def tool_point(self, joints):
        """Give where the tool is in a posture, and its Jacobian there."""
        data = self._posed(joints)
        jacobian = np.zeros((3, self.model.nv))
        tool = self.model.body(self.tool).id
        mujoco.mj_comPos(self.model, data)
        mujoco.mj_jacBody(self.model, data, jacobian, None, tool)
        return data.xpos[tool].copy(), jacobian[:, self._own] * self.is_arm

    def picture(self, joints):
        """Draw a posture as RGB, with a camera's noise."""
        data = self._posed(joints)
        mujoco.mj_comPos(self.model, data)
        mujoco.mj_camlight(self.model, data)
        self._renderer.update_scene(data, "camera")
        drawn = self._renderer.render()
        scene = cv2.copyTo(self._backdrop, cv2.inRange(drawn, (0, 0, 0), (0, 0, 0)), drawn)
        height, width, _ = scene.shape
        top, left = self._rng.integers(NOISE_PICTURES, size=2)
        noise = self._noise[top : top + height, left : left + width]
        return cv2.add(cv2.GaussianBlur(scene, (3, 3), 0.6), noise, dtype=cv2.CV_8U)

    def _posed(self, joints):
        self._scratch.qpos[:] = joints[self._drivers]
        mujoco.mj_kinematics(self.model, self._scratch)
        return self._scratch


def _scene(robot, folder, camera):
    """Make MuJoCo's description of a URDF's arm, with a table, a light and the camera."""
    colours = {one.get("name"): _numbers(one.find("color"), "rgba") for one in robot.findall("material")}
    parts = {link.get("name"): list(_parts(link, folder, colours)) for link in robot.findall("link")}
    for link in robot.findall("link"):  # MuJoCo reads no COLLADA, and many URDFs have no sound inertias.
        link[:] = [ET.fromstring(INERTIAL)]
    robot.append(ET.fromstring('<mujoco><compiler fusestatic="false" discardvisual="false"/></mujoco>'))
    spec = mujoco.MjSpec.from_string(ET.tostring(robot, encoding="unicode"))
    for equality in list(spec.equalities):
        spec.delete(equality)
    spec.option.gravity = [0, 0, 0]
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    unfelt = {"contype": 0, "conaffinity": 0}
    for link, meshes in parts.items():
        for index, (mesh, colour) in enumerate(meshes):
            name = f"{link}/{index}"
            added = spec.add_mesh(name=name, uservert=mesh.vertices.ravel(), userface=mesh.faces.ravel())
            added.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            spec.body(link).add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, rgba=colour, **unfelt)

    base_from_camera = np.linalg.inv(np.reshape(camera["camera_from_base"]["data"], (4, 4)))
    eye = base_from_camera[:3, 3]
    distance = np.linalg.norm(eye)
    table = {"size": [0.45 * distance, 0.45 * distance, 0.01], "pos": [0.1 * distance, 0, -0.0125]}
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, rgba=[0.62, 0.58, 0.52, 1], **table, **unfelt)
    sun = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    spec.worldbody.add_light(type=sun, dir=[-0.3, 0.2, -1], diffuse=[0.5] * 3, castshadow=False)
    spec.visual.headlight.ambient = [0.25] * 3
    spec.visual.headlight.diffuse = [0.3] * 3
    spec.visual.global_.offwidth = camera["image_width"]
    spec.visual.global_.offheight = camera["image_height"]
    spec.visual.quality.offsamples = 0
    spec.visual.quality.shadowsize = 0
    turn = Rotation.from_matrix(base_from_camera[:3, :3] * [1, -1, -1]).as_quat(scalar_first=True)
    fovy = 2 * np.degrees(np.arctan(camera["image_height"] / 2 / camera["camera_matrix"]["data"][4]))
    spec.worldbody.add_camera(name="camera", pos=eye, quat=turn, fovy=fovy)
    return spec


def _parts(link, folder, colours):
    """Yield each of a link's meshes in the link's frame, with its colour."""
    for visual in link.findall("visual"):
        origin = visual.find("origin")
        link_from_mesh = np.eye(4)
        link_from_mesh[:3, :3] = Rotation.from_euler("xyz", _numbers(origin, "rpy")).as_matrix()
        link_from_mesh[:3, 3] = _numbers(origin, "xyz")
        material = visual.find("material")
        for part in trimesh.load_scene(folder / visual.find("geometry/mesh").get("filename")).dump():
            colour = part.visual.material.main_color / 255 if material is None else colours[material.get("name")]
            mesh = _lightened(part).apply_transform(link_from_mesh)
            if len(mesh.vertices) > 3:
                yield mesh, np.maximum(colour, 0.05)


def _lightened(mesh):
    """Merge the vertices in each small cube. Decimation would instead take millimetres off a CAD export's corners."""
    cubes = np.unique((mesh.vertices / FINEST_M).round(), axis=0, return_inverse=True)[1].ravel()
    vertices = np.column_stack([np.bincount(cubes, column) / np.bincount(cubes) for column in mesh.vertices.T])
    light = trimesh.Trimesh(vertices, cubes[mesh.faces])
    light.update_faces(light.nondegenerate_faces() & light.unique_faces())
    light.remove_unreferenced_vertices()
    return light


def _numbers(element, key):
    return np.array(("0 0 0" if element is None else element.get(key, "0 0 0")).split(), float)
