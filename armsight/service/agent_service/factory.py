"""Makes the agent's service from paths and names."""

from pathlib import Path

from armsight.recordings.live.source import LiveSource
from armsight.service.agent_service import AgentService


def default_log(station: Path) -> Path:
    """Name a station's event log. It lies beside the station, so that teaching again loses no history."""
    return Path(f"{station.resolve()}.events.sqlite")


def agent_service(station: Path, source: str | None, log: Path, loop: bool, latency: float) -> AgentService:
    """Open a station and a source by name, and make their service.

    Args:
        station: The station's folder.
        source: A video file, a camera's number or device, a stream's URL, or None.
        log: The SQLite file of the events.
        loop: Play a video file again and again.
        latency: How many seconds a frame takes from the lens to this machine.
    """
    from armsight.agent.station import Station  # It brings in perception, which a servo alone does not need.

    opened = Station.open(station)
    camera = opened.scene.camera
    live_source = LiveSource(source, loop, (camera.width, camera.height)) if source else None
    return AgentService(opened, log, live_source, latency)
