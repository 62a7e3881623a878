"""Find the arm with no posture to start from: the detector proposes, and the snakes decide."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from armsight.perception.detector import Sighting
from armsight.perception.habits import joint_units
from armsight.perception.search import Search
from armsight.perception.senses import Senses
from armsight.perception.snakes import Fit, Picture, Prior, Snakes
from armsight.values import Array

QUICK, THOROUGH = 5, 24
_LANDMARK_WEIGHT = 0.03


@dataclass(frozen=True)
class Acquisition:
    senses: Senses
    snakes: Snakes
    picture: Picture
    sighting: Sighting

    @classmethod
    def begin(cls, senses: Senses, snakes: Snakes, picture: Picture) -> "Acquisition":
        return cls(senses, snakes, picture, senses.detector.sight(picture.levels[0], picture.gain, senses.background))

    def find(self, candidates: int) -> Fit:
        fits = [self._settle(start, (3, 2, 2, 1)) for start in self._search.candidates(self.sighting, candidates)]
        fits = sorted(fits, key=self.merit, reverse=True)[: 1 + candidates // 8]
        best = max((self._vary(fit, thoroughly=candidates > QUICK) for fit in fits), key=self.merit)
        return self._settle(best.joints, (1, 0, 0))

    def merit(self, fit: Fit) -> float:
        """The snakes' support, with a say for the landmarks, which also know of parts that a posture leaves out."""
        landmarks = self._search.score(self.sighting, fit.joints[None])[0] / len(self.sighting.absent)
        return fit.mean_support + _LANDMARK_WEIGHT * float(landmarks)

    def _vary(self, fit: Fit, thoroughly: bool) -> Fit:
        """Try the other turns of the joints that an outline barely shows, and other openings of the hand."""
        arm, fit = self.senses.arm, self._settle(fit.joints, (1, 1))
        for joint in (*arm.chain_joints[-3 if thoroughly else -1 :], *range(len(arm.chain_joints), len(arm.joints))):
            others = [self._settle(start, (2, 1, 1)) for start in self._alternatives(fit.joints, joint, thoroughly)]
            fit = max([fit, *others], key=self.merit)
        return fit

    def _alternatives(self, joints: Array, joint: int, thoroughly: bool) -> Iterator[Array]:
        arm, taught = self.senses.arm, self.senses.habits.examples[:, joint]
        if joint not in arm.chain_joints:
            values = np.linspace(taught.min(), taught.max(), 3) if np.ptp(taught) else []
        elif thoroughly:
            values = (
                (joints[joint] + np.arange(1, 8) * np.pi / 4 - taught.mean() + np.pi) % (2 * np.pi)
                - np.pi
                + taught.mean()
            )
        else:
            values = joints[joint] + np.array([-np.pi, -0.6, 0.6, np.pi])
        for value in values:
            start = np.where(np.arange(len(joints)) == joint, value, joints)
            is_far = abs(value - joints[joint]) > 0.15 * joint_units(arm)[joint]
            if is_far and arm.lower[joint] <= value <= arm.upper[joint]:
                yield start

    def _settle(self, start: Array, levels: tuple[int, ...]) -> Fit:
        near = Prior(start, np.diag((0.3 * joint_units(self.senses.arm)) ** -2))
        return self.snakes.settle(self.picture, start, self.senses.habits.prior(start).with_(near), levels)

    @property
    def _search(self) -> Search:
        return Search(self.senses.arm, self.snakes.camera, self.senses.detector, self.senses.habits)
