"""Queries of the event log. They never hold up its writer, and their cost follows the answer's size, not the log's."""

import json
import math
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

from armsight.errors import ArmsightError
from armsight.service.events.format import check_format, explain_errors, fault_event, predicate_event
from armsight.service.limits import MAX_PAGE_SIZE
from armsight.service.records import FaultEvent, PredicateEvent, Total
from armsight.values import UNKNOWN

_OVERLAPS = "start < :end AND (stop IS NULL OR stop > :start OR start >= :start)"
_CHOSEN = f"{_OVERLAPS} AND (:predicates = '[]' OR predicate IN (SELECT value FROM json_each(:predicates)))"
_ENDED = f"predicate_events INDEXED BY movements_by_start WHERE stop IS NOT NULL AND start >= :earliest AND {_CHOSEN}"
_OPEN = f"predicate_events WHERE stop IS NULL AND sequence = (SELECT max(sequence) FROM predicate_events) AND {_CHOSEN}"
# A movement may last for days, and a clock that is set back makes movements overlap, so neither index on start nor
# one on stop bounds the search. Among movements of like length, though, only a few can reach a given instant.
_EARLIEST = """
    WITH RECURSIVE lengths (n, longest) AS (VALUES (1, 10) UNION ALL SELECT n + 1, longest * 10 FROM lengths LIMIT 11)
    SELECT coalesce(min(start), :start) FROM lengths CROSS JOIN predicate_events INDEXED BY movements_by_length
    WHERE stop IS NOT NULL AND digits = n AND start BETWEEN :start - longest AND :start AND stop > :start
"""
_LAST_SEQUENCES = """
    SELECT (SELECT coalesce(max(sequence), 0) FROM predicate_events),
           (SELECT coalesce(max(sequence), 0) FROM fault_events)
"""


@dataclass(frozen=True)
class Range:
    """Unix seconds from `start` up to `end`, or one instant if they are equal. None is no limit."""

    start: float | None = None
    end: float | None = None

    def __post_init__(self) -> None:
        if self.start is not None and self.end is not None and self.end < self.start:
            raise ArmsightError("The range of time ends before it starts. Swap the two times.")

    @property
    def bounds(self) -> dict[str, float]:
        """The half-open interval, as the parameters `start` and `end` of a query."""
        start = -math.inf if self.start is None else self.start
        end = math.inf if self.end is None else self.end
        if start == end:
            end = math.nextafter(end, math.inf)
        return {"start": start, "end": end}


class LogReader:
    """Reads an event log. It is safe from any thread, and beside a running server."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def last_sequences(self) -> tuple[int, int]:
        """Return the sequence numbers of the last predicate event and of the last fault event."""
        with self._snapshot() as database:
            return database.execute(_LAST_SEQUENCES).fetchone()

    def spelled(self, words: Collection[str], taught: Collection[str]) -> list[str]:
        """Spell predicates, given in any case, as the station or the log does. Refuse one that neither has."""
        known = {*taught, UNKNOWN}
        if not known.issuperset(words):  # The log may hold the words of an earlier station, but is slow to search.
            with self._snapshot() as database:
                known |= {word for (word,) in database.execute("SELECT DISTINCT predicate FROM predicate_events")}
        spellings: list[str] = []
        for word in words:
            matches = sorted(each for each in known if each.casefold() == word.strip().casefold())
            if not matches:
                raise ArmsightError(f"There is no predicate {word[:80]!r}. Choose among: {', '.join(sorted(known))}.")
            spellings += matches
        return spellings

    def predicate_events(self, after: int, until: int) -> list[PredicateEvent]:
        """Read the predicate events after one sequence number, up to and including another."""
        return list(map(predicate_event, self._between("predicate_events", after, until)))

    def fault_events(self, after: int, until: int) -> list[FaultEvent]:
        """Read the fault events after one sequence number, up to and including another."""
        return list(map(fault_event, self._between("fault_events", after, until)))

    def movements(
        self, span: Range, predicates: Sequence[str], limit: int, after: tuple[float, int] = (-math.inf, 0)
    ) -> list[PredicateEvent]:
        """Read a page of movements: the latest event of each, in order of (start, sequence), beyond `after`."""
        with self._snapshot() as database:
            values = _selection(database, span, predicates)
            time, sequence = after
            values |= {"earliest": max(values["earliest"], time), "time": time, "after": sequence, "n": limit}
            beyond = "AND (+start, sequence) > (:time, :after)"  # The plus leaves the index to :earliest.
            page = "ORDER BY start, sequence LIMIT :n"
            ended = f"SELECT * FROM {_ENDED} {beyond} {page}"
            query = f"SELECT * FROM ({ended}) UNION SELECT * FROM {_OPEN} {beyond} {page}"
            return list(map(predicate_event, database.execute(query, values)))

    def totals(self, span: Range, predicates: Sequence[str]) -> dict[str, Total]:
        """Count how often and for how long each predicate occurred."""
        query = f"""
            SELECT predicate, count(*), sum(known - start), sum(max(0, min(known, :end) - max(start, :start)))
            FROM (
                SELECT predicate, start, stop AS known FROM {_ENDED}
                UNION ALL SELECT predicate, start, max(start, alive) FROM state, {_OPEN}
            )
            GROUP BY predicate
        """
        with self._snapshot() as database:
            rows = database.execute(query, _selection(database, span, predicates))
            return {name: Total(*sums) for name, *sums in rows}

    def faults(self, span: Range, active: bool, limit: int, after: int = 0) -> list[FaultEvent]:
        """Read a page of faults: the latest event of each, in order of id, beyond the id `after`."""
        which = "latest AND stop IS NULL" if active else "latest"
        query = f"SELECT * FROM fault_events WHERE {which} AND id > :after AND {_OVERLAPS} ORDER BY id LIMIT :n"
        with self._snapshot() as database:
            return list(map(fault_event, database.execute(query, {**span.bounds, "after": after, "n": limit})))

    def all_movements(self, span: Range, predicates: Sequence[str] = ()) -> Iterator[PredicateEvent]:
        """Yield the latest event of every movement that overlaps a range."""
        after = (-math.inf, 0)
        while True:
            page = self.movements(span, predicates, MAX_PAGE_SIZE, after)
            yield from page
            if not page or page[-1].movement.end is None:  # An open one would come again once it has ended.
                return
            after = (page[-1].movement.start, page[-1].sequence)

    def all_faults(self, span: Range) -> Iterator[FaultEvent]:
        """Yield the latest event of every fault that overlaps a range."""
        after = 0
        while True:
            page = self.faults(span, False, MAX_PAGE_SIZE, after)
            if not page:
                return
            yield from page
            after = page[-1].fault.id

    def _between(self, table: str, after: int, until: int) -> list[Any]:
        with self._snapshot() as database:
            query = f"SELECT * FROM {table} WHERE sequence > ? AND sequence <= ? ORDER BY sequence"
            return database.execute(query, (after, until)).fetchall()

    @contextmanager
    def _snapshot(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.resolve().as_uri()}?mode=ro"
        with (
            explain_errors(self.path, grpc.StatusCode.INTERNAL),
            closing(sqlite3.connect(address, uri=True)) as database,
        ):
            database.execute("BEGIN")
            check_format(database, self.path)
            yield database


def _selection(database: sqlite3.Connection, span: Range, predicates: Sequence[str]) -> dict[str, Any]:
    """Give the parameters of `_ENDED` and `_OPEN`."""
    (earliest,) = database.execute(_EARLIEST, span.bounds).fetchone()
    return {**span.bounds, "earliest": earliest, "predicates": json.dumps(list(predicates))}
