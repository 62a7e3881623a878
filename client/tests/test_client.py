import importlib
import importlib.util
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import armsight
from armsight.guidance import PostureGoal


def test_nothing_heavy_was_installed():
    assert "site-packages" in armsight.__file__
    assert not any(map(importlib.util.find_spec, ["torch", "numba", "av", "cv2", "scipy"]))


def test_every_module_of_the_client_loads():
    for package in map(importlib.import_module, ["armsight.service.client", "armsight.ros"]):
        for module in pkgutil.iter_modules(package.__path__):
            if module.name not in ("node", "image_subscription"):
                importlib.import_module(f"{package.__name__}.{module.name}")


def test_a_frame_is_interpreted_and_the_arm_guided(server, picture):
    with armsight.Client(server.address) as client:
        scene = client.scene()
        names = scene.arm.joint_names
        joints = (scene.arm.lower + scene.arm.upper) / 2
        assert (scene.camera.width, scene.camera.height) == (64, 48)
        with client.agent() as agent:
            assert agent.interpret(picture(joints), 1.0).posture.joints == pytest.approx(joints, abs=1e-4)
        goal = PostureGoal(dict(zip(names, joints + 0.3 * np.eye(len(names))[0], strict=True)))
        with client.servo.guide() as guide:
            commands = [guide.step(goal, picture(joints), step / 10) for step in range(4)]
        assert commands[-1].joint_velocities[names[0]] > 0
        assert commands[-1].base_from_tool[:3, :3] @ commands[-1].base_from_tool[:3, :3].T == pytest.approx(np.eye(3))


def test_the_command_says_what_it_lacks():
    done = subprocess.run([Path(sys.executable).with_name("armsight"), "watch"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("error: Only Armsight's light client is installed")
