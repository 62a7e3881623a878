"""These tests run in the light client's own environments, which .ci/clients makes."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def whole_python():
    """The Python that has the whole product."""
    return os.environ["ARMSIGHT_TEST_PYTHON"]


@pytest.fixture(scope="session")
def server(whole_python, tmp_path_factory):
    command = [whole_python, "-m", "client.tests.server", tmp_path_factory.mktemp("server")]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.address = process.stdout.readline().strip()
        process.address_of_two = process.stdout.readline().strip()
        yield process
        process.kill()


@pytest.fixture(scope="session")
def picture():
    """Makes the RGB picture in which the server's agent sees these joints."""

    def make(joints):
        image = np.full((48, 64, 3), (51, 40, 200), np.uint8)
        steps = np.rint(10_000 * np.asarray(joints) + 2**15).astype(int)
        image[0, : len(steps), :2] = np.column_stack(divmod(steps, 256))
        return image

    return make
