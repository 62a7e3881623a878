import os
from contextlib import closing

import pytest
from filelock import FileLock

from armsight.errors import ArmsightError
from armsight.visualization.feeds.replay import Replay
from armsight.visualization.viewer.display import probe_display
from tests.visualization.simulated_run import Truth, make_scene


@pytest.fixture(scope="session")
def truth():
    return Truth(make_scene())


@pytest.fixture(scope="session")
def run(truth, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    return truth.write(folder / "run", truth.film(folder / "film.mp4"))


@pytest.fixture
def replay(run):
    with closing(Replay(run)) as feed:
        yield feed


def lacking(reason):
    """Skip, unless ARMSIGHT_REQUIRE_DISPLAY is set, as it is in CI."""
    (pytest.fail if os.environ.get("ARMSIGHT_REQUIRE_DISPLAY") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def qt():
    try:
        return probe_display()
    except ArmsightError as error:
        lacking(str(error))


@pytest.fixture
def display(qt, tmp_path_factory):
    """The display, for one test at a time. Another worker's window would cover this one's, and take its keys."""
    if not qt.opengl:
        lacking(f"{qt.problem or 'The display has no OpenGL 3.2.'} Try xvfb-run.")
    with FileLock(tmp_path_factory.getbasetemp().parent / "display.lock"):
        yield qt
