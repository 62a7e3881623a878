"""The agent joins tracking, description and fault checks: one frame in, one interpretation out."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from armsight.agent.faults.camera_check import Wobble
from armsight.agent.faults.monitor import FaultMonitor
from armsight.agent.holding import HoldingJudge
from armsight.agent.taught_camera import TaughtCamera, no_such_camera
from armsight.description.arsom import Arsom
from armsight.description.describer import Describer, Description
from armsight.description.link_proposer import LinkProposer
from armsight.errors import ArmsightError
from armsight.geometry.jaws import Jaws
from armsight.parallel import without_library_threads
from armsight.perception.conditions import Conditions
from armsight.perception.fusion import Fusion
from armsight.perception.opening import with_read_opening
from armsight.perception.tracker import Tracker, TrackResult
from armsight.values import UNKNOWN, Array, Ending, Interpretation, Movement, Posture

_USUAL_FRAME_S = 1 / 30
_LONGEST_FRAME_S = 1.0
"""A longer step is a gap, or the start. It says nothing of when the next frame will come."""


class Agent:
    """Interprets one stream of frames, in order, using only the frames so far. `Station.agent` makes one.

    An agent keeps its track from frame to frame, so it serves one stream and one thread at a time.
    """

    def __init__(
        self,
        cameras: Sequence[TaughtCamera],
        arsom: Arsom | None,
        *,
        withheld: tuple[int, ...] = (),
        expected: Collection[str] = (),
        forecast_s: float | None = None,
    ) -> None:
        stills = arsom is None
        self._first = cameras[0]
        self._arm = self._first.perception.arm
        self._jaws = Jaws.of(self._arm, self._first.perception.posture_prior.examples)
        self._holding = self._jaws and HoldingJudge(self._arm, self._jaws)
        self._tracker: Tracker | Fusion
        if len(cameras) == 1:
            self._cameras = {"": self._first}
            self._tracker = Tracker(self._first.perception, stills=stills, withheld=withheld)
        else:
            self._cameras = {camera.name: camera for camera in cameras}
            models = {camera.name: (camera.perception, camera.delay_s) for camera in cameras}
            self._tracker = Fusion(models, expected, stills=stills, withheld=withheld)
        self._describer = None if arsom is None else Describer(arsom, self._arm)
        if self._describer and forecast_s is not None:
            self._describer.check_forecast(forecast_s)
        self._proposer = None
        if arsom and arsom.path_units and len(cameras) == 1:
            self._proposer = LinkProposer(arsom.path_units, self._arm, self._first.camera)
        self._forecast_s = forecast_s
        wobbles = {name: _wobble(camera) for name, camera in self._cameras.items()}
        self._monitor = FaultMonitor(self._arm, wobbles, stills=stills)
        self._stamps = dict.fromkeys(self._cameras, -np.inf)
        self._time = -np.inf
        self._step_s = _USUAL_FRAME_S
        self.tracked = TrackResult()
        """What the tracker made of the last frame."""

    @property
    def conditions(self) -> Conditions:
        """What the first camera's last frame showed of the camera, the arm's base and the stream."""
        return next(iter(self._conditions().values()))

    @property
    def camera_shift_px(self) -> float:
        """How far the first camera's background lies from where it was taught, in the camera's pixels."""
        return self.conditions.camera_shift_px

    @property
    def wobble_px(self) -> float:
        """The largest `camera_shift_px` during teaching."""
        return _wobble(self._first).shift_px

    @property
    def wobble_zoom(self) -> float:
        """The growth of the picture that would move its corners by `wobble_px`."""
        return _wobble(self._first).zoom

    def interpret(
        self,
        image: Array | Mapping[str, Array],
        time: float,
        encoders: Array | None = None,
        *,
        camera: str = "",
        log_rows: Array | None = None,
    ) -> Interpretation:
        """Interpret the next frame.

        Args:
            image: RGB, uint8, shaped (height, width, 3), at the size that its camera was taught with. Frames that
                several cameras took at one time may be given together, by the cameras' names.
            time: The frame's time in seconds. It must be later than that of the same camera's last frame.
            encoders: The joint values that the robot reports for that time, in radians or metres, shaped (joints,)
                in the order of `Arm.joint_names`. NaN is a value that is not known. They are only compared with what
                is seen, and never help the tracking.
            camera: The name of the frame's camera, if the station has several.
            log_rows: The log's own rows since the last frame, shaped (rows, joints). They show the stray rows that
                fall between two frames.

        Returns:
            The posture, the predicate, and any movements and faults that are new. A lost arm is no error. If another
            camera has given a later frame already, the interpretation is of that later time.

        Raises:
            ChoiceError: The station has no such camera.
            ArmsightError: The image or the encoders have the wrong shape, or the time does not rise.
        """
        given = image if isinstance(image, Mapping) else {camera: image}
        images = {self._known(name): each for name, each in given.items()}
        self._check(images, time, encoders)
        self._stamps.update(dict.fromkeys(images, time))
        # More threads gain nothing on matrices this small, and round differently, which the tracker amplifies.
        with without_library_threads():
            return self._interpret(images, time, encoders, log_rows)

    def begin_at(self, posture: Posture, time: float) -> None:
        """Begin with a posture that is known, so that the first frame needs no search.

        Args:
            posture: The posture. It only starts the snakes: the frames must still confirm it.
            time: When the arm had it, in seconds. The first frame must come within a second after.
        """
        if self._describer:
            self._describer.observe(time, posture)

    def predict(self, time: float) -> Posture | None:
        """Predict the posture at a time shortly after the last frame's.

        Args:
            time: In seconds, on the frames' clock.

        Returns:
            The posture, or None unless the arm was seen within the second before.
        """
        return self._describer.predict(time) if self._describer else None

    def finish(self) -> Ending:
        """End the stream, and report the movement and the faults that are still open."""
        movements = self._describer.finish() if self._describer else ()
        return Ending(self._with_holding(movements), self._monitor.finish())

    def _interpret(
        self, images: Mapping[str, Array], stamp: float, encoders: Array | None, log_rows: Array | None
    ) -> Interpretation:
        step_s = stamp - self._time
        if step_s > 0:
            self._time = stamp
            self._step_s = step_s if step_s < _LONGEST_FRAME_S else _USUAL_FRAME_S
        time = self._time
        tracked = self._track(images, stamp)
        self.tracked = tracked
        if self._holding:
            self._holding.observe(time, tracked)

        description = Description(UNKNOWN, 0.0, None, (), time)
        prediction = None
        forecast = None
        if self._describer:
            description = self._describer.observe(time, tracked.belief, tracked.grip_doubt)
            if tracked.belief:
                prediction = self._describer.predict(time + self._step_s)
                forecast = self._describer.forecast(self._forecast_s) if self._forecast_s else None

        posture = tracked.posture
        faults, unchecked = self._monitor.observe(time, posture, encoders, self._conditions(), log_rows)
        return Interpretation(
            time=time,
            status="tracking" if posture else "lost",
            reason=tracked.trouble,
            posture=posture,
            links=tracked.links if posture else (),
            prediction=prediction.joints if prediction else None,
            predicate=description.predicate,
            confidence=description.confidence,
            unit=description.unit,
            movements=self._with_holding(description.movements),
            settled_until=description.settled_until,
            encoders=encoders,
            unchecked=unchecked,
            faults=faults,
            forecast=forecast,
            cameras=tuple(filter(None, images)),
        )

    def _track(self, images: Mapping[str, Array], stamp: float) -> TrackResult:
        expected = self.predict(self._time)
        if isinstance(self._tracker, Fusion):
            tracked = self._tracker.see(images, stamp, self._time, expected)
        elif self._proposer and not self._tracker.has_moved:
            tracked = self._tracker.see(images[""], stamp, self._proposer.expect(stamp, expected))
            self._proposer.take(stamp, tracked.links)
        else:
            tracked = self._tracker.see(images[""], stamp, expected)
        return with_read_opening(self._arm, self._jaws, tracked) if self._jaws else tracked

    def _with_holding(self, movements: tuple[Movement, ...]) -> tuple[Movement, ...]:
        return self._holding.judged(movements) if self._holding else movements

    def _conditions(self) -> Mapping[str, Conditions]:
        return self._tracker.conditions if isinstance(self._tracker, Fusion) else {"": self._tracker.conditions}

    def _known(self, name: str) -> str:
        """Return the name by which a camera goes here. A single camera goes by none."""
        if name in self._cameras:
            return name
        if name != self._first.name:
            raise no_such_camera(name, [camera.name for camera in self._cameras.values()])
        return ""

    def _check(self, images: Mapping[str, Array], time: float, encoders: Array | None) -> None:
        if not images:
            raise ArmsightError("No frame is given. Give at least one camera's.")
        for name, image in images.items():
            camera = self._cameras[name].camera
            frame = f"A frame of {name}" if name else "A frame"
            if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
                raise ArmsightError(f"{frame} is {image.dtype} {image.shape}. Give RGB as uint8 (height, width, 3).")
            if image.shape[:2] != (camera.height, camera.width):
                raise ArmsightError(
                    f"{frame} is {image.shape[1]}x{image.shape[0]}, but the station was taught at "
                    f"{camera.width}x{camera.height}. Use the camera and the size that it was taught with."
                )
            last = self._stamps[name]
            if not (math.isfinite(time) and time > last):
                raise ArmsightError(f"{frame} has the time {time} s, and the last had {last} s. Times must rise.")
        names = self._arm.joint_names
        if encoders is not None and np.shape(encoders) != (len(names),):
            raise ArmsightError(f"The encoders have shape {np.shape(encoders)}. Give a value for each of {names}.")


def _wobble(taught: TaughtCamera) -> Wobble:
    shift_px = taught.perception.camera_model.wobble_px
    return Wobble(shift_px, 2 * shift_px / float(np.hypot(taught.camera.width, taught.camera.height)))
