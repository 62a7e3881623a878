"""What a fit scores, beside what a wrong log scores on the same pictures.

How much of an outline finds an edge depends on the scene: in clutter any outline finds some, and a white arm on a white
table has few. So the same measures are taken with the log set against other moments than its own.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armsight.calibration.fitting import FitState, fit_outline
from armsight.calibration.observations.clock import posture_distances
from armsight.calibration.observations.joints_at_times import JointsAtTimes
from armsight.calibration.parameters import POSE, Estimate
from armsight.calibration.search.tracks import TrackSearch
from armsight.calibration.solver import MIN_TRACKS, Solver
from armsight.calibration.terms.outline import Matches, OutlineTerm
from armsight.calibration.terms.tracks import TrackTerm
from armsight.values import Array

_FAR_QUANTILE = 0.75
_LOG_SHIFTS = (0.29, 0.58)
"""Shares of a log's length. No common period of a task divides both."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Scores:
    """How well a fit does, by the outline and by the tracks, and how well a wrong log does."""

    matches: Matches
    chance_support: float
    """The support of a log whose postures belong to other views."""
    explained: Array
    """For each track, whether it is a point on the arm."""
    track_recordings: Array
    chance_explained: float
    """The share of the tracks that the best camera explains under a log that is shifted in time."""

    @classmethod
    def of(cls, solver: Solver, fit: FitState) -> Self:
        """Score a fit, and wrong logs on the same pictures."""
        tracks = solver.tracks
        return cls(
            matches=solver.judge(fit),
            chance_support=_chance_support(solver, fit),
            explained=tracks.explained(fit.estimate) if tracks else np.empty(0, bool),
            track_recordings=tracks.moments.recording_indices if tracks else np.empty(0, int),
            chance_explained=_chance_explained(solver, tracks, fit.estimate) if tracks else 0.0,
        )

    def outline_lift(self, views: Array | slice = slice(None)) -> float:
        """How far the support in these views has come from chance, which is 0, to a perfect fit, which is 1."""
        return _lift(self.matches.support(views), self.chance_support)

    def track_lift(self, index: int | None = None) -> float | None:
        """The same for the tracks of one recording, or of all. None if they are too few to judge by."""
        explained = self.explained if index is None else self.explained[self.track_recordings == index]
        return _lift(float(explained.mean()), self.chance_explained) if len(explained) >= MIN_TRACKS else None


def _lift(share: float, chance: float) -> float:
    return (share - chance) / max(1 - chance, 1e-6)


def _chance_support(solver: Solver, fit: FitState) -> float:
    outlines = solver.few_outlines
    distances = posture_distances(solver.arm, outlines.moments.joints(fit.estimate))
    partners = distances.argsort(axis=1)[:, round(_FAR_QUANTILE * (len(distances) - 1))]
    wrong = OutlineTerm(solver.arm, outlines.images, outlines.moments[partners])
    step_px = solver.step_px(fit.estimate)
    start = FitState(fit.estimate, np.zeros_like(fit.play[: len(distances)]), fit.slack)
    settled = fit_outline(start, wrong, None, np.array(POSE), [1.5 * step_px, step_px])
    return wrong.match(settled.estimate, step_px, settled.play).support()


def _chance_explained(solver: Solver, tracks: TrackTerm, estimate: Estimate) -> float:
    shares = []
    for share in _LOG_SHIFTS:
        wrong = TrackTerm(solver.arm, tracks.pixels, _shifted(tracks.moments, share))
        best = TrackSearch(wrong, solver.rough).run([estimate], is_posed=True, may_change=False)[0]
        shares.append(wrong.explained(best.estimate).mean())
    return float(min(shares))


def _shifted(tracks: JointsAtTimes, share: float) -> JointsAtTimes:
    """Move each track on by a share of its log's length, and round to the log's start."""
    firsts = tracks.logs.firsts[tracks.recording_indices]
    lengths = tracks.logs.lasts[tracks.recording_indices] - firsts + 1e-9
    starts = firsts + (tracks.times[:, 0] - firsts + share * lengths) % lengths
    return replace(tracks, times=tracks.times + (starts - tracks.times[:, 0])[:, None])
