"""Guide an arm that MuJoCo moves and draws, over gRPC and with the default settings.

    python benchmarks/guide.py SHARED/data/rendered-so101 --work FOLDER [--goals 50] [--cases plain slack ...]

It needs mujoco, and EGL or OSMesa. It films the set's teaching logs and teaches a station, which FOLDER keeps along
with each goal's result, so a second run goes on where the first stopped. Pictures come at 10 Hz and 100 ms late, which
the server is not told, and each motor is 20% fast or slow. Each goal has a new stream, which has learned nothing.

    plain    to a point, from a posture of the set's test log
    slack    the same with 1 degree of backlash, beside a servo on encoders that are 3 to 5 degrees wrong
    frozen   the camera repeats its last picture from a moment in mid-move
    covered  its pictures are black from such a moment
"""

import argparse
import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from mujoco_arm import MujocoArm

from armsight import Client
from armsight.guidance import PointGoal

PERIOD_S = 0.1
TICKS = 10
"""Of the dynamics in one period, which is also how late the pictures are."""
TIME_LIMIT_S = 8.0
LONGEST_RUN_S = 15.0
DISTANCES_M = (0.05, 0.3)
LOWEST_GOAL_M = 0.03
SCATTER_M = 0.02
"""Goals lie this far, on each axis, from where the tool was in the test log."""
MISHAP_S = (0.4, 1.2)
CASES = ("plain", "slack", "frozen", "covered")


def teach(arm, data_set, work):
    """Film the teaching logs at the loop's rate, and teach a station from them."""
    footage = work / "footage"
    footage.mkdir(parents=True, exist_ok=True)
    for log in sorted((data_set / "teach").glob("?.csv")):
        rows = np.loadtxt(log, delimiter=",", skiprows=1)
        times = np.arange(0, rows[-1, 0], PERIOD_S)
        rows = np.transpose([np.interp(times, rows[:, 0], column) for column in rows.T])
        np.savetxt(footage / log.name, rows, "%.6f", ",", header=",".join(["time", *arm.names]), comments="")
        with av.open(footage / f"{log.stem}.mp4", "w") as video:
            stream = video.add_stream("libx264", round(1 / PERIOD_S), {"crf": "18", "preset": "veryfast"})
            stream.height, stream.width, _ = arm.picture(rows[0, 1:]).shape
            for row in rows:
                video.mux(stream.encode(av.VideoFrame.from_ndarray(arm.picture(row[1:]), "rgb24")))
            video.mux(stream.encode())
    robot = ["--robot", arm.urdf, "--tool", arm.tool, "--gripper", arm.gripper, "--camera", arm.camera_file]
    subprocess.run([sys.executable, "-m", "armsight", "teach", footage, *robot, "--out", work / "station"], check=True)


