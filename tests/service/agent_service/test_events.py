import threading
from itertools import islice

import grpc
import pytest
from google.protobuf.timestamp_pb2 import Timestamp

from armsight.service.errors import Refusal
from armsight.service.events.writer import LogWriter
from armsight.service.records import Total
from armsight.service.stubs import agent_pb2 as pb
from armsight.service.stubs.agent_pb2_grpc import AgentStub
from armsight.values import Fault, Movement
from tests.service.scripted import WORDS, eventually

START = 1.7e9


@pytest.fixture
def history(log):
    """1,500 movements of 2 s, and as many faults."""
    spans = [(index, START + 2 * index, end) for index in range(1500) for end in (None, START + 2 * index + 2)]
    with LogWriter(log) as writer:
        movements = [Movement(WORDS[index % 3], start, end) for index, start, end in spans]
        faults = [Fault(index, "delay", "", (), start, start, end, 0.1, "s", "Late.") for index, start, end in spans]
        writer.append(START + 3000, movements, faults)


def test_replay_runs_into_live_events_with_no_gap_and_no_repeat(history, live):
    events = list(islice(live.subscribe_predicates(after=0), 3012))
    assert [event.sequence for event in events] == list(range(1, 3013))
    assert [event.phase for event in events] == ["begun", "ended"] * 1506
    assert list(islice(live.subscribe_predicates(after=3002), 10)) == events[3002:]


def test_no_sequence_means_from_now(history, live):
    subscription = live.subscribe_predicates()
    place = subscription.sequence
    assert place >= 3000 and next(subscription).sequence == place + 1


def test_a_filter_holds_for_replay_and_live_events(history, live):
    events = list(islice(live.subscribe_predicates(after=0, predicates="Grasping"), 1004))
    assert {event.predicate for event in events} == {"Grasping"}
    assert [event.sequence for event in events] == [n for n in range(1, 3013) if n % 6 in (3, 4)]


def test_a_sequence_beyond_the_log_is_out_of_range(serve):
    with pytest.raises(Refusal) as refusal:
        serve().subscribe_predicates(after=5)
    assert refusal.value.code == grpc.StatusCode.OUT_OF_RANGE


def test_closing_the_client_ends_a_waiting_subscription(serve):
    client = serve()
    threading.Timer(0.1, client.close).start()
    assert list(client.subscribe_faults()) == []


def test_what_it_did_then_and_how_often_are_one_call_each(history, serve):
    client = serve()
    assert client.movement_at(START + 3).movement == Movement("Grasping", START + 2, START + 4)
    assert client.movement_at(START + 4).predicate == "Carrying"
    assert client.movement_at(START - 1) is None
    assert client.totals(START + 3, START + 9, ["Grasping"]) == {"Grasping": Total(2, 4.0, 2.0)}
    assert client.totals() == dict.fromkeys(WORDS, Total(500, 1000.0, 1000.0))


def test_pages_cover_everything_once_and_are_bounded(history, serve):
    client = serve()
    assert [event.sequence for event in client.movements()] == list(range(2, 3001, 2))
    assert [event.fault.id for event in client.faults()] == list(range(1, 3001, 2))
    stub = AgentStub(client.channel)
    assert len(stub.QueryPredicates(pb.QueryPredicatesRequest()).movements) == 100
    assert len(stub.ListFaults(pb.ListFaultsRequest(page_size=2**32 - 1)).faults) == 1000


@pytest.mark.parametrize(
    "fields",
    [
        {"page_token": "1; DROP TABLE state"},
        {"page_token": "9" * 100},
        {"start_time": Timestamp(seconds=2), "end_time": Timestamp(seconds=1)},
        {"start_time": Timestamp(seconds=2**62)},
        {"end_time": Timestamp(nanos=-1)},
        {"predicates": ["a"] * 1001},
    ],
)
def test_a_malformed_query_is_an_invalid_argument(serve, fields):
    with pytest.raises(grpc.RpcError) as error:
        AgentStub(serve().channel).QueryPredicates(pb.QueryPredicatesRequest(**fields))
    assert error.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_reported_joints_raise_and_clear_a_fault_in_the_log(live, scene):
    first, second, *others = scene.arm.joint_names

    def report_until(value, question):
        return eventually(lambda: reporter.send({first: value, second: 0.4, "wheel": 9.0}) or question())

    faults = live.subscribe_faults()
    with live.joint_reporter() as reporter:
        seen = report_until(0.4, lambda: (seen := live.posture().interpretation).encoders is not None and seen)
        assert seen.encoders[:2] == pytest.approx(0.4) and seen.unchecked == (second, *others)
        active = report_until(1.4, lambda: list(live.faults(active=True)))
        report_until(0.4, lambda: not list(live.faults(active=True)))
    raised, cleared = islice(faults, 2)
    assert active == [raised] and next(live.faults()) == cleared
    assert (raised.phase, cleared.phase, raised.fault.joints) == ("begun", "ended", (first,))
    assert raised.fault.id == cleared.fault.id and seen.time < raised.fault.start < cleared.fault.end
    eventually(lambda: live.posture().interpretation.encoders is None)


@pytest.mark.parametrize(
    ("name", "value", "time", "cause"),
    [("wheel", 0, None, "Use: "), (None, float("inf"), None, "infinite"), (None, 0, 12.5, "Unix time")],
)
def test_joints_that_cannot_be_meant_are_refused(live, scene, name, value, time, cause):
    with pytest.raises(Refusal, match=cause), live.joint_reporter() as reporter:
        reporter.send({name or scene.arm.joint_names[0]: value}, time)
