"""The log's tables, and its rows as events. Times are Unix seconds, rounded to the microsecond."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc

from armsight.errors import ArmsightError, option
from armsight.service.errors import Refusal
from armsight.service.records import FaultEvent, PredicateEvent
from armsight.storage import check_format_version
from armsight.values import Fault, Movement

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"ArmS")
_SQLITE_HEADER = b"SQLite format 3"

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
-- One row. What is still open is known to have lasted until `alive`.
CREATE TABLE state (id TEXT NOT NULL, alive REAL NOT NULL);
INSERT INTO state VALUES (lower(hex(randomblob(16))), 0);

-- Only the last row can be an open movement. One that has ended lasted less than 10 ** digits seconds.
CREATE TABLE predicate_events (
    sequence INTEGER PRIMARY KEY, predicate TEXT NOT NULL, start REAL NOT NULL, stop REAL, confidence REAL,
    interrupted INTEGER NOT NULL, digits INTEGER AS (length(CAST(stop - start AS INTEGER)))
);
CREATE INDEX movements_by_start ON predicate_events (start) WHERE stop IS NOT NULL;
CREATE INDEX movements_by_length ON predicate_events (digits, start) WHERE stop IS NOT NULL;

-- A fault's id is the sequence of its first event, and `latest` marks its last.
CREATE TABLE fault_events (
    sequence INTEGER PRIMARY KEY, id INTEGER NOT NULL, kind TEXT NOT NULL, nature TEXT NOT NULL, joints TEXT NOT NULL,
    start REAL NOT NULL, raised REAL NOT NULL, stop REAL, size REAL, unit TEXT NOT NULL, message TEXT NOT NULL,
    interrupted INTEGER NOT NULL, latest INTEGER NOT NULL
);
CREATE INDEX faults ON fault_events (id) WHERE latest;
CREATE INDEX open_faults ON fault_events (id) WHERE latest AND stop IS NULL;
COMMIT;
"""
MIGRATIONS = (
    """
    ALTER TABLE predicate_events ADD COLUMN novelty REAL;
    ALTER TABLE predicate_events ADD COLUMN holding TEXT NOT NULL DEFAULT 'unknown';
    ALTER TABLE fault_events ADD COLUMN camera TEXT NOT NULL DEFAULT '';
    """,
)
"""Each leads from one version to the next. A reader leaves a log as it is, so its rows may lack these columns."""


def is_part_of_database(path: Path) -> bool:
    """Tell whether a path is an SQLite file, or one of the files that SQLite keeps beside it."""
    database = path.with_name(path.name.removesuffix("-wal").removesuffix("-shm"))
    if not database.is_file():
        return False
    with database.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def check_format(database: sqlite3.Connection, path: Path) -> None:
    """Refuse a database that is no event log, or that a newer Armsight wrote."""
    application, version = database.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if application != APPLICATION_ID:
        raise ArmsightError(f"{path} is no Armsight log, and is left as it is. Choose another {option('log')}.")
    check_format_version(path, version, FORMAT_VERSION)


def migrate(database: sqlite3.Connection) -> None:
    """Bring a log to the current version."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    for number, script in enumerate(MIGRATIONS[version - 1 :], version + 1):
        database.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")


@contextmanager
def explain_errors(path: Path, code: grpc.StatusCode) -> Iterator[None]:
    """Turn SQLite's errors into a `Refusal` with this status code and a remedy."""
    try:
        yield
    except sqlite3.OperationalError as error:
        remedy = "Check the path, its permissions and the disk's free space."
        raise Refusal(code, f"Cannot use the log {path} ({error}). {remedy}") from error
    except sqlite3.DatabaseError as error:
        remedy = f"Restore it from a copy, or choose another {option('log')}."
        raise Refusal(code, f"{path} is damaged, or is no Armsight log ({error}). {remedy}") from error


def predicate_event(row: tuple[Any, ...]) -> PredicateEvent:
    """Read a row of the table `predicate_events`."""
    sequence, predicate, start, stop, confidence, interrupted, _, *added = row
    return PredicateEvent(sequence, Movement(predicate, start, stop, _number(confidence), *added), bool(interrupted))


def fault_event(row: tuple[Any, ...]) -> FaultEvent:
    """Read a row of the table `fault_events`."""
    sequence, number, kind, nature, joints, start, raised, stop, size, unit, message, interrupted, _, *added = row
    fault = Fault(
        id=number,
        kind=kind,
        nature=nature,
        joints=tuple(json.loads(joints)),
        start=start,
        raised=raised,
        end=stop,
        size=_number(size),
        unit=unit,
        message=message,
        camera=added[0] if added else "",
    )
    return FaultEvent(sequence, fault, bool(interrupted))


def _number(stored: float | None) -> float:
    """Read a float, which SQLite stores as NULL if it is NaN."""
    return float("nan") if stored is None else stored
