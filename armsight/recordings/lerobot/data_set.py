"""LeRobot data sets: version 2, with files for each episode, and version 3, whose files hold many episodes."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from armsight.errors import ArmsightError, ChoiceError, option
from armsight.recordings import kinds
from armsight.recordings.footage import Footage, Pictures
from armsight.recordings.footage.pictures import ToRgb, decode_picture
from armsight.recordings.footage.video_file import VideoFile
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.text.files import read_text
from armsight.values import Array

STATE = "observation.state"
_MAX_INDEX_BYTES = 2**28


@dataclass(frozen=True)
class DataSet:
    path: Path
    info: dict[str, Any]
    episodes: dict[int, dict[str, Any]]
    """What the data set's index says of each episode."""

    @classmethod
    def open(cls, path: Path) -> Self:
        """Each episode of a large data set opens it, so the index is read again only when it has changed."""
        return cls._read(path, tuple((file, file.stat().st_mtime_ns) for file in path.resolve().glob("meta/**/*.*")))

    @classmethod
    @lru_cache(maxsize=1)
    def _read(cls, path: Path, changed: object) -> Self:
        with _reading(path):
            info = json.loads(read_text(path / "meta" / "info.json"))
            version = str(info["codebase_version"])
            if version.startswith("v2."):
                lines = read_text(path / "meta" / "episodes.jsonl", _MAX_INDEX_BYTES).splitlines()
                rows = [json.loads(line) for line in lines if line.strip()]
            elif version.startswith("v3."):
                rows = [row for file in sorted(path.glob("meta/episodes/*/*.parquet")) for row in _index_rows(file)]
            else:
                raise ArmsightError(f"{path} is a LeRobot data set of version {version}. Convert it to v2.1 or v3.0.")
            if not rows:
                raise ArmsightError(f"{path} lists no episodes under meta/. Download the data set again.")
            return cls(path, info, {int(row["episode_index"]): row for row in rows})

    def choose(self, wanted: str | None) -> list[int]:
        """The episodes that a text such as `0,3,5-9` names, or all."""
        if wanted is None:
            return sorted(self.episodes)
        chosen: list[int] = []
        for part in re.split(r"[,;\s]+", re.sub(r"\s*-\s*", "-", wanted.strip("[] "))):
            if not (match := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)):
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
        if len(chosen := self.choose(wanted)) > 1:
            raise ArmsightError(
                f"{self.path} has {len(chosen)} episodes, but one is needed. Choose with {option('episodes')}."
            )
        return chosen[0]

    def footage(self, episode: int, camera: str | None = None) -> Footage:
        with _reading(self.path):
            key = self.camera(episode, camera)
            about = self.episodes[episode]
            footage: Footage
            if self.info["features"][key]["dtype"] == "image":
                footage = _EmbeddedPictures(self.path, self._file("data_path", "data", episode), episode, key)
            else:
                ends = [about.get(f"videos/{key}/{end}_timestamp") for end in ("from", "to")]
                span = None if ends[0] is None or ends[1] is None else (float(ends[0]), float(ends[1]))
                footage = VideoFile(self._file("video_path", f"videos/{key}", episode, key), span)
            footage.path = self.path
            footage.name = f"episode_{episode:06d}"
            return footage

    def joints(self, episode: int, feature: str | None = None) -> RawLog:
        """`feature` may name several, with commas. Values that have no names are called `state_0`, `state_1`..."""
        with _reading(self.path):
            features = self.info["features"]
            keys = (feature or STATE).split(",")
            numeric = [key for key, about in features.items() if about["dtype"].startswith("float")]
            if missing := [key for key in keys if key not in numeric]:
                raise ChoiceError(
                    f"{self.path} has no {missing[0]!r}. "
                    f"Choose with {option('joint_topic')} among: {', '.join(numeric)}.",
                    "joint_topic",
                    numeric,
                )
            table = _rows(self._file("data_path", "data", episode), episode, ["timestamp", *keys])
            columns: dict[str, Array] = {}
            for key in keys:
                values = np.array(table[key].to_pylist(), float).reshape(len(table), -1)
                columns |= zip(_names(features[key].get("names"), key, values.shape[1]), values.T, strict=True)
            stamps = np.array(table["timestamp"].to_pylist(), float).ravel()
        return RawLog(f"{self.path} (episode {episode})", stamps - stamps[0], columns, carries_more=True)

    def cameras(self, episode: int | None = None) -> list[str]:
        """List the cameras that the data set names, or only those that have colour pictures of an episode."""
        with _reading(self.path):
            dtypes = {key: about["dtype"] for key, about in self.info["features"].items()}
            named = [key for key, dtype in dtypes.items() if dtype in ("video", "image")]
            if episode is None:
                return named
            return [
                key
                for key in named
                if "depth" not in key.lower()
                if dtypes[key] == "image" or self._file("video_path", f"videos/{key}", episode, key).exists()
            ]

    def camera(self, episode: int, wanted: str | None = None) -> str:
        """Give the full name of the `wanted` camera, or else of the only one that has files."""
        cameras = self.cameras()
        if wanted is None:
            chosen = self.cameras(episode) or cameras[:1]
        else:
            chosen = [key for key in cameras if wanted == key or key.endswith(f".{wanted}")]
        if not cameras:
            raise ArmsightError(f"{self.path} has no camera. Name a video, and the data set with {option('joints')}.")
        if len(chosen) != 1:
            cause = "several cameras" if chosen else f"no camera {wanted!r}"
            raise ChoiceError(
                f"{self.path} has {cause}. "
                f"Choose a fixed one with {option('image')} among: {', '.join(chosen or cameras)}.",
                "image",
                chosen or cameras,
            )
        return chosen[0]

    def _file(self, template: str, prefix: str, episode: int, camera: str = "") -> Path:
        about = self.episodes[episode]
        name = self.info[template].format(
            video_key=camera,
            episode_index=episode,
            episode_chunk=episode // self.info.get("chunks_size", 1000),
            chunk_index=about.get(f"{prefix}/chunk_index"),
            file_index=about.get(f"{prefix}/file_index"),
        )
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ArmsightError(f"{self.path}: {template} in meta/info.json leads out of the data set. Correct it.")
        return self.path / name


