"""Fit an estimate to the outline, the tracks and the priors together, from coarse to fine."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from armsight.calibration.parameters import Estimate
from armsight.calibration.terms.equations import Equations
from armsight.calibration.terms.outline import Linearised, Matches, OutlineTerm
from armsight.calibration.terms.priors import prior_equations
from armsight.calibration.terms.tracks import TrackTerm
from armsight.geometry.arm import Arm, joint_units
from armsight.values import Array

FIRST_SLACK = 0.015
LEAST_SLACK = 0.001
MOST_SLACK = 0.06
"""In radians: from an industrial arm's play to a worn hobby arm's."""
TRACK_SCALES_PX = (0.3, 2.0)
TRACK_WEIGHT = 16.0
"""Against the outline. On real and on rendered video, the jackknife's deviations are least near this weight."""
_STEPS_A_MATCH = 3
_DAMPING = 1e-5


@dataclass(frozen=True, eq=False)
class FitState:
    """An estimate, with each view's play and each joint's slack."""

    estimate: Estimate
    play: Array
    slack: Array

    @classmethod
    def starting_at(cls, arm: Arm, estimate: Estimate, view_count: int) -> Self:
        """Begin with no play in any view, and with a usual slack."""
        return cls(estimate, np.zeros((view_count, len(arm.joints))), FIRST_SLACK * joint_units(arm))


def fit_outline(
    start: FitState, outlines: OutlineTerm, tracks: TrackTerm | None, free: Array, steps_px: Iterable[float]
) -> FitState:
    """Find the edges anew at each of these search steps, and fit the `free` parameters to them."""
    fit = start
    for step_px in steps_px:
        fit = fit_matches(fit, outlines.match(fit.estimate, step_px, fit.play), tracks, free)
    return fit


def fit_matches(fit: FitState, matches: Matches, tracks: TrackTerm | None, free: Array) -> FitState:
    """Fit the `free` parameters, each view's play and each joint's slack to edges that were found."""
    arm = matches.arm
    units = joint_units(arm)
    for _ in range(_STEPS_A_MATCH):
        evidence, play_changes, play_variances = linearise(fit, matches, tracks, free)
        step = evidence.joined(prior_equations(arm, fit.estimate, free)).solve(_DAMPING)
        play = fit.play + play_changes @ np.append(1, step)
        slack = np.sqrt((play**2 + play_variances).mean(axis=0)).clip(LEAST_SLACK * units, MOST_SLACK * units)
        fit = FitState(fit.estimate.stepped(free, step), play, slack)
    return fit


def linearise(fit: FitState, matches: Matches, tracks: TrackTerm | None, free: Array) -> Linearised:
    """Give the equations of the edges and the tracks about a fit, without the prior's."""
    linearised = matches.linearise(fit.estimate, fit.play, fit.slack, free)
    if tracks is None or not len(free):
        return linearised
    return linearised._replace(equations=linearised.equations.joined(_track_equations(tracks, fit.estimate, free)))


def _track_equations(tracks: TrackTerm, estimate: Estimate, free: Array) -> Equations:
    """The tracks' rows, at the scale of the errors that the better tracks have."""
    scale = np.clip(2 * np.quantile(tracks.assign(estimate, 0.5).errors, 0.3), *TRACK_SCALES_PX)
    return tracks.equations(estimate, free, float(scale)).weighted(TRACK_WEIGHT)
