import numpy as np

from armsight.description.signals import CLOSURE, SignalScaler
from armsight.description.training.noise import tracker_noise, tracking_errors
from armsight.simulation.spider import HOME, spider

TIMES = np.arange(0, 6, 1 / 30)


def closing_at(time):
    joints = np.tile(HOME, (len(TIMES), 1))
    joints[:, 7] = np.interp(TIMES, (time, time + 0.5), (0.07, 0.03))
    return joints


def hand_swings(tracks, clean_joints):
    """How far the noise moves the closure within each of 200 copies of a window."""
    scaler = SignalScaler.from_log(spider(), closing_at(2))
    clean = np.tile(scaler.signals(spider(), clean_joints), (200, 1, 1))
    noise = tracker_noise(tracking_errors(spider(), scaler, tracks), clean, np.random.default_rng(0), jitter_share=0)
    return np.ptp(noise[..., CLOSURE], axis=1)


def test_a_lag_behind_closing_fingers_is_added_only_to_fingers_that_move():
    lagging = [(TIMES, closing_at(2), closing_at(2.1))]
    assert np.median(hand_swings(lagging, closing_at(2)[55:83])) > 0.1
    assert np.percentile(hand_swings(lagging, closing_at(2)[:28]), 90) < 1e-6


def test_the_errors_of_two_stretches_are_not_joined_into_a_jump():
    still = closing_at(9)
    tracks = [(TIMES, still, still + offset * np.eye(8)[7]) for offset in (-0.01, 0.01)]
    assert hand_swings(tracks, still[:28]).max() < 1e-6
