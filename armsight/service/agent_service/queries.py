"""The log's paged queries. They block, so the service runs them in a thread."""

import math
import re
from collections.abc import Sequence
from typing import Any

from armsight.errors import ArmsightError
from armsight.service.events.reader import LogReader, Range
from armsight.service.limits import DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE
from armsight.service.messages.clock import duration, optional_seconds
from armsight.service.messages.events import encode_fault_event, encode_predicate_event
from armsight.service.stubs import agent_pb2 as pb


def query_predicates(log: LogReader, request: pb.QueryPredicatesRequest) -> pb.QueryPredicatesResponse:
    """Answer with a page of movements. The first page also has the totals."""
    span = _range(request)
    size = _page_size(request)
    after = (-math.inf, 0)
    if request.page_token:
        micros, sequence = _numbers(request.page_token, 2)
        after = (micros / 10**6, sequence)
    found = log.movements(span, request.predicates, size + 1, after)
    reply = pb.QueryPredicatesResponse(movements=map(encode_predicate_event, found[:size]))
    if len(found) > size:
        last = reply.movements[-1]
        reply.next_page_token = f"{last.start_time.ToMicroseconds()}_{last.sequence}"
    if not request.page_token:
        for predicate, total in log.totals(span, request.predicates).items():
            reply.totals.add(
                predicate=predicate,
                count=total.count,
                duration=duration(total.duration),
                duration_in_range=duration(total.duration_in_range),
            )
    return reply


def list_faults(log: LogReader, request: pb.ListFaultsRequest) -> pb.ListFaultsResponse:
    """Answer with a page of faults."""
    size = _page_size(request)
    after = _numbers(request.page_token or "0", 1)[0]
    found = log.faults(_range(request), request.active_only, size + 1, after)
    token = str(found[size - 1].fault.id) if len(found) > size else ""
    return pb.ListFaultsResponse(faults=map(encode_fault_event, found[:size]), next_page_token=token)


def _range(request: Any) -> Range:
    return Range(optional_seconds(request, "start_time"), optional_seconds(request, "end_time"))


def _page_size(request: Any) -> int:
    return min(request.page_size or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)


def _numbers(token: str, count: int) -> Sequence[int]:
    """Read the integers that a page token is made of."""
    match = re.fullmatch("_".join(["(-?[0-9]{1,18})"] * count), token)
    if not match:
        raise ArmsightError("The page_token is not one that this call gave. Pass on next_page_token as it came.")
    return [int(number) for number in match.groups()]
