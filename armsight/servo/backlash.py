"""Finds each joint's backlash in a probing: the play that its motor takes up before its link follows."""

import numpy as np

from armsight.values import Array

PLAYS = np.radians(np.linspace(0, 2.5, 21))
"""Probing swings a joint through 4 degrees, so more play than this leaves too little to measure."""
PLACES = np.linspace(-0.5, 0.5, 5)
"""Where in its play a link may stand at first."""
SWEEPS = 3
"""How often each joint is fitted anew, given the others."""
TAKE_UP_S = 0.15
"""The time constant with which a motor crosses its play. A small error alone would take many seconds to drive it."""


def follow(links: Array, motors: Array, plays: Array) -> Array:
    """Compute where the links are once the motors have moved to these positions."""
    return np.minimum(np.maximum(links, motors - plays / 2), motors + plays / 2)


def take_up(velocity: Array, leads: Array, plays: Array) -> Array:
    """Add the speed that hurries each motor through its play. `leads` are the motors' positions less the links'."""
    directions = np.sign(velocity)
    return velocity + directions * (plays / 2 - directions * leads) / TAKE_UP_S


def fit_backlash(motors: Array, features: Array) -> tuple[Array, Array]:
    """Find the backlash that best explains how the features moved.

    Each joint in turn takes the best play and first place on a grid, given the others'.

    Args:
        motors: The motors' positions for each candidate delay, shaped (delays, joints, times).
        features: Shaped (times, coordinates), less their mean.

    Returns:
        The links' positions, shaped like `motors`, and the plays, shaped (delays, joints).
    """
    plays = np.repeat(PLAYS, len(PLACES))
    links = motors[..., :1] + plays * np.tile(PLACES, len(PLAYS))
    candidates = np.empty((*links.shape, motors.shape[2]))
    for index in range(motors.shape[2]):
        links = follow(links, motors[..., index, None], plays)
        candidates[..., index] = links
    centred = candidates - candidates.mean(axis=3, keepdims=True)

    delays, joints = np.indices(motors.shape[:2])
    chosen = np.zeros_like(joints)
    for joint in SWEEPS * [*range(motors.shape[1])]:
        others = np.delete(centred[delays, joints, chosen], joint, axis=1)
        basis = np.linalg.qr(others.mT)[0]
        own = centred[:, joint] - centred[:, joint] @ basis @ basis.mT
        explained = np.square(own @ features).sum(axis=2) / (np.square(own).sum(axis=2) + 1e-14)
        chosen[:, joint] = explained.argmax(axis=1)
    return candidates[delays, joints, chosen], plays[chosen]
