"""Make one posture of several cameras' frames, which come in any order and at any rates.

Each camera fits its own frame, starting from what the prediction and the other cameras say. The fit's prior is then
taken out again, which leaves the frame's own evidence. The posture of a moment is the prediction times every camera's
latest evidence, each weighed by the errors that the camera had in teaching and by its age. So a frame costs one fit,
however many cameras there are.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from armsight.geometry.position_std import position_std
from armsight.perception.conditions import Conditions
from armsight.perception.evidence import Consensus, Evidence, Testimony, conflicts, consensus
from armsight.perception.model import PerceptionModel
from armsight.perception.snakes.update import Prior
from armsight.perception.tracker import UNSURE, TrackResult
from armsight.perception.uncertainty import WIDEST_ERROR
from armsight.perception.witness import Witness
from armsight.values import Array, Posture

CONFLICT_STDS = 3.0
"""Cameras conflict if they differ by this many standard deviations for each joint, as a root mean square."""
CLEARLY_BETTER = 0.1
"""Of two cameras in conflict, one is believed if its relative support is higher by this much."""
MOVED_PENALTY = 0.2
"""A camera whose view has changed counts as having this much less support."""
DISSENT_PENALTY = 0.05
"""So does one that was left out last time, lest the posture leap from one camera's to the other's and back."""
STANDSTILL_SHARE = 0.2
"""A camera that sees under this share of another's speed may be frozen, and has `MOVED_PENALTY` too."""
NO_FRAMES = "No frames come from it."


