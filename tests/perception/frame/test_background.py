import cv2
import numpy as np
import pytest

from armsight.geometry.camera import Camera
from armsight.geometry.transforms import transform
from armsight.perception.frame.background import Background
from armsight.perception.frame.camera_shift import UNMOVED
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.frame.shift_finder import follow_corners, match_detail
from armsight.perception.frame.tone import tone_curve
from armsight.perception.uncertainty import MARGIN, Uncertainty

CAMERA = Camera(320, 240, 300, 300, 159.5, 119.5)


def scene(seed=0):
    blocks = np.random.default_rng(seed).integers(30, 220, (15, 20, 3), np.uint8)
    return cv2.GaussianBlur(cv2.resize(blocks, (320, 240), interpolation=cv2.INTER_NEAREST), (0, 0), 1)


BACKGROUND = Background(scene(), np.ones((240, 320), bool), CAMERA.matrix)


def test_a_turn_of_the_camera_is_recovered_in_other_light_and_past_an_obstacle():
    turn = CAMERA.matrix @ transform((0.008, -0.012, 0.005))[:3, :3] @ np.linalg.inv(CAMERA.matrix)
    frame = (cv2.warpPerspective(scene(), turn, (320, 240), borderMode=cv2.BORDER_REPLICATE) * (0.6, 0.5, 0.4)).astype(
        "u1"
    )
    frame[:, 200:250] = 20
    shift, points = follow_corners(BACKGROUND, frame), np.array([[20.0, 20], [300, 220]])
    assert shift.to_frame(points) == pytest.approx(cv2.perspectiveTransform(points[None], turn)[0], abs=0.4)
    assert BACKGROUND.gain(shift.stabilise(frame)) == pytest.approx((1 / 0.6, 1 / 0.5, 1 / 0.4), rel=0.08)
    assert BACKGROUND.similarity(shift.stabilise(frame)) > 0.7


@pytest.mark.parametrize("zoom", [0.97, 0.995, 1.015, 1.05])
def test_a_zoom_is_told_from_a_turn(zoom):
    growth = cv2.getRotationMatrix2D((CAMERA.cx, CAMERA.cy), 0, zoom)
    shift = follow_corners(BACKGROUND, cv2.warpAffine(scene(), growth, (320, 240), borderMode=cv2.BORDER_REPLICATE))
    assert shift.zoom == pytest.approx(zoom, abs=0.001)
    assert shift.shift_px < 0.3


@pytest.mark.parametrize("curve", [lambda x: 50 + 0.8 * x, lambda x: 255 * (x / 255) ** 0.6], ids=["lifted", "gamma"])
def test_another_tone_curve_is_undone_past_an_obstacle(curve):
    frame = curve(scene()).round().astype(np.uint8)
    frame[:, 200:240] = 20
    restored = cv2.LUT(frame, tone_curve(BACKGROUND, frame))
    assert np.abs(restored.astype(int) - scene())[:, :200].mean() < 2


def test_dimmer_light_needs_no_tone_curve():
    assert tone_curve(BACKGROUND, (scene() * (0.6, 0.5, 0.4)).round().astype(np.uint8)) is None


def test_a_box_that_is_pushed_aside_on_a_bare_table_is_no_move_of_the_camera():
    def table(box_at):
        image = np.full((240, 320, 3), 120, np.uint8)
        image[:, :30] = image[:, 290:] = image[:25] = image[215:] = 50
        image[90:140, box_at : box_at + 70] = cv2.resize(scene()[:64, :96], (70, 50))
        return cv2.GaussianBlur(image, (0, 0), 1)

    background = Background(table(120), np.ones((240, 320), bool), CAMERA.matrix)
    assert follow_corners(background, table(124)) is UNMOVED
    assert follow_corners(background, np.roll(table(120), 4, axis=1)).shift_px == pytest.approx(4, abs=0.3)
    assert match_detail(background, table(124)) is None


def turned(image, matrix, shift):
    """What a camera shows once it has turned so that the middle of its picture moves by about so many pixels."""
    turn = transform((-shift[1] / matrix[1, 1], shift[0] / matrix[0, 0], 0))[:3, :3]
    return cv2.warpPerspective(
        image, matrix @ turn @ np.linalg.inv(matrix), (320, 240), borderMode=cv2.BORDER_REPLICATE
    )


