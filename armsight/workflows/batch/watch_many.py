"""Watch many recordings at once: a run folder for each, and one summary."""

import csv
import hashlib
import io
import json
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, astuple, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from armsight.agent import run_format
from armsight.agent.run_reader import Run
from armsight.agent.station import MODELS, Station
from armsight.errors import ArmsightError, option
from armsight.recordings.episodes import Episode
from armsight.recordings.footage import Footage
from armsight.recordings.joint_log import JointLog
from armsight.recordings.mapping import read_mapping
from armsight.recordings.options import DEFAULTS, ReadOptions
from armsight.recordings.recording import load_log
from armsight.recordings.tables import as_text
from armsight.storage import check_vacant, write_atomically, write_into
from armsight.values import Progress, no_progress
from armsight.workflows.batch.workers import Crash, run_jobs, usable_cores
from armsight.workflows.watch import watch

FORMAT_VERSION = 1
MARKER = "batch.json"
SUMMARY = "summary.csv"
RECEIPT = "receipt.json"
"""In a run folder: what the run was made from, and its row of the summary."""


@dataclass(frozen=True)
class Outcome:
    """A row of the summary. `kept` is a run that an earlier call made from the same input."""

    recording: str
    result: Literal["watched", "kept", "failed"]
    frames: int | None = None
    tracked: int | None = None
    movements: int | None = None
    faults: int | None = None
    """Those that call for action. None if no log was compared and the camera has not moved."""
    error: str = ""
    checked_share: float | None = None
    """That of the run: 0 faults mean little where this is low."""


def watch_many(
    episodes: Sequence[Episode],
    station: Path,
    out: Path,
    options: ReadOptions = DEFAULTS,
    *,
    check_joints: bool = False,
    stills: bool = False,
    replace: bool = False,
    video: bool = False,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> list[Outcome]:
    """Watch each episode into `out/NAME`, and write `out/summary.csv`. Calling it again goes on where it stopped.

    An episode's joint log is compared if the user named one, or with `check_joints` its own.
    """
    Station.open(station)  # What would fail every episode is said once, and at once.
    read_mapping(options.mapping)
    _claim(out)
    digest = hashlib.sha256((station / MODELS).read_bytes()).hexdigest()
    work = _Watcher(station, digest, out, options, check_joints, stills, replace, video)
    outcomes: dict[int, Outcome] = {}
    shares: dict[int, float] = {}
    progress(stage := f"Watching {len(episodes)} recordings", 0.0)
    with closing(run_jobs(work, episodes, workers or usable_cores())) as reports:
        for index, news in reports:
            if isinstance(news, float):
                shares[index] = news
            else:
                shares.pop(index, None)
                outcomes[index] = _crashed(episodes[index], news) if isinstance(news, Crash) else news
            progress(stage, (len(outcomes) + sum(shares.values())) / len(episodes))
    ordered = [outcomes[index] for index in range(len(episodes))]
    _write_summary(out, ordered)
    return ordered


def summary_table(outcomes: Sequence[Outcome]) -> str:
    """The summary for a terminal, with a total and then each failure's message."""
    counted = ("frames", "tracked", "movements", "faults")
    totals = {name: [count for row in outcomes if (count := getattr(row, name)) is not None] for name in counted}
    frames, seen, movements, faults = (sum(counts) if counts else None for counts in totals.values())
    total = Outcome("total", "watched", frames, seen, movements, faults)
    failures = [outcome for outcome in outcomes if outcome.result == "failed"]
    rows: list[tuple[str, ...]] = [("recording", "result", *counted)]
    for row in (*outcomes, total):
        result = f"{len(outcomes) - len(failures)} of {len(outcomes)}" if row is total else row.result
        tracked = f"{(row.tracked or 0) / row.frames:.1%}" if row.frames else None
        cells = row.recording, result, row.frames, tracked, row.movements, row.faults
        rows.append(tuple("-" if cell is None else str(cell) for cell in cells))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(f"{cell:{'<' if i < 2 else '>'}{widths[i]}}" for i, cell in enumerate(row)) for row in rows]
    return "\n".join([*lines, *(f"{outcome.recording}: {outcome.error}" for outcome in failures)])


