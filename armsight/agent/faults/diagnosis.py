"""Tell an offset, a drift, a stuck sensor and a flipped sign apart, from the course of one joint's error.

From its onset on, an offset's error is constant, a drift's is a ramp and a flipped sign's is twice the reading. A stuck
sensor keeps its reading while the joint is seen to move. An offset is the answer unless another fits clearly better.
"""

from typing import NamedTuple

import numpy as np

from armsight.agent.faults.ledger import Finding
from armsight.geometry.arm import Arm
from armsight.values import Array

CLEAR = 4.0
"""Deviations."""
_ONSETS = 60


class Course(NamedTuple):
    times: Array
    readings: Array
    errors: Array
    deviations: Array


class Diagnosis(NamedTuple):
    nature: str
    onset: float
    size: float
    """The offset, the drift in a second, or else the largest error."""


def diagnose(course: Course, slides: bool, earliest: float, latest: float) -> Diagnosis:
    """The onset is sought between `earliest` and `latest`."""
    times, readings, errors, deviations = course
    wrap = (lambda values: values) if slides else (lambda values: (values + np.pi) % (2 * np.pi) - np.pi)
    onsets = np.linspace(earliest, latest, _ONSETS if latest > earliest else 1)
    since, weights = times - onsets[:, None], deviations**-2
    since[:, -1] = since[:, -1].clip(1e-3)
    begun, late = since >= 0, times >= min(latest, times[-1])
    level = errors[late][np.argsort(errors[late])[late.sum() // 2]]
    levelled = np.where(late, level + wrap(errors - level), errors)

    def best(expected: Array) -> tuple[float, int]:
        costs = np.log1p(wrap(errors - expected) ** 2 * weights / 4).sum(axis=1)
        return float(costs.min()), int(costs.argmin())

    ramps, offsets = since.clip(0), begun @ (weights * levelled) / (begun @ weights)
    rates = ramps @ (weights * levelled) / (ramps**2 @ weights)
    offset_cost, offset_at = min(best(begun * offsets[:, None]), best(begun * level))
    drift_cost, drift_at = best(ramps * rates[:, None])
    flip_cost, flip_at = best(begun * 2 * readings)
    usual, largest = float(np.median(deviations[late])), _largest(errors[late])
    margin = 0.05 * late.sum()

    still = np.abs(wrap(readings - np.median(readings[late]))) <= 0.03 * abs(largest)
    if still[late].mean() > 0.9:
        first = min(int(np.flatnonzero(np.r_[True, ~still & ~late])[-1]), len(times) - 1)
        if np.ptp(np.quantile(levelled[first:], [0.02, 0.98])) > max(CLEAR * usual, abs(largest) / 2):
            agreed = times[(np.abs(errors) < 1.5 * deviations) & ~late]
            return Diagnosis("stuck", float(np.clip(agreed.max(initial=times[first]), earliest, latest)), largest)
    is_no_coincidence = abs(largest) > 5 * CLEAR * usual and flip_cost < 1.2 * offset_cost + 10 * margin
    if (is_no_coincidence or flip_cost < 0.7 * offset_cost - margin) and flip_cost < drift_cost + 10 * margin:
        return Diagnosis("flipped", float(onsets[flip_at]), largest)
    if drift_cost < 0.85 * offset_cost - margin:
        return Diagnosis("drift", float(onsets[drift_at]), float(rates[drift_at]))
    return Diagnosis("offset", float(onsets[offset_at]), float(wrap(np.median(levelled[begun[offset_at]]))))


def describe(arm: Arm, joints: tuple[int, ...], diagnosis: Diagnosis) -> Finding:
    names, slides = tuple(arm.joint_names[joint] for joint in joints), arm.slides[joints[0]]
    nature, _, size = diagnosis
    amount = spell(abs(size), slides)
    what = {
        "offset": f"reads {amount} {'more' if size > 0 else 'less'} than is seen",
        "drift": f"drifts {'up' if size > 0 else 'down'} by {amount} a second",
        "stuck": f"is stuck: it keeps its reading while the joint is seen to move, by up to {amount}",
        "flipped": f"has the wrong sign, which puts it off by up to {amount}",
    }[nature]
    doubt = " This view cannot tell the two apart." if len(names) > 1 else ""
    unit = ("m" if slides else "rad") + ("/s" if nature == "drift" else "")
    return Finding(nature, names, size, unit, f"The encoder of {' or '.join(names)} {what}.{doubt}")


def spell(size: float, slides: bool) -> str:
    return (
        f"{1000 * size:.3g} mm"
        if slides and abs(size) < 1
        else f"{size:.3g} m"
        if slides
        else f"{np.degrees(size):.3g} degrees"
    )


def _largest(errors: Array) -> float:
    return float(errors[np.argsort(np.abs(errors))[int(0.95 * len(errors))]])
