"""Measure a real `armsight serve` process on loopback, and print Markdown tables. Linux only.

python benchmarks/service.py --station STATION --video VIDEO             all but the memory run
python benchmarks/service.py --station STATION --video VIDEO memory      20 minutes
"""

import argparse
import asyncio
import multiprocessing
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import grpc
import numpy as np

from armsight.recordings.footage import open_footage
from armsight.service.client import Client
from armsight.service.events.reader import LogReader
from armsight.service.events.writer import LogWriter
from armsight.service.messages.clock import seconds, timestamp
from armsight.service.stubs import agent_pb2 as pb
from armsight.service.stubs.agent_pb2_grpc import AgentStub
from armsight.service.stubs.interpretation_pb2 import STATUS_STALE
from armsight.values import DEFAULT_PREDICATES, Movement

PROCESSES = multiprocessing.get_context("spawn")
OWN_CONNECTION = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]


@contextmanager
def server(options, log, source=None):
    command = [sys.executable, "-m", options.module, "serve", "--station", options.station, "--log", log]
    command += ["--listen", options.address, *(["--source", source, "--loop"] if source else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            if not process.stdout.readline():
                sys.exit("The server did not start.")
            yield process
        finally:
            process.terminate()


@contextmanager
def watching(options, log):
    with server(options, log, options.video) as process, Client(options.address) as client:
        next(reading for reading in client.watch_postures() if reading.status == "tracking")
        yield process, client


@contextmanager
def child(work, *arguments):
    """Runs `work(*arguments, pipe)` in another process, waits until it says that it is ready, and kills it after."""
    ours, theirs = PROCESSES.Pipe()
    process = PROCESSES.Process(target=_run, args=(work, *arguments, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv()
        yield ours
    finally:
        process.kill()
        process.join()


def _run(work, *arguments):
    asyncio.run(work(*arguments))


def stubs(address, count):
    return [AgentStub(grpc.aio.insecure_channel(address, OWN_CONNECTION)) for _ in range(count)]


async def subscribers(address, count, pipe):
    """Each has its own connection, and takes every posture and every event. One, which asks for JPEGs, never reads."""

    async def take_postures(stub):
        async for message in stub.WatchPostures(pb.WatchPosturesRequest()):
            if message.status != STATUS_STALE:
                delays.append(time.time() - seconds(message.frame_time))

    async def take_events(call, sequences):
        async for event in call:
            sequences.append(event.sequence)

    idle, *readers = stubs(address, count)
    everything = pb.SubscribePredicatesRequest(after_sequence=0)
    unread = idle.WatchPostures(pb.WatchPosturesRequest(include_jpeg=True)), idle.SubscribePredicates(everything)
    delays, received = [], [[] for _ in range(count)]
    tasks = [asyncio.create_task(take_postures(stub)) for stub in readers]
    for stub, sequences in zip(readers, received[1:], strict=True):
        tasks.append(asyncio.create_task(take_events(stub.SubscribePredicates(everything), sequences)))
    await asyncio.sleep(2)
    delays.clear()
    pipe.send("ready")
    last = await asyncio.to_thread(pipe.recv)
    measured = delays.copy()
    tasks.append(asyncio.create_task(take_events(unread[1], received[0])))
    for _ in range(30):
        if min(map(len, received)) < last:
            await asyncio.sleep(1)
    pipe.send((measured, sum(sequences[:last] == list(range(1, last + 1)) for sequences in received)))


async def doomed(address, count, pipe):
    """Clients in mid-stream, of every kind."""
    calls = []
    for index, stub in enumerate(stubs(address, count)):
        if index % 2:
            calls.append(stub.WatchPostures(pb.WatchPosturesRequest(include_jpeg=index % 4 == 1)))
        elif index % 4:
            calls.append(stub.SubscribePredicates(pb.SubscribePredicatesRequest(after_sequence=0)))
        else:
            calls.append(stub.ReportJoints() if index > 8 else stub.Interpret())
    await asyncio.gather(*(call.initial_metadata() for index, call in enumerate(calls) if index % 4))
    pipe.send("ready")
    await asyncio.Event().wait()


def timed(work):
    begun = time.perf_counter()
    work()
    return time.perf_counter() - begun


def spread(times):
    return "median {:.1f} ms, 99th percentile {:.1f} ms".format(*1000 * np.percentile(times, [50, 99]))


def resident_megabytes(process):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return int(next(line for line in lines if line.startswith("VmRSS")).split()[1]) / 1024


def load(options, log):
    def measure():
        ask, before, begun, waits = AgentStub(client.channel).GetPosture, client.posture(), time.monotonic(), []
        while time.monotonic() - begun < options.seconds:
            waits.append(timed(lambda: ask(pb.GetPostureRequest())))
            time.sleep(random.uniform(0, 0.1))
        after = client.posture()
        return (after.frames - before.frames) / (time.monotonic() - begun), after.dropped - before.dropped, waits

    # Each starts the video anew, so that both track much the same frames.
    with watching(options, log) as (_, client):
        time.sleep(3)
        alone, dropped, waits = measure()
    yield "Tracker alone", f"{alone:.1f} frames/s, {dropped} dropped"
    yield "`GetPosture` alone", spread(waits)
    with watching(options, log) as (_, client), child(subscribers, options.address, options.subscribers) as pipe:
        rate, dropped, waits = measure()
        pipe.send(last := client.subscribe_predicates().sequence)
        delays, complete = pipe.recv()
    crowd = f"with {options.subscribers} subscribers"
    yield f"Tracker {crowd}", f"{rate:.1f} frames/s ({rate / alone:.0%}), {dropped} dropped"
    yield f"`GetPosture` {crowd}", spread(waits)
    yield f"Frame to subscriber, {len(delays)} postures", spread(delays)
    yield f"Subscribers that got all {last} events, once and in order", f"{complete} of {options.subscribers}"


def kills(options, log):
    delivered = []
    with Client(options.address) as client:
        for count in range(options.kills):
            with server(options, log, options.video) as process:
                if not count:
                    threading.Thread(
                        target=delivered.extend, args=[client.subscribe_predicates(0)], daemon=True
                    ).start()
                time.sleep(random.uniform(0, 6))
                process.kill()
        before_the_end = len(delivered)
        with server(options, log):
            time.sleep(3)
    stored = LogReader(log).predicate_events(0, 2**62)
    interrupted = sum(event.interrupted for event in stored)
    wrong = sum(a != b for a, b in zip(delivered, stored, strict=False)) + abs(len(delivered) - len(stored))
    unpaired = sum((event.phase == "begun") != (event.sequence % 2 == 1) for event in stored) + len(stored) % 2
    yield f"Events delivered during {options.kills} rounds of `kill -9`", before_the_end
    yield "Events lost, changed or repeated", wrong
    yield "Movements closed as interrupted; left open", f"{interrupted}; {unpaired}"


def vanish(options, log):
    with watching(options, log) as (process, client):
        files = Path(f"/proc/{process.pid}/fd")
        before = len(list(files.iterdir()))
        for _ in range(options.vanishing // 100):
            with child(doomed, options.address, 100):
                time.sleep(random.uniform(0, 0.5))
        time.sleep(2)
        waits = [timed(client.posture) for _ in range(100)]
        yield (
            f"After {options.vanishing} clients were killed in mid-stream",
            f"{client.posture().status}; {spread(waits)}",
        )
        yield "The server's open files, before and after", f"{before}, {len(list(files.iterdir()))}"


def stall(options, log):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from tests.recordings.live.network_cameras import MjpegCamera, RtspCamera

    for kind in (MjpegCamera, RtspCamera):
        with (
            kind(next(open_footage(options.video).frames()).image) as camera,
            server(options, log, camera.url),
            Client(options.address) as client,
        ):
            readings, noticed, back = client.watch_postures(), [], []

            def until(stale, readings=readings):
                return timed(lambda: next(reading for reading in readings if reading.stale == stale))

            until(False)
            for _ in range(3):
                time.sleep(2)
                camera.flowing.clear()
                noticed.append(until(True))
                time.sleep(random.uniform(0, 4))
                camera.flowing.set()
                back.append(until(False))
        yield (
            f"A stalled {kind.scheme.upper()} stream, worst of 3",
            f"stale in {max(noticed):.2f} s, back in {max(back):.2f} s",
        )


def large_log(options, log):
    for count in (1000, options.events):
        path, start = log.with_name(f"{count}.sqlite"), 1.7e9
        with LogWriter(path) as writer:
            spans = enumerate(islice(cycle(DEFAULT_PREDICATES), count // 2))
            movements = (Movement(w, start + 2 * i, end) for i, w in spans for end in (None, start + 2 * i + 2))
            writer.append(start + count, movements)
        starts, waits = [], []
        for _ in range(3):
            begun = time.perf_counter()
            with server(options, path), Client(options.address) as client:
                client.posture()
                starts.append(time.perf_counter() - begun)
                ask = AgentStub(client.channel).QueryPredicates
                for at in np.random.uniform(start, start + count - 60, 100):
                    request = pb.QueryPredicatesRequest(start_time=timestamp(at), end_time=timestamp(at + 60))
                    waits.append(timed(lambda ask=ask, request=request: ask(request)))
        yield f"{count:,} events: start-up; a one-minute query", f"{np.median(starts):.2f} s; {spread(waits)}"


def memory(options, log):
    """Ten subscribers stay, one of which never reads. Joints are reported. Every 30 s, 20 more come and die."""
    minutes, megabytes = [], []
    with watching(options, log) as (process, client), child(subscribers, options.address, 10):
        names, begun = client.scene().arm.joint_names, time.monotonic()
        with client.joint_reporter() as reporter:
            while time.monotonic() - begun < 60 * options.minutes:
                with child(doomed, options.address, 20):
                    client.totals()
                until = time.monotonic() + 30
                for reading in client.watch_postures():
                    reporter.send(reading.joints or dict.fromkeys(names, np.nan))
                    if time.monotonic() > until:
                        break
                minutes.append((time.monotonic() - begun) / 60)
                megabytes.append(resident_megabytes(process))
                print(f"{minutes[-1]:.1f} min: {megabytes[-1]:.1f} MB", file=sys.stderr)
        frames = client.posture().frames
    quarters = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(megabytes, 4) if len(part))
    half = len(minutes) // 2
    yield f"Resident memory in each quarter of {minutes[-1]:.0f} minutes ({frames} frames)", f"{quarters} MB"
    yield "Its trend in the second half", f"{np.polyfit(minutes[half:], megabytes[half:], 1)[0]:+.2f} MB a minute"


def main():
    parts = {part.__name__: part for part in (load, kills, vanish, stall, large_log, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument("--station", type=Path, required=True)
    parser.add_argument("--video", type=Path, required=True, help="30 fps at 640 x 480, for the published figures")
    parser.add_argument("--seconds", type=float, default=30, help="of each measurement under load")
    parser.add_argument("--subscribers", type=int, default=100)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--vanishing", type=int, default=1000)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--minutes", type=float, default=20, help="of the memory run; at least 2")
    parser.add_argument("--module", default="armsight", help="what provides `serve`")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        options.address = f"127.0.0.1:{free.getsockname()[1]}"
    print("| Measurement | Result |\n|---|---|")
    for name in options.parts or list(parts)[:-1]:
        with tempfile.TemporaryDirectory() as folder:
            for what, result in parts[name](options, Path(folder) / "events.sqlite"):
                print(f"| {what} | {result} |", flush=True)


if __name__ == "__main__":
    main()
