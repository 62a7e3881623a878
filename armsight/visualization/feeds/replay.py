"""A recorded run as a feed."""

from collections.abc import Sequence
from pathlib import Path

from armsight.agent.run_reader import Run
from armsight.errors import ArmsightError
from armsight.recordings.episodes import Episode, on_one_clock
from armsight.recordings.footage import open_footage
from armsight.recordings.footage.base import Footage
from armsight.recordings.labels import write_labels
from armsight.recordings.options import ReadOptions
from armsight.values import UNKNOWN, Array, Interpretation, Movement
from armsight.visualization.feeds.feed import Feed
from armsight.visualization.feeds.frame_cache import BackgroundFrameCache
from armsight.visualization.feeds.saved_corrections import load_corrections, save_corrections

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_ASPECT_TOLERANCE = 0.01
"""A scaled copy of the recording will do, and scaling rounds its size."""


class Replay(Feed):
    """A run, with its recording if that can be found.

    Args:
        folder: The run's folder.
        video: The recording, if it is no longer where the run says.
        movements: Movements to show in place of the run's own.
    """

    def __init__(self, folder: Path, video: Path | None = None, movements: Sequence[Movement] = ()) -> None:
        super().__init__(folder.resolve().name)
        run = Run(folder)
        self.run = run
        self.scene = run.scene
        self.frames = run.frames
        self.times = run.times
        self.stills = run.header.stills
        self.uncorrected = list(movements or run.movements)
        notes = []
        if not run.complete:
            end = self.clock(self.duration)
            notes.append(f"This run is incomplete: it was cut off at {end}, or is still being written.")
        self.set_spans(self._corrected(notes), run.faults)
        self.notice = " ".join(notes)
        self.footages: dict[str, Footage] = {}
        """Each camera's frames by name, or none if the recording cannot be read."""
        self._source = video or run.find_source()
        self._caches: dict[str, BackgroundFrameCache] = {}
        try:
            self.footages = self._open(self._source)
        except (ArmsightError, OSError) as error:
            if video:
                raise
            self.no_picture = str(error)

    @property
    def labels_path(self) -> Path:
        """Where teach looks for this recording's labels."""
        header = self.run.header
        source = self._source or self.run.folder.parent / Path(header.source).name
        index = int(header.episodes) if header.episodes and header.episodes.isdecimal() else None
        return Episode(source.name, source, index).beside(".labels.csv")

    def save_labels(self, path: Path) -> None:
        """Write the movements as a labels file, and keep them with the run for the next time that it is opened.

        `Unknown` is no predicate to teach, so the labels leave those out.
        """
        named = [movement for movement in self.movements if movement.predicate != UNKNOWN]
        if not named:
            raise ArmsightError(f"Every movement is {UNKNOWN}, so there are no labels to save. Rename one first.")
        write_labels(path, named)
        save_corrections(self.run, self.movements)

    def interpretation(self, index: int) -> Interpretation:
        """Return a frame's interpretation as it was made at the time."""
        return self.run.interpretation(index)

    def picture(self, index: int, camera: str = "") -> tuple[int, Array] | None:
        """Ask for a camera's frame, and return the index and the RGB image of the one that was decoded last."""
        if not self.footages:
            return None
        if camera not in self._caches:
            self._caches[camera] = BackgroundFrameCache(self.footages[camera], self.times)
        self._caches[camera].ask(index)
        self.no_picture = max(cache.problem for cache in self._caches.values())
        return self._caches[camera].latest

    def close(self) -> None:
        """Stop decoding."""
        for cache in self._caches.values():
            cache.close()

    def _corrected(self, notes: list[str]) -> list[Movement]:
        """Return the movements as they were last saved, and add to `notes` what the operator should know of them."""
        try:
            corrected = load_corrections(self.run)
        except ArmsightError as error:
            notes.append(str(error))
            return self.uncorrected
        if corrected is None or corrected == self.uncorrected:
            return self.uncorrected
        notes.append("These movements have your saved corrections. Ctrl+Z takes them back.")
        return corrected

    def _open(self, path: Path | None) -> dict[str, Footage]:
        header = self.run.header
        if path and path.suffix.lower() in _TABLE_SUFFIXES:
            raise ArmsightError("This run was made from 2D links, so it has no pictures. Name a video with --video.")
        if path is None:
            raise ArmsightError(f"The recording is no longer at {header.source}. Name its new place with --video.")
        footages = {}
        for name, camera in self.run.scene.cameras.items():
            image = header.images.get(name) if header.images else name or header.image
            footage = open_footage(path, ReadOptions(image=image, episodes=header.episodes, fps=header.fps))
            if abs(footage.width / footage.height / (camera.width / camera.height) - 1) > _ASPECT_TOLERANCE:
                raise ArmsightError(
                    f"{footage.path} is {footage.width}x{footage.height}, but this run's camera is "
                    f"{camera.width}x{camera.height}. Name the run's own recording with --video."
                )
            footages[name] = footage
        return on_one_clock(footages)
