"""Read a run folder, complete or cut off."""

import json
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from armsight.agent import run_format, run_text
from armsight.agent.run_format import RunHeader
from armsight.agent.run_frames import POINT_BYTES, FrameCodec
from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError
from armsight.values import UNKNOWN, Array, Fault, Interpretation, Movement, PathLike

if TYPE_CHECKING:
    import pyarrow

Span = TypeVar("Span")
Verdict = Literal["passed", "fault", "unchecked"]

_ENOUGH_CHECKED = 0.5
"""A run passes only if more than this share of it was checked. One joint that cannot be seen takes far less."""
_OFTEN_UNCHECKED = 0.2
"""The summary names a joint that went unchecked in more than this share of the frames. Each does in a few."""
_HOLDING_NOTES = {("Grasping", "yes"): "  holds an object", ("Grasping", "no"): "  closes empty"}


class Run:
    """The results of watching one recording, as they stood when the run's folder was opened.

    `len(run)` is its number of frames. Times are seconds from the first frame.

    Args:
        folder: A folder that `watch` wrote.

    Attributes:
        folder: That folder.
        scene: The station's arm, cameras and predicates.
        complete: Whether the watch ran to the recording's end.
        times: Each frame's time, shaped (frames,).
        movements: What the arm did, in order.
        faults: The faults in the order in which they were raised, each as it last stood.
        frames: A NumPy record for each frame. For example, `frames["joints"]` is shaped (frames, joints), with NaN
            where the arm is lost.

    Raises:
        ArmsightError: The folder is no run, is damaged, or is of a newer Armsight.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self.header = RunHeader.load(self.folder)
        scene_file = self._file(run_format.SCENE)
        self.scene = StationInfo.from_bytes(scene_file.read_bytes(), scene_file)
        self._codec = FrameCodec(self.scene, self.header.forecast)
        self._contours = self._map(run_format.CONTOURS, np.dtype(np.uint8))
        self.frames = self._until_damage(self._map(run_format.FRAMES, self._codec.dtype))
        if not len(self.frames):
            raise ArmsightError(f"{folder} holds no frame: it was cut off at its start. Run `armsight watch` again.")
        self.times = np.array(self.frames["time"])
        self.complete = self.header.complete and len(self.frames) == self.header.frames
        self.movements = [self._ended(each) for each in self._lines(run_format.PREDICATES, run_text.parse_movement)]
        self.faults: list[Fault] = []
        if (self.folder / run_format.FAULTS).exists():
            self.faults = self._lines(run_format.FAULTS, run_text.parse_fault)

    def __len__(self) -> int:
        return len(self.frames)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def tracked(self) -> int:
        """The number of frames in which the arm was tracked."""
        return int(self.frames["tracking"].sum())

    @property
    def alarms(self) -> list[Fault]:
        """The faults that call for action, which are all but the delays."""
        return [fault for fault in self.faults if fault.is_alarm]

    @property
    def checked_share(self) -> float:
        """The share of the joints that were checked, over all frames. With no log, the share of frames tracked."""
        is_checked = ~self.frames["unchecked"] & self.frames["tracking"][:, None]
        return float(is_checked.mean())

    @property
    def verdict(self) -> Verdict:
        """`fault` if there is an alarm, `unchecked` if no more than half of the run was checked, or else `passed`.

        A run that was watched without a joint log checks only the camera.
        """
        if self.alarms:
            return "fault"
        return "passed" if self.checked_share > _ENOUGH_CHECKED else "unchecked"

    def table(self) -> "pyarrow.Table":
        """Make an Arrow table with a row for each frame. Its `to_pandas()` gives a data frame.

        Returns:
            The columns of postures.csv: `time`, `status`, `predicate`, each joint under its URDF name, `tool_x`,
            `tool_y` and `tool_z` in the base frame, each joint's standard deviation as `JOINT_sd`, `unchecked` and
            `reason`, and any forecast's. If a log was compared, `JOINT_encoder` follows for each joint. Units are
            seconds, radians and metres. The numbers of a lost frame are null.
        """
        import pyarrow

        arm = self.scene.arm
        joints = self.frames["joints"].astype(float)
        tool = arm.tool_pose(joints)[:, :3, 3]
        tool[~self.frames["tracking"]] = np.nan
        numbers = np.hstack([joints, tool, self.frames["deviations"]])
        columns = [
            ("time", self.times),
            ("status", np.where(self.frames["tracking"], "tracking", "lost")),
            ("predicate", self._final_predicates()),
            *zip(run_text.posture_columns(arm), numbers.T, strict=True),
            ("unchecked", [" ".join(self._codec.unchecked(record)) for record in self.frames]),
            ("reason", [self._codec.reason(record, self._contour_bytes(record)) for record in self.frames]),
        ]
        if self.header.forecast is not None:
            columns += zip(
                run_text.FORECAST_COLUMNS, zip(*map(self._forecast_cells, self.frames), strict=True), strict=True
            )
        if self.header.with_encoders:
            encoders = self.frames["encoders"].astype(float)
            columns += zip([f"{name}_encoder" for name in arm.joint_names], encoders.T, strict=True)
        arrays = [pyarrow.array(values, from_pandas=True) for _, values in columns]  # This makes NaN null.
        return pyarrow.Table.from_arrays(arrays, names=[name for name, _ in columns])

    def summary(self) -> str:
        """Describe the movements, the faults and what went unchecked, as `armsight watch` prints them."""
        lines = [
            f"{movement.start:8.1f} s {movement.end:8.1f} s  {movement.predicate:<18} {movement.confidence:4.0%}"
            + _HOLDING_NOTES.get((movement.predicate, movement.holding), "")
            for movement in self.movements
        ]
        lines += [f"Fault at {fault.start:.1f} s: {fault.message}" for fault in self.faults]
        shares = zip(self.scene.arm.joint_names, self.frames["unchecked"].mean(axis=0), strict=True)
        unchecked = [f"{joint} ({share:.0%})" for joint, share in shares if share > _OFTEN_UNCHECKED]
        if unchecked:
            lines.append(f"Encoders that could not be checked, with the share of the frames: {', '.join(unchecked)}.")
        lines.append(f"Tracked {self.tracked} of {len(self)} frames.")
        return "\n".join(lines)

    def interpretation(self, index: int) -> Interpretation:
        """Read what the agent made of one frame at the time.

        Args:
            index: The frame's number, from 0.

        Returns:
            The interpretation, with a diagonal covariance. Its `movements` and `faults` are empty: see the run's.
        """
        record = self.frames[index]
        return self._codec.decode(record, self._contour_bytes(record))

    def find_source(self) -> Path | None:
        """Find the recording where it was, or where it is if it has moved along with the run. None if it is gone."""
        source = Path(self.header.source)
        here = self.folder.resolve()
        tails = [Path(*source.parts[-length:]) for length in range(1, len(source.parts))]
        moved = [folder / tail for folder in (here, *here.parents[:2]) for tail in tails]
        for path in (source, *moved):
            is_same_file = path.is_file() and path.stat().st_size == self.header.source_bytes
            may_be_same_folder = self.header.source_bytes is None and path.is_dir() and path != here
            if is_same_file or may_be_same_folder:
                return path
        return None

    def _forecast_cells(self, record: Array) -> list[Any]:
        forecast = self._codec.forecast(record)
        if forecast is None:
            return [None] * len(run_text.FORECAST_COLUMNS)
        return [*run_text.forecast_numbers(self.scene.arm, forecast.posture), forecast.predicate]

    def _final_predicates(self) -> list[str]:
        movements = deque(self.movements)
        return [
            run_text.pop_predicate_at(movements, time) if is_tracked else UNKNOWN
            for time, is_tracked in zip(self.times.tolist(), self.frames["tracking"], strict=True)
        ]

    def _contour_bytes(self, record: Array) -> bytes:
        start = int(record["contours_offset"])
        return self._contours[start : start + int(record["contours_bytes"])].tobytes()

    def _until_damage(self, frames: Array) -> Array:
        """Keep the records before the first one that is out of order, or whose contours are not all there."""
        is_sound = np.diff(frames["time"], prepend=-np.inf) >= 0
        is_sound &= frames["contours_offset"] + frames["contours_bytes"] <= len(self._contours)
        is_sound &= POINT_BYTES * frames["link_points"].sum(axis=1) <= frames["contours_bytes"]
        return frames if is_sound.all() else frames[: is_sound.argmin()]

    def _ended(self, movement: Movement) -> Movement:
        """End a movement that a killed watch left open, at the last frame."""
        if movement.end is not None:
            return movement
        return replace(movement, end=max(movement.start, self.times[-1]))

    def _file(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file():
            raise ArmsightError(f"{path} is missing. Copy the whole run folder, or run `armsight watch` again.")
        return path

    def _map(self, name: str, dtype: np.dtype) -> Array:
        path = self._file(name)
        count = path.stat().st_size // dtype.itemsize
        return np.asarray(np.memmap(path, dtype, "r", shape=count)) if count else np.zeros(0, dtype)

    def _lines(self, name: str, parse: Callable[[Any], Span]) -> list[Span]:
        """Parse a file of JSON lines. The last line of a run that was cut off may be half written."""
        path = self._file(name)
        lines = path.read_bytes().splitlines()
        spans = []
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                spans.append(parse(json.loads(line)))
            except (ValueError, KeyError, TypeError, RecursionError) as error:
                if self.complete or number < len(lines):
                    raise ArmsightError(
                        f"{path} is damaged in line {number}. Mend it, or run `armsight watch` again."
                    ) from error
        return spans
