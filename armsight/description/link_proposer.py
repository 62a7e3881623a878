"""The paper's path inside watch: the links that the snakes found tell the snakes where to start next.

The chain fit knows the joints that it sees far better than the units do, so the units speak only of the others. They
carry hidden links along with the visible ones, and after a loss they propose a posture from the links that are left.
"""

from collections import deque

import numpy as np

from armsight.description.features import TICK_S
from armsight.description.link_arsom import LAGS_S, LinkArsom, LinkHistory, PathUnits, as_prior, fused
from armsight.description.link_view import LinkView
from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.camera import Camera
from armsight.values import LinkEstimate, Posture

FEWEST_LINKS = 2
VAGUE_STD = 0.03
"""In radians. While the prediction has every joint of the chain more closely, the units could add nothing."""
WIDENING = 4.0
"""A factor on the variance of the units' answer, which holds only for motion like that of teaching."""
_STALE_S = 0.25
"""Older links say too little of where the arm is now. It allows 5 fps."""
_COUNTS_EVERY_S = -LAGS_S[0]
"""The units' answer comes from the links of this span, so it counts once in so long."""


class LinkProposer:
    """Improves what is expected in one camera's next frame."""

    def __init__(self, units: PathUnits, arm: Arm, camera: Camera) -> None:
        self._arm = arm
        self._view = LinkView(arm, camera)
        self._units = LinkArsom(units, self._view)
        self._chain = list(arm.chain_joints)
        self._vague_stds = VAGUE_STD * joint_units(arm)[self._chain]
        self._frames: deque[tuple[float, tuple[LinkEstimate, ...]]] = deque()
        self._last_used = -np.inf

    def take(self, time: float, links: tuple[LinkEstimate, ...]) -> None:
        """Take a frame's links, whether or not they gave a posture."""
        self._frames.append((time, links))
        while len(self._frames) > 1 and self._frames[1][0] < time + LAGS_S[0]:
            self._frames.popleft()

    def expect(self, time: float, predicted: Posture | None) -> Posture | None:
        """Add the units' answer to the prediction for a frame's time, or give it in place of one."""
        if predicted is None:
            return self._answer(time)
        if time - self._last_used < TICK_S or (predicted.deviations[self._chain] < self._vague_stds).all():
            return predicted
        answer = self._answer(time)
        if answer is None:
            return predicted
        weight = min(1.0, (time - self._last_used) / _COUNTS_EVERY_S)
        self._last_used = time
        return fused(self._arm, predicted, Posture(answer.joints, answer.covariance / weight))

    def _answer(self, time: float) -> Posture | None:
        if not self._frames:
            return None
        last_time, last_links = self._frames[-1]
        if len(last_links) < FEWEST_LINKS or time - last_time > _STALE_S:
            return None
        history = LinkHistory()
        for seen_at, links in self._frames:
            history.add(seen_at, self._view.read(links)[0])
        lifted = self._units.lift(history.lagged(), time - last_time)
        return lifted and as_prior(self._arm, lifted, WIDENING)
