import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, invert, transform
from armsight.servo.targets.depth import in_metres, register
from armsight.servo.targets.finder import TargetFinder
from armsight.servo.targets.locating import locate
from tests.servo.targets.scenes import CAMERA, SIZE, WALL_DEPTH, depth_of, facing, finder, picture_of

POSE = facing((0.4, -0.3), 0.5, (0.03, -0.02, 0.55))
PICTURE = picture_of(POSE)
POSED = CAMERA.posed(transform((0.3, 2, 0), (0.1, 0.2, 0.9)))
DEPTH_FROM_COLOUR = transform((0.01, 0.03, 0), (-0.05, 0.004, 0.002))
DEPTH_CAMERA = Camera(220, 180, 180, 180, 112, 88, camera_from_base=DEPTH_FROM_COLOUR @ POSED.pose)


def test_the_size_alone_gives_the_pose():
    placement = locate(finder(), PICTURE, POSED, size=SIZE).placement
    assert placement.camera_from_target == pytest.approx(POSE, abs=3e-3)
    assert placement.position_in_base == pytest.approx(apply(invert(POSED.pose), POSE[:3, 3]), abs=5e-4)


def test_a_size_of_the_wrong_shape_gives_no_position():
    location = locate(finder(), PICTURE, CAMERA, size=SIZE[::-1])
    assert location.sighting and location.placement is None and "is that its size" in location.reason


def test_holes_outliers_and_a_post_in_front_do_not_move_the_position():
    random, picture = np.random.default_rng(0), PICTURE.copy()
    depth = depth_of(POSE) * random.normal(1, 0.003, PICTURE.shape[:2])
    depth[random.random(depth.shape) < 0.15] = 3.0
    depth[random.random(depth.shape) < 0.6] = depth[120:150] = np.nan
    picture[:, 205:240], depth[:, 205:240] = 40, 0.3
    placement = locate(finder(), picture, CAMERA, depth=depth).placement
    assert placement.position_in_camera == pytest.approx(POSE[:3, 3], abs=1e-3)
    assert placement.size == pytest.approx(SIZE, abs=2e-3)
    assert placement.position_in_base is None


def test_a_reference_cropped_from_a_slanted_view_is_still_placed():
    crop = TargetFinder(PICTURE[100:170, 180:260])
    placement = locate(crop, PICTURE, CAMERA, depth=depth_of(POSE)).placement
    assert placement.position_in_camera[2] == pytest.approx(depth_of(POSE)[134:136, 219:221].mean(), abs=1e-3)


@pytest.mark.parametrize(("rows", "words"), [(slice(0), "0 values"), (slice(130, 134), "too narrow")])
def test_too_little_depth_gives_no_position_unless_the_size_is_known(rows, words):
    depth = np.full(PICTURE.shape[:2], np.nan)
    depth[rows] = depth_of(POSE)[rows]
    location = locate(finder(), PICTURE, CAMERA, depth=depth)
    assert location.placement is None and words in location.reason
    assert locate(finder(), PICTURE, CAMERA, depth=depth, size=SIZE).placement.source == "size"


def test_registered_depth_is_what_the_colour_camera_would_measure():
    measured, truth = depth_of(DEPTH_FROM_COLOUR @ POSE, DEPTH_CAMERA), depth_of(POSE)
    registered = register(measured, DEPTH_CAMERA, POSED)
    face, near = truth < WALL_DEPTH, registered < 1
    assert (face & near).sum() / (face | near).sum() > 0.96
    assert np.abs(registered - truth)[face & near].max() < 3e-3
    placement = locate(finder(), PICTURE, POSED, depth=measured, depth_camera=DEPTH_CAMERA).placement
    assert placement.position_in_camera == pytest.approx(POSE[:3, 3], abs=1e-3)


def test_depth_units_and_holes_follow_ros():
    whole, floats = np.array([[0, 500, 65535]], np.uint16), np.array([[np.inf, 0.5, -1]], np.float32)
    for metres in (in_metres(whole), in_metres(floats), in_metres(1000 * floats, 0.001)):
        np.testing.assert_allclose(metres, [[np.nan, 0.5, np.nan]], rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: in_metres(PICTURE), "picture of depth"),
        (lambda: in_metres(np.full((4, 4), 800.0)), "Give its unit"),
        (lambda: locate(finder(), PICTURE, size=SIZE), "calibration"),
        (lambda: locate(finder(), PICTURE, CAMERA, size=(0.2, -1)), "width and height"),
        (lambda: locate(finder(), PICTURE, CAMERA, depth=np.ones((180, 220))), "not aligned"),
        (lambda: register(np.ones((180, 220)), DEPTH_CAMERA, CAMERA), "both cameras need a pose"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ArmsightError, match=words):
        call()
