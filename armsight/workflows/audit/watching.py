"""Watch one episode for an audit, and keep beside its run what the checks need: its log, and its pictures' traces."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from armsight.agent.audit_format import RUNS, WORK
from armsight.agent.run_format import is_complete_run
from armsight.agent.run_reader import Run
from armsight.agent.station import Station
from armsight.errors import ArmsightError
from armsight.geometry.joint_series import JointSeries
from armsight.recordings.camera_names import camera_name
from armsight.recordings.episodes import Episode
from armsight.recordings.footage.base import Footage
from armsight.recordings.recording import load_log
from armsight.storage import pack, unpack, write_atomically
from armsight.values import Array, Progress
from armsight.workflows.audit.checks.pairing import Pairing
from armsight.workflows.audit.pictures import PictureTrace, SampledFootage
from armsight.workflows.audit.setting import AuditSetting
from armsight.workflows.batch.resume import open_station, station_digest
from armsight.workflows.watch import OpenedEpisode, write_run

_FORMAT_VERSION = 1
_STORED_KIND = "episode's notes"


@dataclass(frozen=True)
class StationFile:
    """A station as jobs name it. Each worker opens it once."""

    folder: Path
    digest: str

    @classmethod
    def at(cls, folder: Path) -> Self:
        """Name the station that is in this folder now."""
        return cls(folder, station_digest(folder))

    def open(self) -> Station:
        """Open it."""
        return open_station(self.folder, self.digest)


@dataclass(frozen=True, eq=False, kw_only=True)
class WatchNotes:
    """What was noted while an episode was watched."""

    made_from: str
    """The digests of the episode and the station."""
    frame_times: Array
    """Of all frames of the first camera, also those that were not watched."""
    traces: dict[str, PictureTrace]
    """By the camera's name in the episode. Those that were watched come first."""
    watched: dict[str, str]
    """The station's name for each of those."""
    log: JointSeries | None
    log_error: str

    def save(self, out: Path, name: str) -> None:
        """Write them into the audit's folder."""
        content = vars(self) | {"log": self.log and [self.log.times, self.log.joints]}
        write_atomically(_notes_file(out, name), pack(_STORED_KIND, _FORMAT_VERSION, content))

    @classmethod
    def load(cls, out: Path, name: str) -> Self:
        """Read them from the audit's folder."""
        path = _notes_file(out, name)
        stored = unpack(path.read_bytes(), _STORED_KIND, _FORMAT_VERSION, path)
        stored["traces"] = {camera: PictureTrace(*trace) for camera, trace in stored["traces"].items()}
        stored["log"] = stored["log"] and JointSeries(*stored["log"])
        return cls(**stored)

    def pairing(self, run: Run, station: Station) -> Pairing:
        """Set the log beside the run's postures. Without a log, nothing is known of any joint."""
        seen = run.frames["joints"].astype(float)
        posed = {camera.name: camera.camera for camera in station.cameras}
        return Pairing(
            arm=station.arm,
            cameras=[posed[name] for name in self.watched.values()],
            times=run.times,
            seen=seen,
            stds=run.frames["deviations"].astype(float),
            log=self.log or JointSeries(run.times, np.full_like(seen, np.nan)),
        )


def watch_episode(setting: AuditSetting, job: tuple[Episode, str, StationFile], progress: Progress) -> None:
    """Write the run and the notes of an episode, given with its digest, unless an earlier audit has."""
    episode, digest, station_file = job
    folder = setting.out / RUNS / episode.name
    made_from = digest + station_file.digest
    with suppress(OSError, ArmsightError):
        if WatchNotes.load(setting.out, episode.name).made_from == made_from and is_complete_run(folder):
            return
    _notes_file(setting.out, episode.name).unlink(missing_ok=True)

    station = station_file.open()
    opened = OpenedEpisode.of(episode, station, setting.options, check_joints=False)
    log = None
    log_error = ""
    try:
        footages = opened.footages.values()
        log = load_log(episode, footages, station.arm, opened.options, strict=False, reading=station.reading)
    except ArmsightError as error:
        log_error = str(error)
    sampled = {name: SampledFootage(footage) for name, footage in opened.footages.items()}
    opened = replace(opened, footages=sampled, log=log)
    write_run(opened, station, folder, stills=False, video=False, smooth=True, replace=True, progress=progress)

    everything = episode.footages(setting.options)
    watched = {_own_name(name, opened, everything): name for name in sampled}
    traces = {own: sampled[name].trace() for own, name in watched.items()}
    traces |= {own: SampledFootage(footage).trace() for own, footage in everything.items() if own not in watched}
    notes = WatchNotes(
        made_from=made_from,
        frame_times=next(iter(sampled.values())).all_times,
        traces=traces,
        watched=watched,
        log=log.series if log else None,
        log_error=log_error,
    )
    notes.save(setting.out, episode.name)


def _own_name(name: str, opened: OpenedEpisode, everything: dict[str, Footage]) -> str:
    """Find what an episode calls one of a station's cameras. A station of one camera has no name for it."""
    if len(everything) == 1:
        return next(iter(everything))
    return camera_name((opened.images or {}).get(name) or opened.options.image or name)


def _notes_file(out: Path, name: str) -> Path:
    return out / WORK / f"{name}.npz"
