"""Let the links outvote one of their number that is out of place, so that it does not drag the chain.

Each link's own snake has measured a move `m_l`, with a weight `W_l`, and a step s of the joints would give it the move
`G_l s`. The links' *discord* is the least value, over s, of

    sum (m_l - G_l s)' W_l (m_l - G_l s)  +  (s - p)' P (s - p),

for a prior of precision P about a step p. A link's *dissent* is the fall in the discord when it is left out. This is
the test by which a satellite receiver excludes a faulty satellite.
"""

from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import Arm
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.snakes.free_fit import FEWEST_POINTS, FOUND_SHARE, SURE_SHARE, FreeFit
from armsight.perception.snakes.outline import Outvoted
from armsight.perception.snakes.update import Prior
from armsight.perception.uncertainty import USUAL_SCALE
from armsight.values import Array

MOVE_ERROR = np.array([0.7, 0.7, 0.03])
"""In pixels and radians: how far a link of a real arm usually lies from the chain's, however well it is seen."""
CLEAR_DISSENT = 20.0
"""Chance gives a link's three freedoms so much in one frame of 6,000."""
KEPT_SHARE = 0.5
"""An outvoted link still dissents at this share of that, and of any other link's dissent."""
MEMORY_S = 1.0
"""It stays out for as long again as it has dissented, up to this: a link that jumps about is in place now and then."""
PLAIN_POINTS = 20
"""The snake of a link that shows fewer points may have settled on something else."""
PRIOR_WIDENING = 3.0
"""The prediction is trusted less here, so that no link is outvoted merely for a sudden move."""
_RIDGE = 1e-3 * np.eye(3)
"""It keeps G finite for a link that shows only one straight edge."""


class Verdict(NamedTuple):
    """The result of one frame's vote."""

    outvoted: Outvoted | None
    step: Array
    """The step of the joints on which the other links agree."""


class Vote:
    """Decides, frame by frame, whether one link of the chain should have no say in the posture.

    A finger votes, but is never outvoted: if it is out of place, it is more likely that the opening is wrong.
    """

    def __init__(self, arm: Arm, usual_support: Array) -> None:
        self._is_on_chain = np.isin(np.arange(len(arm.links)), arm.chain)
        self._usual_support = usual_support
        self._outvoted_since = -np.inf
        self._outvoted_until = -np.inf
        self.outvoted: int | None = None
        """The index of the link that has no say."""

    def take(self, fit: SnakeFit, free: FreeFit, prior: Prior, time: float) -> Verdict:
        """Hold the vote on a frame's chain fit, and the free fit that was released from it."""
        shares = free.support / self._usual_support
        voters = ((shares >= FOUND_SHARE) & (free.counts >= FEWEST_POINTS)).nonzero()[0]
        if self.outvoted is None and np.square(free.moves[voters] / MOVE_ERROR).sum() < CLEAR_DISSENT:
            return Verdict(None, np.zeros(len(fit.joints)))
        by_joints = _move_jacobians(fit, free, voters)
        discords, steps = _discords(free, voters, by_joints, prior.joints - fit.joints, prior.precision)
        dissents = np.zeros(len(free.moves))
        dissents[voters] = discords[-1] - discords[:-1]
        is_plain = self._is_on_chain & (shares >= SURE_SHARE) & (free.counts >= PLAIN_POINTS)
        self._decide(dissents, is_plain, time)
        if self.outvoted is None:
            return Verdict(None, steps[-1])
        if self.outvoted not in voters:
            return Verdict(Outvoted(self.outvoted), steps[-1])
        place = voters.tolist().index(self.outvoted)
        shift_px = (free.moves[self.outvoted] - by_joints[place] @ steps[place])[:2]
        return Verdict(Outvoted(self.outvoted, shift_px), steps[place])

    def _decide(self, dissents: Array, is_plain: Array, time: float) -> None:
        """Keep, change or end the exclusion. Only a link that is in plain view can lose its say."""
        rivals = dissents * is_plain
        if self.outvoted is not None and dissents[self.outvoted] > KEPT_SHARE * max(CLEAR_DISSENT, rivals.max()):
            self._outvoted_until = time + min(time - self._outvoted_since, MEMORY_S)
        elif rivals.max() > CLEAR_DISSENT:
            self.outvoted = int(rivals.argmax())
            self._outvoted_since = time
            self._outvoted_until = time
        elif time > self._outvoted_until:
            self.outvoted = None


def _move_jacobians(fit: SnakeFit, free: FreeFit, voters: Array) -> Array:
    """Return G, shaped (voters, 3, joints): the move that best explains what each joint does to a link's points."""
    own = (free.outline.links == voters[:, None])[:, None] * free.jacobian
    return np.linalg.solve(own @ free.jacobian.T + _RIDGE, own @ fit.jacobian)


def _discords(free: FreeFit, voters: Array, by_joints: Array, expected: Array, precision: Array) -> tuple[Array, Array]:
    """Return the discord, but for a constant, and its step: without each voter in turn, and last with all."""
    moves = free.moves[voters]
    weights = np.linalg.inv(USUAL_SCALE * free.covariances[voters] + np.diag(MOVE_ERROR**2))
    weighted = by_joints.transpose(0, 2, 1) @ weights
    is_counted = 1 - np.eye(len(voters) + 1, len(voters))
    widened = precision / PRIOR_WIDENING**2
    precisions = np.tensordot(is_counted, weighted @ by_joints, 1) + widened
    gradients = is_counted @ np.einsum("lji,li->lj", weighted, moves) + widened @ expected
    steps = np.linalg.solve(precisions, gradients[..., None])[..., 0]
    return is_counted @ np.einsum("li,lij,lj->l", moves, weights, moves) - (steps * gradients).sum(axis=1), steps
