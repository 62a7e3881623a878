"""What Armsight makes of a video, a folder of pictures, a bag, a data set, or a folder of recordings."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from armsight.geometry.arm import Arm
from armsight.recordings import kinds
from armsight.recordings.camera_matching import for_each_camera
from armsight.recordings.episodes import Episode, find_episodes
from armsight.recordings.footage.base import Footage
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.lerobot.data_set import DataSet
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import Recording, load_camera, load_cameras
from armsight.recordings.ros.bag import open_bag
from armsight.values import Array, Progress
from armsight.workflows.inspection.camera import inspect_camera
from armsight.workflows.inspection.log import extent, inspect_log, logged, rows, tell_joints
from armsight.workflows.inspection.wording import Facts, Say, counted, table

_MOST_LISTED = 20


def inspect_recordings(
    path: Path, arm: Arm | None, options: ReadOptions, say: Say, progress: Progress
) -> tuple[Facts, Footage | None]:
    """Tell the frames, the joints and the camera of each recording at `path`, and give the first one's footage.

    A single recording is decoded to its end, which finds any damage. Of several, only the headers are read.
    """
    if kinds.is_bag(path) and not _tell_topics(path, say):
        return inspect_log(path, arm, options, say), None
    if kinds.is_lerobot(path) and not _tell_data_set(path, say):
        return inspect_log(path, arm, options, say, find_episodes([path], options)[0].index), None
    episodes = find_episodes([path], options)
    has_logs = any(map(_has_log, episodes))
    loaded = load_cameras(episodes, arm, options) if arm is not None and has_logs else {}
    cameras = {name: [recording.footage for recording in recordings] for name, recordings in loaded.items()}
    cameras = cameras or _open(episodes, options)
    name, footages = next(iter(cameras.items()))
    recordings = loaded.get(name, [])
    first = footages[0]
    about_cameras = _tell_cameras(cameras, say) if len(cameras) > 1 else {}
    if len(cameras) > 1:
        say(f"What follows is about {name}. --image chooses another camera.")
    elif recordings and recordings[0].reading and recordings[0].reading.image:
        say(f"The frames are those of {recordings[0].reading.image}.")
    facts: Facts = {"kind": "recording", "width": first.width, "height": first.height, **about_cameras}
    if len(footages) == 1:
        times = _decoded_times(first, progress)
        say(f"{first.name if episodes[0].index is not None else first.path} has {_frames(first, times)}.")
        facts["rows"] = _rows(times, arm, recordings[0] if recordings else None)
    else:
        _tell_several(footages, recordings, say)
        facts["rows"] = _rows_of_several(footages, arm, recordings)
    if arm is not None and recordings:
        facts |= _tell_logs(arm, episodes, recordings, say)
    elif _has_log(episodes[0]):
        inspect_log(episodes[0].log_path(), None, options, say, episodes[0].index)
    else:
        say(f"There is no joint log at {episodes[0].beside('.csv')}. Teach needs one, and watch does not.")
    own = (for_each_camera(options, list(cameras)) or {name: options})[name]
    camera = recordings[0].camera if recordings else load_camera(first, own)
    if camera is not None:
        facts["camera"] = inspect_camera(next(iter(own.camera_files), "Its CameraInfo"), camera, say)
    return facts, first


def _tell_topics(path: Path, say: Say) -> bool:
    """List a bag's topics, and tell whether any has pictures."""

    with open_bag(path) as bag:
        topics = bag.storage.topics
        say(f"{path} is a ROS bag with {counted(len(topics), 'topic')}.")
        cells = [(name, topic.kind, f"{topic.messages:,}") for name, topic in sorted(topics.items())]
        say(table(("topic", "type", "messages"), cells))
        return bool(bag.topics("Image", "CompressedImage"))


def _tell_data_set(path: Path, say: Say) -> bool:
    """List a data set's features, and tell whether any is a camera."""

    data_set = DataSet.open(path)
    cameras = data_set.cameras()
    version = data_set.info["codebase_version"]
    say(f"{path} is a LeRobot data set of version {version}, with {counted(len(data_set.episodes), 'episode')}.")
    cells = [(key, about["dtype"], about.get("shape", "")) for key, about in data_set.features.items()]
    say(table(("feature", "type", "shape"), cells))
    return bool(cameras)


def _has_log(episode: Episode) -> bool:
    if episode.joints is not None or episode.index is not None or episode.beside(".csv").exists():
        return True
    if not kinds.is_bag(episode.path):
        return False

    with open_bag(episode.path) as bag:
        return bool(bag.topics("JointState"))


