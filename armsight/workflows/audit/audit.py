"""Audit a data set from a user's files. The stages are in `auditor.py`."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np

from armsight.agent.audit_format import FORMAT_VERSION, WORK
from armsight.agent.audit_reader import Audit
from armsight.agent.station import Station
from armsight.errors import ArmsightError, ChoiceError, option
from armsight.geometry.arm import Arm
from armsight.geometry.named_arms import is_arm_name, named_description
from armsight.recordings import kinds
from armsight.recordings.episodes import Episode, find_episodes
from armsight.recordings.lerobot.data_set import DataSet
from armsight.recordings.lerobot.hub import hub_name
from armsight.recordings.options import ReadOptions
from armsight.storage import check_vacant
from armsight.values import PathLike, Progress, no_progress
from armsight.workflows.arguments import CameraOptions, Paths, as_path, as_paths, check_effort, read_options
from armsight.workflows.batch.workers import check_worker_count, open_workers
from armsight.workflows.export.corrected_copy import RECORD, CorrectedEpisode, check_apart, write_corrected_copy

if TYPE_CHECKING:
    from armsight.workflows.audit.auditor import Auditor


def audit(
    data_set: Paths,
    *,
    out: PathLike,
    robot: PathLike | None = None,
    station: PathLike | None = None,
    corrected: PathLike | None = None,
    robot_args: Mapping[str, str] | None = None,
    tool: str | None = None,
    gripper: str | None = None,
    up: Sequence[float] = (0, 0, 1),
    weights: PathLike | None = None,
    effort: float = 1.0,
    workers: int | None = None,
    scheduler: str | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
    **options: Unpack[CameraOptions],
) -> Audit:
    """Check each episode's joint log against its video, and write a report. A second call goes on where one stopped.

    Args:
        data_set: A LeRobot data set, `hf://OWNER/NAME`, or videos or bags with their logs, or a folder of those.
        out: The folder to make.
        robot: The arm's URDF or xacro file, or a name such as `so101`. By default it is the data set's `robot_type`.
        station: A station to watch with. By default one is taught for each placement of the cameras.
        corrected: A folder for a corrected copy of a LeRobot data set, without its faulty episodes.
        robot_args: The arguments of a xacro file, such as `{"ur_type": "ur5e"}`.
        tool: The name of the tool's link. By default it is deduced.
        gripper: The name of the fingers' joint. By default it is deduced.
        up: Which way is up in the base frame: (0, 0, -1) for an arm on a ceiling.
        weights: As for `teach`.
        effort: As for `teach`.
        workers: How many processes work at once. The default is one for each core.
        scheduler: The address of a Dask scheduler, whose workers then do the work. They must see the same files.
        replace: Whether to do again what `out` has already, and to replace another data set's audit or copy.
        progress: Is told each stage's name, and the share of it that is done.
        **options: How the recordings, their logs and the camera file are read: see `CameraOptions`.

    Returns:
        The audit. A faulty episode raises no error, nor does one that cannot be read: see `Audit.episodes`.

    Raises:
        OutputExistsError: `out` holds the audit of another data set, or `corrected` holds a copy.
        ChoiceError: The arm is not known by that name, or the recordings have several joint topics.
        ArmsightError: The data set, the arm or the station cannot be read.
    """
    check_worker_count(workers)
    check_effort(effort)
    paths = as_paths(data_set)
    folder = as_path(out).absolute()
    reading = _absolute(read_options(options, CameraOptions))
    given = None if station is None else Station.open(as_path(station))
    episodes = find_episodes(paths, reading, given.camera_keys if given else ())
    episodes = [changed(episode, path=episode.path.absolute()) for episode in episodes]
    lerobot = _only_data_set(episodes)
    copy = None if corrected is None else as_path(corrected)
    _check_outputs(episodes, lerobot, folder, copy, replace)
    if given is not None:
        arm = given.arm
    else:
        description = _robot(robot, lerobot)
        from armsight.geometry.urdf import load_arm

        arm = load_arm(description, tool, gripper, up=up, arguments=robot_args)

    # These take seconds to import. Bad input is refused before that.
    from armsight.workflows.audit.auditor import Auditor
    from armsight.workflows.audit.results import claim_audit_folder, write_results
    from armsight.workflows.audit.setting import AuditSetting, find_cameras

    taught = given.reading if given else None
    cameras, riding = find_cameras(episodes, arm, reading, taught)
    weights = None if weights is None else str(Path(weights).absolute() if Path(weights).exists() else weights)
    setting = AuditSetting(
        out=folder,
        options=reading,
        digest=_digest(arm, reading, weights, effort),
        cameras=cameras,
        riding=riding,
        has_numbers=lerobot is not None,
    )
    sources = [f"hf://{hub_name(path)}" if hub_name(path) else str(path.resolve()) for path in paths]
    with (
        claim_audit_folder(folder, sources, replace),
        open_workers(folder / WORK, workers, scheduler) as pool,
        closing(Auditor(setting, arm, episodes, pool, progress)) as auditor,
    ):
        auditor.group(taught)
        if station is None:
            auditor.teach(weights, effort)
        else:
            auditor.use_station(as_path(station).absolute())
        auditor.watch_and_judge()
        auditor.calibrate_the_rest()
        records = auditor.conclude()
        placements = [cohort.about for cohort in auditor.cohorts]
        name = hub_name(paths[0]) or (paths[0].resolve() if len(paths) == 1 else paths[0].resolve().parent).name
        about = {"sources": sources, "data_set": name, "arm": arm.name, "cameras": cameras}
        write_results(folder, records, auditor.findings, placements, setting.has_numbers, **about)
    result = Audit(as_path(out))
    if copy is not None and lerobot is not None:
        kept = _corrected_episodes(result, auditor, arm)
        feature = reading.joint_topic
        write_corrected_copy(lerobot, copy, kept, arm=arm, feature=feature, replace=replace, progress=progress)
    return result


def _absolute(options: ReadOptions) -> ReadOptions:
    """Make the options' paths mean the same to a worker with another working folder."""

    def absolute(value: object) -> object:
        if isinstance(value, list | tuple):
            return type(value)(map(absolute, value))
        if isinstance(value, dict):
            return {name: absolute(item) for name, item in value.items()}
        return value.absolute() if isinstance(value, Path) else value

    return ReadOptions(**{name: absolute(value) for name, value in vars(options).items()})  # type: ignore[arg-type]


