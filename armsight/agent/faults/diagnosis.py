"""Tell what is wrong with one joint's reading, from the course of its error.

From its onset on, an offset's error is constant, a drift's is a ramp and a flipped sign's is twice the reading. A stuck
sensor keeps its reading while the joint is seen to move. An offset is the answer unless another fits clearly better.
If none of these fits, the error may follow a reading: the joint's own, or that of a joint to which it is coupled.
Otherwise its cause is unknown.
"""

from typing import NamedTuple

import numpy as np

from armsight.agent.faults.registry import Finding
from armsight.geometry.arm import Arm
from armsight.values import Array

CLEAR = 4.0
"""Deviations."""
EXPLAINED, EXPLAINED_SHARE = 3.0, 0.8
"""A cause explains an error if it comes within so many deviations of it for this share of the time."""
ROUGHLY = 0.25
"""A simple cause that misses by less than this share of the error is near enough, where no other fits."""
RIVAL = 1.3
"""Two readings whose misfits are within this ratio explain an error equally well."""
NEAR_GAIN = 0.15
_ONSETS = 60


class Course(NamedTuple):
    """One joint's error over time, with the whole log beside it: (rows, joints)."""

    times: Array
    errors: Array
    deviations: Array
    logs: Array


class Dependence(NamedTuple):
    """An error that is `intercept + gain * log[source]`."""

    source: int
    gain: float
    intercept: float

    def at(self, logs: Array) -> Array:
        return self.intercept + self.gain * logs[..., self.source]


class Diagnosis(NamedTuple):
    nature: str
    onset: float
    size: float
    """The offset, the drift in a second, or else the largest error."""
    dependence: Dependence | None = None


def diagnose(course: Course, joint: int, slides: bool, earliest: float, latest: float) -> Diagnosis:
    """Name the cause of a joint's error. Its onset is sought between `earliest` and `latest`."""
    simple, expected = _simple_cause(course, joint, slides, earliest, latest)
    is_late = course.times >= min(latest, course.times[-1])
    late = Course(*(column[is_late] for column in course))
    misses = np.abs(_wrap(course.errors - expected, slides))[is_late]
    if _explains(misses, late.deviations):
        return simple
    dependence = _dependence(late)
    if dependence:
        farthest = float(max(dependence.at(late.logs), key=abs))
        return Diagnosis(_nature_of(dependence, joint), simple.onset, farthest, dependence)
    largest = _largest(late.errors)
    if np.quantile(misses, EXPLAINED_SHARE) < ROUGHLY * abs(largest):
        return simple
    return Diagnosis("unknown", simple.onset, largest)


def describe(arm: Arm, joints: tuple[int, ...], diagnosis: Diagnosis) -> Finding:
    """Put a diagnosis into words."""
    names = tuple(arm.joint_names[joint] for joint in joints)
    slides = arm.slides[joints[0]]
    nature, _, size, dependence = diagnosis
    source, gain, _ = dependence or Dependence(0, 0.0, 0.0)
    amount = spell(abs(size), slides)
    what = {
        "offset": f"reads {amount} {'more' if size > 0 else 'less'} than is seen",
        "drift": f"drifts {'up' if size > 0 else 'down'} by {amount} a second",
        "stuck": f"is stuck: it keeps its reading while the joint is seen to move, by up to {amount}",
        "flipped": f"has the wrong sign, which puts it off by up to {amount}",
        "stalled": f"moves on by up to {amount} while the joint is seen to stand still. Has the joint stalled",
        "scaled": f"has the wrong scale: the joint is seen to move {1 - gain:.2f} times as far as it reads, "
        f"which puts it off by up to {amount}",
        "coupled": f"is coupled: its reading includes {gain:.2f} times that of {arm.joint_names[source]}, "
        f"which puts it off by up to {amount}",
        "unknown": f"differs from what is seen by a changing amount, of up to {amount}. The cause is unknown",
    }[nature]
    stop = "?" if nature == "stalled" else "."
    doubt = " This view cannot tell the two apart." if len(names) > 1 else ""
    unit = ("m" if slides else "rad") + ("/s" if nature == "drift" else "")
    return Finding("encoder", nature, names, size, unit, f"The encoder of {' or '.join(names)} {what}{stop}{doubt}")


def spell(size: float, slides: bool) -> str:
    """A length or an angle, in the unit that people use for it."""
    if not slides:
        return f"{np.degrees(size):.3g} degrees"
    return f"{1000 * size:.3g} mm" if abs(size) < 1 else f"{size:.3g} m"


