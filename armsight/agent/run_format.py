"""The files of a run folder, which docs/runs.md describes."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from armsight.errors import ArmsightError, option
from armsight.storage import check_format_version, write_atomically

FORMAT_VERSION = 2
HEADER = "run.json"
SCENE = "scene.npz"
POSTURES = "postures.csv"
LINKS = "links.csv"
PREDICATES = "predicates.jsonl"
FAULTS = "faults.jsonl"
FRAMES = "frames.bin"
CONTOURS = "contours.bin"
VIDEO = "annotated.mp4"
FILES = (HEADER, SCENE, POSTURES, LINKS, PREDICATES, FAULTS, FRAMES, CONTOURS, VIDEO)
"""All that a run may hold. A file that is not named here is taken for the user's."""


@dataclass(frozen=True, kw_only=True)
class RunHeader:
    """The content of run.json: what the run was made from, and whether it is complete."""

    source: str
    source_bytes: int | None
    """The video's size, which tells it from another of the same name."""
    stills: bool
    with_encoders: bool
    image: str | None = None
    episodes: str | None = None
    fps: float | None = None
    """These three are the `ReadOptions` that choose the source's frames."""
    images: dict[str, str | None] | None = None
    """With several cameras, the `image` that opens each one's frames, by the camera's name."""
    forecast: float | None = None
    """How many seconds ahead each frame forecasts."""
    smooth: bool = False
    """Whether its postures and movements were found with hindsight."""
    complete: bool = False
    frames: int | None = None

    def has_same_frames(self, earlier: "RunHeader") -> bool:
        """Whether an earlier run was of this recording, which may have moved since, read in the same way."""
        here = Path(self.source)
        there = Path(earlier.source)
        is_same_place = here == there or (here.name == there.name and not there.exists())
        facts = ("source_bytes", "stills", "image", "images", "episodes", "fps")
        return is_same_place and all(getattr(self, name) == getattr(earlier, name) for name in facts)

    def save(self, folder: Path) -> None:
        """Write it into a run folder."""
        stored = {"kind": "run", "version": FORMAT_VERSION, **asdict(self)}
        write_atomically(folder / HEADER, json.dumps(stored, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read it from a run folder."""
        path = folder / HEADER
        if not path.is_file():
            raise ArmsightError(
                f"{folder} is not a run: it has no {HEADER}. Name the {option('out')} folder of `armsight watch`."
            )
        try:
            stored = json.loads(path.read_bytes())
            if stored["kind"] == "run":
                check_format_version(path, stored["version"], FORMAT_VERSION)
            stored = {"images": None, "forecast": None, "smooth": False} | stored  # Version 1 lacks these.
            header = cls(**{name: stored[name] for name in cls.__dataclass_fields__})
            Path(header.source)  # Refuses a source that is no text.
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise ArmsightError(f"{path} is damaged, or is not a run's. Run `armsight watch` again.") from error
        return header


def is_complete_run(folder: Path) -> bool:
    """Whether a watch into this folder ran to its end."""
    try:
        return RunHeader.load(folder).complete
    except ArmsightError:
        return False
