"""The agent joins tracking, description and fault checks: one frame in, one interpretation out."""

import numpy as np
from threadpoolctl import ThreadpoolController

from armsight.agent.faults.monitor import FaultMonitor
from armsight.description.arsom import Arsom
from armsight.description.describer import Describer, Description
from armsight.errors import ArmsightError
from armsight.perception.conditions import Conditions
from armsight.perception.model import PerceptionModel
from armsight.perception.tracker import Tracker
from armsight.values import UNKNOWN, Array, Ending, Interpretation

_USUAL_FRAME_S = 1 / 30
_LONGEST_FRAME_S = 1.0
"""A longer step is a gap, or the start. It says nothing of when the next frame will come."""


class Agent:
    """Interprets one stream of frames, in order, using only the frames so far. `Station.agent` makes one.

    An agent keeps its track from frame to frame, so it serves one stream and one thread at a time.
    """

    def __init__(self, perception: PerceptionModel, arsom: Arsom | None, withheld: tuple[int, ...] = ()) -> None:
        self._perception = perception
        self._tracker = Tracker(perception, stills=arsom is None, withheld=withheld)
        self._describer = None if arsom is None else Describer(arsom, perception.arm)
        self._monitor = FaultMonitor(perception.arm, self.wobble_px, wobble_zoom=self.wobble_zoom, stills=arsom is None)
        self._time = -np.inf
        self._threads = ThreadpoolController()

    @property
    def conditions(self) -> Conditions:
        """What the last frame showed of the camera, the arm's base and the stream."""
        return self._tracker.conditions

    @property
    def camera_shift_px(self) -> float:
        """How far the background lies from where it was taught, in the camera's pixels."""
        return self._tracker.conditions.camera_shift_px

    @property
    def wobble_px(self) -> float:
        """The largest `camera_shift_px` during teaching."""
        return self._perception.camera_model.baseline.wobble_px / self._perception.camera_model.rectifier.scale

    @property
    def wobble_zoom(self) -> float:
        """The growth of the picture that would move its corners by `wobble_px`."""
        camera = self._perception.camera_model.rectifier.camera
        return 2 * self.wobble_px / float(np.hypot(camera.width, camera.height))

    def interpret(
        self, image: Array, time: float, encoders: Array | None = None, *, log_rows: Array | None = None
    ) -> Interpretation:
        """Interpret the next frame.

        Args:
            image: RGB, uint8, shaped (height, width, 3), at the size that the station was taught with.
            time: The frame's time in seconds. It must be later than the last frame's.
            encoders: The joint values that the robot reports for that time, in radians or metres, shaped (joints,)
                in the order of `Arm.joint_names`. NaN is a value that is not known. They are only compared with what
                is seen, and never help the tracking.
            log_rows: The log's own rows since the last frame, shaped (rows, joints). They show the stray rows that
                fall between two frames.

        Returns:
            The posture, the predicate, and any movements and faults that are new. A lost arm is no error.

        Raises:
            ArmsightError: The image or the encoders have the wrong shape, or the time does not rise.
        """
        self._check(image, time, encoders)
        # More threads gain nothing on matrices this small, and round differently, which the tracker amplifies.
        with self._threads.limit(limits=1, user_api="blas"):
            return self._interpret(image, time, encoders, log_rows)

    def finish(self) -> Ending:
        """End the stream, and report the movement and the faults that are still open."""
        movements = self._describer.finish() if self._describer else ()
        return Ending(movements, self._monitor.finish())

    def _interpret(self, image: Array, time: float, encoders: Array | None, log_rows: Array | None) -> Interpretation:
        step = time - self._time
        self._time = time
        expected = self._describer.predict(time) if self._describer else None
        tracked = self._tracker.see(image, time, expected)

        description = Description(UNKNOWN, 0.0, None, (), time)
        prediction = None
        if self._describer:
            description = self._describer.observe(time, tracked.belief, tracked.grip_doubt)
            next_time = time + (step if step < _LONGEST_FRAME_S else _USUAL_FRAME_S)
            prediction = self._describer.predict(next_time) if tracked.belief else None

        posture = tracked.posture
        faults, unchecked = self._monitor.observe(time, posture, encoders, self._tracker.conditions, log_rows)
        return Interpretation(
            time=time,
            status="tracking" if posture else "lost",
            reason=tracked.trouble,
            posture=posture,
            links=tracked.links,
            prediction=prediction.joints if prediction else None,
            predicate=description.predicate,
            confidence=description.confidence,
            unit=description.unit,
            movements=description.movements,
            settled_until=description.settled_until,
            encoders=encoders,
            unchecked=unchecked,
            faults=faults,
        )

    def _check(self, image: Array, time: float, encoders: Array | None) -> None:
        camera = self._perception.camera_model.rectifier.camera
        names = self._perception.arm.joint_names
        if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
            raise ArmsightError(f"A frame is {image.dtype} {image.shape}. Give RGB as uint8 (height, width, 3).")
        if image.shape[:2] != (camera.height, camera.width):
            raise ArmsightError(
                f"A frame is {image.shape[1]}x{image.shape[0]}, but the station was taught at "
                f"{camera.width}x{camera.height}. Use the camera and the size that it was taught with."
            )
        if not (np.isfinite(time) and time > self._time):
            raise ArmsightError(f"A frame's time is {time} s, and the last was {self._time} s. Times must rise.")
        if encoders is not None and np.shape(encoders) != (len(names),):
            raise ArmsightError(f"The encoders have shape {np.shape(encoders)}. Give a value for each of {names}.")
