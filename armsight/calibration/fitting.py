"""Fit an estimate to the outline, the tracks and the priors together, from coarse to fine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armsight.calibration.parameters import Estimate
from armsight.calibration.terms.equations import Equations
from armsight.calibration.terms.other_cameras import with_other_cameras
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

    def corrected_as(self, other: Estimate) -> Self:
        """Take another camera's correction of the log."""
        return replace(self, estimate=self.estimate.corrected_as(other))


def fit_outline(
    start: FitState, outlines: OutlineTerm, tracks: TrackTerm | None, free: Array, steps_px: Iterable[float]
) -> FitState:
    """Find the edges anew at each of these search steps, and fit one camera's `free` parameters to them."""
    return fit_outlines([start], [outlines], [tracks], [free], [[step_px] for step_px in steps_px])[0]


def fit_outlines(
    fits: Sequence[FitState],
    outlines: Sequence[OutlineTerm],
    tracks: Sequence[TrackTerm | None],
    frees: Sequence[Array],
    rounds: Iterable[Iterable[float]],
) -> list[FitState]:
    """Do as `fit_outline` for several cameras together. Each round has a search step for each camera."""
    for steps_px in rounds:
        cameras = zip(fits, outlines, steps_px, strict=True)
        matches = [term.match(fit.estimate, step_px, fit.play) for fit, term, step_px in cameras]
        fits = fit_cameras(fits, matches, tracks, frees)
    return list(fits)


def fit_cameras(
    fits: Sequence[FitState], matches: Sequence[Matches], tracks: Sequence[TrackTerm | None], frees: Sequence[Array]
) -> list[FitState]:
    """Fit each camera's free parameters, each view's play and each joint's slack to edges that were found."""
    arm = matches[0].arm
    for _ in range(_STEPS_A_MATCH):
        linearised = list(map(linearise, fits, matches, tracks, frees))
        evidence = with_other_cameras(arm, [fit.estimate for fit in fits], frees, [one.equations for one in linearised])
        fits = [_stepped(arm, *camera) for camera in zip(fits, linearised, evidence, frees, strict=True)]
        fits = [fit.corrected_as(fits[0].estimate) for fit in fits]
    return list(fits)


def _stepped(arm: Arm, fit: FitState, linearised: Linearised, evidence: Equations, free: Array) -> FitState:
    units = joint_units(arm)
    step = evidence.joined(prior_equations(arm, fit.estimate, free)).solve(_DAMPING)
    play = fit.play + linearised.play_changes @ np.append(1, step)
    slack = np.sqrt((play**2 + linearised.play_variances).mean(axis=0)).clip(LEAST_SLACK * units, MOST_SLACK * units)
    return FitState(fit.estimate.stepped(free, step), play, slack)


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