class _EmbeddedPictures(Footage):
    """A camera whose pictures are stored in the table itself."""

    def __init__(self, path: Path, file: Path, episode: int, key: str) -> None:
        self.path = path
        self._file = file
        self._episode = episode
        self._key = key
        stamps = np.array(_rows(file, episode, ["timestamp"])["timestamp"].to_pylist(), float).ravel()
        self._times = stamps - stamps[0]
        self.count = len(stamps)
        self.duration = float(self._times[-1])
        first = next(picture for _, picture in self._pictures(0) if picture)
        self._set_size(*first().shape[1::-1])

    def _pictures(self, start: float) -> Pictures:
        to_rgb = ToRgb()
        times = iter(self._times.tolist())
        with _reading(self.path), _parquet(self._file).ParquetFile(self._file, buffer_size=2**20) as table:
            for batch in table.iter_batches(8, columns=["episode_index", self._key]):
                for row in np.flatnonzero(batch["episode_index"].to_numpy() == self._episode):
                    yield next(times), partial(self._picture, batch[self._key][row].as_py()["bytes"], to_rgb)

    def _picture(self, data: bytes | None, to_rgb: ToRgb) -> Array:
        return to_rgb(decode_picture(data or b"", f"A picture in {self._file}"))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, TypeError, AttributeError, IndexError, ArithmeticError, OSError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).splitlines()[0][:200]
        raise ArmsightError(f"{path} is a damaged LeRobot data set ({cause}). Download or record it again.") from error


def _parquet(file: Path) -> Any:
    kinds.check_file(file)
    from pyarrow import parquet

    return parquet


def _index_rows(file: Path) -> list[dict[str, Any]]:
    with _parquet(file).ParquetFile(file) as table:
        return table.read([name for name in table.schema_arrow.names if not name.startswith("stats/")]).to_pylist()


def _rows(file: Path, episode: int, columns: list[str]) -> Any:
    table = _parquet(file).read_table(file, columns=columns, filters=[("episode_index", "=", episode)])
    if not len(table):
        raise ArmsightError(f"{file} has no rows of episode {episode}. Download the data set again.")
    return table


def _names(listed: Any, key: str, count: int) -> list[str]:
    """Data sets give a list, a list in a list, lists under words such as `motors`, or nothing."""
    groups = listed.values() if isinstance(listed, dict) else listed or ()
    names = [name for group in groups for name in (group if isinstance(group, list) else [group])]
    named = len(set(names)) == count and all(isinstance(name, str) for name in names)
    return names if named else [f"{key.rpartition('.')[2]}_{index}" for index in range(count)]
