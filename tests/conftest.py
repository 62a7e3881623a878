import os
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# A shell ignores Ctrl-C for its background jobs, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """A small real station of the built-in arm, and an episode that it was not taught from.

    Set ARMSIGHT_TEST_STATION to a folder to keep them there from one test run to the next.
    """
    from armsight.simulation.spider import write_spider

    base = tmp_path_factory.getbasetemp()
    shared_by_workers = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder = Path(os.environ.get("ARMSIGHT_TEST_STATION") or shared_by_workers / "taught")
    folder.mkdir(parents=True, exist_ok=True)
    files = SimpleNamespace(
        station=folder / "station",
        video=folder / "unseen.mp4",
        log=folder / "unseen.csv",
        urdf=write_spider(tmp_path_factory.mktemp("robot")),
        camera=folder / "camera.yaml",
        teaching=folder / "teaching.mp4",
    )
    with FileLock(folder / "lock"):
        if not files.station.exists():
            film_and_teach(folder, files)
    return files


def film_and_teach(folder, files):
    import armsight
    from armsight.recordings.camera_file import write_camera
    from armsight.simulation.spider import demo_camera
    from armsight.workflows.film import film_episode

    size = 400, 300
    write_camera(files.camera, demo_camera(size))
    film_episode(folder, files.teaching.stem, 0, 45, 10, size)
    film_episode(folder, files.video.stem, 1, 14, 10, size)
    armsight.teach(files.teaching, robot=files.urdf, camera=files.camera, out=files.station, effort=0.25)
