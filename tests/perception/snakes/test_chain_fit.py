import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armsight.perception.snakes import chain_fit
from armsight.perception.snakes.line_scorer import Mixture
from armsight.perception.snakes.outline import Outline, RenderedOutline
from armsight.perception.snakes.profiles import OFFSETS
from armsight.perception.snakes.update import Prior, update


def search_lines(mixture, jacobian):
    """Lines of one unbroken snake."""
    count = len(jacobian)
    outline = Outline(np.ones(count, np.int64), None, None, None, np.ones(count, bool), np.zeros(count, bool))
    rendered = RenderedOutline(None, outline, None)
    return chain_fit.SearchLines(
        rendered=rendered, pixels=np.zeros((count, 2)), jacobian=jacobian, level=0, mixture=mixture
    )


def dense_stiffness(joined):
    """Kass's energy, written out in full."""
    count = len(joined)
    links = [n for n in range(1, count) if joined[n]]
    none = np.zeros((0, count))
    eye = np.eye(count)
    elastic = np.vstack([none, *(eye[n] - eye[n - 1] for n in links)])
    curved = np.vstack([none, *(eye[n] - 2 * eye[n - 1] + eye[n - 2] for n in links if n - 1 in links)])
    anchor = np.diag([chain_fit.ANCHOR_STIFFNESS if n in links or n + 1 in links else 1.0 for n in range(count)])
    return anchor + chain_fit.ELASTICITY * elastic.T @ elastic + chain_fit.CURVATURE * curved.T @ curved


def certain(offsets, share=0.99):
    shares = np.zeros((len(offsets), OFFSETS), np.float32)
    shares[:, 0] = share
    return Mixture(shares, np.float32(offsets)[:, None] + 0 * shares, np.full_like(shares, 0.2))


@given(st.lists(st.booleans(), min_size=1, max_size=30))
def test_the_banded_solution_minimises_kass_energy_written_out_in_full(joined):
    rng = np.random.default_rng(0)
    weights = rng.uniform(0, 5, len(joined))
    right = rng.normal(size=(len(joined), 3))
    solved = chain_fit._solve_banded(chain_fit._stiffness(np.array(joined)), weights, right.T.copy()).T
    assert solved == pytest.approx(np.linalg.solve(dense_stiffness(joined) + np.diag(weights), right))


@pytest.mark.parametrize("chosen", [(0,), (0, 0), (0, 1)], ids=["one", "one picture twice", "two pictures"])
def test_measurements_add_up_to_one_least_squares_problem_over_the_joints_and_all_snakes(chosen):
    rng = np.random.default_rng(0)
    count = 40
    pictures = [search_lines(certain(rng.normal(0.3, 0.5, count)), rng.normal(0, 5, (count, 3))) for _ in range(2)]
    pictures = [pictures[index] for index in chosen]
    joints = rng.normal(size=3)
    prior = Prior(joints + rng.normal(0, 0.1, 3), np.diag([500.0, 2000, 100]))

    unknowns = np.eye(3 + count * len(pictures))
    rows = [np.sqrt(prior.precision) @ unknowns[:3]]
    targets = [np.sqrt(prior.precision) @ (prior.joints - joints)]
    bending = np.linalg.cholesky(dense_stiffness([True] * count)).T / chain_fit.SLACK_PX
    for lines, departures in zip(pictures, np.split(unknowns[3:], len(pictures)), strict=True):
        weights, matches, _ = chain_fit.pulls(*lines.mixture, np.zeros(count), chain_fit.TOLERANCES[0])
        rows += [np.sqrt(weights)[:, None] * (lines.jacobian @ unknowns[:3] + departures), bending @ departures]
        targets += [np.sqrt(weights) * matches, np.zeros(count)]
    expected = np.linalg.lstsq(np.vstack(rows), np.concatenate(targets), rcond=None)[0]

    measurements = [chain_fit.measure(lines) for lines in pictures]
    step = update(prior, joints, measurements)
    assert step == pytest.approx(expected[:3], rel=1e-4)  # The pulls are summed in single precision.
    offsets = pictures[-1].jacobian @ step + expected[-count:]
    assert measurements[-1].offsets(step) == pytest.approx(offsets, abs=1e-4)


def test_the_joints_follow_the_many_lines_and_not_the_stray_ones():
    jacobian = np.random.default_rng(0).normal(0, 10, (120, 3))
    truth = np.array([0.05, -0.08, 0.03])
    offsets = jacobian @ truth
    offsets[::6] += 3
    lines = search_lines(certain(offsets), jacobian)
    step, _ = chain_fit.solve(Prior(np.zeros(3), np.eye(3)), np.zeros(3), [chain_fit.measure(lines)])
    assert step == pytest.approx(truth, abs=2e-3)
    support = lines.outline_support(step)
    assert support[::6].max() < 0.1 < 0.9 < support[1::6].min()


def test_lines_that_see_nothing_leave_the_joints_to_the_prior():
    lines = search_lines(certain(np.ones(50), 0), np.random.default_rng(0).normal(0, 10, (50, 2)))
    prior = Prior(np.array([0.1, -0.2]), np.eye(2))
    step, (measurement,) = chain_fit.solve(prior, np.zeros(2), [chain_fit.measure(lines)])
    assert step == pytest.approx(prior.joints, abs=1e-4)
    assert np.abs(measurement.information).max() < 1e-3
