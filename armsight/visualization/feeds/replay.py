"""A recorded run as a feed."""

from pathlib import Path

from armsight.agent.run_reader import Run
from armsight.errors import ArmsightError
from armsight.recordings.footage import open_footage
from armsight.recordings.footage.base import Footage
from armsight.recordings.labels import write_labels
from armsight.recordings.options import ReadOptions
from armsight.values import UNKNOWN, Array, Interpretation
from armsight.visualization.feeds.feed import Feed
from armsight.visualization.feeds.frame_cache import BackgroundFrameCache

_ASPECT_TOLERANCE = 0.01
"""A scaled copy of the recording will do, and scaling rounds its size."""


class Replay(Feed):
    """A run, with its recording if that can be found.

    Args:
        folder: The run's folder.
        video: The recording, if it is no longer where the run says.
    """

    def __init__(self, folder: Path, video: Path | None = None) -> None:
        super().__init__(folder.resolve().name)
        run = Run(folder)
        self.run = run
        self.scene = run.scene
        self.frames = run.frames
        self.times = run.times
        self.stills = run.header.stills
        self.set_spans(run.movements, run.faults)
        if not run.complete:
            self.notice = (
                f"This run is incomplete: it was cut off at {self.clock(self.duration)}, or is still being written."
            )
        self.footage: Footage | None = None
        self._cache: BackgroundFrameCache | None = None
        try:
            self.footage = self._open(video or run.find_source())
        except (ArmsightError, OSError) as error:
            if video:
                raise
            self.no_picture = str(error)

    @property
    def labels_path(self) -> Path:
        """Where teach looks for this recording's labels."""
        source = self.footage.path if self.footage else self.run.folder.parent / Path(self.run.header.source).name
        name = source.name if source.is_dir() else source.stem
        return source.with_name(f"{name}.labels.csv")

    def save_labels(self, path: Path) -> None:
        """Write the movements as a labels file. `Unknown` is no predicate to teach, so those are left out."""
        named = [movement for movement in self.movements if movement.predicate != UNKNOWN]
        if not named:
            raise ArmsightError(f"Every movement is {UNKNOWN}, so there are no labels to save. Rename one first.")
        write_labels(path, named)

    def interpretation(self, index: int) -> Interpretation:
        """Return a frame's interpretation as it was made at the time."""
        return self.run.interpretation(index)

    def picture(self, index: int) -> tuple[int, Array] | None:
        """Ask for a frame, and return the index and the RGB image of the one that was decoded last."""
        if self.footage is None:
            return None
        self._cache = self._cache or BackgroundFrameCache(self.footage, self.times)
        self._cache.ask(index)
        self.no_picture = self._cache.problem
        return self._cache.latest

    def close(self) -> None:
        """Stop decoding."""
        if self._cache:
            self._cache.close()

    def _open(self, path: Path | None) -> Footage:
        header = self.run.header
        camera = self.run.scene.camera
        if path is None:
            raise ArmsightError(f"The recording is no longer at {header.source}. Name its new place with --video.")
        footage = open_footage(path, ReadOptions(image=header.image, episodes=header.episodes, fps=header.fps))
        if abs(footage.width / footage.height / (camera.width / camera.height) - 1) > _ASPECT_TOLERANCE:
            raise ArmsightError(
                f"{path} is {footage.width}x{footage.height}, but this run's camera is {camera.width}x{camera.height}."
                " Name the run's own recording with --video."
            )
        return footage