@dataclass
class _Watcher:
    """What a worker does with each episode."""

    station_path: Path
    station_digest: str
    out: Path
    options: ReadOptions
    check_joints: bool
    stills: bool
    replace: bool
    video: bool

    @cached_property
    def station(self) -> Station:
        return Station.open(self.station_path)

    def __call__(self, episode: Episode, tell: Callable[[float], None]) -> Outcome:
        try:
            outcome = self._watch(episode, tell)
            return replace(outcome, checked_share=round(Run(self.out / episode.name).checked_share, 3))
        except Exception as error:  # Whatever one episode does, the rest go on.
            cause = str(error) if isinstance(error, ArmsightError) else f"{type(error).__name__}: {error}"
            return Outcome(episode.name, "failed", error=cause)

    def _watch(self, episode: Episode, tell: Callable[[float], None]) -> Outcome:
        run = self.out / episode.name
        options = episode.with_camera(self.options, self.station.reading.image)
        footage = episode.footage(options)
        log = None
        if self.check_joints or episode.joints:
            log = load_log(episode, footage, self.station.arm, self.options, strict=False, reading=self.station.reading)
        made_from = self._digest(footage, log)
        if not self.replace and run_format.is_complete_run(run):
            return _kept(run, made_from)
        summary = watch(
            footage,
            self.station,
            run,
            log=log,
            stills=self.stills,
            replace=self.replace,
            video=self.video,
            options=replace(options, episodes=None if episode.index is None else str(episode.index)),
            progress=lambda _, share: tell(share),
        )
        faults = len(summary.alarms) if log is not None or summary.alarms else None
        outcome = Outcome(episode.name, "watched", summary.frames, summary.tracked, len(summary.movements), faults)
        write_into(run, RECEIPT, json.dumps({"made_from": made_from, "outcome": asdict(outcome)}) + "\n")
        return outcome

    def _digest(self, footage: Footage, log: JointLog | None) -> str:
        """Of content, not of paths or dates, so that a data set may be moved or grow between calls."""
        facts = self.station_digest, self.stills, self.video, footage.count, footage.duration, footage.is_stills
        digest = hashlib.sha256(repr(facts).encode())
        for start in (0.0, (footage.duration or 0.0) / 2):
            with closing(footage.frames(start)) as frames:
                digest.update(next((frame.image.tobytes() for frame in frames), b""))
        if log is not None:
            digest.update(np.column_stack([np.asarray(log.times), log.joints]).tobytes())
        return digest.hexdigest()


def _kept(run: Path, made_from: str) -> Outcome:
    try:
        receipt = json.loads((run / RECEIPT).read_bytes())
        if receipt["made_from"] == made_from:
            return replace(Outcome(**receipt["outcome"]), recording=run.name, result="kept")
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise ArmsightError(
        f"{run} was made from another recording, log, station or options. "
        f"Choose another {option('out')}, or pass {option('replace', True)}."
    )


def _crashed(episode: Episode, crash: Crash) -> Outcome:
    cause = (
        f"Its process died with status {crash.exit_code}. If memory ran out, run again with fewer {option('workers')}."
    )
    return Outcome(episode.name, "failed", error=cause)


def _claim(out: Path) -> None:
    check_vacant(out, MARKER, replace=True)
    marker = json.dumps({"kind": "batch", "version": FORMAT_VERSION}) + "\n"
    if not (out / MARKER).exists():
        write_atomically(out / MARKER, marker)
    elif (out / MARKER).read_bytes() != marker.encode():
        raise ArmsightError(
            f"{out / MARKER} is damaged, or is of a newer Armsight. Choose another {option('out')}, or upgrade."
        )


def _write_summary(out: Path, outcomes: Sequence[Outcome]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(column.name for column in fields(Outcome))
    writer.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in astuple(row)] for row in outcomes)
    write_into(out, SUMMARY, text.getvalue().encode(errors="replace"))
