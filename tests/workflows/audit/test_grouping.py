"""Placements, the choice of what to teach from, and the findings that all episodes share."""

import cv2
import numpy as np
import pytest

from armsight.agent.audit_format import AuditedEpisode, AuditFinding, JointReading
from armsight.simulation.spider import spider
from armsight.workflows.audit.backdrops import BACKDROP_PX, Backdrop, shift_between
from armsight.workflows.audit.checks.lone import LoneBaseline
from armsight.workflows.audit.judging import concluded
from armsight.workflows.audit.placements import Member, PlacementSorter, strays_among
from armsight.workflows.audit.set_findings import SharedFindings
from armsight.workflows.audit.teaching import Screening, choose


def backdrop(room, episode, shift_px=0):
    """A dim room of faint patches, under a light that varies, with a bright box that lies anywhere."""
    patches = np.random.default_rng(room).integers(60, 90, (9, 12)).astype(np.float32)
    picture = cv2.resize(patches, (BACKDROP_PX + 40, 222), interpolation=cv2.INTER_NEAREST)
    picture = cv2.warpAffine(picture, cv2.getRotationMatrix2D((148, 111), 13 * room, 1.3), picture.shape[::-1])
    picture = picture[:192, 20 - shift_px :][:, :BACKDROP_PX].copy()
    random = np.random.default_rng([room, episode])
    x, y = random.integers(0, 120, 2)
    picture[y : y + 60, x : x + 60] = 200
    picture = random.uniform(0.7, 1.2) * picture + random.normal(0, 1, picture.shape)
    return Backdrop((640, 480), picture.clip(0, 255).astype(np.uint8))


def grouped(views):
    sorter = PlacementSorter()
    for number, (room, shift_px) in enumerate(views):
        sorter.add(number, 10.0, "", {"front": backdrop(0, number), "side": backdrop(room, number, shift_px)})
    members = [[member.number for member in placement.members] for placement in sorter.placements]
    return members, [placement.number for placement in strays_among(sorter.placements)]


def test_a_shift_is_measured_although_a_box_has_moved_and_the_light_has_changed():
    assert shift_between(backdrop(1, 0), backdrop(1, 1, 9)) == pytest.approx(9 / BACKDROP_PX)
    assert shift_between(backdrop(1, 0), backdrop(1, 2)) == 0
    assert shift_between(backdrop(1, 0), backdrop(2, 1)) is None


def test_a_few_knocked_episodes_are_strays_but_a_camera_that_moved_for_good_makes_none():
    assert grouped([(1, 9), (1, 0), (1, 1), (2, 0), (1, 0), (1, 0)]) == ([[0], [1, 2, 4, 5], [3]], [1, 3])
    assert grouped([(1, 0)] * 7 + [(1, 9)] * 5) == ([list(range(7)), list(range(7, 12))], [])


def test_a_new_scene_in_nearly_every_episode_makes_no_strays():
    members, strays = grouped([(room, 0) for room in (1, 2, 3, 1, 4, 5)])
    assert (len(members), strays) == (5, [])


def test_teaching_passes_over_the_episodes_that_look_wrong():
    screenings = [Screening(0.8 + number / 100, False, [0.2, 0.9]) for number in range(8)]
    screenings[7] = Screening(0.9, True, [0.2, 0.9])
    screenings[6] = Screening(0.9, False, [0.8, 0.9])
    screenings[5] = Screening(0.3, False, [0.2, 0.9])
    members = [Member(number, 20.0, "", 0j) for number in range(8)]
    assert [member.number for member in choose(list(zip(members, screenings, strict=True)))] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("kind", "nature", "count", "verdict"),
    [
        ("encoder", "flipped", 9, "ok"),
        ("encoder", "flipped", 4, "faulty"),
        ("camera", "moved", 5, "ok"),
        ("camera", "moved", 2, "faulty"),
        ("log", "mismatch", 7, "unchecked"),
        ("log", "frozen", 10, "faulty"),
    ],
)
def test_what_nearly_all_episodes_share_is_said_once_and_makes_none_faulty(kind, nature, count, verdict):
    finding = AuditFinding(kind=kind, nature=nature, message="")
    blanks = [AuditedEpisode(episode=number, name="", checked_share=1.0) for number in range(10)]
    records = [concluded(blank, [finding] * (blank.episode < count)) for blank in blanks]
    shared = SharedFindings()
    for record in records:
        shared.count(record)
    assert [shared.without_shared(record).verdict for record in records] == [verdict] * count + ["ok"] * (10 - count)
    assert len(shared.findings()) == (verdict != "faulty")


def test_episodes_that_were_only_calibrated_are_set_against_each_other():
    arm = spider()

    def reading(sign=1.0, zero=0.0):
        joints = [JointReading(joint=name, column=name, gain=1.0, offset=0.3, unit="rad") for name in arm.joint_names]
        joints[1] = JointReading(joint=arm.joint_names[1], column="", gain=sign, offset=zero, unit="rad")
        return joints

    delays = [0.1, 0.12, 0.6, 0.08, 0.1, 0.1]
    readings = [reading(), reading(zero=0.05), reading(), reading(sign=-1.0), reading(zero=-0.5), reading()]
    middles = [[0.4] * len(arm.joints)] * 6
    usual = LoneBaseline(arm, delays, readings, middles)
    natures = [[one.nature for one in usual.departures(*each)] for each in zip(delays, readings, middles, strict=True)]
    assert natures == [[], [], ["late"], ["flipped"], ["offset"], []]
