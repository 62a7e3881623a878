"""The paper's path on its own: 2D links in, and 3D postures and predicates out.

The ARSOM's units lift the recent links to a posture. That posture is settled on this frame's links, under the
prediction from the frames before. A `Describer` then names the movement.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from armsight.description.arsom import Arsom
from armsight.description.describer import Describer
from armsight.description.link_arsom import LinkArsom, LinkHistory
from armsight.description.link_fit import LinkSight, LinkTerm, settle
from armsight.description.link_view import LinkView
from armsight.errors import ArmsightError, ChoiceError
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.values import Array, Ending, Interpretation, LinkEstimate, Posture

FEWEST_LINKS = 2
WIDEST_ERROR = 0.03
"""A posture is reported if its tool, or its links on average, are known to within this share of the arm's length."""
WIDEST_MISS = 0.02
"""Half of the links must lie within this share of the picture's width of the posture's."""
UNSEEN_OPENING = 0.35
"""An opening is not seen if the links leave it a standard deviation above this share of its taught range."""

_ROUTINE_S = 0.3
"""The units' answer counts once in so long, however many frames there are, since it comes from that span's links."""
_ROUTINE_WIDENING = 4.0
"""A factor on the variance of the units' answer, which holds only for motion like that of teaching."""
_ASTRAY = 0.5
"""A fit whose links have less mean weight is tried again from the units' answer."""
_OTHER_CAMERAS_S = 0.1
"""A camera's links still count towards the reported uncertainty when another's frame is this much later."""
_LOOSE_STD = 1.0
"""In the scaler's scales: what is known of a joint that nothing shows."""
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

    Raises:
        ArmsightError: An older Armsight trained the map, or the forecast is too far ahead.
    """

    def __init__(self, arsom: Arsom, arm: Arm, cameras: Mapping[str, Camera], forecast: float | None = None) -> None:
        if arsom.path_units is None:
            raise ArmsightError("An older Armsight taught this station, so it cannot read 2D links. Teach it again.")
        self._arm = arm
        self._scales = arsom.scaler.scales
        self._describer = Describer(arsom, arm)
        self._forecast = forecast
        if forecast is not None:
            self._describer.check_forecast(forecast)
        views = {name: LinkView(arm, camera) for name, camera in cameras.items()}
        self._paths = {
            name: _CameraPath(LinkSight(view), LinkHistory(), LinkArsom(arsom.path_units, view))
            for name, view in views.items()
        }
        self._in_chain = np.isin(range(len(arm.joints)), arm.chain_joints)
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
            if self._position_std(posture) > WIDEST_ERROR * self._arm.length:
                belief = None
                posture = None
                reason = TOO_FEW
        description = self._describer.observe(time, belief, grip_doubt)
        prediction = self._describer.predict(time + (step if step < 1 else _USUAL_FRAME_S)) if belief else None
        return Interpretation(
            time=time,
            status="tracking" if posture else "lost",
            reason=reason,
            posture=posture,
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
            name: path.sight.view.read(link for link in links if link.camera == name)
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

        answers = [self._answer(path) for path in paths]
        belief, terms = self._settle(sights, answers, expected, step)
        misses = [np.linalg.norm(term.misses, axis=1) / one.view.width for one, term in zip(sights, terms, strict=True)]
        if np.median(np.concatenate(misses)) > WIDEST_MISS:
            return None, MISFIT
        for name, sight, term, answer in zip(names, sights, terms, answers, strict=True):
            sight.learn_noise(term, belief.covariance)
            self._lasting[name] = (self._time, sight.lasting_information(term), np.linalg.inv(answer.covariance))
        return belief, ""

    def _answer(self, path: _CameraPath) -> Posture:
        """Lift one camera's recent links. The answer says next to nothing of the hand, which has to be seen."""
        lifted = path.units.lift(path.history.lagged())
        assert lifted is not None
        covariance = _ROUTINE_WIDENING * lifted.covariance * np.outer(self._in_chain, self._in_chain)
        return Posture(lifted.joints, covariance + np.diag((_LOOSE_STD * self._scales * ~self._in_chain) ** 2))

    def _settle(
        self, sights: list[LinkSight], answers: list[Posture], expected: Posture | None, step: float
    ) -> tuple[Posture, list[LinkTerm]]:
        """Settle from the prediction, and from the units' answer if there is none or if that goes astray."""
        fits = []
        if expected:
            weakened = [Posture(one.joints, one.covariance * max(1.0, _ROUTINE_S / step)) for one in answers]
            fits.append(settle(self._arm, sights, expected.joints, [expected, *weakened]))
        if not fits or _mean_weight(fits[0][1]) < _ASTRAY:
            surest = min(answers, key=lambda answer: answer.covariance.trace())
            fits.append(settle(self._arm, sights, surest.joints, answers))
        return max(fits, key=lambda fit: _mean_weight(fit[1]))

    def _with_lasting_errors(self, joints: Array) -> tuple[Posture, float]:
        """Give the posture with the covariance that is reported, and the doubt about its opening."""
        information = sum(links + answer for _, links, answer in self._lasting.values())
        posture = Posture(joints, np.linalg.inv(information))
        gripper = self._arm.gripper
        is_seen = gripper is None or posture.deviations[gripper] < UNSEEN_OPENING * self._scales[gripper]
        return posture, 0.0 if is_seen else np.inf

    def _position_std(self, posture: Posture) -> float:
        """Return the standard deviation of the tool's position in metres, or the links' mean one if that is smaller."""
        arm = self._arm
        links = np.array([*arm.chain[1:], arm.tool_link])
        points = np.ascontiguousarray(arm.skeleton(posture.joints))
        jacobians = arm.point_jacobians(arm.link_poses(posture.joints), links, points)
        std = np.sqrt(((jacobians @ posture.covariance) * jacobians).sum(axis=(1, 2)))
        return float(min(std.mean(), std[-1]))


def _mean_weight(terms: list[LinkTerm]) -> float:
    return float(np.concatenate([term.weights for term in terms]).mean())
