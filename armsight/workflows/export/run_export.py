"""Export a run as standard ROS 2 messages in an MCAP file, for Foxglove, Rerun and `ros2 bag`."""

import heapq
import logging
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace as changed
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from armsight.agent.run_reader import Run
from armsight.errors import ArmsightError, option
from armsight.geometry.camera import Camera
from armsight.recordings.footage import open_footage
from armsight.recordings.footage.base import Footage
from armsight.recordings.kinds import require_formats_extra
from armsight.recordings.options import ReadOptions
from armsight.ros.diagnostics import diagnose, movement_status
from armsight.ros.markers import arm_markers
from armsight.ros.messages import RosMessages, camera_frame, ros_name
from armsight.service.messages.images import encode_jpeg
from armsight.storage import check_output
from armsight.values import PathLike, Progress, no_progress

_ROUNDING_S = 1e-3
_Entry = tuple[float, str, Any]
"""A time, a topic and a message."""


def export(
    run: Run | PathLike,
    out: PathLike,
    *,
    video: PathLike | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
) -> Path:
    """Write a run's video, joints, transforms, predicates and faults as standard ROS 2 messages in an MCAP file.

    It is meant for Foxglove, Rerun and `ros2 bag`. It needs the `formats` extra, but no ROS. Its times count from the
    first frame, unless the recording is a bag, whose own clock is kept. docs/exports.md lists the topics.

    Args:
        run: The run, or its folder.
        out: The file to write, which ends in `.mcap`.
        video: The recording, if it is no longer where the run says. If it is not found, the file has no pictures.
        replace: Replace a file that is already there.
        progress: Is told the share of the work that is done.

    Returns:
        The file.

    Raises:
        OutputExistsError: The file exists, and `replace` is not set.
        ArmsightError: The run or its recording cannot be read, or `out` is no MCAP file's name.
    """
    run = run if isinstance(run, Run) else Run(run)
    out = Path(out)
    if out.suffix.lower() != ".mcap":
        raise ArmsightError(f"A run is exported as MCAP, so {option('out')} must end in .mcap, which {out} does not.")
    require_formats_extra("mcap", out)
    require_formats_extra("rosbags", out)
    from armsight.workflows.export.mcap_file import new_mcap

    source = Path(video) if video else run.find_source()
    check_output(out, replace, [source])
    cameras = _open_cameras(run, source)
    origin = max(0.0, min((footage.clock_start or 0.0 for footage in cameras.values()), default=0.0))
    with new_mcap(out) as file, ExitStack() as stack:
        messages = RosMessages(file.make, run.scene)
        file.write("/tf_static", origin, messages.camera_transforms(origin), is_latched=True)
        file.write("/armsight/arm", origin, arm_markers(messages, run.scene.arm), is_latched=True)
        streams = [_frames(run, messages, origin), _movements(run, messages, origin)]
        for name, footage in cameras.items():
            start = footage.clock_start or origin
            pictures = _pictures(footage, name, run.scene.cameras[name], messages, start, origin + run.times[-1])
            streams.append(stack.enter_context(closing(pictures)))
        for time, topic, message in heapq.merge(*streams, key=itemgetter(0)):
            file.write(topic, time, message)
            progress("Exporting", min((time - origin) / (run.times[-1] or 1), 1))
    return out


def _open_cameras(run: Run, source: Path | None) -> dict[str, Footage]:
    header = run.header
    if source is None:
        logging.getLogger(__name__).warning(
            f"note: The recording is no longer at {header.source}, so the file has no pictures. "
            f"Name its new place with {option('video')}."
        )
        return {}
    images = header.images or {next(iter(run.scene.cameras)): header.image}
    options = ReadOptions(episodes=header.episodes, fps=header.fps)
    return {name: open_footage(source, changed(options, image=image)) for name, image in images.items()}


def _frames(run: Run, messages: RosMessages, origin: float) -> Iterator[_Entry]:
    """Yield each frame's joints, transforms, predicate and diagnostics."""
    arm = run.scene.arm
    for index, predicate in enumerate(run.table()["predicate"].to_pylist()):
        seen = changed(run.interpretation(index), predicate=predicate)
        time = origin + seen.time
        if seen.posture is not None:
            joints = seen.posture.joints
            yield time, "/armsight/joint_states", messages.joint_state(time, joints)
            yield time, "/tf", messages.seen_transforms(time, arm.tool_pose(joints), arm.link_poses(joints))
        if seen.encoders is not None:
            yield time, "/armsight/encoders", messages.joint_state(time, seen.encoders)
        yield time, "/armsight/predicate", messages.text(predicate)
        begun = [fault for fault in run.faults if fault.start <= seen.time + _ROUNDING_S]
        faults = [fault for fault in begun if fault.end is None or seen.time <= fault.end + _ROUNDING_S]
        yield time, "/diagnostics", messages.diagnostics(time, diagnose(seen, faults))


def _movements(run: Run, messages: RosMessages, origin: float) -> Iterator[_Entry]:
    """Yield each movement at its start."""
    for movement in run.movements:
        start = origin + movement.start
        end = None if movement.end is None else origin + movement.end
        status = movement_status(changed(movement, start=start, end=end))
        yield start, "/armsight/movements", messages.diagnostics(start, [status])


def _pictures(
    footage: Footage, name: str, camera: Camera, messages: RosMessages, start: float, end: float
) -> Generator[_Entry, None, None]:
    """Yield one camera's frames as JPEG, each with the lens. The first is at the time `start`."""
    lens = camera.resized(footage.width, footage.height)
    topic = f"/armsight/{ros_name(name)}"
    with closing(footage.frames()) as frames:
        for offset, image in frames:
            time = start + offset
            if time > end + _ROUNDING_S:
                return
            header = messages.header(time, camera_frame(name))
            data = np.frombuffer(encode_jpeg(image), np.uint8)
            picture = messages.make("sensor_msgs/CompressedImage", header=header, format="jpeg", data=data)
            yield time, f"{topic}/camera_info", messages.camera_info(time, name, lens)
            yield time, f"{topic}/image/compressed", picture
