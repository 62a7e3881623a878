"""Read every real file in SHARED/formats, and load every URDF in SHARED/robots.

    python benchmarks/check_formats.py ../shared

Each expected value was read off the file itself. A file that no check covers is a failure.
"""

import argparse
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.testing import assert_allclose

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.urdf import load_arm
from armsight.recordings.camera_file import read_camera
from armsight.recordings.joint_log import read_joint_log
from armsight.recordings.joint_log.mapping import Mapping, Rule
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_recordings

CAMERAS = [  # file, options, width, height, fx, cy, model, the last distortion coefficient
    ("ros_plumb_bob.yaml", {}, 640, 480, 1168.68, 252.247, "plumb_bob", 0),
    ("ros_usb_cam.yaml", {}, 640, 480, 438.783367, 243.738352, "plumb_bob", 0),
    ("ros_calib5.ini", {}, 640, 480, 369.344588, 203.59245, "plumb_bob", -0.000212),
    ("ros2_message_dump.yaml", {}, 960, 540, 534.626526, 260.994354, "rational", 0),
    ("ros_rational.json", {}, 1920, 1200, 962.416382, 593.623901, "rational", 0.10783819),
    ("ros_rational_wide.json", {}, 1920, 1200, 959.555237, 592.403748, "rational", 5.15271),
    ("opencv_kinect2.yaml", {"size": (1920, 1080)}, 1920, 1080, 1059.946558, 523.738583, "plumb_bob", 0.02410768),
    ("opencv_fisheye.yaml", {"lens": "fisheye"}, 960, 640, 302.45306, 331.19981, "fisheye", 0.00841231),
    ("kalibr_two_cameras.yaml", {"name": "cam0"}, 1280, 1024, 604.275, 573.422, "fisheye", -0.000702625),
    ("kalibr_two_cameras.yaml", {"name": "cam1"}, 352, 287, 157.04, 144.512, "plumb_bob", -0.000322505),
]
SETTLED_BY = {"name": "`camera_name`", "lens": "`lens=", "size": "image_width"}


@cache
def robot(shared: Path, name: str) -> Arm:
    return load_arm(next((shared / "robots" / name).glob("*.urdf")))


def numbered(arm: Arm, prefix: str) -> Mapping:
    return Mapping(joints={name: Rule(f"{prefix}{index}") for index, name in enumerate(arm.joint_names)})


def refused(read: Callable[[], object], remedy: str) -> None:
    try:
        read()
    except ArmsightError as error:
        assert remedy in str(error), f"the refusal does not name {remedy}: {error}"
    else:
        raise AssertionError(f"it was read without {remedy}")


def check_camera(path: Path, options: dict, width: int, height: int, fx: float, cy: float, model: str, last: float):
    for option in options:
        refused(partial(read_camera, path), SETTLED_BY[option])
    camera = read_camera(path, **options)
    assert (camera.width, camera.height, camera.model) == (width, height, model), camera
    assert_allclose((camera.fx, camera.cy, camera.distortion[-1]), (fx, cy, last), rtol=1e-6)
    pixels = np.stack(np.meshgrid(*(np.linspace(0.15, 0.85, 5) * side for side in (width, height))), -1).reshape(-1, 2)
    rays, project = camera.rays(pixels), cv2.fisheye.projectPoints if model == "fisheye" else cv2.projectPoints
    by_opencv = project(rays[None], np.zeros(3), np.zeros(3), camera.matrix, np.array(camera.distortion))[0]
    assert_allclose(camera.project(rays), by_opencv.reshape(-1, 2), atol=1e-6)
    assert_allclose(camera.project(rays), pixels, atol=0.01)


def check_untimed_csv(path: Path, shared: Path) -> None:
    arm = robot(shared, "kuka_med7")
    refused(partial(read_joint_log, path, arm), "`mapping`")
    log = read_joint_log(path, arm, numbered(arm, "lbr_joint_"))
    assert log.times is None and len(log.joints) == len(path.read_text().splitlines()) - 1
    assert_allclose(log.joints[0], [-0.743339, 1.00432, 1.603735, -1.676278, -1.574378, 0.051614, 0.741272], atol=1e-6)


