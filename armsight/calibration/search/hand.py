"""Find what tracks cannot tell: where the last joint's zero lies, and what the gripper's log means.

Each view is tried with the joint at values all over its travel. That gives a table of how well the hand's outline fits,
in which any sign, zero and scale can be looked up. Several cameras each add their views.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from armsight.calibration.fitting import FitState
from armsight.calibration.parameters import Estimate
from armsight.calibration.selection import CLEAR_OPENING
from armsight.calibration.terms.outline import OutlineTerm
from armsight.values import Array

ROLLS = 24
OPENINGS = 9
RIVALS = 2
CLEAR_LOG_ODDS = 4.0
"""By how much another reading must beat the log's own."""
_LEAST_SCATTER = 0.02
_SMALL_TURN = np.radians(50)
_LEAST_OPENING_SHARE = 0.15


def search_roll(outlines: Sequence[OutlineTerm], fits: Sequence[FitState], steps_px: Iterable[float]) -> list[Estimate]:
    """Give the last joint its best zero on the circle with its present sign, then with the other, and then `RIVALS`.

    Those are the next best zeros, far from the best and each other, with the present sign. A sliding joint has none.
    """
    arm = outlines[0].arm
    estimate = fits[0].estimate
    joint = arm.chain_joints[-1]
    if arm.slides[joint]:
        return []
    turns = np.linspace(0, 2 * np.pi, ROLLS, endpoint=False)
    table, logged = _tables(outlines, fits, joint, turns, steps_px)
    shifts = np.radians(np.arange(-180, 180, 5))
    found = []
    rivals = []
    for hypothesis in (estimate.hypothesis, estimate.hypothesis.flipped(joint)):
        angles = hypothesis.correction.apply(logged)[:, joint] + shifts[:, None]
        scores = _look_up(table, turns, angles, period=2 * np.pi)
        best = int(scores.mean(axis=1).argmax())
        near = int(np.where(np.abs(shifts) < _SMALL_TURN, scores.mean(axis=1), -np.inf).argmax())
        is_turned = log_odds(scores[best], scores[near]) > CLEAR_LOG_ODDS
        zero = shifts[best if is_turned else near]
        found.append(estimate.reading(joint, hypothesis, zero))
        rivals.append(_rival_zeros(shifts, scores.mean(axis=1), zero))
    return found + [estimate.reading(joint, estimate.hypothesis, zero) for zero in rivals[0]]


def _rival_zeros(shifts: Array, scores: Array, zero: float) -> list[float]:
    zeros = [zero]
    for _ in range(RIVALS):
        scores = np.where(np.cos(shifts - zeros[-1]) < np.cos(_SMALL_TURN), scores, -np.inf)
        zeros.append(shifts[scores.argmax()])
    return zeros[1:]


def search_gripper(outlines: Sequence[OutlineTerm], fits: Sequence[FitState], steps_px: Iterable[float]) -> Estimate:
    """The first estimate, with the openings that the least and the greatest logged value stand for.

    A log whose unit is known is overruled only by a large difference: the table is too coarse to measure a small one.
    """
    arm = outlines[0].arm
    estimate = fits[0].estimate
    joint = arm.gripper
    if joint is None:
        return estimate
    openings = np.linspace(arm.lower[joint], arm.upper[joint], OPENINGS)
    table, logged = _tables(outlines, fits, joint, openings, steps_px)
    source = estimate.correction.sources[joint]
    least, most = outlines[0].moments.logs.extremes[:, source]
    span = max(most - least, 1e-9)
    shares = (logged[:, source] - least) / span
    grid = np.linspace(openings[0], openings[-1], 4 * OPENINGS - 3)
    starts, ends = (values.ravel() for values in np.meshgrid(grid, grid))
    is_possible = (np.abs(ends - starts) >= _LEAST_OPENING_SHARE * np.ptp(grid)) if most > least else starts == ends
    tried = _look_up(table, openings, starts[:, None] + (ends - starts)[:, None] * shares)
    best = int(np.where(is_possible, tried.mean(axis=1), -np.inf).argmax())
    as_logged = _look_up(table, openings, estimate.correction.apply(logged)[None, :, joint])[0]
    is_told = estimate.hypothesis.convention.is_scaled[joint] and most > least
    read_ends = estimate.correction.apply(outlines[0].moments.logs.extremes)[:, joint]
    is_near = np.abs(read_ends - (starts[best], ends[best])).max() < CLEAR_OPENING * np.ptp(openings)
    if is_told and (is_near or log_odds(tried[best], as_logged) < CLEAR_LOG_ODDS):
        return estimate
    gain = (ends[best] - starts[best]) / span if most > least else 1.0
    return estimate.reading(joint, estimate.hypothesis.changed(joint, gain, starts[best] - gain * least))


def log_odds(scores: Array, others: Array) -> float:
    """How much likelier it is that `scores` beat `others`, view by view, than that they differ by chance."""
    gains = scores - others
    effect = gains.mean() / max(gains.std(), _LEAST_SCATTER)
    return float(np.sign(effect) * len(gains) / 2 * np.log1p(effect**2))


def _look_up(table: Array, values: Array, wanted: Array, period: float | None = None) -> Array:
    """Interpolate each view's row of the table at `wanted`, which is shaped (tries, views)."""
    columns = [np.interp(column, values, row, period=period) for column, row in zip(wanted.T, table, strict=True)]
    return np.column_stack(columns)


def _tables(
    outlines: Sequence[OutlineTerm], fits: Sequence[FitState], joint: int, values: Array, steps_px: Iterable[float]
) -> tuple[Array, Array]:
    """Give the `_table` of all cameras' views, and what the log has for each view."""
    cameras = list(zip(outlines, fits, steps_px, strict=True))
    table = np.concatenate([_table(term, fit, joint, values, step_px) for term, fit, step_px in cameras])
    return table, np.concatenate([term.moments.logged(fit.estimate) for term, fit, _ in cameras])


def _table(outlines: OutlineTerm, fit: FitState, joint: int, values: Array, step_px: float) -> Array:
    """For each view and each value of the joint, the share of the hand's rim that finds an edge."""
    arm = outlines.arm
    camera = fit.estimate.camera
    hand = np.array([link for link in range(len(arm.links)) if arm.chain[-1] in arm.lineage(link)])
    postures = outlines.moments.joints(fit.estimate) + fit.play
    drawn = []
    covered = np.zeros(outlines.images.shape[:3], np.uint8)
    for value in values:
        postures[:, joint] = value
        masks, rims = outlines.draw(camera, postures, hand)
        drawn.append(rims)
        covered += masks
    finder = outlines.edge_finder((covered > len(values) / 2).view(np.uint8), step_px, (covered > 0).view(np.uint8))
    table = np.empty((len(postures), len(values)))
    for column, rims in enumerate(drawn):
        table[:, column] = outlines.match_rims(rims, finder, step_px).agreements()
    return table