def _open(episodes: Sequence[Episode], options: ReadOptions) -> dict[str, list[Footage]]:
    """Open each camera's footage. Without an arm, those that ride on it cannot be told."""
    cameras: dict[str, list[Footage]] = {}
    for episode in episodes:
        footages = episode.footages(options)
        for name, footage in footages.items():
            cameras.setdefault(name if len(footages) > 1 or episode.index is not None else "", []).append(footage)
    return cameras


def _tell_cameras(cameras: dict[str, list[Footage]], say: Say) -> Facts:
    about = {
        name: {
            "width": footages[0].width,
            "height": footages[0].height,
            "recordings": len(footages),
            "frames": sum(footage.count or 0 for footage in footages),
            "seconds": round(sum(footage.duration or 0 for footage in footages), 2),
        }
        for name, footages in cameras.items()
    }
    say(f"There are {len(cameras)} cameras.")
    columns = "recordings", "frames", "seconds"
    cells = [(name, f"{one['width']}x{one['height']}", *map(one.get, columns)) for name, one in about.items()]
    say(table(("camera", "size", *columns), cells))
    return {"cameras": about}


def _decoded_times(footage: Footage, progress: Progress) -> Array:
    times = []
    with closing(footage.frames()) as frames:
        for time, _ in frames:
            times.append(time)
            progress("Decoding", min(len(times) / footage.count, 1) if footage.count else 0)
    return np.array(times)


def _frames(footage: Footage, times: Array) -> str:
    size = f"{footage.width}x{footage.height} pixels"
    if footage.is_stills:
        return f"{counted(len(times), 'photograph')} of {size}, with no clock. --fps makes a video of them"
    if len(times) < 2:
        return f"{counted(len(times), 'frame')} of {size}"
    steps = np.diff(times)
    usual = np.median(steps)
    pause = ""
    if steps.max() > 2 * usual:
        pause = f". The longest step, at {times[steps.argmax()]:.2f} s, is {steps.max():.2f} s"
    return f"{counted(len(times), 'frame')} of {size} in {times[-1]:.2f} s, {1 / usual:.4g} a second{pause}"


def _tell_several(footages: Sequence[Footage], recordings: Sequence[Recording], say: Say) -> None:
    more = f" These are the first {_MOST_LISTED}." if len(footages) > _MOST_LISTED else ""
    say(f"There are {len(footages):,} recordings.{more} Inspect one alone to have all its frames decoded.")
    cells = [
        (
            footage.name,
            f"{footage.width}x{footage.height}",
            footage.count or "",
            "" if footage.is_stills or footage.duration is None else f"{footage.duration:.2f}",
            extent(recordings[index].log) if recordings and not footage.is_stills else "",
        )
        for index, footage in enumerate(footages[:_MOST_LISTED])
    ]
    say(table(("recording", "size", "frames", "seconds", "log" if recordings else ""), cells))


def _tell_logs(arm: Arm, episodes: Sequence[Episode], recordings: Sequence[Recording], say: Say) -> Facts:
    first = recordings[0]
    if len(recordings) == 1:
        timing = counted(len(first.log.joints), "row") if first.footage.is_stills else extent(first.log)
        say(f"Its joint log is in {episodes[0].log_path()}, and has {timing}.")
    else:
        say("Their joint logs are read together.")
    joints = np.concatenate([recording.log.joints for recording in recordings])
    facts = tell_joints(arm, joints, first.reading or LogReading(), first.conventions, say)
    labels = [movement.predicate for recording in recordings for movement in recording.labels or ()]
    if labels:
        say(f"The labels give {counted(len(labels), 'movement')}: {', '.join(dict.fromkeys(labels))}.")
    return facts


def _rows(times: Array, arm: Arm | None, recording: Recording | None) -> Iterator[Facts]:
    names = arm.joint_names if arm else ()
    if recording is None:
        return rows(times, names, np.full((len(times), len(names)), np.nan))
    return rows(times, names, logged(recording.log.at(times), recording.unlogged))


def _rows_of_several(footages: Sequence[Footage], arm: Arm | None, recordings: Sequence[Recording]) -> Iterator[Facts]:
    for index, footage in enumerate(footages):
        for row in _rows(footage.times(), arm, recordings[index] if recordings else None):
            yield {"recording": footage.name, **row}
