import json

import cv2
import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import look_at
from armsight.recordings.camera_file import read_camera, write_camera

K = np.array([[500, 0, 321.5], [0, 510, 238.25], [0, 0, 1]])
D = [-0.2, 0.05, 1e-05, -0.002, 0.01]
POSE = look_at((1, 0.4, 0.7), (0, 0, 0.2))
POINTS = np.random.default_rng(0).uniform((-0.5, -0.4, 1), (0.5, 0.4, 2), (1, 20, 3))
MESSAGE = {"height": 480, "width": 640, "distortion_model": "plumb_bob", "K": K.ravel().tolist(), "D": D}
KALIBR = {"camera_model": "pinhole", "intrinsics": [500, 510, 321.5, 238.25], "resolution": [640, 480]}
INI = """# oST version 5.0 parameters\r\n\r\n[image]\r\n\r\nwidth\r\n640\r\n\r\nheight\r\n480\r\n\r\n[narrow/left]\r
camera matrix\r\n500 0 321.5\r\n0 510 238.25\r\n0 0 1\r\n\r\n; five\r\ndistortion\r\n-0.2 0.05 1e-05 -0.002 0.01\r\n"""


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "camera").write_bytes((content if isinstance(content, str) else yaml.dump(content)).encode())
        return read_camera(tmp_path / "camera", **options)

    return read


def assert_projects_as_opencv(camera, distortion, project=cv2.projectPoints):
    assert (camera.width, camera.height) == (640, 480)
    expected = project(POINTS, np.zeros(3), np.zeros(3), K, np.array(distortion, float))[0]
    assert_allclose(camera.project(POINTS[0]), expected.reshape(-1, 2), atol=1e-6)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(MESSAGE, indent="\t"),
        "\ufeff" + yaml.dump(MESSAGE).lower() + "---\n" + yaml.dump(MESSAGE) + "---\n",
        yaml.dump(MESSAGE | {"D": f"array('d', {D})", "K": K.T.tolist()}),
        yaml.dump({"cam0": KALIBR | {"distortion_model": "radtan", "distortion_coeffs": D}}),
        "width: 640\nheight: 480\nfx: 500\nfy: 510\ncx: 321.5\ncy: 238.25\n"
        "k1: -0.2\nk2: .05\np1: 1e-5\np2: -2e-3\nk3: .01",
        INI,
    ],
    ids=["json", "echo", "arrays", "kalibr", "plain", "ini"],
)
def test_each_layout_gives_the_same_camera(read, content):
    assert_projects_as_opencv(read(content), D)


@pytest.mark.parametrize("name", ["a.yml", "a.xml", "a.json"])
def test_files_that_opencv_writes(tmp_path, name):
    storage = cv2.FileStorage(str(tmp_path / name), cv2.FILE_STORAGE_WRITE)
    storage.write("calibration_time", "Mon 3 Jun")
    storage.write("cameraMatrix", K)
    storage.write("distCoeffs", np.array([rational := [*D, 0.1, 0.02, 0.003, 0, 0, 0, 0, 0, 0]]))
    storage.release()
    assert_projects_as_opencv(read_camera(tmp_path / name, size=(640, 480)), rational)
    for size in (None, (1280, 960)):
        with pytest.raises(ArmsightError, match="names no picture size"):
            read_camera(tmp_path / name, size=size)


def test_what_is_ambiguous_names_the_option_that_settles_it(read):
    rig = {"cam0": KALIBR | {"distortion_coeffs": D[:4]}, "cam1": KALIBR | {"rostopic": "/right"}}
    with pytest.raises(ArmsightError, match=r"several cameras.*`camera_name` among: cam0, cam1"):
        read(rig)
    with pytest.raises(ArmsightError, match="lens='fisheye'"):
        read(rig, name="cam0")
    assert_projects_as_opencv(read(rig, name="cam0", lens="fisheye"), D[:4], cv2.fisheye.projectPoints)
    assert_projects_as_opencv(read(rig, name="cam0", lens="plumb_bob"), D[:4])
    assert read(rig, name="/right").is_pinhole


def test_rectified_cropped_and_binned_pictures(read):
    rectified = read(MESSAGE | {"P": [400, 0, 300, -40, 0, 400, 200, 0, 0, 0, 1, 0]}, lens="rectified")
    assert (rectified.fx, rectified.cy, rectified.is_pinhole) == (400, 200, True)
    roi = {"x_offset": 100, "y_offset": 40, "width": 400, "height": 300, "do_rectify": False}
    part = read(MESSAGE | {"roi": roi, "binning_x": 2, "binning_y": 2})
    assert (part.width, part.height) == (200, 150)
    assert_allclose(2 * part.project(POINTS) + 0.5 + (100, 40), read(MESSAGE).project(POINTS))


def test_a_pose_is_read_in_the_direction_that_its_name_says(read):
    assert read(MESSAGE).camera_from_base is None
    assert_allclose(read(MESSAGE | {"camera_from_base": POSE.round(3).tolist()}).pose, POSE, atol=1e-3)
    assert_allclose(read(MESSAGE | {"base_from_camera": np.linalg.inv(POSE)[:3].tolist()}).pose, POSE, atol=1e-9)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"K": [0] * 9}, "not calibrated"),
        ({"K": [1, 2, 3]}, "4 or 9 numbers"),
        ({"K": ["a"] * 9}, "4 or 9 numbers"),
        ({"K": list(range(1, 10))}, "camera matrix is not"),
        ({"D": [float("nan")] * 5}, "must hold numbers"),
        ({"distortion_model": "fov"}, "lens model 'fov'"),
        ({"distortion_model": "equidistant"}, "5 coefficients"),
        ({"camera_model": "omni"}, "camera model is 'omni'"),
        ({"camera_from_base": POSE.T.tolist()}, "no rotation and translation"),
        ({"camera_from_base": (POSE * (1, 1, -1, 1)).tolist()}, "no rotation and translation"),
        ({"camera_from_base": (POSE + 999 * POSE * np.outer((1, 1, 1, 0), (0, 0, 0, 1))).tolist()}, "Give metres"),
        ({"camera_from_base": POSE.tolist(), "base_from_camera": POSE.tolist()}, "not the inverse"),
        ({"armsight_version": 2}, "Upgrade"),
    ],
)
def test_a_camera_that_cannot_be_is_refused(read, change, cause):
    with pytest.raises(ArmsightError, match=f"camera.*{cause}"):
        read(MESSAGE | change)


