"""The paper's path on its own: 2D links in, and 3D postures and predicates out.

The ARSOM's units lift the recent links to a posture. That posture is settled on this frame's links, under the
prediction from the frames before. A `Describer` then names the movement.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from armsight.description.arsom import Arsom
from armsight.description.describer import Describer
from armsight.description.link_arsom import LinkArsom, LinkHistory, as_prior, fused
from armsight.description.link_delay import LinkDelay
from armsight.description.link_fit import LinkSight, LinkTerm, settle
from armsight.description.link_view import LinkView
from armsight.errors import ArmsightError, ChoiceError
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.position_std import position_std
from armsight.values import Array, Ending, Interpretation, LinkEstimate, Posture

FEWEST_LINKS = 2
WIDEST_ERROR = 0.03
"""A posture is reported if its tool, or its links on average, are known to within this share of the arm's length."""
WIDEST_MISS = 0.02
"""Half of the links must lie within this share of the picture's width of the posture's."""
UNSEEN_OPENING = 0.45
"""An opening is not seen if the links leave it a standard deviation above this share of its taught range."""
CONFUSED_OPENING = 0.27
"""Nor is it if so much of that comes from doubt about other joints, whose motion would then pass for the hand's."""

_SHARP_AGAIN = 0.55
"""It is seen again only below this share of those bounds. Glimpses of a doubtful opening would pass for movements."""
_ROUTINE_S = 0.3
"""The units' answer counts once in so long, however many frames there are, since it comes from that span's links."""
ROUTINE_WIDENING = 9.0
"""A factor on the variance of the units' answer, which holds only for motion like that of teaching."""
_MOST_WIDENINGS = 4
_SAME_DEPARTURE = 1.5
"""A frame is settled again while its fit lies so many times further from the units' answer than was allowed for."""
_ASTRAY = 0.5
"""A fit whose links have less mean weight is tried again from the units' answer."""
_OVERREACH = 0.05
"""So is one whose opening is beyond the taught range by this share of it. One jaw's point often fits two openings."""
_FAR_OVERREACH = 0.25
"""An opening so far beyond it is taken as not seen."""
_HAND_TURNS = (0.0, -0.6, 0.6)
"""In radians: the turns of the last joint from which the other opening is sought."""
_LOYALTY = 2.0
"""A fit that follows the prediction is given up only for one that costs so much less."""
_OTHER_CAMERAS_S = 0.1
"""A camera's links still count towards the reported uncertainty when another's frame is this much later."""
_USUAL_FRAME_S = 1 / 30

TOO_FEW = "Too few links are given to tell the arm's posture."
MISFIT = "The links fit no posture of this arm. Are they the right points, in the pixels of the station's camera?"


class _CameraPath(NamedTuple):
    sight: LinkSight
    history: LinkHistory
    units: LinkArsom


