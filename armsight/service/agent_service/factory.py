"""What `armsight serve` puts together."""

from pathlib import Path

from armsight.recordings.live.source import LiveSource
from armsight.service.agent_service import AgentService


def default_log(station: Path) -> Path:
    """Beside the station and not in it, so that teaching it again loses no history."""
    return Path(f"{station.resolve()}.events.sqlite")


def agent_service(station: Path, source: str | None, log: Path, loop: bool, latency: float) -> AgentService:
    from armsight.agent.station import Station

    opened = Station.open(station)
    camera = opened.scene.camera
    return AgentService(
        opened, log, LiveSource(source, loop, (camera.width, camera.height)) if source else None, latency
    )
