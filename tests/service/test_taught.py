"""The real agent behind a real `armsight serve`, and the numbered examples against it."""

import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from armsight.agent.station import Station
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log
from armsight.service.client import Client

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def client(spawn, taught, log, resources):
    server = spawn("--station", taught.station, "--source", taught.video, "--loop", "--log", log)
    return resources.enter_context(Client(server.address))


def example(number, client, *arguments):
    (path,) = EXAMPLES.glob(f"{number:02}_*.py")
    watchdog = ["timeout", "--signal=ABRT", "180", sys.executable, "-X", "faulthandler"]  # A hang shows its stacks.
    return subprocess.check_output([*watchdog, path, "--connect", str(client.address), *map(str, arguments)], text=True)


def test_live_postures_are_true_and_remote_interpretation_equals_local(client, taught):
    arm = client.scene().arm
    truth = read_joint_log(taught.log, arm)
    readings = islice((reading for reading in client.watch_postures() if reading.status == "tracking"), 20)
    errors = [np.linalg.norm((r.base_from_tool - arm.tool_pose(truth.at(r.position)))[:3, 3]) for r in readings]
    assert np.median(errors) < 0.03

    local = Station.open(taught.station).agent()
    with client.agent() as remote:
        for time, image in islice(open_footage(taught.video).frames(), 25):
            here, there = local.interpret(image, time), remote.interpret(image, time)
            assert (there.status, there.predicate, there.unit) == (here.status, here.predicate, here.unit)
        assert there.posture.joints == pytest.approx(here.posture.joints, abs=1e-4)
        assert [m.predicate for m in remote.finish().movements] == [m.predicate for m in local.finish().movements]


def test_the_examples(client, taught):
    asked = example(2, client, "--events", 2)
    assert asked.count("Event ") == 2 and "In the last hour" in asked

    tracked = re.match(r"Tracked (\d+) of 30 frames.\n +0.00 to", example(3, client, taught.video, "--seconds", 2.95))
    assert int(tracked[1]) >= 25

    joint = client.scene().arm.joint_names[1]
    assert re.search(rf"Fault \d+ \(encoder, .*{joint}", example(4, client, taught.log, "--break-joint", joint))