def _only_data_set(episodes: Sequence[Episode]) -> Path | None:
    """Give the LeRobot data set that all episodes are from, if there is one."""
    is_one = all(episode.index is not None and episode.path == episodes[0].path for episode in episodes)
    return episodes[0].path if is_one else None


def _check_outputs(
    episodes: Sequence[Episode], lerobot: Path | None, out: Path, copy: Path | None, replace: bool
) -> None:
    for path in {episode.path for episode in episodes}:
        if kinds.is_lerobot(path) and out.resolve().is_relative_to(path.resolve()):
            raise ArmsightError(f"{out} lies in the data set, which is never changed. Choose another {option('out')}.")
    if copy is None:
        return
    if lerobot is None:
        raise ArmsightError(f"{option('corrected')} copies one LeRobot data set, but this is none. Leave it out.")
    if out.resolve().is_relative_to(copy.resolve()):
        raise ArmsightError(f"{option('corrected')} would hold the audit itself. Give it a folder of its own.")
    check_apart(lerobot, copy)
    check_vacant(copy, RECORD, replace)


def _robot(robot: PathLike | None, lerobot: Path | None) -> Path:
    if robot is not None:
        return as_path(robot)
    name = DataSet.open(lerobot).info.get("robot_type") if lerobot else None
    remedy = f"Give {option('robot')} the arm's URDF file, or a name such as so101."
    if not isinstance(name, str) or not is_arm_name(Path(name)):
        raise ArmsightError(f"The recordings do not say which arm they show. {remedy}")
    try:
        named_description(name)
    except ChoiceError as error:
        message = f"The data set's robot_type is {name!r}, which names no one arm that is known. {remedy}"
        raise ChoiceError(message, error.keyword, error.choices) from error
    return Path(name)


def _digest(arm: Arm, options: ReadOptions, weights: str | None, effort: float) -> str:
    """Hash all that a result depends on besides its episode. A file counts by its content."""

    def content(value: object) -> str:
        if isinstance(value, Path):
            return hashlib.sha256(value.read_bytes()).hexdigest() if value.is_file() else str(value)
        return hashlib.sha256(np.asarray(value).tobytes()).hexdigest()

    facts = [FORMAT_VERSION, arm.to_dict(), vars(changed(options, episodes=None, joints=None)), weights, effort]
    return hashlib.sha256(json.dumps(facts, default=content).encode()).hexdigest()


def _corrected_episodes(result: Audit, auditor: "Auditor", arm: Arm) -> Iterator[CorrectedEpisode]:
    """Give the episodes that are not faulty, and those whose only fault is a constant delay, which is mended."""
    for record in result.episodes():
        if any(finding.nature not in ("late", "early") for finding in record.findings):
            continue
        correction = auditor.correction_of(record)
        if correction is None:
            raise ArmsightError(f"There is no corrected copy, since no episode could be checked. See {result.report}.")
        reading, usual_delay = correction
        run = result.run(record) if record.movements else None
        yield CorrectedEpisode(
            index=int(record.episode),
            reading=reading,
            delay_s=usual_delay if record.delay_s is None or not record.findings else record.delay_s,
            times=np.zeros(1) if run is None else run.times,
            seen=np.full((1, len(arm.joints)), np.nan) if run is None else run.frames["joints"].astype(float),
            movements=record.movements,
        )
