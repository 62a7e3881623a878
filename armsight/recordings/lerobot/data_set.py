"""LeRobot data sets: version 2, with files for each episode, and version 3, whose files hold many episodes."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from armsight.errors import ArmsightError, option
from armsight.recordings.camera_names import choose_key
from armsight.recordings.lerobot.parquet import read_index
from armsight.recordings.text.files import read_text

_MAX_INDEX_BYTES = 2**28
_USUAL_CHUNK = 1000
"""The episodes in each folder, unless the data set says otherwise."""


@dataclass(frozen=True)
class DataSet:
    """A data set's index: its episodes and features, and where their files are."""

    path: Path
    info: dict[str, Any]
    episodes: dict[int, dict[str, Any]]
    """What the data set's index says of each episode."""

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read a data set's index. It is kept until its files change, since each episode opens it again."""
        return cls._read(path, tuple((file, file.stat().st_mtime_ns) for file in path.resolve().glob("meta/**/*.*")))

    @classmethod
    @lru_cache(maxsize=1)
    def _read(cls, path: Path, changed: object) -> Self:
        with explain_damage(path):
            info = json.loads(read_text(path / "meta" / "info.json"))
            version = str(info["codebase_version"])
            if version.startswith("v2."):
                lines = read_text(path / "meta" / "episodes.jsonl", _MAX_INDEX_BYTES).splitlines()
                rows = [json.loads(line) for line in lines if line.strip()]
            elif version.startswith("v3."):
                rows = [row for file in sorted(path.glob("meta/episodes/*/*.parquet")) for row in read_index(file)]
            else:
                raise ArmsightError(f"{path} is a LeRobot data set of version {version}. Convert it to v2.1 or v3.0.")
            if not rows:
                raise ArmsightError(f"{path} lists no episodes under meta/. Download the data set again.")
            return cls(path, info, {int(row["episode_index"]): row for row in rows})

    @property
    def features(self) -> dict[str, Any]:
        """Each feature's `dtype`, `shape` and `names`, by its key."""
        return self.info["features"]

    def choose(self, wanted: str | None) -> list[int]:
        """List the episodes that a text such as `0,3,5-9` names, or all."""
        if wanted is None:
            return sorted(self.episodes)
        chosen: list[int] = []
        for part in re.split(r"[,;\s]+", re.sub(r"\s*-\s*", "-", wanted.strip("[] "))):
            match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
            if not match:
                raise ArmsightError(f"{option('episodes')} is {wanted!r}. Write numbers and ranges, such as 0,3,5-9.")
            first = int(match[1])
            last = int(match[2] or match[1])
            if first > last or not {first, last} <= self.episodes.keys():
                have = f"{min(self.episodes)}-{max(self.episodes)}"
                raise ArmsightError(
                    f"{self.path} has no episode {part}. For {option('episodes')} choose within {have}."
                )
            chosen += sorted(index for index in self.episodes if first <= index <= last)
        return list(dict.fromkeys(chosen))

    def only(self, wanted: str | None) -> int:
        """Give the one episode that `choose` leaves, and refuse if there are several."""
        chosen = self.choose(wanted)
        if len(chosen) > 1:
            raise ArmsightError(
                f"{self.path} has {len(chosen)} episodes, but one is needed. Choose with {option('episodes')}."
            )
        return chosen[0]

    def table_file(self, episode: int) -> Path:
        """Locate the Parquet file that holds an episode's rows."""
        return self._file("data_path", "data", episode)

    def video_file(self, episode: int, camera: str) -> Path:
        """Locate the video that holds an episode's frames from one camera."""
        return self._file("video_path", f"videos/{camera}", episode, camera)

    def video_span(self, episode: int, camera: str) -> tuple[float, float] | None:
        """Give the times in `video_file` at which the episode starts and ends, or None if it is the whole file."""
        start = self.episodes[episode].get(f"videos/{camera}/from_timestamp")
        end = self.episodes[episode].get(f"videos/{camera}/to_timestamp")
        return None if start is None or end is None else (float(start), float(end))

    def cameras(self, episode: int | None = None, with_depth: bool = False) -> list[str]:
        """List the cameras that the data set names, or only those that have colour pictures of an episode."""
        with explain_damage(self.path):
            dtypes = {key: about["dtype"] for key, about in self.features.items()}
            named = [key for key, dtype in dtypes.items() if dtype in ("video", "image")]
            if episode is None:
                return named
            return [
                key
                for key in named
                if with_depth or not self._is_depth(key)
                if dtypes[key] == "image" or self.video_file(episode, key).exists()
            ]

    def camera(self, episode: int, wanted: str | None = None) -> str:
        """Give the full name of the `wanted` camera, or else of the only one that has files."""
        cameras = self.cameras()
        if not cameras:
            raise ArmsightError(f"{self.path} has no camera. Name a video, and the data set with {option('joints')}.")
        return choose_key(self.path, wanted, cameras, self.cameras(episode) or cameras[:1])

    def _is_depth(self, key: str) -> bool:
        about = self.features[key].get("info") or self.features[key].get("video_info") or {}
        return "depth" in key.lower() or bool(about.get("video.is_depth_map"))

    def _file(self, template: str, prefix: str, episode: int, camera: str = "") -> Path:
        about = self.episodes[episode]
        name = self.info[template].format(
            video_key=camera,
            episode_index=episode,
            episode_chunk=episode // self.info.get("chunks_size", _USUAL_CHUNK),
            chunk_index=about.get(f"{prefix}/chunk_index"),
            file_index=about.get(f"{prefix}/file_index"),
        )
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ArmsightError(f"{self.path}: {template} in meta/info.json leads out of the data set. Correct it.")
        return self.path / name


def episode_name(episode: int) -> str:
    """Name an episode as LeRobot names its files."""
    return f"episode_{episode:06d}"


@contextmanager
def explain_damage(path: Path) -> Iterator[None]:
    """Turn the errors that a damaged data set causes within the block into one that says so."""
    try:
        yield
    except (KeyError, ValueError, TypeError, AttributeError, IndexError, ArithmeticError, OSError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).splitlines()[0][:200]
        raise ArmsightError(f"{path} is a damaged LeRobot data set ({cause}). Download or record it again.") from error