class LinkDescriber:
    """Interprets one stream of 2D links, in order, using only those so far.

    Args:
        arsom: The station's map.
        arm: Its arm.
        cameras: Its cameras by name, with their poses. A single camera's name is empty.
        forecast: How many seconds ahead to forecast, if at all.
        floor: The covariance of the errors that the station makes whatever it sees, such as those of its calibration.
        delays_s: How late each camera is on the station's clock, where it is.

    Raises:
        ArmsightError: An older Armsight trained the map, or the forecast is too far ahead.
    """

    def __init__(
        self,
        arsom: Arsom,
        arm: Arm,
        cameras: Mapping[str, Camera],
        forecast: float | None = None,
        floor: Array | float = 0.0,
        delays_s: Mapping[str, float] | None = None,
    ) -> None:
        if arsom.path_units is None:
            raise ArmsightError("An older Armsight taught this station, so it cannot read 2D links. Teach it again.")
        self._arm = arm
        self._scaler = arsom.scaler
        self._floor = floor
        self._taught = as_prior(arm, arsom.path_units.whole, 1.0)
        self._next_search = -np.inf
        self._is_hand_sharp = True
        self._departure = 1.0
        """A further factor on the variance of the units' answer, while the links lead far from it."""
        self._describer = Describer(arsom, arm)
        self._forecast = forecast
        if forecast is not None:
            self._describer.check_forecast(forecast)
        views = {name: LinkView(arm, camera) for name, camera in cameras.items()}
        self._paths = {
            name: _CameraPath(LinkSight(view), LinkHistory(), LinkArsom(arsom.path_units, view))
            for name, view in views.items()
        }
        self._delays = {name: LinkDelay((delays_s or {}).get(name, 0.0)) for name in cameras}
        self._time = -np.inf
        self._lasting: dict[str, tuple[float, Array, Array]] = {}
        """For each camera: the time of its last links, their information, and that of the units' answer."""

    def interpret(self, links: Iterable[LinkEstimate], time: float) -> Interpretation:
        """Interpret the links of one moment.

        Args:
            links: Those that are seen, by any of the cameras. Only `link`, `centre_px`, `covariance_px` and `camera`
                are read.
            time: The moment, in seconds. It must be later than the last.

        Raises:
            ChoiceError: The station has no such link or camera.
            ArmsightError: The time does not rise.
        """
        links = tuple(links)
        if not (np.isfinite(time) and time > self._time):
            raise ArmsightError(f"The links' time is {time} s, and the last was {self._time} s. Times must rise.")
        names = self._take(links, time)
        step = time - self._time
        self._time = time

        belief, reason = self._locate(names, step)
        posture = None
        grip_doubt = 0.0
        if belief:
            posture, grip_doubt = self._with_lasting_errors(belief.joints)
            if position_std(self._arm, posture.joints, posture.covariance) > WIDEST_ERROR * self._arm.length:
                belief = None
                posture = None
                reason = TOO_FEW
        description = self._describer.observe(time, belief, grip_doubt)
        prediction = self._describer.predict(time + (step if step < 1 else _USUAL_FRAME_S)) if belief else None
        return Interpretation(
            time=time,
            status="tracking" if posture else "lost",
            reason=reason,
            posture=posture and Posture(posture.joints, posture.covariance + self._floor),
            links=links,
            prediction=prediction.joints if prediction else None,
            **description._asdict(),
            forecast=None if self._forecast is None else self._describer.forecast(self._forecast),
            cameras=tuple(filter(None, names)),
        )

    def finish(self) -> Ending:
        """End the stream, and report the movement that is still open."""
        return Ending(self._describer.finish())

    def _take(self, links: tuple[LinkEstimate, ...], time: float) -> list[str]:
        """Give each camera its links, and name the cameras that see any."""
        for name in {link.camera for link in links} - self._paths.keys():
            known = " or ".join(map(repr, self._paths))
            raise ChoiceError(f"The station has no camera {name!r}. Give {known}.", "camera", self._paths)
        readings = {
            name: path.sight.view.read(self._delays[name].undone(link, time) for link in links if link.camera == name)
            for name, path in self._paths.items()
        }
        names = [name for name, (places, _) in readings.items() if np.isfinite(places).any()]
        for name in names:
            self._paths[name].sight.take(time, *readings[name])
            self._paths[name].history.add(time, readings[name][0])
        return names

    def _locate(self, names: list[str], step: float) -> tuple[Posture | None, str]:
        """Find the posture with the filter's own covariance, or say why there is none."""
        expected = self._describer.predict(self._time)
        self._lasting = {
            name: kept
            for name, kept in self._lasting.items()
            if len(self._paths) > 1 and name not in names and self._time - kept[0] < _OTHER_CAMERAS_S
        }
        paths = [self._paths[name] for name in names]
        sights = [path.sight for path in paths]
        if sum(sight.is_seen.sum() for sight in sights) < FEWEST_LINKS:
            return (expected, "") if expected and self._lasting else (None, TOO_FEW)

        usual = [self._answer(path) for path in paths]
        for _ in range(_MOST_WIDENINGS):
            answers = [Posture(one.joints, self._departure * one.covariance) for one in usual]
            belief, terms = self._settle(sights, answers, expected, step)
            assumed = self._departure
            self._departure = max(1.0, self._distance(belief, usual) / len(usual) / len(self._arm.chain_joints))
            if self._departure < _SAME_DEPARTURE * assumed:
                break
        misses = [np.linalg.norm(term.misses, axis=1) / one.view.width for one, term in zip(sights, terms, strict=True)]
        if np.median(np.concatenate(misses)) > WIDEST_MISS:
            return None, MISFIT
        for name, sight, term, answer in zip(names, sights, terms, answers, strict=True):
            sight.learn_noise(term, belief.covariance)
            self._lasting[name] = (self._time, sight.lasting_information(term), np.linalg.inv(answer.covariance))
        return belief, ""

    def _answer(self, path: _CameraPath) -> Posture:
        """Lift one camera's recent links. However far it is widened, the answer stays within what was taught."""
        lifted = path.units.lift(path.history.lagged())
        assert lifted is not None
        return fused(self._arm, as_prior(self._arm, lifted, ROUTINE_WIDENING), self._taught)

    def _settle(
        self, sights: list[LinkSight], answers: list[Posture], expected: Posture | None, step: float
    ) -> tuple[Posture, list[LinkTerm]]:
        """Settle from the prediction, and from the units' answer if there is none or if that goes astray."""
        fits = []
        turns: tuple[float, ...] = _HAND_TURNS
        if expected:
            weakened = [Posture(one.joints, one.covariance * max(1.0, _ROUTINE_S / step)) for one in answers]
            posture, terms = settle(self._arm, sights, expected.joints, [expected, *weakened])
            fits.append((posture, terms))
            if self._overreach(posture.joints) > _OVERREACH and self._time >= self._next_search:
                self._next_search = self._time + _ROUTINE_S
            else:
                turns = (0.0,) if _mean_weight(terms) < _ASTRAY else ()
        surest = min(answers, key=lambda answer: answer.covariance.trace())
        for turn in turns:
            start = surest.joints.copy()
            start[self._arm.chain_joints[-1]] += turn
            fits.append(settle(self._arm, sights, start, answers))
        if len(fits) == 1:
            return fits[0]
        costs = [self._cost(*fit, answers) for fit in fits]
        costs[0] -= _LOYALTY if expected else 0
        return fits[np.argmin(costs)]

    def _cost(self, posture: Posture, terms: list[LinkTerm], answers: list[Posture]) -> float:
        """Return twice the negative log probability of a fit, but for a constant. The prediction has no say in it."""
        routine = self._distance(posture, answers)
        return sum(term.cost for term in terms) + routine + (self._overreach(posture.joints) / _OVERREACH) ** 2

    def _distance(self, posture: Posture, answers: list[Posture]) -> float:
        """Sum a posture's squared Mahalanobis distances from the units' answers."""
        aways = [self._arm.difference(posture.joints, answer.joints) for answer in answers]
        return float(
            sum(away @ np.linalg.solve(one.covariance, away) for away, one in zip(aways, answers, strict=True))
        )

    def _overreach(self, joints: Array) -> float:
        """Return the share of the taught range by which the opening is outside it."""
        if self._arm.gripper is None:
            return 0.0
        closure = (joints[self._arm.gripper] - self._scaler.widest) / self._scaler.closing
        return float(max(0.0, -closure, closure - 1))

    def _with_lasting_errors(self, joints: Array) -> tuple[Posture, float]:
        """Give the posture with the covariance that is reported, and the doubt about its opening."""
        information = np.sum([links + answer for _, links, answer in self._lasting.values()], axis=0)
        posture = Posture(joints, np.linalg.inv(information))
        gripper = self._arm.gripper
        if gripper is None:
            return posture, 0.0
        std = posture.deviations[gripper] / self._scaler.scales[gripper]
        own_share = 1 / (information[gripper, gripper] * posture.covariance[gripper, gripper])
        blur = max(std / UNSEEN_OPENING, std * abs(1 - own_share) ** 0.5 / CONFUSED_OPENING)
        self._is_hand_sharp = blur < (1 if self._is_hand_sharp else _SHARP_AGAIN)
        return posture, 0.0 if self._is_hand_sharp and self._overreach(joints) < _FAR_OVERREACH else np.inf


def _mean_weight(terms: list[LinkTerm]) -> float:
    return float(np.concatenate([term.weights for term in terms]).mean())
