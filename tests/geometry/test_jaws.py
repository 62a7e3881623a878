import numpy as np
import pytest

from armsight.geometry.jaws import Jaws
from armsight.geometry.urdf import load_arm

FINGER = '<visual><origin xyz="0 0 0.05"/><geometry><box size="0.02 0.01 0.1"/></geometry></visual>'
BODY = '<visual><geometry><box size="0.05 0.08 0.05"/></geometry></visual>'


def joint(name, kind, child, y, axis, lower, upper, more=""):
    ends = f'<parent link="hand"/><child link="{child}"/><origin xyz="0 {y} 0.03"/>'
    travel = f'<axis xyz="{axis}"/><limit lower="{lower}" upper="{upper}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{travel}{more}</joint>'


def parallel(axis, y):
    twin = joint("twin", "prismatic", "right", -y, axis, -0.04, 0, '<mimic joint="grip" multiplier="-1"/>')
    return joint("grip", "prismatic", "left", y, axis, 0, 0.04) + twin


HINGED = joint("grip", "revolute", "left", 0.005, "-1 0 0", 0, 1.5) + joint(
    "bolt", "fixed", "right", -0.005, "1 0 0", 0, 0
)


def arm_with(folder, fingers):
    links = f'<link name="base">{BODY}</link><link name="hand">{BODY}</link><link name="tip"/>'
    links += f'<link name="left">{FINGER}</link><link name="right">{FINGER}</link>' if fingers else ""
    wrist = '<joint name="wrist" type="revolute"><parent link="base"/><child link="hand"/><origin xyz="0 0 0.3"/>'
    wrist += '<axis xyz="0 1 0"/><limit lower="-1" upper="1"/></joint>'
    tip = '<joint name="to_tip" type="fixed"><parent link="hand"/><child link="tip"/><origin xyz="0 0 0.13"/></joint>'
    (folder / "arm.urdf").write_text(f'<robot name="test">{links}{wrist}{tip}{fingers}</robot>')
    return load_arm(folder / "arm.urdf", "tip")


def taught(*openings):
    return np.array([(0, opening) for opening in openings * 10])


@pytest.mark.parametrize(
    ("fingers", "logged", "shut", "widest", "parting"),
    [
        (parallel("0 1 0", 0.005), (0.01, 0.03), 0, 0.03, 0.06),
        (parallel("0 -1 0", 0.045), (0.01, 0.03), 0.04, 0.01, 0.06),
        (HINGED, (-0.05, 0.6), 0, 0.6, 0.1 * np.sin(0.6)),
    ],
)
def test_any_hand_closes_across_its_plane(tmp_path, fingers, logged, shut, widest, parting):
    jaws = Jaws.of(arm_with(tmp_path, fingers), taught(*logged))
    assert (jaws.shut, jaws.widest) == pytest.approx((shut, widest))
    assert jaws.length == pytest.approx(0.1, abs=0.005)
    across, along, _, origin = jaws.link_from_plane[:3].T
    assert abs(across[1]) > 0.99
    assert along[2] > 0.99
    assert origin == pytest.approx((0, 0, 0.13), abs=0.01)
    assert np.ptp(jaws.tips_at(widest)[:, 0]) - np.ptp(jaws.tips_at(shut)[:, 0]) == pytest.approx(parting, abs=0.004)


def test_a_hand_that_was_never_opened_may_open_to_its_limit(tmp_path):
    jaws = Jaws.of(arm_with(tmp_path, parallel("0 1 0", 0.005)), taught(0, 0.001))
    assert jaws.openness(0.02) == pytest.approx(0.5)


def test_an_arm_without_fingers_has_no_jaws(tmp_path):
    assert Jaws.of(arm_with(tmp_path, ""), np.zeros((5, 1))) is None
