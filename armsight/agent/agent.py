"""The causal loop: one frame in, one interpretation out."""

import numpy as np
from threadpoolctl import ThreadpoolController

from armsight.agent.faults.monitor import FaultMonitor
from armsight.description.arsom import Arsom
from armsight.description.describer import Describer, Description
from armsight.errors import ArmsightError
from armsight.perception.conditions import Conditions
from armsight.perception.senses import Senses
from armsight.perception.tracker import Tracker
from armsight.values import UNKNOWN, Array, Ending, Interpretation

_USUAL_FRAME_S = 1 / 30


class Agent:
    """Made by `Station.agent`. Without an ARSOM it takes each frame as a photograph."""

    def __init__(self, senses: Senses, arsom: Arsom | None, withheld: tuple[int, ...] = ()) -> None:
        self._senses, self._tracker = senses, Tracker(senses, stills=arsom is None, withheld=withheld)
        self._describer = None if arsom is None else Describer(arsom, senses.arm)
        self._monitor = FaultMonitor(senses.arm, self.wobble_px, wobble_zoom=self.wobble_zoom, stills=arsom is None)
        self._time, self._threads = -np.inf, ThreadpoolController()

    @property
    def conditions(self) -> Conditions:
        """What the last frame told of the camera, the arm's base and the stream."""
        return self._tracker.conditions

    @property
    def camera_shift_px(self) -> float:
        """How far the background lies from where it was taught, in the camera's pixels."""
        return self._tracker.conditions.camera_shift_px

    @property
    def wobble_px(self) -> float:
        """The largest such shift during teaching."""
        return self._senses.norms.wobble_px / self._senses.view.scale

    @property
    def wobble_zoom(self) -> float:
        """The growth of the picture that would move its corners by `wobble_px`."""
        camera = self._senses.view.camera
        return 2 * self.wobble_px / float(np.hypot(camera.width, camera.height))

    def interpret(
        self, image: Array, time: float, encoders: Array | None = None, *, log_rows: Array | None = None
    ) -> Interpretation:
        """Take the next frame. `image` is RGB, and `time` is in seconds.

        `encoders` are only ever compared with what is seen. `log_rows`, shaped (rows, joints), are the log's own rows
        since the last frame. They show the stray rows that fall between two frames.
        """
        self._check(image, time, encoders)
        # More threads gain nothing on matrices this small, and round differently, which the tracker amplifies.
        with self._threads.limit(limits=1, user_api="blas"):
            return self._interpret(image, time, encoders, log_rows)

    def finish(self) -> Ending:
        """Close what is still open."""
        return Ending(self._describer.finish() if self._describer else (), self._monitor.finish())

    def _interpret(self, image: Array, time: float, encoders: Array | None, log_rows: Array | None) -> Interpretation:
        step, self._time = time - self._time, time
        describer, prediction = self._describer, None
        sight = self._tracker.see(image, time, describer.predict(time) if describer else None)
        description = Description(UNKNOWN, 0.0, None, (), time)
        if describer:
            description = describer.observe(time, sight.belief, sight.grip_doubt)
            prediction = sight.belief and describer.predict(time + (step if step < 1 else _USUAL_FRAME_S))
        posture = sight.posture
        faults, unchecked = self._monitor.observe(time, posture, encoders, self._tracker.conditions, log_rows)
        return Interpretation(
            time,
            "tracking" if posture else "lost",
            sight.trouble,
            posture,
            sight.links,
            prediction.joints if prediction else None,
            *description,
            encoders,
            unchecked,
            faults,
        )

    def _check(self, image: Array, time: float, encoders: Array | None) -> None:
        camera, names = self._senses.view.camera, self._senses.arm.joint_names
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
