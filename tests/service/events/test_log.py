import math
import shutil
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.errors import ArmsightError
from armsight.service.events import reader
from armsight.service.events.reader import LogReader, Range
from armsight.service.events.writer import LogWriter
from armsight.service.records import Total
from armsight.values import Fault, Movement

NAMES = ("Resting", 'it\'s "odd"; --', "=1+1")


def fault(number, end=None):
    return Fault(number, "encoder", "drift", ("a", "b"), 1.0, 2.0, end, math.nan, "rad", "It drifts.")


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(NAMES), st.integers(0, 40), st.sampled_from([0, 1, 9, 10, 25, 10**6])), max_size=12
    ),
    st.integers(0, 60),
    st.sampled_from([0, 1, 15]),
    st.lists(st.sampled_from(NAMES), max_size=2),
)
def test_queries_agree_with_a_plain_search_even_after_the_clock_was_set_back(tmp_path_factory, spans, at, width, names):
    path = tmp_path_factory.mktemp("log") / "log"
    movements = [Movement(name, start, start + length) for name, start, length in spans]
    with LogWriter(path) as writer:
        writer.append(0, movements)
    instants = range(at, at + max(width, 1))
    expected = [m for m in movements if any(m.start <= t < m.end or m.start == t for t in instants)]
    expected = sorted((m for m in expected if not names or m.predicate in names), key=lambda m: m.start)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "MAX_PAGE_SIZE", 2)
        assert [event.movement for event in LogReader(path).all_movements(Range(at, at + width), names)] == expected
    totals = LogReader(path).totals(Range(at, at + width), names)
    assert sum(total.count for total in totals.values()) == len(expected)
    assert sum(total.duration for total in totals.values()) == sum(m.end - m.start for m in expected)


def test_a_query_does_no_more_work_in_a_large_log_than_in_a_small_one(tmp_path, monkeypatch):
    def counting(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_progress_handler(lambda: steps.append(1), 10)
        return database

    connect, steps, work = sqlite3.connect, [], []
    monkeypatch.setattr(sqlite3, "connect", counting)
    for count in (200, 10_000):
        with LogWriter(path := tmp_path / str(count)) as writer:
            writer.append(0, [Movement("Resting", -1e6, 0), *(Movement("Up", t, t + 1) for t in range(count))])
        steps.clear()
        with LogWriter(path):
            span = Range(count / 2, count / 2 + 60)
            assert len(LogReader(path).movements(span, (), 100)) == LogReader(path).totals(span, ())["Up"].count == 60
            assert len(LogReader(path).movements(Range(), (), 10)) == 10
        work.append(len(steps))
    assert work[1] < 1.2 * work[0]


def test_what_was_left_open_ends_when_it_was_last_known_to_last(log):
    with LogWriter(log) as writer:
        writer.append(5, [Movement("Resting", 3, None)], [fault(1), fault(2)])
        writer.append(7, [], [fault(1, end=6)])
        assert LogReader(log).movements(Range(100, 100), (), 9)[0].phase == "begun"
        assert LogReader(log).totals(Range(4), ()) == {"Resting": Total(1, 4, 3)}
    with LogWriter(log) as writer:
        (again,) = writer.append(9, [], [fault(2)]).faults
    (movement,) = LogReader(log).all_movements(Range())
    assert (movement.sequence, movement.phase, movement.movement.end) == (2, "interrupted", 7)
    told = [(event.fault.id, event.phase, event.fault.end) for event in LogReader(log).all_faults(Range())]
    assert told == [(1, "ended", 6), (2, "interrupted", 7), (5, "begun", None)]
    assert again.fault.joints == ("a", "b") and math.isnan(again.fault.size)


def test_a_second_writer_is_refused_under_any_name(log, tmp_path):
    (tmp_path / "alias").symlink_to(log)
    with LogWriter(log), pytest.raises(ArmsightError, match="Another server"):
        LogWriter(tmp_path / "alias")


@pytest.mark.parametrize("opener", [LogWriter, lambda path: LogReader(path).last_sequences()])
def test_a_foreign_newer_or_damaged_file_is_refused_and_left_alone(tmp_path, opener):
    text, foreign, newer, damaged = (tmp_path / name for name in ("text", "foreign", "newer", "damaged"))
    text.write_text("time,joint\n" * 100)
    for path in (newer, damaged):
        with LogWriter(path):
            pass
    damaged.write_bytes(damaged.read_bytes()[:5000])
    for path, statement in [(foreign, "CREATE TABLE a (b)"), (newer, "PRAGMA user_version = 99")]:
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    for path, cause in [
        (text, "no Armsight log"),
        (foreign, "no Armsight log"),
        (newer, "Upgrade"),
        (damaged, "damaged"),
    ]:
        before = path.read_bytes()
        with pytest.raises(ArmsightError, match=cause):
            opener(path)
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    "mishap",
    [
        lambda log: shutil.rmtree(log.parent),
        lambda log: log.rename(log.with_name("moved")),
        lambda log: log.with_name(f"{log.name}-wal").unlink(),
    ],
    ids=["deleted", "moved", "journal deleted"],
)
def test_a_log_that_goes_away_stops_its_writer_and_loses_no_event(tmp_path, mishap):
    log = tmp_path / "cell/events.sqlite"
    with LogWriter(log) as writer:
        writer.append(2, [Movement("Resting", 1, 2)])
        mishap(log)
        with pytest.raises(ArmsightError, match=r"saved in .*events\.rescued\.sqlite"):
            writer.append(3, [Movement("Seizing", 2, 3)])
    rescued = LogReader(log.with_name("events.rescued.sqlite")).all_movements(Range())
    assert [event.predicate for event in rescued] == ["Resting", "Seizing"]