def _simple_cause(course: Course, joint: int, slides: bool, earliest: float, latest: float) -> tuple[Diagnosis, Array]:
    """The best of an offset, a drift, a stuck sensor and a flipped sign, with the errors that it would give."""
    times, errors, deviations, logs = course
    readings = logs[:, joint]
    weights = deviations**-2
    onsets = np.linspace(earliest, latest, _ONSETS if latest > earliest else 1)
    since = times - onsets[:, None]
    since[:, -1] = since[:, -1].clip(1e-3)
    begun = since >= 0
    late = times >= min(latest, times[-1])
    level = errors[late][np.argsort(errors[late])[late.sum() // 2]]
    levelled = np.where(late, level + _wrap(errors - level, slides), errors)

    def best(expected: Array) -> tuple[float, int]:
        costs = np.log1p(_wrap(errors - expected, slides) ** 2 * weights / 4).sum(axis=1)
        return float(costs.min()), int(costs.argmin())

    ramps = since.clip(0)
    offsets = begun @ (weights * levelled) / (begun @ weights)
    rates = ramps @ (weights * levelled) / (ramps**2 @ weights)
    offset_cost, offset_at = min(best(begun * offsets[:, None]), best(begun * level))
    drift_cost, drift_at = best(ramps * rates[:, None])
    flip_cost, flip_at = best(begun * 2 * readings)
    usual = float(np.median(deviations[late]))
    largest = _largest(errors[late])
    margin = 0.05 * late.sum()

    still = np.abs(_wrap(readings - np.median(readings[late]), slides)) <= 0.03 * abs(largest)
    if still[late].mean() > 0.9:
        first = min(int(np.flatnonzero(np.r_[True, ~still & ~late])[-1]), len(times) - 1)
        sharp = levelled[first:][deviations[first:] <= 2 * usual]
        if np.ptp(np.quantile(sharp, [0.02, 0.98])) > max(CLEAR * usual, abs(largest) / 2):
            agreed = times[(np.abs(errors) < 1.5 * deviations) & ~late]
            onset = float(np.clip(agreed.max(initial=times[first]), earliest, latest))
            return Diagnosis("stuck", onset, largest), errors
    is_no_coincidence = abs(largest) > 5 * CLEAR * usual and flip_cost < 1.2 * offset_cost + 10 * margin
    if (is_no_coincidence or flip_cost < 0.7 * offset_cost - margin) and flip_cost < drift_cost + 10 * margin:
        return Diagnosis("flipped", float(onsets[flip_at]), largest), 2 * readings
    if drift_cost < 0.85 * offset_cost - margin:
        return Diagnosis("drift", float(onsets[drift_at]), float(rates[drift_at])), ramps[drift_at] * rates[drift_at]
    offset = float(_wrap(np.median(levelled[begun[offset_at]]), slides))
    return Diagnosis("offset", float(onsets[offset_at]), offset), np.full_like(errors, offset)


def _dependence(course: Course) -> Dependence | None:
    """The one reading that the error follows, if there is one and no other does as well."""
    fits = []
    for source in np.flatnonzero(np.ptp(course.logs, axis=0) > 0).tolist():
        terms = np.column_stack([course.logs[:, source], np.ones_like(course.errors)]) / course.deviations[:, None]
        gain, intercept = np.linalg.lstsq(terms, course.errors / course.deviations, rcond=None)[0]
        dependence = Dependence(source, float(gain), float(intercept))
        misses = np.abs(course.errors - dependence.at(course.logs))
        if _explains(misses, course.deviations):
            fits.append((float(np.mean((misses / course.deviations) ** 2)), dependence))
    fits.sort()
    return fits[0][1] if len(fits) == 1 or (fits and fits[1][0] > RIVAL * fits[0][0]) else None


def _nature_of(dependence: Dependence, joint: int) -> str:
    if dependence.source != joint:
        return "coupled"
    if abs(dependence.gain - 1) < NEAR_GAIN:
        return "stalled"
    return "flipped" if abs(dependence.gain - 2) < NEAR_GAIN else "scaled"


def _explains(misses: Array, deviations: Array) -> bool:
    return bool(np.mean(misses < EXPLAINED * deviations) >= EXPLAINED_SHARE)


def _wrap(values: Array, slides: bool) -> Array:
    return values if slides else (values + np.pi) % (2 * np.pi) - np.pi


def _largest(errors: Array) -> float:
    return float(errors[np.argsort(np.abs(errors))[int(0.95 * len(errors))]])
