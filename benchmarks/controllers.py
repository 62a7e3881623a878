"""Time a step of each controller, and IBVS beside the control law of machinevision-toolbox-python.

    python benchmarks/controllers.py [--toolbox PYTHON]

PYTHON is the interpreter of another environment that has the toolbox, which brings the GUI build of OpenCV:

    uv venv /tmp/toolbox && uv pip install --python /tmp/toolbox/bin/python machinevision-toolbox-python
"""

import argparse
import json
import subprocess
import sys
from time import perf_counter

import numpy as np

from armsight.servo.catalogue import NAMES, make_controller
from armsight.servo.loop import close_loop
from armsight.servo.neural import train_neural
from armsight.servo.task import Task
from armsight.servo.trials import near_starts
from armsight.simulation.cells import square_cell

STEP_LIMIT_US = 1000
LEAST_SPEEDUP = 3
ROUNDS = 15
# The lines of the toolbox's IBVS.step that make up its law, without its simulation and its history.
TOOLBOX = """
import json, sys, time
import numpy as np
from machinevisiontoolbox import CentralCamera

job = json.loads(input())
camera = CentralCamera(f=job["focal_px"] * 1e-5, rho=1e-5, imagesize=job["size"], pp=job["centre"])
goal, frames = np.transpose(job["goal"]), [np.transpose(frame) for frame in job["frames"]]

def law(pixels):
    return -job["gain"] * np.linalg.pinv(camera.visjac_p(pixels, job["depth"])) @ (pixels - goal).flatten(order="F")

print(json.dumps(law(frames[-1]).tolist()), flush=True)
for _ in sys.stdin:
    began = time.perf_counter()
    for frame in frames:
        law(frame)
    print(1e6 * (time.perf_counter() - began) / len(frames), flush=True)
"""


def closed_loop_steps_us(name, cell, network, starts):
    """Every step of whole runs, probing included, without the simulation's time."""
    runs = []
    for start in starts:
        times = []
        runs.append(times)
        controller = make_controller(name, Task.in_cell(cell), network=network)

        def timed(*arguments, step=controller.step, times=times):
            began = perf_counter()
            command = step(*arguments)
            times.append(1e6 * (perf_counter() - began))
            return command

        controller.step = timed
        close_loop(controller, start.simulator(cell))
    return runs


def beside_toolbox(python, cell, start):
    """Both turn the same pixels into a camera velocity, in alternate rounds. Ours includes its guards and limits."""
    simulator = start.simulator(cell)
    camera = cell.hand_camera
    close_loop(make_controller("ibvs", Task.in_cell(cell)), simulator)
    frames = simulator.views
    task = Task(cell.goal_px, np.full(6, 10.0), camera=camera, depth=cell.goal_depth)
    job = {"focal_px": camera.fx, "size": [camera.width, camera.height], "centre": [camera.cx, camera.cy]}
    job |= {"goal": cell.goal_px.tolist(), "frames": np.array(frames).tolist(), "gain": task.gain, "depth": task.depth}
    ours = []
    theirs = []
    with subprocess.Popen([python, "-c", TOOLBOX], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as toolbox:

        def ask(line):
            print(line, file=toolbox.stdin, flush=True)
            return json.loads(toolbox.stdout.readline() or sys.exit(f"{python} cannot run the toolbox."))

        their_velocity = ask(json.dumps(job))
        for _ in range(ROUNDS):
            theirs.append(ask("again"))
            controller = make_controller("ibvs", task)
            began = perf_counter()
            for index, frame in enumerate(frames):
                command = controller.step(frame, cell.period * index)
            ours.append(1e6 * (perf_counter() - began) / len(frames))
    difference = np.linalg.norm(command.velocity - their_velocity) / np.linalg.norm(their_velocity)
    return np.median(ours), np.median(theirs), difference


def main():
    """Print the table of step times, and exit with an error if a target was missed."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--toolbox", metavar="PYTHON")
    parser.add_argument("--starts", type=int, default=20)
    arguments = parser.parse_args()
    cell = square_cell()
    network = train_neural(cell)
    starts = near_starts(cell, arguments.starts, 0)
    met = True
    print(
        "| Controller, to joint velocities | Median step (us) | 99th percentile (us) | A run's slowest, median (us) |"
    )
    print("|---|---|---|---|")
    for name in NAMES:
        runs = closed_loop_steps_us(name, cell, network, starts)
        median, slow = np.percentile(np.concatenate(runs), [50, 99])
        slowest = np.median([max(times) for times in runs])
        print(f"| {name} | {median:.0f} | {slow:.0f} | {slowest:.0f} |")
        met &= max(slow, slowest) < STEP_LIMIT_US
    if arguments.toolbox:
        ours, theirs, difference = beside_toolbox(arguments.toolbox, cell, starts[0])
        print(
            f"\nIBVS to a camera velocity: {ours:.0f} us; the toolbox's law: {theirs:.0f} us; {theirs / ours:.1f} times"
        )
        print(f"faster. Near the goal the two velocities differ by {difference:.2%}.")
        met &= theirs / ours >= LEAST_SPEEDUP
    sys.exit(0 if met else "A target was missed.")


if __name__ == "__main__":
    main()
