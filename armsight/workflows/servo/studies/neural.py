"""The neural controller paper: can a network stand in for the compound Jacobian's inverse?"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from armsight.geometry.cell import Cell, goal_joints
from armsight.servo import neural, trials
from armsight.servo.catalogue import make_controller
from armsight.servo.controller import Controller
from armsight.servo.controllers.ibvs import Ibvs
from armsight.servo.controllers.learned import LearnedLaw
from armsight.servo.loop import close_loop
from armsight.servo.motion import body_jacobian
from armsight.servo.task import Task
from armsight.simulation.cells import square_cell
from armsight.simulation.trajectory import Quintic
from armsight.values import Array, Progress, no_progress
from armsight.visualization.report import servo_plots
from armsight.workflows.servo.studies import published
from armsight.workflows.servo.studies.report import table, with_progress, write_report


def run(out: Path, seed: int = 0, progress: Progress = no_progress, count: int = 200) -> dict[str, Any]:
    """Run the study from `count` random starts, write its report into the folder `out`, and return its summary."""
    cell = square_cell()
    task = Task.in_cell(cell)
    starts = trials.near_starts(cell, count, seed)
    network, training = neural.fit_neural(neural.simulate(cell, neural.SAMPLES, seed), seed=seed, progress=progress)
    compound = cell.hand_camera.fx * Ibvs(task).goal_matrix @ body_jacobian(cell.eye, goal_joints(cell))
    makers: dict[str, Callable[[], Controller]] = {
        "neural": lambda: make_controller("neural", task, network=network),
        "constant pseudo-inverse": lambda: LearnedLaw(task, np.linalg.pinv(compound).dot),
        "ibvs": lambda: make_controller("ibvs", task),
        "pbvs": lambda: make_controller("pbvs", task),
    }
    results = {}
    errors = {}
    paths = {}
    for name, make in makers.items():
        simulators = [start.simulator(cell) for start in starts]
        runs = [close_loop(make(), simulator) for simulator in with_progress(simulators, name, progress)]
        results[name] = trials.tally([run.steps for run in runs])
        errors[name] = [run.errors_px for run in runs]
        farthest = int(np.argmax([run.errors_px[0] for run in runs]))
        paths[name] = np.array(simulators[farthest].views)

    servo_plots.regressions(out / "regression.png", {"neural controller": training})
    servo_plots.histograms(out / "error_histogram.png", {"neural controller": training})
    iterations, *losses = training.losses.T
    learning = {name: (iterations, loss) for name, loss in zip(("training", "validation"), losses, strict=True)}
    servo_plots.curves(out / "learning.png", {"MSE of the scaled outputs": learning}, "iterations", yscale="log")
    servo_plots.bundles(out / "error_over_time.png", errors, cell.period, "true mean feature error (px)")
    servo_plots.feature_paths(out / "trajectories.png", paths, cell.goal_px, task.need("picture_px"))
    _plot_quintic(out / "quintic.png", cell, starts[0].joints)

    summary = {
        "seed": seed,
        "starts": count,
        "noise_px": cell.noise_px,
        "latency_s": cell.latency,
        "test_r": training.test_r,
        "test_mse": training.test_mse,
        **results["neural"],
        **{f"pseudo_inverse_{key}": value for key, value in results["constant pseudo-inverse"].items()},
        "controllers": results,
    }
    fit = {
        "ours": {"R": training.test_r, "MSE (rad^2)": training.test_mse},
        "published": {"R": published.NEURAL_R, "MSE (rad^2)": published.NEURAL_MSE},
    }
    sections = [
        "# The neural controller",
        f"Simulated, with seed {seed}: {cell.noise_px:g} px of noise, {1000 * cell.latency:g} ms of latency, a gain of "
        f"{task.gain:g} a second and steps of {cell.period:g} s. The network has {neural.UNITS} tanh units. It learned "
        f"from moves of up to {np.degrees(neural.TRAINED_ANGLE):.0f} degrees a joint. The paper does not say how large "
        "its moves were, so the two mean squared errors may not be comparable.",
        table("test samples", fit),
        f"From {count} starts up to 10 degrees off on each joint, until the true mean error stays under 1 px. The "
        "constant pseudo-inverse is that of the true compound Jacobian at the goal. The paper reports no closed loop.",
        table("controller", results),
    ]
    return write_report(out, summary, sections)


def _plot_quintic(path: Path, cell: Cell, start: Array) -> None:
    """Draw the paper's figure 6."""
    move = Quintic.fastest(start, goal_joints(cell), cell.max_speeds)
    times = np.linspace(0, move.duration, 100)
    quantities = {}
    for derivative, quantity in enumerate(("angle (rad)", "speed (rad/s)", "acceleration (rad/s²)")):
        courses = move.at(times, derivative).T
        quantities[quantity] = {name: (times, courses[joint]) for joint, name in enumerate(cell.arm.joint_names)}
    servo_plots.curves(path, quantities, "time (s)")
