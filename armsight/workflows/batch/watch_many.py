"""Watch many recordings: a run folder for each, and one summary."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from armsight.agent.run_format import is_complete_run
from armsight.agent.run_reader import Run
from armsight.agent.station import Station
from armsight.recordings.episodes import Episode, find_episodes
from armsight.recordings.joint_log.mapping import read_mapping
from armsight.recordings.options import ReadOptions
from armsight.values import PathLike, Progress, no_progress
from armsight.workflows.arguments import Paths, RecordingOptions, as_path, as_paths, read_options
from armsight.workflows.batch import resume
from armsight.workflows.batch.summary import Batch, Outcome, outcome_of, write_summary
from armsight.workflows.batch.workers import Failure, check_worker_count, open_workers
from armsight.workflows.watch import OpenedEpisode, write_run


def watch_many(
    recordings: Paths,
    *,
    station: PathLike,
    out: PathLike,
    check_joints: bool = False,
    stills: bool = False,
    video: bool = False,
    forecast: float | None = None,
    smooth: bool = False,
    replace: bool = False,
    workers: int | None = None,
    progress: Progress = no_progress,
    **options: Unpack[RecordingOptions],
) -> Batch:
    """Watch many recordings in parallel, each as `watch` does. A second call goes on where the first stopped.

    Args:
        recordings: Whatever `watch` takes, whole LeRobot data sets, or folders of any of these.
        station: The folder of the station that was taught for this arm and these cameras.
        out: The folder to make. It gets a run folder for each recording, and summary.csv.
        check_joints: Whether to check each recording's own joint log. Logs that `joints` names are always checked.
        stills: Whether to take each picture alone, which gives postures but no movements.
        video: Whether to write annotated.mp4 into each run.
        forecast: How many seconds ahead each frame forecasts the posture, at most 1.
        smooth: Whether each posture and each movement may use the frames after it too.
        replace: Whether to watch again the recordings that have a run in `out`.
        workers: How many recordings are watched at once, each in its own process. The default is one for each core.
        progress: Is told the stage's name, and the share of it that is done.
        **options: How the recordings and their logs are read: see `RecordingOptions`.

    Returns:
        What became of each recording. One that fails raises no error and stops no other: see `Batch.failures`.

    Raises:
        ArmsightError: The station or the mapping file cannot be read, or `out` holds something else.
    """
    check_worker_count(workers)
    station = as_path(station)
    out = as_path(out)
    reading = read_options(options, RecordingOptions)
    opened = Station.open(station)
    episodes = find_episodes(as_paths(recordings), reading, opened.camera_keys)
    opened.agent(stills, forecast=forecast)  # What would fail every episode is said once, and at once.
    read_mapping(reading.mapping)
    resume.claim_batch_folder(out)
    job = _WatchJob(
        station_folder=station,
        station_digest=resume.station_digest(station),
        out=out,
        options=reading,
        check_joints=check_joints,
        stills=stills,
        video=video,
        forecast=forecast,
        smooth=smooth,
        replace=replace,
    )
    stage = f"Watching {len(episodes)} recordings"
    progress(stage, 0.0)
    with open_workers(out, workers) as pool:
        results = list(pool.map(job, episodes, len(episodes), stage, progress))
    batch = Batch(out, tuple(map(_outcome, episodes, results)))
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
    forecast: float | None
    smooth: bool
    replace: bool

    def __call__(self, episode: Episode, progress: Progress) -> Outcome:
        station = resume.open_station(self.station_folder, self.station_digest)
        folder = self.out / episode.name
        opened = OpenedEpisode.of(episode, station, self.options, self.check_joints)
        extras = {"forecast": self.forecast, "smooth": self.smooth}
        digest = resume.input_digest(opened, self.station_digest, self.stills, self.video, **extras)
        if not self.replace and is_complete_run(folder):
            resume.check_receipt(folder, digest)
            return outcome_of(Run(folder), "kept")
        resume.note_intent(folder, digest)
        run = write_run(
            opened,
            station,
            folder,
            stills=self.stills,
            video=self.video,
            forecast=self.forecast,
            smooth=self.smooth,
            replace=self.replace,
            progress=progress,
        )
        resume.write_receipt(folder, digest)
        return outcome_of(run, "watched")


def _outcome(episode: Episode, result: Outcome | Failure) -> Outcome:
    if isinstance(result, Failure):
        return Outcome(recording=episode.name, result="failed", error=result.message)
    return result
