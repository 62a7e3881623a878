import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsight.geometry.transforms import apply, invert, rotation_vector, transform
from armsight.servo.features import error_and_size, interaction_matrix
from armsight.servo.motion import body_jacobian, least_squares
from tests.servo.trained import CELL

seeds = st.integers(0, 1000).map(np.random.default_rng)


@given(seeds)
def test_the_interaction_matrix_agrees_with_finite_differences(rng):
    depth = rng.uniform(0.2, 2)
    rays = np.column_stack([rng.uniform(-0.6, 0.6, (4, 2)), np.ones(4)])
    for twist, column in zip(1e-7 * np.eye(6), interaction_matrix(rays, depth).T, strict=True):
        points = apply(invert(transform(twist[3:], twist[:3])), depth * rays)
        assert (points / points[:, 2:] - rays)[:, :2].ravel() / 1e-7 == pytest.approx(column, abs=1e-4)


@given(seeds)
def test_the_cameras_jacobian_agrees_with_finite_differences(rng):
    joints = rng.uniform(CELL.arm.lower, CELL.arm.upper)
    for step, column in zip(1e-7 * np.eye(6), body_jacobian(CELL.eye, joints).T, strict=True):
        moved = invert(CELL.eye.tool_pose(joints)) @ CELL.eye.tool_pose(joints + step)
        assert np.r_[moved[:3, 3], rotation_vector(moved)] / 1e-7 == pytest.approx(column, abs=1e-5)


@given(st.floats(0.1, 3), st.floats(-np.pi, np.pi))
def test_size_is_the_scale_however_the_features_are_turned(scale, turn):
    features = scale * CELL.goal_px @ transform((0, 0, turn))[:2, :2] + 17
    distance = np.linalg.norm(features - CELL.goal_px, axis=1).mean()
    assert error_and_size(features, CELL.goal_px) == pytest.approx((distance, scale))


@given(seeds, st.sampled_from([(8, 6), (6, 7), (8, 3)]))
def test_least_squares_is_the_pseudo_inverse(rng, shape):
    jacobian, wanted = rng.normal(size=shape), rng.normal(size=shape[0])
    assert least_squares(jacobian, wanted, 1e-6) == pytest.approx(np.linalg.pinv(jacobian) @ wanted, rel=0.01, abs=0.01)
