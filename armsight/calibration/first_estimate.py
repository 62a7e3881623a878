"""Find a first estimate: tracks and silhouettes propose cameras and readings of the log, and the outline chooses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armsight.calibration.fitting import FitState
from armsight.calibration.observations.clock import posture_distances
from armsight.calibration.parameters import ASPECT, DISTORTION, FOCAL, POSE, Estimate
from armsight.calibration.search.hand import CLEAR_LOG_ODDS, log_odds, search_roll
from armsight.calibration.search.silhouettes import MAX_PICTURES, SilhouetteSearch
from armsight.calibration.search.tracks import SEARCH_SCALE_PX, TrackSearch, flips
from armsight.calibration.solver import Solver
from armsight.calibration.terms.tracks import TrackTerm
from armsight.parallel import map_side_by_side
from armsight.values import Array

CONVINCING_SUPPORT = 0.6
CONVINCING_TRACKS = 0.4
"""With this share of the outline on edges, or of the tracks explained, no other kind of search is tried."""
BEYOND_DOUBT = 0.85
"""With this share of the outline on edges, no joint can have the wrong sign."""
_SILHOUETTE_CONVENTIONS = 3
_SILHOUETTE_CAMERAS = 4
_LEADING_JOINTS = 2
"""The sign of a joint this near the base can lead a search by silhouettes altogether astray."""
_REFINING_STEPS = 8


def first_estimate(solver: Solver, guess: Estimate | None = None) -> FitState:
    """Find an estimate that is right to a few pixels, if there is one. `guess` is tried beside the search's own."""
    tried = [] if guess is None else [solver.settle(guess)]
    proposed = [] if solver.tracks is None else _by_tracks(solver, solver.tracks, guess)
    tried += map_side_by_side(solver.settle, proposed)
    if solver.corrects_log and proposed and max(solver.judge(fit).support() for fit in tried) < CONVINCING_SUPPORT:
        # A hand that is rolled far from its log drags a fit astray, so its roll is also sought before any settling.
        unsettled = FitState.starting_at(solver.arm, proposed[-1], len(solver.few_outlines.moments))
        tried.append(_with_best_roll(solver, unsettled))
    if solver.corrects_log and tried and not proposed:
        tried = [_with_best_signs(solver, tried[0])]
    for seed, start in enumerate(_silhouette_starts(solver)):
        if any(is_convincing(solver, fit) for fit in tried):
            break
        tried += map_side_by_side(solver.settle, _by_silhouettes(solver, start, seed))
    best = max(tried, key=lambda fit: solver.judge(fit).support() + solver.explained_share(fit.estimate))
    if not solver.corrects_log:
        return best
    if solver.tracks is None:
        best = _with_best_signs(solver, best)
    return _with_best_roll(solver, best)


def _by_tracks(solver: Solver, tracks: TrackTerm, guess: Estimate | None) -> list[Estimate]:
    """Give the best estimate with all fitted, and the best with zeros and scales left alone, which is steadier."""
    starts = [start if guess is None else replace(start, pose=guess.pose) for start in solver.starts]
    search = TrackSearch(tracks, solver.rough)
    best = search.run(starts, is_posed=guess is not None, may_change=solver.corrects_log)[0].estimate

    plain = best.with_values(np.r_[solver.layout.zeros, solver.layout.scales], 0.0)
    camera_and_clocks = np.intersect1d(solver.sought, [*POSE, FOCAL, *solver.clocks])
    for scale in (4 * SEARCH_SCALE_PX, 2 * SEARCH_SCALE_PX, SEARCH_SCALE_PX):
        plain = tracks.refine(plain, camera_and_clocks, scale, _REFINING_STEPS)
    for scale in (2 * SEARCH_SCALE_PX, SEARCH_SCALE_PX):
        best = tracks.refine(best, np.setdiff1d(solver.coarse, [ASPECT, DISTORTION[1]]), scale, _REFINING_STEPS)
    is_plausible = solver.explained_share(plain) > solver.explained_share(best) / 2
    return [plain, best] if is_plausible else [best]


def _silhouette_starts(solver: Solver) -> list[Estimate]:
    """List the likeliest conventions, the first once more, and for photographs the leading joints' other signs."""
    likeliest = solver.starts[0]
    starts = [*solver.starts[:_SILHOUETTE_CONVENTIONS], likeliest]
    if solver.corrects_log and solver.tracks is None:
        starts += list(flips(solver.arm, likeliest))[:_LEADING_JOINTS]
    return starts


