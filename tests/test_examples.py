"""The examples that need no server. The service's tests run the others."""

import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
STORED = Path(__file__).parent / "stored/version_1"


def run_example(number, *arguments):
    (path,) = EXAMPLES.glob(f"{number:02}_*.py")
    return subprocess.run([sys.executable, path, *map(str, arguments)], capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_needs_one_import(path):
    imports = [ast.unparse(node) for node in ast.parse(path.read_text()).body if "Import" in type(node).__name__]
    assert len([line for line in imports if "armsight" in line]) <= 1


def test_each_frame_is_interpreted():
    done = run_example(1, STORED / "station", STORED / "take.mp4")
    assert done.stdout.count("tool at") == 24, done.stderr


def test_a_run_is_read():
    done = run_example(9, STORED / "run")
    assert "of 24 frames" in done.stdout, done.stderr
    assert "mean height was 0." in done.stdout


def test_a_log_in_degrees_fails_its_check(tmp_path):
    header = (STORED / "take.csv").read_text().splitlines()[0]
    log = np.loadtxt(STORED / "take.csv", delimiter=",", skiprows=1)
    log[:, 1:] = np.degrees(log[:, 1:])
    np.savetxt(tmp_path / "log.csv", log, delimiter=",", header=header, comments="")
    done = run_example(10, STORED / "station", STORED / "take.mp4", tmp_path / "log.csv", tmp_path / "run")
    assert "Verdict: fault" in done.stdout, done.stderr
    assert "(log, units)" in done.stdout
    assert done.returncode == 1