def check_rostopic(path: Path, shared: Path) -> None:
    log = read_joint_log(path, arm := robot(shared, "ur5"), numbered(arm, "joint_"), strict=False)
    assert len(log.joints) == 299
    assert_allclose([log.times[0], log.times[1], *log.joints[0, :2]], [0, 0.000611, 5.087521, 1.087521], atol=2e-6)


def check_rtde(path: Path, shared: Path) -> None:
    log = read_joint_log(path, robot(shared, "ur5"))
    assert len(log.joints) == 256
    assert_allclose([log.times[1], log.joints[0, 1], log.joints[0, 3]], [0.1, -1.5707534, -1.5707844], atol=1e-7)


def check_bag(path: Path, shared: Path) -> None:
    arm = robot(shared, "kuka_med7")
    log = read_joint_log(path, arm, numbered(arm, "lbr_joint_"))
    bare = read_joint_log(next(path.glob("*.db3")), arm, numbered(arm, "lbr_joint_"))
    assert len(log.joints) == 2839 and np.array_equal(log.joints, bare.joints)
    assert_allclose([log.times[-1], log.clock_start - 1675250514.758], [7.09, 0], atol=0.02)
    assert np.ptp(log.joints, axis=0).max() < 0.01, "the arm is at rest"


def check_lerobot(path: Path, shared: Path) -> None:
    arm = robot(shared, "so101")
    recordings = load_recordings([path], arm, ReadOptions(mapping=numbered(arm, "j")))
    counts = [sum(1 for _ in recording.footage.frames()) for recording in recordings]
    assert counts[:2] == [383, 386] and len(counts) == 6 and sum(counts) == 1782, counts
    assert counts == [len(recording.log.joints) for recording in recordings]
    assert (recordings[5].footage.width, recordings[5].footage.height) == (640, 360)
    assert_allclose(recordings[1].footage.times(), recordings[1].log.times, atol=1e-4)
    assert_allclose(recordings[0].log.joints[0], [-0.3917, -1.7452, 1.5771, 0.9905, -0.1381, 0.4849], atol=1e-6)


def check_robot(path: Path) -> None:
    arm = load_arm(path)
    assert len(arm.chain_joints) >= 5 and 0.3 < arm.length < 3 and len(arm.mesh.faces) > 100, arm.joint_names


def is_whole_robot(path: Path) -> bool:
    return "name" in ElementTree.parse(path).getroot().attrib


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    shared = parser.parse_args().shared
    formats = shared / "formats"
    checks = [(check_camera, formats / "camera" / name, *expected) for name, *expected in CAMERAS] + [
        (check_untimed_csv, formats / "joints/kuka_lbr_no_time.csv", shared),
        (check_rostopic, formats / "joints/rostopic_echo_p.csv", shared),
        (check_rtde, formats / "joints/ur_rtde.csv", shared),
        (check_bag, formats / "joints/kuka_ros2_bag", shared),
        (check_lerobot, formats / "lerobot-v3", shared),
    ]
    models = sorted([*shared.glob("robots/**/*.urdf"), *filter(is_whole_robot, shared.glob("robots/**/*.xacro"))])
    failures = 0
    for check, path, *arguments in checks + [(check_robot, model) for model in models]:
        try:
            check(path, *arguments)
            print(f"ok      {path.relative_to(shared)}")
        except (ArmsightError, AssertionError) as error:
            print(f"FAILED  {path.relative_to(shared)}: {error}")
            failures += 1
    for file in formats.rglob("*"):
        if file.is_file() and file.name != "SOURCE.md" and not any(file.is_relative_to(check[1]) for check in checks):
            print(f"FAILED  {file.relative_to(shared)}: no check covers it")
            failures += 1
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
