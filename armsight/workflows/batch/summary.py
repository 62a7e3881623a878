"""What a batch reports: an outcome for each recording, as a table for the terminal and as summary.csv."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from armsight.agent.run_reader import Run, Verdict
from armsight.recordings.text.tables import as_text
from armsight.storage import write_into

SUMMARY = "summary.csv"
_CSV_COLUMNS = ("recording", "result", "frames", "tracked", "movements", "faults", "error", "checked_share")
_COUNTS = ("frames", "tracked", "movements", "faults")


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What became of one recording in a batch. If it failed, its numbers are None.

    Attributes:
        recording: The recording's name, which is also that of its run folder.
        result: `watched`, `failed`, or `kept` if an earlier call made its run from the same input.
        frames: The number of frames.
        tracked: The number of frames in which the arm was tracked.
        movements: The number of movements.
        faults: The number of alarms. None if no log was compared and the camera has not moved.
        error: Why it failed.
        checked_share: See `Run.checked_share`. No faults mean little where this is low.
        verdict: See `Run.verdict`.
    """

    recording: str
    result: Literal["watched", "kept", "failed"]
    frames: int | None = None
    tracked: int | None = None
    movements: int | None = None
    faults: int | None = None
    error: str = ""
    checked_share: float | None = None
    verdict: Verdict | None = None


def outcome_of(run: Run, result: Literal["watched", "kept"]) -> Outcome:
    """Count what a run holds."""
    return Outcome(
        recording=run.folder.name,
        result=result,
        frames=len(run),
        tracked=run.tracked,
        movements=len(run.movements),
        faults=len(run.alarms) if run.header.with_encoders or run.alarms else None,
        checked_share=round(run.checked_share, 3),
        verdict=run.verdict,
    )


@dataclass(frozen=True)
class Batch:
    """The results of watching many recordings.

    Attributes:
        folder: The folder that holds summary.csv, and a run folder for each recording.
        outcomes: What became of each recording, in the order in which they were given.
    """

    folder: Path
    outcomes: tuple[Outcome, ...]

    @property
    def failures(self) -> list[Outcome]:
        """The outcomes of the recordings that could not be watched."""
        return [outcome for outcome in self.outcomes if outcome.result == "failed"]

    def run(self, recording: str) -> Run:
        """Open the run of the recording that has this name.

        Raises:
            ArmsightError: There is no such run.
        """
        return Run(self.folder / recording)

    def summary(self) -> str:
        """Lay the outcomes out as `armsight watch` prints them, with a total and each failure's message."""
        rows: list[tuple[str, ...]] = [("recording", "result", *_COUNTS)]
        rows += [_row(outcome.recording, outcome.result, [outcome]) for outcome in self.outcomes]
        succeeded = len(self.outcomes) - len(self.failures)
        rows.append(_row("total", f"{succeeded} of {len(self.outcomes)}", self.outcomes))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = []
        for name, result, *counts in rows:
            numbers = [count.rjust(width) for count, width in zip(counts, widths[2:], strict=True)]
            lines.append("  ".join([name.ljust(widths[0]), result.ljust(widths[1]), *numbers]))
        lines += [f"{outcome.recording}: {outcome.error}" for outcome in self.failures]
        return "\n".join(lines)


def write_summary(batch: Batch) -> None:
    """Write summary.csv into the batch's folder."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_CSV_COLUMNS)
    for outcome in batch.outcomes:
        cells = [getattr(outcome, column) for column in _CSV_COLUMNS]
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    write_into(batch.folder, SUMMARY, text.getvalue().encode(errors="replace"))


def _row(name: str, result: str, outcomes: Iterable[Outcome]) -> tuple[str, ...]:
    """Make a line's cells from the totals of some outcomes."""
    frames, tracked, movements, faults = (_total(outcomes, count) for count in _COUNTS)
    share = f"{(tracked or 0) / frames:.1%}" if frames else None
    return tuple("-" if cell is None else str(cell) for cell in (name, result, frames, share, movements, faults))


def _total(outcomes: Iterable[Outcome], count: str) -> int | None:
    values = [getattr(outcome, count) for outcome in outcomes]
    known = [value for value in values if value is not None]
    return sum(known) if known else None