@pytest.mark.parametrize("shift", [(0, 0), (5, 0), (-3, 9), (24, -6)])
def test_a_shift_is_found_from_edges_where_there_are_no_corners(shift):
    y, x = np.mgrid[:240, :320]
    bands = 120 + 40 * np.tanh((np.hypot(x - 150, y - 400) - 300) / 2) + 40 * np.tanh((x + 0.3 * y - 60) / 2)
    table = np.dstack([bands] * 3).astype(np.uint8)
    background = Background(table, np.ones((240, 320), bool), CAMERA.matrix)
    found = match_detail(background, turned(table, CAMERA.matrix, shift)) or UNMOVED
    middle = np.array([[160.0, 120]])
    assert found.to_frame(middle) - middle == pytest.approx(np.array([shift]), abs=1.5)


@pytest.mark.parametrize("shift", [(12, 0), (-9, 7), (0, -12)])
def test_a_wide_lenss_turn_is_measured_on_the_room_and_not_on_a_box_that_was_moved(shift):
    def table(box_at):
        image = np.full((240, 320, 3), 120, np.uint8)
        cv2.ellipse(image, (160, 120), (135, 95), 0, 0, 360, (60, 60, 60), 9)
        image[80:160, box_at : box_at + 100] = cv2.resize(scene()[:128, :160], (100, 80))
        return cv2.GaussianBlur(image, (0, 0), 1)

    wide = Camera(320, 240, 170, 170, 159.5, 119.5).matrix
    found = match_detail(Background(table(110), np.ones((240, 320), bool), wide), turned(table(100), wide, shift))
    middle = np.array([[160.0, 120]])
    assert found.to_frame(middle) - middle == pytest.approx(np.array([shift]), abs=1.5)


def test_a_shift_that_was_found_is_kept_while_another_fits_about_as_well():
    def posts(*places):
        image = np.full((240, 320, 3), 60, np.uint8)
        image[:40] = 200
        for left, right in places:
            image[:, left:right] = 200
        return cv2.GaussianBlur(image, (0, 0), 1)

    background = Background(posts((100, 130), (190, 220)), np.ones((240, 320), bool), CAMERA.matrix)
    parted = posts((94, 124), (204, 234))
    for across in (-6, 14):
        last = match_detail(background, turned(background.image, CAMERA.matrix, (across, 0)))
        assert match_detail(background, parted, last).shift_px == pytest.approx(last.shift_px, abs=1.5)


def test_no_shift_is_found_in_another_scene():
    assert match_detail(BACKGROUND, np.ascontiguousarray(scene(1)[::-1])) is None


def test_the_same_view_is_unmoved_and_another_scene_is_unlike():
    assert follow_corners(BACKGROUND, scene()) is UNMOVED
    assert BACKGROUND.similarity(scene(1)) < 0.5


@pytest.mark.parametrize(("model", "distortion"), [("plumb_bob", (-0.3, 0.1)), ("fisheye", (0.05, 0.01))])
def test_a_spot_is_where_a_pinhole_would_see_it_and_maps_back(model, distortion):
    view, point = Rectifier(Camera(640, 480, 500, 500, 320, 240, model, distortion), 0.5), np.array([0.45, -0.3, 1])
    spot = view.camera.project(point)
    away = np.dstack(np.meshgrid(np.arange(640), np.arange(480))) - spot
    image = np.repeat(255 * np.exp(-(away**2).sum(axis=2, keepdims=True) / 30), 3, axis=2).astype(np.uint8)
    moments = cv2.moments(view.rectify(image)[..., 0])
    found = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert found == pytest.approx(view.pinhole.project(point), abs=0.1)
    assert view.to_camera(found) == pytest.approx(spot, abs=0.2)


def test_measured_uncertainty_covers_new_errors_of_the_same_kind():
    rng, claimed = np.random.default_rng(0), np.diag([1e-6, 1e-6, 4e-6])
    errors = rng.multivariate_normal(np.zeros(3), [[9e-6, 0, 0], [0, 1e-4, -9e-5], [0, -9e-5, 1e-4]], 4000)
    widened = Uncertainty.measured(errors[:2000], np.tile(claimed, (2000, 1, 1))).widen(claimed)
    covered = np.abs(errors[2000:]) < 2 * np.sqrt(widened.diagonal()) / MARGIN
    assert (covered.mean(axis=0) > 0.93).all() and covered[:, 1].mean() < 0.97
    assert widened[1, 2] < 0


@pytest.mark.parametrize("factor", [2, 3, 4, 6])
@pytest.mark.parametrize("spare", [0, 1])
def test_a_large_picture_shrinks_as_opencv_has_it(factor, spare):
    width, height = 40 * factor + spare, 30 * factor
    image = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)[::-1]
    shrunk = Rectifier(CAMERA.resized(width, height), 1 / factor).rectify(image)
    assert shrunk.astype(int) == pytest.approx(1.0 * cv2.resize(image, (40, 30), interpolation=cv2.INTER_AREA), abs=1)
