import signal
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
# A shell ignores Ctrl-C for its background jobs, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """A small real station of the built-in arm, and an episode that it was not taught from."""
    from armsight.geometry.urdf import load_arm
    from armsight.recordings.camera_file import write_camera
    from armsight.recordings.recording import ReadOptions, load_recordings
    from armsight.simulation.spider import demo_camera, write_spider
    from armsight.workflows.film import film_episode
    from armsight.workflows.teaching.teach import teach

    folder, size = tmp_path_factory.mktemp("taught"), (400, 300)
    urdf, camera = write_spider(folder), folder / "camera.yaml"
    write_camera(camera, demo_camera(size))
    teaching = film_episode(folder, "teaching", 0, 45, 10, size)
    video = film_episode(folder, "unseen", 1, 14, 10, size)
    arm = load_arm(urdf)
    teach(load_recordings([teaching], arm, ReadOptions(camera=camera)), arm, folder / "station", effort=0.25)
    return SimpleNamespace(
        station=folder / "station",
        video=video,
        log=video.with_suffix(".csv"),
        urdf=urdf,
        camera=camera,
        teaching=teaching,
    )
