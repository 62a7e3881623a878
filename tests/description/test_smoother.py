import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from armsight.description.smoother import ACCELERATION_NOISE, smoothed
from armsight.geometry.arm import joint_units
from armsight.simulation.programme import pick_and_place
from armsight.simulation.spider import spider

ARM = spider()
COUNT = len(ARM.joints)
ARM_JOINTS = np.arange(COUNT) != ARM.gripper


@given(st.integers(0, 100), st.integers(3, 12))
def test_the_banded_solve_equals_dense_least_squares(seed, frames):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.uniform(0.01, 0.3, frames))
    joints = (ARM.lower + ARM.upper) / 2 + rng.normal(0, 0.02, (frames, COUNT)) * joint_units(ARM)
    roots = rng.normal(0, 20, (frames, COUNT, COUNT)) + 100 * np.eye(COUNT)

    def residuals(path):
        velocities = np.diff(path, axis=0) / np.diff(times)[:, None]
        noise = ACCELERATION_NOISE * np.outer(np.sqrt((times[2:] - times[:-2]) / 2), joint_units(ARM))
        return np.append(roots @ (path - joints)[..., None], np.diff(velocities, axis=0) / noise)

    at_zero = residuals(np.zeros_like(joints))
    jacobian = [residuals(unit.reshape(joints.shape)) - at_zero for unit in np.eye(joints.size)]
    expected = np.linalg.lstsq(np.transpose(jacobian), -at_zero)[0].reshape(joints.shape)
    found = smoothed(ARM, times, joints, np.linalg.inv(roots.swapaxes(1, 2) @ roots))
    assert_allclose(found[:, ARM_JOINTS], expected[:, ARM_JOINTS], atol=1e-7)


def test_noise_is_cut_and_the_gripper_is_left_alone():
    times = np.arange(0, 10, 1 / 30)
    truth = pick_and_place(0, 10).joints(times)
    seen = truth + np.random.default_rng(0).normal(0, 0.01, truth.shape) * ARM_JOINTS
    found = smoothed(ARM, times, seen, np.tile(1e-4 * np.eye(COUNT), (len(times), 1, 1)))
    assert np.std(found - truth) < 0.6 * np.std(seen - truth)
    assert_allclose(found[:, ARM.gripper], seen[:, ARM.gripper])
