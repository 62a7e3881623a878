"""Joints from ROS 2 topics. ROS is built for one Python, which may not be ours, so another process reads them."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from armsight.errors import ArmsightError
from armsight.recordings.live.joint_stream import JointStream

PYTHON_VARIABLE = "ARMSIGHT_ROS_PYTHON"
_PRINTER = Path(__file__).with_name("ros_joint_printer.py")
_REMEDY = "Check with `ros2 topic hz` that it is published, and that it is a JointState."


@contextmanager
def topic_joints(topics: Sequence[str]) -> Iterator[JointStream]:
    """Subscribe to JointState topics for the length of a `with` block."""
    named = f"The topic {' with '.join(topics)}"
    python = _python_of_ros()
    with tempfile.TemporaryFile() as complaints:
        # In a session of its own it outlives Ctrl-C, so that the log reaches beyond the last frame.
        process = subprocess.Popen(
            [python, _PRINTER, *topics],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=complaints,
            text=True,
            start_new_session=True,
        )
        assert process.stdout
        joints = JointStream(process.stdout, named, _REMEDY)
        try:
            yield joints
        except ArmsightError as error:
            if not joints.ended or joints.count:
                raise
            process.wait()
            complaints.seek(0)
            cause = complaints.read().decode(errors="replace").strip().splitlines()[-1:]
            raise ArmsightError(
                f"{named} cannot be read with {python} ({''.join(cause)}). Source your ROS 2 installation's "
                f"setup.bash, or put the path of its Python in ${PYTHON_VARIABLE}."
            ) from error
        finally:
            process.terminate()
            process.wait()


def _python_of_ros() -> str:
    """Find the Python that $ARMSIGHT_ROS_PYTHON names, or else the one that runs `ros2`, or else our own."""
    if os.environ.get(PYTHON_VARIABLE):
        return os.environ[PYTHON_VARIABLE]
    command = shutil.which("ros2")
    if command:
        with open(command, errors="replace") as script:
            first_line = script.readline()
        interpreters = [word for word in first_line.removeprefix("#!").split() if "python" in word]
        if first_line.startswith("#!") and interpreters:
            return interpreters[0]
    return sys.executable
