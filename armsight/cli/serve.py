"""`armsight serve`."""

import logging
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from armsight.cli.flags import ForecastSeconds
from armsight.errors import ArmsightError

app = typer.Typer()


@app.command()
def serve(
    station: Annotated[
        Path | None, typer.Option(help="From `armsight teach`. Without it only the servo is served.")
    ] = None,
    source: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]VIDEO|CAMERA|URL",
            show_default="each line of $ARMSIGHT_SOURCE",
            help="A video file, a camera's number or device, or an RTSP or HTTP stream. "
            "Give one for each of the station's cameras, by name. "
            "Put a URL with a password in the variable, which no process list shows.",
        ),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Play a video file again and again.")] = False,
    latency: Annotated[
        float, typer.Option(min=0, max=5, metavar="SECONDS", help="How long frames take to get here from the lens.")
    ] = 0.0,
    forecast: ForecastSeconds = None,
    log: Annotated[
        Path | None, typer.Option(help="The log of predicates and faults.", show_default="STATION.events.sqlite")
    ] = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Any address but loopback needs TLS and a token.")
    ] = "127.0.0.1:50051",
    tls_cert: Annotated[Path | None, typer.Option(help="The server's certificate chain, as PEM.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its private key, as PEM.")] = None,
    token_file: Annotated[
        Path | None, typer.Option(help="Holds the token that clients must send.", show_default="$ARMSIGHT_TOKEN")
    ] = None,
    cell: Annotated[
        Path | None,
        typer.Option(help="A servo cell's description; see `armsight servo cell`.", show_default="the built-in cell"),
    ] = None,
    handoff: Annotated[Path | None, typer.Option(help="A hand-off predictor from `armsight servo train`.")] = None,
    neural: Annotated[Path | None, typer.Option(help="A neural controller from `armsight servo train`.")] = None,
    reach: Annotated[Path | None, typer.Option(help="A reach memory from `armsight learn-reach`.")] = None,
) -> None:
    """Watch live cameras and answer over gRPC, until Ctrl-C."""
    # gRPC's and OpenCV's own messages only repeat ours, less clearly.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    from armsight.service.address import Listener, read_token
    from armsight.service.server import Server

    listener = Listener(listen, tls_cert, tls_key, read_token(token_file))
    source = source or os.environ.get("ARMSIGHT_SOURCE", "").splitlines()
    if not station and (source or log or forecast):
        raise ArmsightError("A source, a log or a forecast needs --station. Make one with `armsight teach`.")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("armsight").setLevel(logging.INFO)

    from armsight.service.agent_service.factory import agent_service, default_log
    from armsight.service.servo_service import ServoService
    from armsight.service.servo_setup import ServoSetup

    agent = None
    if station:
        log = log or default_log(station)
        agent = agent_service(station, source, log, loop, latency, forecast)
    servo = ServoService(ServoSetup.load(cell, handoff, neural, reach), agent.seen_posture if agent else None, agent)
    # At Python's usual 5 ms, each step of a call would wait that long for the tracker's thread.
    sys.setswitchinterval(0.001)
    server = Server([agent, servo] if agent else [servo], listener)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stop())
    with server:
        print(f"Listening on {server.address}" + (f", with the log {log}" if log else ""), flush=True)
        server.wait()