class Fusion:
    """Turns the frames of several cameras into postures.

    Args:
        cameras: What was learned for each camera, and its delay in seconds, by name.
        expected: The cameras that are missed if they send no frame. The others are missed only once they have sent one.
        stills: Whether each moment stands alone.
        withheld: The indices of links that must not be looked at.
    """

    def __init__(
        self,
        cameras: Mapping[str, tuple[PerceptionModel, float]],
        expected: Collection[str],
        *,
        stills: bool,
        withheld: tuple[int, ...],
    ) -> None:
        models = [model for model, _ in cameras.values()]
        self._arm = models[0].arm
        self._posture_prior = models[0].posture_prior
        self._scale = min(model.uncertainty.scale * model.uncertainty.mean_stretch**2 for model in models)
        """From the filter's own covariances to true ones."""
        self._witnesses = {name: Witness(*camera, stills, withheld) for name, camera in cameras.items()}
        self._expected = expected
        self._time = -np.inf
        self._interval_s = np.inf
        self._prediction: Posture | None = None
        self._used: dict[str, Testimony] = {}

    @property
    def conditions(self) -> dict[str, Conditions]:
        """The conditions of each camera's latest frame, by name."""
        return {name: one.conditions(self._time, name in self._used) for name, one in self._witnesses.items()}

    def see(self, images: Mapping[str, Array], stamp: float, now: float, prediction: Posture | None) -> TrackResult:
        """Take the next frames.

        Args:
            images: Each camera's frame, by name.
            stamp: Their time.
            now: The latest time of any frame, for which the posture is given.
            prediction: The posture that is expected then, if there is a track.
        """
        if now > self._time:
            self._begin_moment(now, prediction)
        for name in sorted(images, key=lambda name: name not in self._used):
            self._witnesses[name].see(images[name], stamp, now, self._expected_by(name))
            self._used, left_out = self._agreeing()
        for name, witness in self._witnesses.items():
            if name in left_out or name in self._used:
                witness.judge(name in left_out)
        links = [replace(link, camera=name) for name in images for link in self._witnesses[name].result.links]
        return self._report(left_out)._replace(links=tuple(links))

    def _begin_moment(self, now: float, prediction: Posture | None) -> None:
        self._interval_s = now - self._time
        self._time = now
        self._prediction = prediction
        self._used = {name: one for name, one in self._testimonies().items() if name in self._used}
        for name in self._expected:
            witness = self._witnesses[name]
            witness.stamp = now if witness.stamp is None else witness.stamp

    def _evidence(self) -> dict[str, Evidence]:
        """Return the evidence that serves now. A still picture may be frozen, so it counts only if none is live."""
        found = {name: witness.evidence(self._time) for name, witness in self._witnesses.items()}
        serving = {name: evidence for name, evidence in found.items() if evidence}
        return {name: one for name, one in serving.items() if not self._witnesses[name].is_still} or serving

    def _testimonies(self) -> dict[str, Testimony]:
        return {name: self._witnesses[name].testimony(one, self._time) for name, one in self._evidence().items()}

    def _prior(self, near: Array) -> Prior:
        """Return the moment's prior, with a true covariance."""
        if self._prediction is None:
            prior = self._posture_prior.gaussian(near)
        else:
            prior = self._posture_prior.with_prediction(self._prediction, self._interval_s)
        return Prior(prior.joints, prior.precision / self._scale)

    def _consensus(self, testimonies: Collection[Testimony]) -> Consensus:
        first, *_ = testimonies
        return consensus(self._arm, self._prior(first.likelihood.joints), list(testimonies))

    def _expected_by(self, name: str) -> Posture | None:
        """Return where a camera's snakes start. The others hold them only as firmly as their true errors allow."""
        others = [one for other, one in self._used.items() if other != name]
        if not others:
            return self._prediction
        firm = self._prior(others[0].likelihood.joints).precision * self._scale
        precision = firm + sum(one.likelihood.information for one in others)
        return Posture(self._consensus(others).joints, np.linalg.inv(precision))

    def _agreeing(self) -> tuple[dict[str, Testimony], dict[str, Testimony]]:
        """Split the cameras into those that agree and those that are left out."""
        kept = self._testimonies()
        left_out = {}
        while len(kept) > 1:
            distances = conflicts(self._arm, [one.likelihood for one in kept.values()])
            if distances.max() < CONFLICT_STDS**2 * len(self._arm.joints):
                break
            name = min(kept, key=self._merit) if len(kept) == 2 else list(kept)[distances.argmax()]
            left_out[name] = kept.pop(name)
        return kept, left_out

    def _merit(self, name: str) -> float:
        witness = self._witnesses[name]
        support = witness.result.evidence.support if witness.result.evidence else 0.0
        stands = witness.speed < STANDSTILL_SHARE * max(other.speed for other in self._witnesses.values())
        return support - MOVED_PENALTY * (witness.has_moved or stands) - DISSENT_PENALTY * witness.has_dissented

    def _report(self, left_out: Mapping[str, Testimony]) -> TrackResult:
        if not self._used:
            return TrackResult(trouble=self._troubles())
        fused = self._consensus(self._used.values())
        witnesses = [self._witnesses[name] for name in self._used]
        is_sure = any(witness.result.posture and witness.stamp == self._time for witness in witnesses)
        if not is_sure and position_std(self._arm, fused.joints, fused.covariance) > WIDEST_ERROR * self._arm.length:
            return TrackResult(trouble=UNSURE)
        stretch = np.mean([one.uncertainty.stretch / one.uncertainty.mean_stretch for one in witnesses], axis=0)
        # The cameras share the errors of the URDF and of the log. This factor allows for any correlation.
        covariance = len(witnesses) * fused.covariance * stretch * stretch[:, None] + self._dispute(fused, left_out)
        clearest = min((witness.result for witness in witnesses), key=lambda result: result.grip_doubt)
        belief = Posture(fused.joints, fused.passing_covariance / self._scale)
        posture = Posture(fused.joints, covariance)
        hands = tuple(sight for witness in witnesses for sight in witness.result.hands)
        return clearest._replace(belief=belief, posture=posture, trouble="", evidence=None, hands=hands)

    def _dispute(self, fused: Consensus, left_out: Mapping[str, Testimony]) -> Array:
        """Return the covariance that reaches to a camera which was left out, but may just as well be the right one."""
        covariance = np.zeros_like(fused.covariance)
        for name, testimony in left_out.items():
            if len(self._used) == 1 and self._merit(name) > max(map(self._merit, self._used)) - CLEARLY_BETTER:
                gap = self._arm.difference(self._consensus([testimony]).joints, fused.joints)
                covariance += np.outer(gap, gap) / 2
        return covariance

    def _troubles(self) -> str:
        """Say why each camera that has sent a frame has no arm."""
        conditions = self.conditions
        heard = {name: witness for name, witness in self._witnesses.items() if witness.stamp is not None}
        return " ".join(
            f"{name}: {NO_FRAMES if conditions[name].is_silent else witness.result.trouble or NO_FRAMES}"
            for name, witness in heard.items()
        )
