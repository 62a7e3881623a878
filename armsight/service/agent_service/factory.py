"""Makes the agent's service from paths and names."""

from collections.abc import Sequence
from pathlib import Path

from armsight.errors import ChoiceError, option
from armsight.recordings.live.source import LiveSource
from armsight.service.agent_service import AgentService


def default_log(station: Path) -> Path:
    """Name a station's event log. It lies beside the station, so that teaching again loses no history."""
    return Path(f"{station.resolve()}.events.sqlite")


def agent_service(
    station: Path, sources: Sequence[str], log: Path, loop: bool, latency: float, forecast: float | None = None
) -> AgentService:
    """Open a station and its sources by name, and make their service.

    Args:
        station: The station's folder.
        sources: Each is a video file, a camera's number or device, or a stream's URL. If the station has several
            cameras, each begins with its camera's name and `=`.
        log: The SQLite file of the events.
        loop: Play a video file again and again.
        latency: How many seconds a frame takes from the lens to this machine.
        forecast: How many seconds ahead each live interpretation forecasts.
    """
    from armsight.agent.station import Station  # It brings in perception, which a servo alone does not need.

    opened = Station.open(station)
    named = _by_camera(sources, opened.camera_names)
    if named:
        opened = opened.only(named)
    if forecast is not None:
        opened.agent(forecast=forecast)  # A station that cannot forecast says so now.
    cameras = zip(opened.camera_names, opened.scene.cameras.items(), strict=True)
    live = {key: LiveSource(named[name], loop, (one.width, one.height)) for name, (key, one) in cameras if named}
    return AgentService(opened, log, live, latency, forecast)


def _by_camera(sources: Sequence[str], cameras: Sequence[str]) -> dict[str, str]:
    """Give each source to its camera. A source may hold a password, so no message repeats one."""
    named = {}
    for source in sources:
        name, _, address = source.partition("=")
        if not (name in cameras and address):
            name = cameras[0] if len(cameras) == 1 else Path(source).stem
            address = source
        if name not in cameras or name in named:
            wanted = f"at most one {option('source')} NAME=SOURCE for each of its cameras: {', '.join(cameras)}"
            remedy = wanted if len(cameras) > 1 else f"one {option('source')}, since it has one camera"
            raise ChoiceError(f"The sources do not match the station. Give {remedy}.", "source", cameras)
        named[name] = address
    return named
