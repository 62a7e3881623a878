"""Watch many recordings: a run folder for each, and one summary."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Unpack

from armsight.agent.run_format import is_complete_run
from armsight.agent.run_reader import Run
from armsight.agent.station import MODELS, Station
from armsight.errors import ArmsightError, option
from armsight.recordings.episodes import Episode, find_episodes
from armsight.recordings.joint_log.mapping import read_mapping
from armsight.recordings.options import ReadOptions
from armsight.values import PathLike, Progress, no_progress
from armsight.workflows.arguments import Paths, RecordingOptions, as_path, as_paths, read_options
from armsight.workflows.batch import resume
from armsight.workflows.batch.summary import Batch, Outcome, outcome_of, write_summary
from armsight.workflows.batch.workers import Crash, run_jobs, usable_cores
from armsight.workflows.watch import OpenedEpisode, write_run


def watch_many(
    recordings: Paths,
    *,
    station: PathLike,
    out: PathLike,
    check_joints: bool = False,
    stills: bool = False,
    video: bool = False,
    replace: bool = False,
    workers: int | None = None,
    progress: Progress = no_progress,
    **options: Unpack[RecordingOptions],
) -> Batch:
    """Watch many recordings in parallel, each as `watch` does. A second call goes on where the first stopped.

    Args:
        recordings: Videos, folders of pictures, ROS bags, LeRobot data sets, or folders of any of these.
        station: The folder of the station that was taught for this arm and camera.
        out: The folder to make. It gets a run folder for each recording, and summary.csv.
        check_joints: Whether to check each recording's own joint log. Logs that `joints` names are always checked.
        stills: Whether to take each picture alone, which gives postures but no movements.
        video: Whether to write annotated.mp4 into each run.
        replace: Whether to watch again the recordings that have a run in `out`.
        workers: How many recordings are watched at once, each in its own process. The default is one for each core.
        progress: Is told the stage's name, and the share of it that is done.
        **options: How the recordings and their logs are read: see `RecordingOptions`.

    Returns:
        What became of each recording. One that fails raises no error and stops no other: see `Batch.failures`.

    Raises:
        ArmsightError: The station or the mapping file cannot be read, or `out` holds something else.
    """
    if workers is not None and workers < 1:
        raise ArmsightError(f"{option('workers')} is {workers}. Give 1 or more.")
    station = as_path(station)
    out = as_path(out)
    reading = read_options(options, RecordingOptions)
    episodes = find_episodes(as_paths(recordings), reading)
    Station.open(station)  # What would fail every episode is said once, and at once.
    read_mapping(reading.mapping)
    resume.claim_batch_folder(out)
    job = _WatchJob(
        station_folder=station,
        station_digest=hashlib.sha256((station / MODELS).read_bytes()).hexdigest(),
        out=out,
        options=reading,
        check_joints=check_joints,
        stills=stills,
        video=video,
        replace=replace,
    )
    batch = Batch(out, _run_all(job, episodes, workers or usable_cores(), progress))
    write_summary(batch)
    return batch


@dataclass(kw_only=True)
class _WatchJob:
    """What a worker process does with each episode."""

    station_folder: Path
    station_digest: str
    out: Path
    options: ReadOptions
    check_joints: bool
    stills: bool
    video: bool
    replace: bool

    @cached_property
    def _station(self) -> Station:
        return Station.open(self.station_folder)

    def __call__(self, episode: Episode, report_share: Callable[[float], None]) -> Outcome:
        try:
            return self._watch(episode, report_share)
        except ArmsightError as error:
            return _failure(episode, str(error))
        except Exception as error:  # Whatever one episode does, the rest go on.
            return _failure(episode, f"{type(error).__name__}: {error}")

    def _watch(self, episode: Episode, report_share: Callable[[float], None]) -> Outcome:
        folder = self.out / episode.name
        opened = OpenedEpisode.of(episode, self._station, self.options, self.check_joints)
        digest = resume.input_digest(opened, self.station_digest, self.stills, self.video)
        if not self.replace and is_complete_run(folder):
            resume.check_receipt(folder, digest)
            return outcome_of(Run(folder), "kept")
        run = write_run(
            opened,
            self._station,
            folder,
            stills=self.stills,
            video=self.video,
            replace=self.replace,
            progress=lambda _, share: report_share(share),
        )
        resume.write_receipt(folder, digest)
        return outcome_of(run, "watched")


def _run_all(job: _WatchJob, episodes: Sequence[Episode], workers: int, progress: Progress) -> tuple[Outcome, ...]:
    stage = f"Watching {len(episodes)} recordings"
    progress(stage, 0.0)
    outcomes: dict[int, Outcome] = {}
    shares_of_running: dict[int, float] = {}
    with closing(run_jobs(job, episodes, workers)) as reports:
        for index, report in reports:
            if isinstance(report, float):
                shares_of_running[index] = report
            else:
                shares_of_running.pop(index, None)
                outcomes[index] = _crashed(episodes[index], report) if isinstance(report, Crash) else report
            progress(stage, (len(outcomes) + sum(shares_of_running.values())) / len(episodes))
    return tuple(outcomes[index] for index in range(len(episodes)))


def _crashed(episode: Episode, crash: Crash) -> Outcome:
    remedy = f"If memory ran out, run again with fewer {option('workers')}."
    return _failure(episode, f"Its process died with status {crash.exit_code}. {remedy}")


def _failure(episode: Episode, error: str) -> Outcome:
    return Outcome(recording=episode.name, result="failed", error=error)
