"""The checks, on the built-in arm's true motion with a tracker's kind of error added to what is seen."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from armsight.geometry.joint_series import JointSeries
from armsight.simulation.programme import pick_and_place
from armsight.simulation.spider import demo_camera, spider
from armsight.values import Fault
from armsight.workflows.audit.checks.baseline import SetBaseline
from armsight.workflows.audit.checks.examination import examine
from armsight.workflows.audit.checks.pairing import Pairing
from armsight.workflows.audit.pictures import PictureTrace

ARM = spider()
TIMES = np.arange(160) / 10
ROWS = np.arange(480) / 30
USUAL_DELAY = 0.1
USUAL_ZEROS = np.radians(6) * (np.arange(len(ARM.joints)) == 1)


@cache
def programme(seed):
    return pick_and_place(seed, 20)


def episode(seed, clock=lambda times: times):
    """Its log has the data set's delay and zeros, and `clock` adds to that delay."""
    noise = gaussian_filter1d(np.random.default_rng(seed).normal(size=(len(TIMES), len(ARM.joints))), 4, axis=0)
    stds = np.where(ARM.slides, 0.001, np.radians(0.5)) * np.ones_like(noise)
    log = programme(seed).joints(clock(ROWS - USUAL_DELAY).clip(0)) + USUAL_ZEROS
    seen = programme(seed).joints(TIMES) + stds * noise / noise.std()
    cameras = [demo_camera((400, 300))]
    return Pairing(arm=ARM, cameras=cameras, times=TIMES, seen=seen, stds=stds, log=JointSeries(ROWS, log))


def with_joint(pairing, joint, change):
    joints = pairing.log.joints.copy()
    joints[:, joint] = change(joints[:, joint])
    return pairing.with_log(joints)


def held(values, start, stop=None):
    values = values.copy()
    values[start:stop] = values[start]
    return values


@pytest.fixture(scope="module")
def baseline():
    """Two of its seven episodes are bad."""
    bad = [episode(5).with_log(episode(6).log.joints), episode(6, lambda times: times - 0.6)]
    return SetBaseline.of(ARM, [*map(episode, range(5)), *bad])


def found(pairing, baseline, faults=(), traces=None):
    findings = examine(pairing, baseline, faults, traces or {}).findings
    return [(one.kind, one.nature, *map(ARM.joint_names.index, one.joints)) for one in findings]


def test_the_sets_own_delay_and_zero_are_found_and_blame_no_episode(baseline):
    assert baseline.delay_s == pytest.approx(USUAL_DELAY, abs=0.015)
    assert baseline.wrong_zeros == pytest.approx(USUAL_ZEROS, abs=np.radians(0.4))
    for seed in range(7, 12):
        examined = examine(episode(seed), baseline, (), {})
        assert examined.findings == [] and examined.checked_share > 0.95


@pytest.mark.parametrize(("late", "nature"), [(0.15, "late"), (-0.3, "early"), (2.5, "late")])
def test_a_delay_is_measured_against_the_usual_one(baseline, late, nature):
    [finding] = examine(episode(7, lambda times: times - late), baseline, (), {}).findings
    assert (finding.kind, finding.nature, finding.size) == ("delay", nature, pytest.approx(late, abs=0.03))


@pytest.mark.parametrize(
    ("clock", "nature"), [(lambda times: times - 0.8 * (times > 8), "slip"), (lambda times: times * 0.9, "rate")]
)
def test_a_delay_that_changes_is_still_a_delay(baseline, clock, nature):
    assert found(episode(8, clock), baseline) == [("delay", nature)]


@pytest.mark.parametrize(
    ("joint", "change", "nature"),
    [
        (3, lambda values: values + np.radians(6), "offset"),
        (0, lambda values: -values, "flipped"),
        (0, lambda values: 1.3 * values, "scaled"),
        (0, lambda values: values + np.radians(1.5) * ROWS, "drift"),
        (0, lambda values: held(values, 100), "stuck"),
    ],
)
def test_a_wrong_encoder_is_named_with_its_nature(baseline, joint, change, nature):
    assert found(with_joint(episode(9), joint, change), baseline) == [("encoder", nature, joint)]


