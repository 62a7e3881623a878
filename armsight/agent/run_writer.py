"""Write a run folder as the frames come."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TextIO

from armsight.agent import run_format
from armsight.agent.run_claim import claim
from armsight.agent.run_format import RunHeader
from armsight.agent.run_frames import FrameCodec
from armsight.agent.run_links import LinkRows
from armsight.agent.run_text import PostureRows, SpanLines
from armsight.agent.station_info import StationInfo
from armsight.errors import ArmsightError
from armsight.recordings.options import DEFAULTS, ReadOptions
from armsight.storage import write_atomically
from armsight.values import Ending, Fault, Interpretation, Movement, PathLike


class RunWriter:
    """A context in which `add` takes each frame's interpretation, and `finish` makes the run complete.

    A new run is written in place, so that it can be viewed however it ends. One that takes the place of another,
    complete or not, is written beside it and moves in only when the context ends well after `finish`.

    Args:
        folder: The run's folder.
        scene: The station's `scene`.
        source: The recording. The run refers to it, and does not copy it.
        replace: Whether a run that is there already may be replaced.
        with_encoders: Whether a joint log is compared.
        stills: Whether each frame is taken alone.
        options: How the recording is read, so that the viewer can read it in the same way.
        images: With several cameras, the `image` that opens each one's frames, by the camera's name.
        forecast: How many seconds ahead the interpretations forecast, if they do.
        smooth: Whether they come with hindsight, so that a movement may be named long after its frames.

    Attributes:
        folder: Where the files go while the context lasts. Other files of the run belong here too.

    Raises:
        OutputExistsError: On entering, the folder holds another run.
        ArmsightError: On entering, the folder holds something else, or another watch is writing to it.
    """

    folder: Path

    def __init__(
        self,
        folder: PathLike,
        scene: StationInfo,
        source: PathLike,
        *,
        replace: bool = False,
        with_encoders: bool = False,
        stills: bool = False,
        options: ReadOptions = DEFAULTS,
        images: Mapping[str, str | None] | None = None,
        forecast: float | None = None,
        smooth: bool = False,
    ) -> None:
        self._target = Path(folder)
        self._scene = scene
        self._replace = replace
        source = Path(source)
        self._header = RunHeader(
            source=str(source.resolve()),
            source_bytes=source.stat().st_size if source.is_file() else None,
            stills=stills,
            with_encoders=with_encoders,
            image=options.image,
            episodes=options.episodes,
            fps=options.fps,
            images=dict(images) if images else None,
            forecast=forecast,
            smooth=smooth,
        )
        self._inputs = options.joints or ()
        self._codec = FrameCodec(scene, forecast)
        self._count = 0
        self._contour_bytes = 0
        self._time = 0.0
        self._finished = False
        self._open_movement: Movement | None = None
        self._faults: SpanLines | None = None

    def __enter__(self) -> Self:
        with ExitStack() as self._stack:
            self.folder = self._stack.enter_context(claim(self._target, self._header, self._replace, self._inputs))
            self._header.save(self.folder)
            write_atomically(self.folder / run_format.SCENE, self._scene.to_bytes())
            self._postures = PostureRows(self._create_table(run_format.POSTURES), self._scene.arm, self._header)
            self._links = LinkRows(self._create_table(run_format.LINKS), self._scene)
            self._movements = SpanLines(self._create(run_format.PREDICATES))
            self._frames = self._create(run_format.FRAMES)
            self._contours = self._create(run_format.CONTOURS)
            if self._header.with_encoders:
                self._faults = SpanLines(self._create(run_format.FAULTS))
            self._stack.callback(self._settle_all)
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with suppress(_Unfinished), self._stack:
            if error is not None or not self._finished:
                raise _Unfinished

    def add(self, seen: Interpretation) -> None:
        """Write the next frame's interpretation."""
        self.add_all([seen])

    def add_all(self, interpretations: Sequence[Interpretation]) -> None:
        """Write the next frames' interpretations, more quickly than one by one."""
        records = []
        for seen in interpretations:
            record, contours = self._codec.encode(seen, self._contour_bytes)
            records.append(record.tobytes())
            self._contour_bytes += self._contours.write(contours)
            self._count += 1
            self._time = seen.time
        self._contours.flush()  # A reader must find the contours of every record that it finds.
        self._frames.write(b"".join(records))
        self._frames.flush()
        self._postures.add(interpretations)
        self._links.add(interpretations)
        for seen in interpretations:
            self._write_spans(seen.movements, seen.faults)

    def finish(self, ending: Ending) -> None:
        """Write what `Agent.finish` returned, and mark the run as complete."""
        if not self._count:
            raise ArmsightError(f"{self._header.source} has no frames, so there is no run. Check the recording.")
        self.cut_off(ending)
        replace(self._header, complete=True, frames=self._count).save(self.folder)
        self._finished = True

    def cut_off(self, ending: Ending) -> None:
        """Write what `Agent.finish` returned, and leave the run incomplete."""
        self._postures.finish(ending.movements)
        self._write_spans(ending.movements, ending.faults)
        self._settle_all()

    def _settle_all(self) -> None:
        self._postures.finish(())
        if self._open_movement:
            self._write_spans([replace(self._open_movement, end=self._time)], ())

    def _write_spans(self, movements: Iterable[Movement], faults: Iterable[Fault]) -> None:
        for movement in movements:
            self._movements.write(movement.start, movement)
            self._open_movement = movement if movement.end is None else None
        for fault in faults:
            self._faults = self._faults or SpanLines(self._create(run_format.FAULTS))
            self._faults.write(fault.id, fault)

    def _create(self, name: str) -> Any:
        return self._stack.enter_context((self.folder / name).open("wb"))

    def _create_table(self, name: str) -> TextIO:
        return self._stack.enter_context((self.folder / name).open("w", newline="", encoding="utf-8"))


class _Unfinished(Exception):
    """Unwinds the writer's contexts as a failure."""
