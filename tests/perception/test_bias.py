import numpy as np
import pytest

from armsight.perception.bias import BiasMap
from armsight.simulation.programme import pick_and_place
from armsight.simulation.spider import spider

ARM = spider()
ROUTE = pick_and_place(0, 10).joints(np.linspace(0, 10, 80))
VISITS = 5
LOGGED = np.tile(ROUTE, (VISITS, 1))
NUMBERS = np.repeat(range(VISITS), len(ROUTE))
REPEATED = np.outer(np.sin(3 * ROUTE[:, 1]), np.eye(len(ARM.joints))[3]) * 0.05


def learned(errors, std=0.05):
    covariances = np.tile(std**2 * np.eye(len(ARM.joints)), (len(LOGGED), 1, 1))
    return BiasMap.learned(ARM, LOGGED + errors, covariances, LOGGED, NUMBERS)


def share_left(bias):
    seen = ROUTE + REPEATED
    return np.abs(seen + bias.at(ARM, seen) - ROUTE).sum() / np.abs(REPEATED).sum()


def test_an_error_that_repeats_is_taken_out_near_the_taught_postures_alone():
    bias = learned(np.tile(REPEATED, (VISITS, 1)))
    assert share_left(bias) < 0.25
    assert bias.at(ARM, ROUTE[0] + 1) == pytest.approx(0, abs=1e-6)


def test_one_visit_with_a_wrong_log_does_no_harm():
    errors = np.tile(REPEATED, (VISITS, 1))
    errors[NUMBERS == 2, 1] += 0.02
    assert share_left(learned(errors)) < 0.3


def test_errors_that_differ_from_visit_to_visit_give_no_map():
    errors = np.random.default_rng(0).normal(0, 0.01, (VISITS, len(ARM.joints)))
    assert learned(errors[NUMBERS]) is None


def test_what_the_camera_sees_better_than_an_encoder_is_the_arms_own_sag():
    assert learned(np.tile(REPEATED, (VISITS, 1)), std=0.002) is None
