"""Find the recordings that paths stand for, without opening them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from armsight.errors import ArmsightError, option
from armsight.recordings import kinds
from armsight.recordings.footage import open_footage
from armsight.recordings.footage.base import Footage
from armsight.recordings.lerobot.data_set import DataSet, episode_name
from armsight.recordings.options import DEFAULTS, ReadOptions

_LEAST_PICTURES = 0.8
"""The share of a folder's files that are pictures if it is a recording. A station or a run has a few among others."""


@dataclass(frozen=True)
class Episode:
    """One recording that is not opened yet."""

    name: str
    """Unique among those found together, and fit to name a folder."""
    path: Path
    index: int | None = None
    """Its number in a LeRobot data set."""
    joints: Path | None = None
    """The joint log that the user named for it."""
    labels: Path | None = None

    def footage(self, options: ReadOptions = DEFAULTS) -> Footage:
        """Open the recording's pictures."""
        footage = open_footage(self.path, options, self.index)
        footage.name = self.name
        return footage

    def cameras(self) -> list[str]:
        """List a data set's cameras that have files for this episode. Other recordings list none."""
        if self.index is None:
            return []

        return DataSet.open(self.path).cameras(self.index)

    def with_camera(self, options: ReadOptions, usual: str | None) -> ReadOptions:
        """Choose the `usual` camera, such as a station's, if this is a data set that has it and `options` name none."""
        if self.index is None or options.image is not None:
            return options

        return replace(options, image=usual) if usual in DataSet.open(self.path).cameras() else options

    def beside(self, ending: str) -> Path:
        """Locate the file of the same name with this ending, in any letter case. It may not exist."""
        stem = kinds.stem(self.path) + ("" if self.index is None else f".{self.index}")
        wanted = (self.path.resolve() if self.path.name in ("", "..") else self.path).with_name(stem + ending)
        others = () if wanted.exists() else wanted.parent.iterdir()
        return next((path for path in others if path.name.casefold() == wanted.name.casefold()), wanted)

    def log_path(self) -> Path:
        """Locate the joint log: the one that the user named, the CSV file beside it, or the recording itself."""
        if self.joints is not None:
            return self.joints
        beside = self.beside(".csv")
        if beside.exists():
            return beside
        if self.index is None and not kinds.is_bag(self.path):
            raise ArmsightError(
                f"{self.path} has no joint log. Put it at {beside}, or name it with {option('joints')}."
            )
        return self.path


def find_episodes(paths: Sequence[Path], options: ReadOptions = DEFAULTS) -> list[Episode]:
    """List the recordings at some paths, each with the log and the labels that `options` name for it.

    A LeRobot data set stands for its episodes, and a folder of recordings for each of them.
    """
    episodes = [episode for path in paths for episode in _episodes(Path(path), options)]
    if not episodes:
        raise ArmsightError("No recording was given. Name a video, a folder of pictures, a bag or a data set.")
    if options.episodes is not None and all(episode.index is None for episode in episodes):
        raise ArmsightError(
            f"{option('episodes')} chooses from a LeRobot data set, but {paths[0]} is none. Leave it out."
        )
    joints = _each(options.joints, "joints", episodes)
    labels = _each(options.labels, "labels", episodes)
    return [
        replace(episode, name=name, joints=joints[index], labels=labels[index])
        for index, (episode, name) in enumerate(zip(episodes, _unique_names(episodes), strict=True))
    ]


def _episodes(path: Path, options: ReadOptions) -> Iterator[Episode]:
    if kinds.is_lerobot(path):
        for index in DataSet.open(path).choose(options.episodes):
            yield Episode(episode_name(index), path, index)
        return
    inner = _recordings_in(path)
    if not inner:
        yield Episode(kinds.stem(path), path)
    for entry in inner:
        yield from _episodes(entry, options)


def _recordings_in(folder: Path) -> list[Path]:
    """List the recordings in a folder of recordings. A folder that is itself one has none."""
    if not folder.is_dir() or kinds.is_bag(folder):
        return []
    entries = kinds.entries(folder)
    if any(map(kinds.is_picture, entries)) and not any(map(kinds.is_video, entries)):
        return []
    return [
        entry
        for entry in entries
        if kinds.is_video(entry) or kinds.is_bag(entry) or kinds.is_lerobot(entry) or _holds_only_pictures(entry)
    ]


def _holds_only_pictures(folder: Path) -> bool:
    entries = kinds.entries(folder) if folder.is_dir() else []
    return bool(entries) and sum(map(kinds.is_picture, entries)) >= _LEAST_PICTURES * len(entries)


def _each(files: Sequence[Path] | None, keyword: str, episodes: list[Episode]) -> Sequence[Path | None]:
    """Give each episode its file, of those that an option names. One data set serves them all."""
    if not files:
        return [None] * len(episodes)
    if len(files) == 1 and kinds.is_lerobot(files[0]):
        return [files[0]] * len(episodes)
    if len(files) != len(episodes):
        raise ArmsightError(
            f"There are {len(episodes)} recordings, but {len(files)} of {option(keyword)}. "
            "Give it once for each, in order."
        )
    return files


def _unique_names(episodes: list[Episode]) -> list[str]:
    """Recordings of the same name get that of their folder before it, and if need be a number after it."""
    counts = Counter(episode.name.casefold() for episode in episodes)
    names = []
    taken: set[str] = set()
    for episode in episodes:
        folder = episode.path.resolve().parent if episode.index is None else episode.path.resolve()
        base = episode.name if counts[episode.name.casefold()] == 1 else f"{folder.name}-{episode.name}"
        name = base
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{base}-{number}"
        taken.add(name.casefold())
        names.append(name)
    return names
