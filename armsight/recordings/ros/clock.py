"""Put the messages of a bag on one time line, whatever clocks stamped them.

A message has a stamp, which no transport delays, and a time of reception, which is always on the recorder's clock. A
topic's stamps are split into *runs*, each the steady count of one publisher's clock. Runs that show the same time at
the same moment are one *clock*, across topics. All runs of a clock are moved alike, so what was stamped together stays
together, even in a simulation that runs slowly or pauses.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armsight.values import Array

_OTHER_CLOCK_S = 1.0
"""A smaller difference cannot be told from a transport's delay."""
_JUMP_S = 0.5
"""A stamp that goes back by more, or runs ahead of the recorder by more, does not go on from the one before."""
_SHORTEST_RUN = 5
"""Fewer messages that fit each other but none of their neighbours are strays."""
_RUNS_OPEN = 8
"""So many of a topic's latest runs may be continued. It bounds the work on stamps that are noise."""
_MOST_PCT = 90
"""Clocks agree if they do for so many of the messages. The rest may have waited for a busy recorder."""
_JITTER_S = 0.1
"""A clock keeps a steady rate if nine in ten receptions are this near to a line."""


class Stamps(NamedTuple):
    """When some messages were received and stamped, in seconds and in the bag's order. An unset stamp is zero."""

    received: Array
    stamped: Array


class MessageTimes(NamedTuple):
    """The place of each of a topic's messages on the bag's time line."""

    times: Array
    """In seconds, on or near the recorder's clock."""
    is_stray: Array
    """Its stamp fits none of its neighbours', as that of a message kept for late subscribers does."""


_Clock = Callable[[Stamps], Array]


def time_topic(own: Stamps, read_all: Callable[[], list[Stamps]]) -> MessageTimes:
    """Time one topic. `read_all` gives every topic's stamps, and is called only if this one's are another clock's."""
    runs, is_stray = _runs(own)
    times = np.full(len(own.received), np.nan)
    parts = [_part(own, run) for run in runs]
    clocks = [] if all(map(_is_recorders, parts)) else _clocks(read_all())
    for run, part in zip(runs, parts, strict=True):
        times[run] = part.stamped
        for members, clock in clocks:
            if any(_is_same(part, member) for member in members):
                times[run] = clock(part)
                break
    # A message in no run gets the delay of its neighbours.
    timed = np.flatnonzero(np.isfinite(times))
    timed = timed[np.argsort(own.received[timed], kind="stable")]
    delays = np.interp(own.received, own.received[timed], (own.received - times)[timed]) if len(timed) else 0.0
    return MessageTimes(np.where(np.isfinite(times), times, own.received - delays), is_stray)


def _runs(topic: Stamps) -> tuple[list[Array], Array]:
    """The indices of each run that counts, and which messages are strays. Stamps that stand still are neither."""
    received = topic.received.tolist()
    stamped = topic.stamped.tolist()
    open_runs: list[list[int]] = []
    runs: list[list[int]] = []
    for index in np.flatnonzero(topic.stamped).tolist():
        best = None
        least = np.inf
        for run in open_runs:
            step = stamped[index] - stamped[run[-1]]
            gain = step - (received[index] - received[run[-1]])
            if step > -_JUMP_S and gain < _JUMP_S and abs(gain) < least:
                best = run
                least = abs(gain)
        if best is None:
            best = []
            runs.append(best)
            open_runs = [*sorted(open_runs, key=lambda run: run[-1])[1 - _RUNS_OPEN :], best]
        best.append(index)
    is_stray = np.zeros(len(received), bool)
    counting = []
    for indices in map(np.array, runs):
        if len(indices) < _SHORTEST_RUN and len(runs) > 1:
            is_stray[indices] = True
        elif len(indices) == 1 or np.ptp(topic.stamped[indices]) > 0:
            counting.append(indices)
    return counting, is_stray & bool(counting)


def _part(topic: Stamps, indices: Array) -> Stamps:
    return Stamps(topic.received[indices], topic.stamped[indices])


def _is_same(run: Stamps, other: Stamps) -> bool:
    return np.array_equal(run.stamped, other.stamped) and np.array_equal(run.received, other.received)


def _is_recorders(run: Stamps) -> bool:
    return bool(np.percentile(np.abs(run.received - run.stamped), _MOST_PCT) < _OTHER_CLOCK_S)


def _share_a_clock(run: Stamps, other: Stamps) -> bool:
    """By what they show at the same moments, or, in a bag that was written afterwards, by where they start and end."""
    ends = np.subtract([run.stamped.min(), run.stamped.max()], [other.stamped.min(), other.stamped.max()])
    order = np.argsort(other.received, kind="stable")
    together = (run.received >= other.received.min()) & (run.received <= other.received.max())
    lags = np.interp(run.received, other.received[order], (other.received - other.stamped)[order])
    differences = np.abs(run.received - run.stamped - lags)
    difference = np.percentile(differences[together], _MOST_PCT) if together.any() else differences.min()
    return bool(min(difference, np.abs(ends).max()) < _OTHER_CLOCK_S)


def _clocks(topics: list[Stamps]) -> list[tuple[list[Stamps], _Clock]]:
    """Each clock's runs, and what brings them to the recorder's time."""
    groups: list[list[Stamps]] = []
    needs_receptions = False
    for topic in topics:
        runs, _ = _runs(topic)
        needs_receptions |= len(topic.received) > 0 and not runs
        for run in (_part(topic, indices) for indices in runs):
            group = next((group for group in groups if any(_share_a_clock(run, other) for other in group)), None)
            if group is None:
                groups.append([run])
            else:
                group.append(run)
    return [(group, _clock(group, is_alone=len(groups) == 1 and not needs_receptions)) for group in groups]


def _clock(runs: list[Stamps], is_alone: bool) -> _Clock:
    """A bag's only clock keeps its own rate. One of several must follow the recorder's, which alone relates them."""
    if any(map(_is_recorders, runs)):
        return lambda run: run.stamped
    received, stamped = np.concatenate(runs, axis=1)
    order = np.argsort(stamped, kind="stable")
    start = stamped[order[0]]
    counts = stamped[order] - start
    lags = (received - stamped)[order]
    if is_alone:
        return lambda run: run.stamped + lags[0]
    # The drift is the median slope between points half the recording apart, which late receptions hardly move.
    half = len(counts) // 2
    slopes = (lags[half : 2 * half] - lags[:half]) / (counts[half : 2 * half] - counts[:half]).clip(1e-9)
    drift = np.median(slopes) if half else 0.0
    least, most = np.percentile(lags - drift * counts, (5, 95))
    if most - least > 2 * _JITTER_S:  # The rate is not steady, so each stamp is put where it was first received.
        earliest = np.minimum.accumulate(received[order][::-1])[::-1]
        return lambda run: np.interp(run.stamped, stamped[order], earliest)
    return lambda run: run.stamped + least + drift * (run.stamped - start)
