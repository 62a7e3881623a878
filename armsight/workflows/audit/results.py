"""Write an audit's results into its folder, one episode at a time."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout
from pyarrow import parquet

from armsight.agent import audit_format
from armsight.agent.audit_format import AuditedEpisode, AuditedPlacement, AuditFinding, EpisodeVerdict
from armsight.agent.audit_reader import Audit
from armsight.errors import ArmsightError, OutputExistsError, option
from armsight.recordings.text.tables import as_text
from armsight.storage import changed_folder, check_format_version, check_vacant, write_into
from armsight.values import UNKNOWN, Array, Movement
from armsight.visualization.report.audit_page import write_page
from armsight.workflows.audit.watching import WatchNotes

_COLUMNS = (
    "episode",
    "verdict",
    "kinds",
    "findings",
    "joints",
    "seconds",
    "placement",
    "checked_share",
    "delay_s",
    "misfit_mm",
    "novelty",
    "empty_picks",
    "unchecked_joints",
    "message",
)
_LABEL_ROWS_AT_ONCE = 100_000
_ROUNDING_S = 1e-3


@contextmanager
def claim_audit_folder(out: Path, sources: list[str], replace: bool) -> Iterator[None]:
    """Lock a folder for the audit of these sources. It is new, or holds an audit of them that will be gone on with."""
    header = out / audit_format.HEADER
    check_vacant(out, audit_format.HEADER, replace=True)
    earlier = None
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(header.read_bytes())
        check_format_version(header, stored["version"], audit_format.FORMAT_VERSION)
        earlier = stored["sources"]
    if header.exists() and earlier != sources and not replace:
        raise OutputExistsError(
            f"{out} holds the audit of another data set. Choose another {option('out')}, "
            f"or pass {option('replace', True)}.",
            out,
        )
    if earlier != sources:
        write_into(out, audit_format.HEADER, _header_text(sources=sources, complete=False))
    work = out / audit_format.WORK
    work.mkdir(exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(work / ".writing", blocking=False))
        except Timeout as error:
            raise ArmsightError(
                f"Another audit is writing to {out}. Wait for it, or choose another {option('out')}."
            ) from error
        for receipt in (*work.glob("*.npz"), *work.glob("*.json")) if replace else ():
            receipt.unlink()
        yield


def write_results(
    out: Path,
    records: Iterable[AuditedEpisode],
    findings: Sequence[AuditFinding],
    placements: Sequence[AuditedPlacement],
    has_numbers: bool,
    **about: Any,
) -> None:
    """Write the header, the tables, the labels and the report. They take the place of earlier ones all at once."""
    with changed_folder(out) as draft:
        counts: Counter[str] = Counter(dict.fromkeys(get_args(EpisodeVerdict), 0))
        good = []
        with ExitStack() as stack:
            lines = stack.enter_context((draft / audit_format.RECORDS).open("w", encoding="utf-8"))
            table = (draft / audit_format.TABLE).open("w", newline="", encoding="utf-8", errors="replace")
            rows = csv.writer(stack.enter_context(table), lineterminator="\n")
            rows.writerow(_COLUMNS)
            labels = stack.enter_context(_LabelWriter(draft / audit_format.LABELS, has_numbers))
            for record in records:
                counts[record.verdict] += 1
                good += [record.episode] * (record.verdict == "ok")
                lines.write(record.to_line())
                rows.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in _cells(record))
                if record.movements:
                    labels.add(record, WatchNotes.load(out, record.name).frame_times)
        (draft / audit_format.GOOD_EPISODES).write_text(json.dumps(good, separators=(",", ":")) + "\n")
        header = _header_text(
            **about,
            complete=True,
            counts=dict(counts),
            findings=list(map(asdict, findings)),
            placements=list(map(asdict, placements)),
        )
        (draft / audit_format.HEADER).write_text(header)
        write_page(Audit(draft), out, draft / audit_format.REPORT)


def _header_text(**content: Any) -> str:
    return json.dumps({"kind": "audit", "version": audit_format.FORMAT_VERSION, **content}, indent=1) + "\n"


def _cells(record: AuditedEpisode) -> list[object]:
    findings = record.findings
    cells = vars(record) | {
        "kinds": " ".join(record.kinds),
        "findings": " ".join(f"{finding.kind}:{finding.nature}" for finding in findings),
        "joints": " ".join(dict.fromkeys(joint for finding in findings for joint in finding.joints)),
        "novelty": record.novelty and round(record.novelty, 3),
        "empty_picks": len(record.empty_picks),
        "unchecked_joints": " ".join(record.unchecked_joints),
        "message": " ".join(finding.message for finding in findings) or record.reason,
    }
    return [cells[column] for column in _COLUMNS]


class _LabelWriter(ExitStack):
    """Writes a row for each frame, with LeRobot's names for the columns that a data set has too."""

    def __init__(self, path: Path, has_numbers: bool) -> None:
        super().__init__()
        episode = ("episode_index", pa.int64()) if has_numbers else ("episode", pa.string())
        fields = [("frame_index", pa.int64()), ("timestamp", pa.float32())]
        self._schema = pa.schema([episode, *fields, ("predicate", pa.string()), ("holding", pa.string())])
        self._writer = self.enter_context(parquet.ParquetWriter(path, self._schema))
        self._waiting: list[pa.Table] = []
        self.callback(self._flush)

    def add(self, record: AuditedEpisode, times: Array) -> None:
        movements = [Movement(UNKNOWN, -np.inf, None), *record.movements]
        starts = np.array([movement.start for movement in movements])
        current = [movements[index] for index in starts.searchsorted(times + _ROUNDING_S) - 1]
        episode = (
            record.episode if isinstance(record.episode, int) else record.episode.encode(errors="replace").decode()
        )
        columns = [
            [episode] * len(times),
            np.arange(len(times)),
            times.astype(np.float32),
            [movement.predicate for movement in current],
            [movement.holding for movement in current],
        ]
        self._waiting.append(pa.table(columns, schema=self._schema))
        if sum(map(len, self._waiting)) > _LABEL_ROWS_AT_ONCE:
            self._flush()

    def _flush(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.concat_tables(self._waiting))
        self._waiting = []
