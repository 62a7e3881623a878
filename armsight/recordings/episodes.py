"""Find the recordings that paths stand for, without opening them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from armsight.errors import ArmsightError, ChoiceError, option
from armsight.recordings import folders, kinds
from armsight.recordings.camera_names import by_name, camera_name, choose_key, find_camera, listed_cameras
from armsight.recordings.footage import open_footage
from armsight.recordings.footage.base import Footage
from armsight.recordings.lerobot.data_set import DataSet, episode_name
from armsight.recordings.lerobot.hub import local_path
from armsight.recordings.options import DEFAULTS, ReadOptions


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
    is_camera_folder: bool = False
    """It is a folder with a video for each camera."""

    def footage(self, options: ReadOptions = DEFAULTS) -> Footage:
        """Open the pictures of the camera that `options` name, or of the only one."""
        footage = open_footage(self.path, options, self.index)
        footage.name = self.name
        return footage

    def footages(
        self, options: ReadOptions = DEFAULTS, names: Sequence[str] = (), usual: str | None = None
    ) -> dict[str, Footage]:
        """Open the pictures of several cameras, by their names. They are on one clock, which the earliest starts.

        Args:
            options: `image` may name some of the cameras.
            names: A station's cameras. Those of them that the recording has are opened. By default all of its own are.
            usual: For a station of one camera, whose name is "", the camera that it was taught from.

        Raises:
            ChoiceError: `image` names a camera that the recording or the station lacks, or they have none in common.
        """
        if list(names) == [""]:
            return {"": self.footage(self.with_camera(options, usual))}
        keys = self.chosen_cameras(options, names)
        return on_one_clock({name: self.footage(replace(options, image=key)) for name, key in keys.items()})

    def cameras(self) -> dict[str, str]:
        """Give the key of each camera that has colour pictures, by its name. A single video has none."""
        return by_name(self._keys()[1])

    def chosen_cameras(self, options: ReadOptions, names: Sequence[str] = ()) -> dict[str, str | None]:
        """Give the `image` that opens each of the cameras that `footages` takes."""
        keys, usual = self._keys()
        wanted = listed_cameras(options.image)
        chosen = {name: choose_key("The station", name, names) if names else name for name in wanted}
        if names and len(usual) <= 1 and len(wanted) == 1 and not find_camera(wanted[0], keys):
            return {chosen[wanted[0]]: None}  # The user says which of the station's cameras took it.
        if wanted and keys:
            found = {name: choose_key(self.path, name, keys) for name in wanted}
            return {chosen[name] if names else camera_name(key): key for name, key in found.items()}
        if not names:
            return dict(by_name(usual)) or {"": None}
        present = {name: find_camera(name, keys or [kinds.stem(self.path)]) for name in names}
        if not any(present.values()):
            has = f"has the cameras {', '.join(by_name(usual))}" if len(usual) > 1 else "is from one camera"
            remedy = "Give them those names" if len(usual) > 1 else f"Say which it is with {option('image')}"
            raise ChoiceError(f"{self.path} {has}, but {' or '.join(names)} is needed. {remedy}.", "image", names)
        return {name: key if keys else None for name, key in present.items() if key}

    def with_camera(self, options: ReadOptions, usual: str | None) -> ReadOptions:
        """Choose the `usual` camera, such as a station's, if the recording has it and `options` name none."""
        if usual is None or options.image is not None:
            return options
        keys = self._keys()[0] if self.index is None else DataSet.open(self.path).cameras()
        return replace(options, image=find_camera(usual, keys))

    def _keys(self) -> tuple[list[str], list[str]]:
        """The keys of all cameras that have files, and of those that are taken unless others are named."""
        if self.index is not None:
            data_set = DataSet.open(self.path)
            return data_set.cameras(self.index, with_depth=True), data_set.cameras(self.index)
        if kinds.is_bag(self.path):
            from armsight.recordings.footage.bag import image_topics

            return image_topics(self.path)
        keys = list(folders.camera_files(self.path)) if self.is_camera_folder else []
        return keys, folders.without_depth(keys)

    def beside(self, ending: str) -> Path:
        """Locate the file of the same name with this ending, in any letter case. It may not exist."""
        return folders.beside(self.path, ending if self.index is None else f".{self.index}{ending}")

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


def on_one_clock(footages: dict[str, Footage]) -> dict[str, Footage]:
    """Count each footage's times from the earliest one's first frame. Those without stamps start together."""
    starts = [footage.clock_start for footage in footages.values() if footage.clock_start is not None]
    for footage in footages.values() if starts else ():
        footage.count_from(min(starts))
    return footages


def find_episodes(
    paths: Sequence[Path], options: ReadOptions = DEFAULTS, cameras: Iterable[str | None] = ()
) -> list[Episode]:
    """List the recordings at some paths, each with the log and the labels that `options` name for it.

    A LeRobot data set stands for its episodes, and a folder of recordings for each of them. A folder is one recording
    if its joint log lies beside it, or if a video in it is named after a station's `cameras` or by `options.image`.
    """
    paths = [local_path(Path(path)) for path in paths]
    named = [*listed_cameras(options.image), *filter(None, cameras)]
    has_logs = len(options.joints or ()) == len(paths)
    episodes = [episode for path in paths for episode in _episodes(path, options, named, has_logs)]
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


def _episodes(path: Path, options: ReadOptions, cameras: Sequence[str], has_log: bool = False) -> Iterator[Episode]:
    if kinds.is_lerobot(path):
        for index in DataSet.open(path).choose(options.episodes):
            yield Episode(episode_name(index), path, index)
        return
    if folders.holds_cameras(path, cameras, has_log):
        yield Episode(kinds.stem(path), path, is_camera_folder=True)
        return
    inner = folders.recordings_in(path, cameras)
    if not inner:
        yield Episode(kinds.stem(path), path)
    for entry in inner:
        yield from _episodes(entry, options, cameras)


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
