"""Tell what is wrong with one joint's reading, from how its error changes over time.

From its onset on, an offset's error is constant, a drift's is a ramp and a flipped sign's is twice the reading. A stuck
sensor keeps its reading while the joint is seen to move. An offset is the answer unless another fits clearly better.
If none of these fits, the error may follow a reading: the joint's own, or that of a joint to which it is coupled.
Otherwise its cause is unknown.
"""

from typing import NamedTuple

import numpy as np

from armsight.agent.faults.comparison import DEGREES_OF_FREEDOM, wrap_angles
from armsight.agent.faults.registry import Finding
from armsight.geometry.arm import Arm
from armsight.values import Array

CLEAR_STDS = 4.0
"""An error of this many stds is clearly there."""
AGREEING_STDS = 1.5
"""An error within this many stds is no sign of a fault."""
EXPLAINED_STDS = 3.0
EXPLAINED_SHARE = 0.8
"""A cause explains an error if it comes within `EXPLAINED_STDS` of it for this share of the time."""
ROUGHLY = 0.25
"""A simple cause that misses by less than this share of the error is near enough, where no other fits."""
RIVAL_RATIO = 1.3
"""Two readings whose misfits are within this ratio explain an error equally well."""
NEAR_GAIN = 0.15
"""A gain this near to 1 means a stalled joint, and this near to 2 a flipped sign."""
_ONSETS = 60
"""The number of onsets that are tried."""
_LARGEST_QUANTILE = 0.95
"""The largest error is taken here, so that a few bad frames do not set it."""

# A cause is judged by its cost against an offset's, with a margin for each row so that noise alone decides nothing.
_MARGIN_A_ROW = 0.05
_DRIFT_COST_SHARE = 0.85
_FLIP_COST_SHARE = 0.7
_HUGE_STDS = 5 * CLEAR_STDS
"""An error this large does not equal twice the reading by chance, so a flip need only fit about as well."""
_HUGE_FLIP_COST_SHARE = 1.2
_WIDE_MARGINS = 10

_HELD_SHARE_OF_ERROR = 0.03
"""A reading that moves by less than this share of the error is held."""
_HELD_SHARE_OF_TIME = 0.9
_RANGE_QUANTILES = (0.02, 0.98)
"""The range of an error, without a few bad frames."""


class ErrorHistory(NamedTuple):
    """One joint's error over time."""

    times: Array
    errors: Array
    stds: Array
    logs: Array
    """The whole log at those times, shaped (rows, joints)."""

    def is_from(self, time: float) -> Array:
        """Mark the rows from this time on, and always the last."""
        return self.times >= min(time, self.times[-1])


class Dependence(NamedTuple):
    """An error that is `intercept + gain * log[source]`."""

    source: int
    gain: float
    intercept: float

    def at(self, logs: Array) -> Array:
        """Compute the error for readings shaped (..., joints)."""
        return self.intercept + self.gain * logs[..., self.source]


class Diagnosis(NamedTuple):
    """The cause of one joint's error."""

    nature: str
    onset: float
    size: float
    """The offset, the drift in a second, or else the largest error."""
    dependence: Dependence | None = None


class _Fit(NamedTuple):
    cost: float
    onset_index: int


def diagnose(history: ErrorHistory, joint: int, slides: bool, earliest: float, latest: float) -> Diagnosis:
    """Name the cause of a joint's error. Its onset is sought between `earliest` and `latest`."""
    simple, expected = _simple_cause(history, joint, slides, earliest, latest)
    is_late = history.is_from(latest)
    late = ErrorHistory(*(column[is_late] for column in history))
    misses = np.abs(_wrap(history.errors - expected, slides))[is_late]
    if _explains(misses, late.stds):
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
    amount = format_size(abs(size), slides)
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


def format_size(size: float, slides: bool) -> str:
    """Write a length or an angle in the unit that people use for it."""
    if not slides:
        return f"{np.degrees(size):.3g} degrees"
    return f"{1000 * size:.3g} mm" if abs(size) < 1 else f"{size:.3g} m"


