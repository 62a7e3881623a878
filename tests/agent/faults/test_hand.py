"""Half a turn of the last joint, which only a lopsided hand shows."""

from dataclasses import replace

import numpy as np

from armsight.agent.faults.hand import is_lopsided
from tests.agent.faults import simulated
from tests.agent.faults.simulated import ARM, NAMES, episode, offset, summary

LAST = ARM.chain_joints[-1]


def with_a_hook():
    """The simulated arm, with a copy of its hand set off to one side."""
    links = list(ARM.links)
    index = ARM.chain[-1]
    hand = links[index]
    aside = np.ptp(hand.vertices, axis=0).max() * np.linalg.svd(hand.axis[None])[2][1]
    links[index] = replace(
        hand,
        vertices=np.vstack([hand.vertices, hand.vertices + aside]),
        faces=np.vstack([hand.faces, hand.faces + len(hand.vertices)]),
        face_colours=np.vstack([hand.face_colours] * 2),
    )
    return replace(ARM, links=tuple(links))


def test_half_a_turn_of_a_lopsided_hand_is_a_fault(monkeypatch):
    run = episode(fps=10, seconds=12)
    monkeypatch.setattr(simulated, "ARM", with_a_hook())
    (fault,) = run.replay(run.log(LAST, offset(180), onset=0))
    assert summary([fault]) == [("encoder", "offset", NAMES[LAST])]
    assert abs(np.degrees(fault.size)) > 178


def test_half_a_turn_of_an_even_hand_is_unchecked():
    run = episode(fps=10, seconds=12)
    assert not is_lopsided(ARM, LAST)
    assert run.replay(run.log(LAST, offset(180), onset=0)) == []
    assert run.unchecked[-1] == (NAMES[LAST],)