def _by_silhouettes(solver: Solver, start: Estimate, seed: int) -> list[Estimate]:
    joints = solver.survey.views.joints(start)
    chosen = _farthest_apart(posture_distances(solver.arm, joints), MAX_PICTURES)
    search = SilhouetteSearch(solver.arm, start.lens, solver.survey.images[chosen], joints[chosen])
    poses, zooms = search.run(solver.lens is None, np.random.default_rng(seed))
    cameras = list(zip(poses, zooms, strict=True))[:_SILHOUETTE_CAMERAS]
    return [replace(start.with_values([FOCAL], np.log(zoom)), pose=pose) for pose, zoom in cameras]


def is_convincing(solver: Solver, fit: FitState) -> bool:
    """Tell whether a fit is so good that no wrong camera would match it."""
    if solver.explained_share(fit.estimate) >= CONVINCING_TRACKS:
        return True
    return solver.judge(fit).support() >= CONVINCING_SUPPORT


def _with_best_signs(solver: Solver, fit: FitState) -> FitState:
    """With no tracks to tell the signs, try each joint's other one on the outline."""
    own = solver.judge(fit)
    if own.support() >= BEYOND_DOUBT:
        return fit
    others = map_side_by_side(solver.settle, flips(solver.arm, fit.estimate))
    odds = [log_odds(solver.judge(other).agreements(), own.agreements()) for other in others]
    if max(odds) <= CLEAR_LOG_ODDS:
        return fit
    return _with_best_signs(solver, others[int(np.argmax(odds))])


def _with_best_roll(solver: Solver, fit: FitState) -> FitState:
    """Put the last joint's zero anywhere on the circle, with either sign."""
    rolls = search_roll([solver.few_outlines], [fit], [solver.step_px(fit.estimate)])
    if not rolls:
        return fit
    same, flipped = map_side_by_side(solver.settle, rolls[:2])
    odds = log_odds(solver.judge(flipped).agreements(), solver.judge(same).agreements())
    best = flipped if odds > _cost(solver, flipped.estimate) - _cost(solver, same.estimate) else same
    judged = solver.judge(best)
    if judged.support() >= CONVINCING_SUPPORT:
        return best
    # Under a rough fit the hand's table is blurred, and only settling shows which of its peaks is the true one.
    rivals = map_side_by_side(solver.settle, rolls[2:])
    leads = [log_odds(solver.judge(rival).agreements(), judged.agreements()) for rival in rivals]
    return rivals[int(np.argmax(leads))] if max(leads) > CLEAR_LOG_ODDS else best


def with_shared_roll(solvers: Sequence[Solver], fits: Sequence[FitState]) -> list[FitState]:
    """Read the last joint anew if all cameras together clearly call for it. The one that led may not see the hand."""

    def judged(estimate: Estimate) -> tuple[Array, float]:
        cameras = [(solver, fit.corrected_as(estimate)) for solver, fit in zip(solvers, fits, strict=True)]
        agreements = np.concatenate([solver.judge(fit).agreements() for solver, fit in cameras])
        return agreements, sum(_cost(solver, fit.estimate) for solver, fit in cameras)

    best = fits[0].estimate
    steps_px = [solver.step_px(fit.estimate) for solver, fit in zip(solvers, fits, strict=True)]
    agreements, cost = judged(best)
    for roll in search_roll([solver.few_outlines for solver in solvers], fits, steps_px)[:2]:
        other_agreements, other_cost = judged(roll)
        if log_odds(other_agreements, agreements) > CLEAR_LOG_ODDS + other_cost - cost:
            best = roll
            agreements = other_agreements
            cost = other_cost
    return [fit.corrected_as(best) for fit in fits]


def _cost(solver: Solver, estimate: Estimate) -> float:
    """The negative log probability of an estimate, by all but the outline."""
    return solver.tracks.cost(estimate, SEARCH_SCALE_PX) if solver.tracks else estimate.hypothesis.penalty


def _farthest_apart(distances: Array, count: int) -> list[int]:
    """Choose postures, each as unlike those before it as can be."""
    chosen = [int(distances.sum(axis=1).argmax())]
    while len(chosen) < min(count, len(distances)):
        chosen.append(int(distances[chosen].min(axis=0).argmax()))
    return chosen