def test_a_single_short_stroke_shows_no_delay(baseline):
    pairing = episode(7)
    for start in range(0, 150, 10):
        assert examine(pairing.only(np.arange(start, start + 10, 2)), baseline, (), {}).delay_s is None


@pytest.mark.parametrize("start", range(0, 120, 20))
def test_a_log_that_is_frozen_throughout_has_no_delay(baseline, start):
    pairing = episode(7).only(np.arange(start, start + 40))
    rows = pairing.log.joints[3 * start : 3 * start + 120]
    pairing = replace(pairing, times=TIMES[:40], log=JointSeries(ROWS[:120], held(rows, 0)))
    assert found(pairing, baseline) == [("log", "frozen")]


def test_a_late_log_with_a_wrong_encoder_gets_both_findings(baseline):
    pairing = with_joint(episode(10, lambda times: times - 0.4), 0, lambda values: values - np.radians(8))
    assert found(pairing, baseline) == [("delay", "late"), ("encoder", "offset", 0)]


@pytest.mark.parametrize(("start", "stop"), [(0, None), (300, None), (120, 200)])
def test_a_log_that_stands_still_is_frozen(baseline, start, stop):
    pairing = episode(7)
    assert found(pairing.with_log(held(pairing.log.joints, start, stop)), baseline) == [("log", "frozen")]


def test_another_episodes_log_is_no_delay_even_if_it_makes_the_same_moves_later(baseline):
    pairing = episode(7, lambda times: times - 1)
    hand_made = np.radians(5) * np.sin(ROWS[:, None] * 0.7 + np.arange(len(ARM.joints))) * ~ARM.slides
    assert found(pairing.with_log(pairing.log.joints + hand_made), baseline) == [("log", "mismatch")]
    assert found(episode(8).with_log(episode(9).log.joints), baseline) == [("log", "mismatch")]


def test_a_tracker_that_goes_astray_for_a_while_leaves_frames_unchecked_and_blames_nothing(baseline):
    pairing = episode(11)
    for start in range(0, 14, 2):
        astray = np.radians(15) * (start // 2 == TIMES // 2)[:, None] * ~ARM.slides
        examined = examine(replace(pairing, seen=pairing.seen + astray), baseline, (), {})
        assert examined.findings == [] and 0.8 < examined.checked_share < 0.9


def test_an_alarm_of_the_watch_counts_only_if_hindsight_bears_it_out(baseline):
    def alarm(joint):
        return Fault(1, "encoder", "offset", (ARM.joint_names[joint],), 12.0, 13.0, 16.0, 0.1, "rad", "Off.")

    pairing = with_joint(episode(7), 3, lambda values: values + 0.1 * (ROWS > 12))
    assert found(pairing, baseline, [alarm(1), alarm(3)]) == [("encoder", "offset", 3)]


@pytest.mark.parametrize("cameras", [["fixed"], ["fixed", "wrist"]])
def test_a_frozen_picture_is_blamed_on_its_camera_and_not_on_the_log(baseline, cameras):
    pairing = episode(7)
    is_frozen = (TIMES > 5) & (TIMES <= 9)
    live = PictureTrace(TIMES, np.full(160, 0.02), np.zeros(160), np.full(160, 200.0))
    changes = np.where(is_frozen, 0, 0.02) + 0.2 * np.isclose(TIMES, 9.1)
    traces = dict.fromkeys(cameras, live) | {cameras[-1]: live._replace(changes=changes, holds=is_frozen * (TIMES - 5))}
    if len(cameras) == 1:
        pairing = replace(pairing, seen=held(pairing.seen, 50, 91))
    [finding] = examine(pairing, baseline, (), traces).findings
    assert (finding.kind, finding.nature, finding.camera) == ("video", "frozen", cameras[-1])
    assert (finding.start, finding.end) == (5, 9)