def _simple_cause(
    history: ErrorHistory, joint: int, slides: bool, earliest: float, latest: float
) -> tuple[Diagnosis, Array]:
    """The best of a stuck sensor, a flipped sign, a drift and an offset, with the errors that it would give."""
    times, errors, stds, logs = history
    readings = logs[:, joint]
    is_late = history.is_from(latest)
    largest = _largest(errors[is_late])
    level = np.sort(errors[is_late])[is_late.sum() // 2]
    unwrapped = np.where(is_late, level + _wrap(errors - level, slides), errors)

    stuck_since = _stuck_since(history._replace(errors=unwrapped), readings, is_late, largest, slides)
    if stuck_since is not None:
        return Diagnosis("stuck", float(np.clip(stuck_since, earliest, latest)), largest), errors

    onsets = np.linspace(earliest, latest, _ONSETS if latest > earliest else 1)
    elapsed = times - onsets[:, None]
    elapsed[:, -1] = elapsed[:, -1].clip(1e-3)  # Every onset has at least the last row after it.
    has_begun = elapsed >= 0
    ramps = elapsed.clip(0)
    weights = stds**-2
    offsets = has_begun @ (weights * unwrapped) / (has_begun @ weights)
    rates = ramps @ (weights * unwrapped) / (ramps**2 @ weights)

    def best_onset(expected: Array) -> _Fit:
        costs = np.log1p(_wrap(errors - expected, slides) ** 2 * weights / DEGREES_OF_FREEDOM).sum(axis=1)
        return _Fit(float(costs.min()), int(costs.argmin()))

    offset = min(best_onset(has_begun * offsets[:, None]), best_onset(has_begun * level))
    drift = best_onset(ramps * rates[:, None])
    flip = best_onset(has_begun * 2 * readings)

    margin = _MARGIN_A_ROW * is_late.sum()
    wide_margin = _WIDE_MARGINS * margin
    is_huge = abs(largest) > _HUGE_STDS * np.median(stds[is_late])
    flip_fits_as_well = flip.cost < _HUGE_FLIP_COST_SHARE * offset.cost + wide_margin
    flip_fits_better = flip.cost < _FLIP_COST_SHARE * offset.cost - margin
    if (flip_fits_better or (is_huge and flip_fits_as_well)) and flip.cost < drift.cost + wide_margin:
        return Diagnosis("flipped", float(onsets[flip.onset_index]), largest), 2 * readings
    if drift.cost < _DRIFT_COST_SHARE * offset.cost - margin:
        rate = float(rates[drift.onset_index])
        return Diagnosis("drift", float(onsets[drift.onset_index]), rate), ramps[drift.onset_index] * rate
    size = float(_wrap(np.median(unwrapped[has_begun[offset.onset_index]]), slides))
    return Diagnosis("offset", float(onsets[offset.onset_index]), size), np.full_like(errors, size)


def _stuck_since(history: ErrorHistory, readings: Array, is_late: Array, largest: float, slides: bool) -> float | None:
    """The onset, if the reading is held while the error clearly changes."""
    times, errors, stds, _ = history
    moved = np.abs(_wrap(readings - np.median(readings[is_late]), slides))
    is_held = moved <= _HELD_SHARE_OF_ERROR * abs(largest)
    if is_held[is_late].mean() <= _HELD_SHARE_OF_TIME:
        return None
    last_moving = np.flatnonzero(~is_held & ~is_late).max(initial=-1)
    first = min(int(last_moving) + 1, len(times) - 1)
    usual_std = float(np.median(stds[is_late]))
    well_seen = errors[first:][stds[first:] <= 2 * usual_std]
    change = np.ptp(np.quantile(well_seen, _RANGE_QUANTILES))
    if change <= max(CLEAR_STDS * usual_std, abs(largest) / 2):
        return None
    agreeing_times = times[(np.abs(errors) < AGREEING_STDS * stds) & ~is_late]
    return float(agreeing_times.max(initial=times[first]))


def _dependence(history: ErrorHistory) -> Dependence | None:
    """The one reading that the error follows, if there is one and no other does as well."""
    _, errors, stds, logs = history
    fits = []
    for source in np.flatnonzero(np.ptp(logs, axis=0) > 0).tolist():
        terms = np.column_stack([logs[:, source], np.ones_like(errors)]) / stds[:, None]
        gain, intercept = np.linalg.lstsq(terms, errors / stds, rcond=None)[0]
        dependence = Dependence(source, float(gain), float(intercept))
        misses = np.abs(errors - dependence.at(logs))
        if _explains(misses, stds):
            fits.append((float(np.mean((misses / stds) ** 2)), dependence))
    if not fits:
        return None
    (least_misfit, best), *others = sorted(fits)
    has_rival = any(misfit <= RIVAL_RATIO * least_misfit for misfit, _ in others)
    return None if has_rival else best


def _nature_of(dependence: Dependence, joint: int) -> str:
    if dependence.source != joint:
        return "coupled"
    if abs(dependence.gain - 1) < NEAR_GAIN:
        return "stalled"
    return "flipped" if abs(dependence.gain - 2) < NEAR_GAIN else "scaled"


def _explains(misses: Array, stds: Array) -> bool:
    return bool(np.mean(misses < EXPLAINED_STDS * stds) >= EXPLAINED_SHARE)


def _wrap(values: Array, slides: bool) -> Array:
    return values if slides else wrap_angles(values)


def _largest(errors: Array) -> float:
    by_size = errors[np.argsort(np.abs(errors))]
    return float(by_size[int(_LARGEST_QUANTILE * len(errors))])