@pytest.mark.parametrize("text", ["", "just words", "a: b", "<robot", "<robot/>", "[image]\nwidth\n3", "{", "- 1"])
def test_another_kind_of_file_is_refused(read, text):
    with pytest.raises(ArmsightError):
        read(text)


@pytest.mark.parametrize(("model", "count"), [("plumb_bob", 5), ("rational", 8), ("fisheye", 4)])
def test_a_written_camera_reads_back_and_is_ros_yaml(tmp_path, model, count):
    camera = Camera(640, 480, 500, 510, 321.5, 238.25, model, tuple(np.arange(count) / 100), POSE)
    write_camera(tmp_path / "a.yaml", camera, residual_px=np.float32(0.5), base_frame="yes: #1")
    again, stored = read_camera(tmp_path / "a.yaml"), yaml.safe_load((tmp_path / "a.yaml").read_text())
    assert (again.model, again.distortion) == (model, camera.distortion)
    assert_allclose(again.project_from_base(POINTS / 9), camera.project_from_base(POINTS / 9))
    assert (stored["residual_px"], stored["base_frame"], stored["camera_matrix"]["data"]) == (0.5, "yes: #1", [*K.flat])


PINHOLE = {"width": 640, "height": 480, "fx": 500, "fy": 510, "cx": 321.5, "cy": 238.25}


@pytest.mark.parametrize(
    ("content", "key"),
    [
        (PINHOLE | {"dist_coefs": [D]}, "dist_coefs"),
        (PINHOLE | {"RadialDistortion": D[:2], "TangentialDistortion": [0, 0]}, "RadialDistortion"),
        (PINHOLE | {"kc": " ".join(map(str, D))}, "kc"),
        (PINHOLE | {"k2": 0.1}, "k2"),
        (PINHOLE | {"Camera.k1": -0.2}, "Camera.k1"),
        (PINHOLE | {"kappa": -900}, "kappa"),
        (PINHOLE | {"estimated_distortion": D}, "estimated_distortion"),
        (PINHOLE | {"undistortion_coeffs": D}, "undistortion_coeffs"),
        (PINHOLE | {"D": D[:4], "model": "OPENCV_FISHEYE"}, "model"),
        (PINHOLE | {"lens": {"k1": -0.2}}, "k1"),
        (PINHOLE | {"D": D[:2], "tangential": D[2:4]}, "tangential"),
        (PINHOLE | {"D": [0] * 5, "distortion_coefficients_fitted": D}, "distortion_coefficients_fitted"),
        ({"projection": {"fx": 500, "fy": 510, "cx": 321, "cy": 238}, "distortion_parameters": {"k1": -0.2}}, "dist"),
        (PINHOLE | {"D": [*D[:4], 0], "model_type": "KANNALA_BRANDT"}, "model_type"),
        (PINHOLE | {"D": [*D[:4], 0], "is_fisheye": True}, "is_fisheye"),
        (PINHOLE | {"D": D, "model": 5}, "model"),
        (PINHOLE | {"D": D, "model": "distortion.inverse_brown_conrady"}, "model"),
        (PINHOLE | {"distortion_model": "OPENCV_FISHEYE"}, "distortion_model"),
        (PINHOLE | {"projection_type": "omni"}, "projection_type"),
        (PINHOLE | {"distortion": {"type": "fisheye", "data": [*D[:4], 0]}}, "type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_key_of_the_lens_that_is_not_read_is_named(read, content, key):
    with pytest.raises(ArmsightError, match=f"`{key}"):
        read(content)
    assert read(content, lens="rectified", size=(640, 480)).is_pinhole


@pytest.mark.parametrize(
    "extra",
    [
        {"model": "Logitech C920", "lens": "6 mm", "working_distance": 1.2, "camera_name": "fisheye_left"},
        {"dist_coefs": [D], "radial": [0, 0], "is_fisheye": False},
        {"distortion_std": [0.01] * 5, "undistorted_matrix": K.tolist(), "fix_k3": 1},
        {"P": [400, 0, 300, -40, 0, 400, 200, 0, 0, 0, 1, 0], "lens_model": "radtan"},
    ],
)
def test_keys_that_say_nothing_else_of_the_lens_are_passed_over(read, extra):
    assert_projects_as_opencv(read(MESSAGE | extra), D)


def test_a_model_under_another_key_is_read_or_chosen(read):
    coefficients = {"coeffs": [*D[:4], 0]}
    for camera in (
        read(PINHOLE | coefficients | {"model": "kannala_brandt4"}),
        read(PINHOLE | coefficients | {"type": "KB4"}, lens="fisheye"),
    ):
        assert_projects_as_opencv(camera, D[:4], cv2.fisheye.projectPoints)


def test_matlab_gives_the_rows_first(read):
    for size in ([480, 640], [640, 480]):
        assert_projects_as_opencv(read({"K": K.tolist(), "ImageSize": size}), [0] * 5)
