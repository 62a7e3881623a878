from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from armsight.calibration.calibrate import calibrate_cameras
from armsight.calibration.parameters import POSE, Estimate, Layout
from armsight.calibration.result import delay_between
from armsight.calibration.terms.equations import Equations
from armsight.calibration.terms.other_cameras import with_other_cameras
from armsight.calibration.terms.priors import prior_equations
from armsight.workflows.film import placed_camera
from tests.calibration.scenes import ARM, CAMERA, errors, lens_of, video, with_images, with_joints

SIDE = placed_camera("side", (320, 240))


def test_each_cameras_step_is_its_part_of_the_step_of_all():
    rng = np.random.default_rng(0)
    layout = Layout(len(ARM.joints), 1)
    hypothesis = type("Scaled", (), {"convention": type("Convention", (), {"is_scaled": True})})
    parts = {"lens": CAMERA, "finds_distortion": False, "pose": np.eye(4), "pivot": np.zeros(3)}
    estimate = Estimate(layout=layout, hypothesis=hypothesis, values=np.zeros(layout.size), **parts)
    shared = layout.zeros[1:4]
    frees = [np.r_[POSE, shared], np.r_[shared], np.r_[POSE, shared, layout.delays]]
    evidence = [Equations(rng.normal(size=40), rng.normal(size=(40, len(free))), np.zeros((40, 2))) for free in frees]
    columns = [np.r_[3:9, 0:3], np.r_[0:3], np.r_[9:15, 0:3, 15]]
    whole = np.zeros((120, 16))
    for camera, equations in enumerate(evidence):
        whole[40 * camera : 40 * camera + 40, columns[camera]] = equations.jacobian
    prior = np.eye(16)[:3] / 0.3
    residuals = np.concatenate([*(equations.residuals for equations in evidence), np.zeros(3)])
    expected = np.linalg.lstsq(np.vstack([whole, prior]), -residuals)[0]
    for own, free, equations in zip(
        columns, frees, with_other_cameras(ARM, [estimate] * 3, frees, evidence), strict=True
    ):
        assert_allclose(equations.joined(prior_equations(ARM, estimate, free)).solve(0), expected[own], atol=1e-5)


def test_cameras_share_a_correction_keep_their_own_delays_and_one_that_sees_no_arm_is_left_out():
    truth = video().log
    gains = np.array([1, 1, 1, -1, 1, 1, 1, 1])
    front = with_joints(video(), truth.joints * gains + np.radians([10, 8, 0, -10, 0, 7, 0, 0]))
    wall = with_images(front, [image[:60, :80] for image in front.footage.images])
    side = replace(video(SIDE), log=front.log.shifted(-0.09), camera=lens_of(SIDE))
    found = calibrate_cameras(ARM, {"wall": [wall], "side": [side], "front": [replace(front, camera=CAMERA)]})

    assert list(found.cameras) == ["front", "side"] and found.cameras["front"].camera is CAMERA
    assert found.warnings[0].startswith("Camera wall is left out.") and "nothing moves" in found.warnings[0]
    corrected = [one.correction.apply(front.log.joints) for one in found.cameras.values()]
    assert np.array_equal(*corrected)
    assert np.degrees(np.abs(corrected[0] - truth.joints)[:, :6].mean(axis=0)).max() < 1
    millimetres, degrees = errors(found.cameras["side"], SIDE)
    assert millimetres < 5 and degrees < 0.6
    assert delay_between(found.cameras["front"], found.cameras["side"]) == pytest.approx(0.09, abs=0.015)
