"""Find a joint that is logged with a wrong sign or zero. The camera would absorb part of that, and come out wrong."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from armsight.errors import ArmsightError
from armsight.perception.calibration.estimate import Estimate
from armsight.perception.calibration.moments import Moments
from armsight.perception.calibration.refusals import AMPLE_EXTENT, moves_enough
from armsight.perception.calibration.solver import CONVINCING_SUPPORT, Solver
from armsight.perception.calibration.survey import names, spread
from armsight.values import Array

SUPPORT_GAIN, SUPPORT_GAIN_ALONE = 0.08, 0.15
"""How much more of the outline must fit, where the tracks too prefer the other sign, and where there are none."""
BEYOND_DOUBT = 0.85
MAX_OFFSET = np.radians(5)
_TRACK_COST_SHARE = 0.9
_SEARCHED_JOINTS = 4
"""The sign of a joint near the base can lead the search altogether astray."""


def check_joints(solver: Solver, estimate: Estimate, may_search: bool) -> None:
    if moves_enough(solver, AMPLE_EXTENT):
        support = solver.judge(estimate, solver.few_outlines).support()
        if support < BEYOND_DOUBT:
            # A supplied pose may be a little off, so the log as it is gets to settle too.
            settled = max(support, solver.settle(estimate)[1])
            _check_signs(solver, estimate, settled, may_search and settled < CONVINCING_SUPPORT)
            _check_zeros(solver, estimate, settled)


def _check_signs(solver: Solver, estimate: Estimate, support: float, search: bool) -> None:
    own_cost, supports = _by_tracks(solver, estimate, False)[1], {}
    for place, joint in enumerate(solver.arm.chain_joints):
        other = _altered(solver, signs=1 - 2 * np.eye(len(solver.arm.joints))[joint])
        start, cost = _by_tracks(other, estimate, search and place < _SEARCHED_JOINTS)
        if cost <= _TRACK_COST_SHARE * own_cost:
            supports[solver.arm.joint_names[joint]] = other.settle(start)[1]
    name, best = max(supports.items(), key=lambda item: item[1], default=("", 0))
    if best >= max(support + (SUPPORT_GAIN if solver.tracks else SUPPORT_GAIN_ALONE), CONVINCING_SUPPORT):
        raise ArmsightError(
            f"{names(solver.survey.recordings)}: {name} moves the other way in the pictures than in the log "
            f"({best:.0%} of the arm's outline fits with its sign changed, {support:.0%} as logged). "
            "Change its sign with --mapping."
        )


def _check_zeros(solver: Solver, estimate: Estimate, support: float) -> None:
    """Fit the camera and the zeros together: but not the first joint's, which is a turn of the camera, nor the last
    one's, which is how the hand is mounted."""
    arm, offsets = solver.arm, np.zeros(len(solver.arm.joints))
    if not (joints := [joint for joint in arm.chain_joints[1:-1] if not arm.slides[joint]]):
        return
    for steps in (4, 3, 2.5, 2, 1.7, 1.4, 1.2, 1, 1):
        matches = _altered(solver, offsets=offsets).few_outlines.match(estimate, steps * solver.step_px(estimate))
        misses, equations = matches.misses(estimate), matches.equations(estimate, solver.free)
        nudged = (_moved(matches.moments, 1, nudge) for nudge in 1e-4 * np.eye(len(offsets))[joints])
        columns = np.array([replace(matches, moments=moments).misses(estimate) - misses for moments in nudged]) / 1e-4
        jacobian = np.hstack([equations.jacobian, (columns * np.sqrt(matches.weights(misses))).T])
        step = equations._replace(jacobian=jacobian).solve(
            (*solver.free, *range(estimate.size, jacobian.shape[1])), 2e-3
        )
        offsets[joints] += step[estimate.size :].clip(-0.1, 0.1)
        estimate = estimate.stepped(step[: estimate.size])
    worst, best = int(np.abs(offsets).argmax()), _altered(solver, offsets=offsets).settle(estimate)[1]
    if abs(offsets[worst]) > MAX_OFFSET and best >= max(support + SUPPORT_GAIN_ALONE, CONVINCING_SUPPORT):
        raise ArmsightError(
            f"{names(solver.survey.recordings)}: {arm.joint_names[worst]} is about {np.degrees(offsets[worst]):+.0f} "
            f"degrees from its logged value in the pictures ({best:.0%} of the arm's outline fits so, {support:.0%} "
            "as logged). Zero the joint, or add that offset with --mapping."
        )


def _by_tracks(solver: Solver, estimate: Estimate, search: bool) -> tuple[Estimate, float]:
    """The camera that the tracks prefer, and its cost; without tracks, the same camera at no cost."""
    if solver.tracks is None:
        return estimate, 0.0
    few = solver.tracks.subset(spread(len(solver.tracks), 200))
    if search:
        estimate = few.search(solver.survey.delays, solver.free, np.random.default_rng(0))[0]
    for scale in (4.0, 1.0):
        estimate = few.refine(estimate, solver.free, scale, 6)
    return estimate, few.cost(estimate, 0.5)


def _altered(solver: Solver, signs: Array | float = 1, offsets: Array | float = 0) -> Solver:
    views, tracks = (_moved(moments, signs, offsets) for moments in (solver.survey.views, solver.survey.tracks))
    return Solver(solver.arm, replace(solver.survey, views=views, tracks=tracks), solver.lens, solver.find_focal)


def _moved(moments: Moments, signs: Array | float, offsets: Array | float) -> Moments:
    def joints(log: Callable[[Array], Array], times: Array) -> Array:
        return log(times) * signs + offsets

    return replace(moments, logs=[partial(joints, log) for log in moments.logs])
