"""Take the rough estimates of one or more cameras to their final fits. The cameras share the log's correction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armsight.calibration.fitting import FitState, fit_outlines, linearise
from armsight.calibration.parameters import LENS, Estimate
from armsight.calibration.search.hand import search_gripper
from armsight.calibration.selection import called_for
from armsight.calibration.solver import LEAST_STEP_PX, FinalFit, Solver
from armsight.calibration.terms.other_cameras import with_other_cameras
from armsight.calibration.uncertainty import Posterior
from armsight.values import Array

_FINEST_ROUNDS = 4


def polish(solvers: Sequence[Solver], roughs: Sequence[Estimate]) -> list[FinalFit]:
    """Find the best estimates near these, which have one correction, in all views."""
    arm = solvers[0].arm
    steps_px = np.array([solver.step_px(rough) for solver, rough in zip(solvers, roughs, strict=True)])
    finest = np.ones(len(solvers))
    fits = [
        FitState.starting_at(arm, rough, len(solver.outlines.moments))
        for solver, rough in zip(solvers, roughs, strict=True)
    ]
    fits = refit(solvers, fits, [solver.coarse for solver in solvers], [np.sqrt(2) * steps_px, steps_px])
    if solvers[0].corrects_log:
        outlines = [solver.outlines for solver in solvers]
        found = search_gripper(outlines, fits, np.maximum(steps_px / 2, LEAST_STEP_PX))
        fits = [fit.corrected_as(found) for fit in fits]
    fits = refit(solvers, fits, [solver.with_gripper for solver in solvers], [steps_px, np.sqrt(steps_px)])
    fits = refit(solvers, fits, [solver.sought for solver in solvers], [finest] * _FINEST_ROUNDS)
    return _select(solvers, fits)


def refit(
    solvers: Sequence[Solver], fits: Sequence[FitState], frees: Sequence[Array], rounds: Sequence[Array]
) -> list[FitState]:
    """Fit each camera's free parameters to all its views. Each round has a search step for each camera."""
    outlines = [solver.outlines for solver in solvers]
    return fit_outlines(fits, outlines, [solver.tracks for solver in solvers], frees, rounds)


def _select(solvers: Sequence[Solver], fits: Sequence[FitState]) -> list[FinalFit]:
    """Hold at zero what the pictures do not call for, and fit the rest.

    A lens that was given is doubted while that is decided, so that its errors bend no good log.
    """
    arm = solvers[0].arm
    estimates = [fit.estimate for fit in fits]
    doubted = [np.union1d(solver.sought, LENS) for solver in solvers]
    evidence = [
        linearise(fit, solver.outlines.match(fit.estimate, 1.0, fit.play), solver.tracks, free).equations
        for solver, fit, free in zip(solvers, fits, doubted, strict=True)
    ]
    wide = map(Posterior, [arm] * len(fits), estimates, doubted, with_other_cameras(arm, estimates, doubted, evidence))
    frees = _agreed(solvers, [_called_for(solver, one) for solver, one in zip(solvers, wide, strict=True)])

    sought = [solver.sought for solver in solvers]
    evidence = [
        equations._replace(jacobian=equations.jacobian[:, np.isin(before, after)])
        for equations, before, after in zip(evidence, doubted, sought, strict=True)
    ]
    evidence = with_other_cameras(arm, estimates, sought, evidence)
    posteriors = list(map(Posterior, [arm] * len(fits), estimates, sought, evidence))
    estimates = [_held(posterior, free) for posterior, free in zip(posteriors, frees, strict=True)]
    fits = [replace(fit, estimate=one.corrected_as(estimates[0])) for fit, one in zip(fits, estimates, strict=True)]
    fits = refit(solvers, fits, frees, [np.ones(len(solvers))] * 2)
    return [
        FinalFit(fit=fit, free=free, posterior=posterior)
        for fit, free, posterior in zip(fits, frees, posteriors, strict=True)
    ]


def _called_for(solver: Solver, posterior: Posterior) -> Array:
    logs = solver.survey.views.logs
    return called_for(posterior, np.setdiff1d(posterior.free, solver.sought), logs.lasts - logs.firsts)


def _agreed(solvers: Sequence[Solver], frees: Sequence[Array]) -> list[Array]:
    """Give all cameras the first one's choice of corrections, which rests on the views of all.

    If one camera has a delay, the others get their likeliest too, since what counts in watching is the difference.
    """
    if len(solvers) == 1:
        return list(frees)
    corrections = solvers[0].layout.corrections
    shared = np.intersect1d(frees[0], corrections)
    delays = [np.intersect1d(solver.layout.delays, solver.sought) for solver in solvers]
    is_late = any(np.isin(own, free).any() for own, free in zip(delays, frees, strict=True))
    return [
        np.unique(np.r_[np.setdiff1d(free, corrections), shared, own if is_late else own[:0]])
        for free, own in zip(frees, delays, strict=True)
    ]


def _held(posterior: Posterior, free: Array) -> Estimate:
    """The estimate that a fit would have given with only these parameters free."""
    estimate = posterior.estimate
    sought = posterior.free
    estimate = estimate.stepped(sought, posterior.given(free)[0][sought] - estimate.values[sought])
    return estimate.with_values(np.setdiff1d(sought, free), 0.0)
