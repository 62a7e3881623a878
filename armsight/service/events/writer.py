"""Writes the event log. A lock file keeps out any second writer."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import grpc
from filelock import FileLock, Timeout

from armsight.errors import ArmsightError, option
from armsight.service.errors import Refusal
from armsight.service.events.format import SCHEMA, check_format, explain_errors, fault_event, migrate, predicate_event
from armsight.service.records import FaultEvent, PredicateEvent
from armsight.storage import free_name
from armsight.values import Fault, Movement


class Written(NamedTuple):
    """Events that are on disk."""

    predicates: list[PredicateEvent]
    faults: list[FaultEvent]


class LogWriter:
    """Appends movements and faults to an event log. One thread may use it at a time.

    Opening it makes the log if there is none, and ends as interrupted whatever the last writer left open.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ids: dict[int, int] = {}
        """The log's id for each fault that the present agent has open."""
        self._files: dict[Path, tuple[int, int] | None] = {}
        """What each of the log's files was when it was opened."""
        real = path.resolve()
        self._real = real
        if real.is_dir():
            raise ArmsightError(f"{path} is a folder. Give {option('log')} the name of a file.")
        with ExitStack() as resources, explain_errors(path, grpc.StatusCode.DATA_LOSS):
            try:
                resources.enter_context(FileLock(f"{real}.lock", blocking=False, thread_local=False))
            except Timeout:
                message = f"Another server is writing {path}. Stop it, or choose another {option('log')}."
                raise ArmsightError(message) from None
            except OSError as error:
                message = f"Cannot write {path} ({error.strerror}). Choose another {option('log')}."
                raise ArmsightError(message) from error
            self._database = sqlite3.connect(real, check_same_thread=False)
            resources.callback(self._database.close)
            if not self._database.execute("SELECT 1 FROM sqlite_master").fetchone():
                self._database.executescript(SCHEMA)
            check_format(self._database, path)
            migrate(self._database)
            self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            self.id, alive = self._database.execute("SELECT id, alive FROM state").fetchone()
            self.append(alive, interrupt=True)
            self._files = {file: _identity(file) for file in (real, Path(f"{real}-wal"), Path(f"{real}-shm"))}
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def append(
        self, alive: float, movements: Iterable[Movement] = (), faults: Iterable[Fault] = (), interrupt: bool = False
    ) -> Written:
        """Store events, all or none, and return only when the disk has them.

        Args:
            alive: The Unix time until which whatever stays open is known to have lasted.
            movements: Movements that began or ended.
            faults: Faults that were raised or cleared.
            interrupt: End whatever is still open at `alive`, as interrupted.

        Raises:
            Refusal: The log cannot be written, or was deleted or replaced. The code is DATA_LOSS.
        """
        written = Written([], [])
        alive = round(alive, 6)
        with explain_errors(self.path, grpc.StatusCode.DATA_LOSS), self._database:
            self._database.execute("UPDATE state SET alive = ?", [alive])
            written.predicates.extend(map(self._add_movement, movements))
            for fault in faults:
                event = self._add_fault(fault, self._ids.pop(fault.id, None))
                written.faults.append(event)
                if fault.end is None:
                    self._ids[fault.id] = event.fault.id
            if interrupt:
                self._interrupt(alive, written)
        self._check_in_place()
        return written

    def _check_in_place(self) -> None:
        """Refuse to go on if the log was deleted, moved or replaced, and save all of its events under a new name.

        SQLite would go on writing to the open file, which no name leads to any more.
        """
        is_same = all(_identity(file) == identity for file, identity in self._files.items())
        if is_same and self._real.stat().st_size:
            return
        copy = free_name(self.path, "rescued")
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(copy)) as rescued:
                self._database.backup(rescued)
            outcome = f"All of its events are saved in {copy}."
        except (OSError, sqlite3.Error) as error:
            outcome = f"Its events could not be saved ({error})."
        raise Refusal(
            grpc.StatusCode.DATA_LOSS,
            f"The log {self.path} was deleted, moved or emptied while in use. {outcome} Start the server again.",
        )

    def _interrupt(self, alive: float, written: Written) -> None:
        self._ids.clear()
        for row in self._database.execute("SELECT * FROM predicate_events ORDER BY sequence DESC LIMIT 1").fetchall():
            movement = predicate_event(row).movement
            if movement.end is None:
                movement = replace(movement, end=max(alive, movement.start))
                written.predicates.append(self._add_movement(movement, interrupted=True))
        for row in self._database.execute("SELECT * FROM fault_events WHERE latest AND stop IS NULL").fetchall():
            fault = fault_event(row).fault
            fault = replace(fault, end=max(alive, fault.raised))
            written.faults.append(self._add_fault(fault, fault.id, interrupted=True))

    def _add_movement(self, movement: Movement, interrupted: bool = False) -> PredicateEvent:
        start, end = _to_microseconds(movement.start, movement.end)
        values = (movement.predicate, start, end, float(movement.confidence), interrupted)
        added = (movement.novelty, movement.holding)
        insert = "INSERT INTO predicate_events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
        cursor = self._database.execute(insert, (*values, *added))
        return predicate_event((cursor.lastrowid, *values, None, *added))

    def _add_fault(self, fault: Fault, number: int | None, interrupted: bool = False) -> FaultEvent:
        (sequence,) = self._database.execute("SELECT coalesce(max(sequence), 0) + 1 FROM fault_events").fetchone()
        self._database.execute("UPDATE fault_events SET latest = 0 WHERE latest AND id = ?", [number])
        start, raised, end = _to_microseconds(fault.start, fault.raised, fault.end)
        row = (
            sequence,
            number or sequence,
            fault.kind,
            fault.nature,
            json.dumps(fault.joints),
            start,
            raised,
            end,
            float(fault.size),
            fault.unit,
            fault.message,
            interrupted,
            True,  # It is the fault's latest event.
            fault.camera,
        )
        self._database.execute(f"INSERT INTO fault_events VALUES ({', '.join('?' * len(row))})", row)
        return fault_event(row)


def _identity(file: Path) -> tuple[int, int] | None:
    """Return what tells a file from another of the same name, or None if it is gone."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _to_microseconds(*times: float | None) -> list[float | None]:
    return [None if time is None else round(float(time), 6) for time in times]
