"""The built-in arm's programme as a noisy tracker would report it."""

from functools import cache

import numpy as np

from armsight.description.describer import Describer
from armsight.description.training import Demonstration
from armsight.simulation.programme import pick_and_place
from armsight.simulation.spider import spider
from armsight.values import LinkEstimate, Posture

NOISE = np.array([0.002] * 7 + [0.0015])
programme = cache(pick_and_place)


def demonstration(seed, seconds=30, fps=15):
    times = np.arange(0, seconds, 1 / fps)
    joints = programme(seed, seconds).joints(times)
    return Demonstration(times, joints, programme(seed, seconds).labels, noisy(joints))


def noisy(joints):
    return joints + np.random.default_rng(0).normal(0, NOISE[: joints.shape[1]], joints.shape)


def postures(joints):
    """A row with NaN is a lost frame."""
    covariance = np.diag(NOISE[: joints.shape[1]] ** 2)
    return [Posture(row, covariance) if np.isfinite(row).all() else None for row in noisy(joints)]


def movements(arsom, times, joints, arm=None):
    describer = Describer(arsom, arm or spider())
    told = [m for frame in zip(times, postures(joints), strict=True) for m in describer.observe(*frame).movements]
    return [movement for movement in (*told, *describer.finish()) if movement.end is not None]


def words(movements):
    return [movement.predicate for movement in movements]


def share_of(word, start, end, movements):
    return sum(max(0, min(m.end, end) - max(m.start, start)) for m in movements if m.predicate == word) / (end - start)


def recognised(labels, movements):
    return np.mean([share_of(label.predicate, label.start, label.end, movements) > 0.5 for label in labels])


def links_seen(camera, joints, name=""):
    """Each frame's links, as a keypoint tracker with a third of a pixel of noise would report them."""
    pixels = np.random.default_rng(0).normal(camera.project_from_base(spider().moving_link_centres(joints)), 0.3)
    names = [link.name for link in spider().links[1:]]
    return [
        [LinkEstimate(link, tuple(at), 1.0, np.zeros((0, 2)), camera=name) for link, at in zip(names, row, strict=True)]
        for row in pixels
    ]
