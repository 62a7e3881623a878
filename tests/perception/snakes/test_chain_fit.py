import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsight.perception.snakes import chain_fit
from armsight.perception.snakes.line_scorer import Mixture
from armsight.perception.snakes.outline import Outline
from armsight.perception.snakes.profiles import OFFSETS


def outline(joined):
    count = len(joined)
    return Outline(np.ones(count, np.int64), None, None, None, np.array(joined), np.zeros(count, bool))


def certain(offsets, share=0.99):
    shares = np.zeros((len(offsets), OFFSETS), np.float32)
    shares[:, 0] = share
    return Mixture(shares, np.float32(offsets)[:, None] + 0 * shares, np.full_like(shares, 0.2))


@given(st.lists(st.booleans(), min_size=1, max_size=30))
def test_the_banded_solution_minimises_kass_energy_written_out_in_full(joined):
    count, rng = len(joined), np.random.default_rng(0)
    links = [n for n in range(1, count) if joined[n]]
    first, eye = np.zeros((0, count)), np.eye(count)
    elastic = np.vstack([first, *(eye[n] - eye[n - 1] for n in links)])
    curved = np.vstack([first, *(eye[n] - 2 * eye[n - 1] + eye[n - 2] for n in links if n - 1 in links)])
    leash = np.diag([chain_fit.ANCHOR_STIFFNESS if n in links or n + 1 in links else 1.0 for n in range(count)])
    weights, right = rng.uniform(0, 5, count), rng.normal(size=(count, 3))
    dense = leash + chain_fit.ELASTICITY * elastic.T @ elastic + chain_fit.CURVATURE * curved.T @ curved
    solved = chain_fit._solve_banded(chain_fit._stiffness(np.array(joined)), weights, right)
    assert solved == pytest.approx(np.linalg.solve(dense + np.diag(weights), right))


def test_the_joints_follow_the_many_lines_and_not_the_stray_ones():
    jacobian, step = np.random.default_rng(0).normal(0, 10, (120, 3)), np.array([0.05, -0.08, 0.03])
    offsets = jacobian @ step
    offsets[::6] += 3
    solution = chain_fit.solve(certain(offsets), jacobian, outline([True] * 120), 0.4, np.eye(3), np.zeros(3))
    assert solution.step == pytest.approx(step, abs=2e-3)
    assert solution.support[::6].max() < 0.1 < 0.9 < solution.support[1::6].min()


def test_lines_that_see_nothing_leave_the_joints_to_the_prior():
    jacobian, pull = np.random.default_rng(0).normal(0, 10, (50, 2)), np.array([0.1, -0.2])
    solution = chain_fit.solve(certain(np.ones(50), 0), jacobian, outline([True] * 50), 0.4, np.eye(2), pull)
    assert solution.step == pytest.approx(pull, abs=1e-4)
    assert np.abs(solution.information).max() < 1e-3