@contextmanager
def served(station):
    """Start `armsight serve` on a free port of this machine, and give its client."""
    command = [sys.executable, "-m", "armsight", "serve", "--station", station, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with Client(server.stdout.readline().split()[2].rstrip(",")) as client:
                yield client
        finally:
            server.terminate()


def start_and_goal(arm, postures, rng):
    """Draw a posture, and a point near another."""
    while True:
        start, other = rng.choice(postures, 2)
        goal = arm.tool_point(other)[0] + rng.uniform(-SCATTER_M, SCATTER_M, 3)
        distance = np.linalg.norm(goal - arm.tool_point(start)[0])
        if DISTANCES_M[0] < distance < DISTANCES_M[1] and goal[2] > LOWEST_GOAL_M:
            return start, goal, distance


def trial(client, arm, postures, case, seed):
    """Run one goal, and give its figures."""
    rng = np.random.default_rng(seed)
    start, goal, distance = start_and_goal(arm, postures, rng)
    arm.gains = rng.choice([0.8, 1.2], len(start))
    arm.play = np.radians(1.0) if case == "slack" else 0.0
    slack = arm.play * rng.uniform(-0.5, 0.5, len(start)) * arm.is_arm
    mishap = rng.uniform(*MISHAP_S) if case in ("frozen", "covered") else np.inf
    arm.place(start, slack)
    track = [start] * (TICKS + 1)
    with client.servo.guide() as guide:
        for step in range(round(LONGEST_RUN_S / PERIOD_S)):
            taken = (step - 1) * PERIOD_S
            if taken < mishap:
                picture = arm.picture(track[-1 - TICKS])
            elif case == "covered":
                picture = 0 * picture
            command = guide.step(PointGoal(goal), picture, 1 + taken)
            if command.has_ended or taken > mishap + 2:
                break
            for _ in range(TICKS):
                arm.drive(np.array([command.joint_velocities[name] for name in arm.names]), PERIOD_S / TICKS)
                track.append(arm.joints)
    arm.drive(np.zeros(len(start)), 0.5)
    path = np.array([arm.tool_point(joints)[0] for joints in [*track[TICKS:], arm.joints]])
    result = {"state": command.state, "reason": command.reason, "seconds": step * PERIOD_S}
    result |= {"distance_mm": 1000 * distance, "miss_mm": 1000 * np.linalg.norm(path[-1] - goal)}
    result["vouched_mm"] = 1000 * (command.error + 2 * command.deviation)
    if mishap < np.inf:
        blind = path[min(int(mishap / PERIOD_S * TICKS), len(path) - 1) :]
        result["blind_mm"] = 1000 * np.linalg.norm(blind - blind[0], axis=1).max()
    if case == "slack":
        arm.place(start, slack)
        result["encoders_mm"] = miss_by_encoders(arm, goal, rng)
    return result


def miss_by_encoders(arm, goal, rng):
    """Servo on wrong encoders until they say that the tool is there, and give its true miss in millimetres."""
    count = len(arm.names)
    offsets = np.radians(rng.uniform(3, 5, count)) * rng.choice([-1, 1], count) * arm.is_arm
    for _ in range(round(TIME_LIMIT_S / PERIOD_S)):
        point, jacobian = arm.tool_point(arm.motors + offsets)
        arm.drive((2 * np.linalg.pinv(jacobian, 0.01) @ (goal - point)).clip(-0.6, 0.6), PERIOD_S)
    return 1000 * np.linalg.norm(arm.tool_point(arm.joints)[0] - goal)


def summary(case, results):
    """Put a case's results in one line."""

    def median_and_worst(key):
        values = [result[key] for result in results]
        return f"{np.median(values):.2f} (worst {max(values):.2f})"

    if case in ("frozen", "covered"):
        return f"{case}: in {len(results)} moves the tool went on for {median_and_worst('blind_mm')} mm"
    converged = [result for result in results if result["state"] == "converged"]
    in_time = sum(result["seconds"] <= TIME_LIMIT_S for result in converged)
    untrue = sum(result["miss_mm"] > result["vouched_mm"] for result in converged)
    line = f"{case}: of {len(results)} goals {len(converged)} converged, {in_time} within {TIME_LIMIT_S:g} s, "
    line += f"after {median_and_worst('seconds')} s; miss {median_and_worst('miss_mm')} mm, "
    line += f"{untrue} times more than the camera vouched for"
    return line + (f"; by the encoders {median_and_worst('encoders_mm')} mm" if case == "slack" else "")


def main():
    """Run the goals that have no result yet, and print a line for each case."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--goals", type=int, default=50)
    parser.add_argument("--cases", nargs="*", choices=CASES, default=CASES)
    arguments = parser.parse_args()
    arm = MujocoArm(arguments.data_set)
    if not (arguments.work / "station").exists():
        teach(arm, arguments.data_set, arguments.work)
    postures = np.loadtxt(arguments.data_set / "test/plain.csv", delimiter=",", skiprows=1)[:, 1:]
    with served(arguments.work / "station") as client:
        for case in arguments.cases:
            file = arguments.work / f"{case}.json"
            results = json.loads(file.read_text()) if file.exists() else []
            for seed in range(len(results), arguments.goals):
                results.append(trial(client, arm, postures, case, seed))
                file.write_text(json.dumps(results, indent=1))
                print(f"{case} {seed + 1}/{arguments.goals}", end="\r", file=sys.stderr)
            print(summary(case, results[: arguments.goals]), flush=True)


if __name__ == "__main__":
    main()
