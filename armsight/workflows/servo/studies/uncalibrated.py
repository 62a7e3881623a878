"""The uncalibrated paper: does a learning estimator let importance sampling do with few particles?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from armsight.geometry.cell import Cell, goal_joints
from armsight.geometry.transforms import invert, transform
from armsight.servo import trials
from armsight.servo.catalogue import DEFAULT_ESTIMATOR, DEFAULT_PARTICLES, ESTIMATORS, make_controller
from armsight.servo.loop import ServoRun, close_loop
from armsight.servo.task import Task
from armsight.simulation.cells import square_cell
from armsight.simulation.simulator import Simulator
from armsight.storage import write_atomically
from armsight.values import Array, Progress, no_progress
from armsight.visualization.report import servo_plots
from armsight.workflows.servo.studies.report import table, told, write_report

CONTROLLERS = ("ibvs", *ESTIMATORS)
TOLERANCE_PX = 2.0
PARTICLES = (2, 5, 10, 20, 50)
NOISES_PX = (0.0, 1.0, 2.0)
KNOCK = np.radians(10)


@dataclass(frozen=True)
class Setting:
    cell: Cell
    starts: Sequence[trials.Start]
    particles: int = DEFAULT_PARTICLES
    knocked: bool = False
    tool_from_target: Array | None = None
    """Given, the hand holds the target, and the fixed camera watches it."""

    def runs(self, name: str) -> list[ServoRun]:
        cell, runs = self.cell, []
        goal_px = Simulator(cell, goal_joints(cell), tool_from_target=self.tool_from_target).true_features
        camera = cell.hand_camera if self.tool_from_target is None else cell.fixed_camera
        blind = Task(goal_px, cell.max_speeds, picture_px=(camera.width, camera.height))
        task = Task.in_cell(cell) if name == "ibvs" else blind
        for start in self.starts:
            controller = make_controller(name, task, particles=self.particles, seed=start.seed + 1)
            simulator = start.simulator(cell, self.tool_from_target)
            knock = _knock_halfway(simulator, goal_px, start.seed) if self.knocked else None
            runs.append(close_loop(controller, simulator, tolerance_px=TOLERANCE_PX, limit_s=25, disturb=knock))
        return runs

    def results(self, names: Sequence[str]) -> dict[str, dict[str, Any]]:
        return {name: _tally(self.runs(name)) for name in names}


def run(out: Path, seed: int = 0, progress: Progress = no_progress, count: int = 200) -> dict[str, Any]:
    cell = square_cell()
    main = Setting(cell, trials.near_starts(cell, count, seed))
    runs = {name: main.runs(name) for name in told(CONTROLLERS, "controllers", progress)}
    results = {name: _tally(each) for name, each in runs.items()}
    few = replace(main, starts=main.starts[: max(count // 4, 1)])
    by_particles = {
        particles: replace(few, particles=particles).results(("sampling", "remedied"))
        for particles in told(PARTICLES, "particle counts", progress)
    }
    by_noise = {
        noise: replace(few, cell=replace(cell, noise_px=noise)).results(CONTROLLERS)
        for noise in told(NOISES_PX, "noise levels", progress)
    }
    held = _held_target(cell)
    watched = Setting(cell, trials.near_starts(cell, len(few.starts), seed, held), tool_from_target=held)
    others = [(replace(few, knocked=True), CONTROLLERS), (watched, CONTROLLERS[1:])]
    knocked, fixed = [setting.results(names) for setting, names in told(others, "knocked and fixed cameras", progress)]

    _report_lyapunov(out, runs, cell.period)
    _plot_sweep(out / "by_particles.png", by_particles, "particles")
    _plot_sweep(out / "by_noise.png", by_noise, "noise (px)")
    summary = {
        "seed": seed,
        "starts": count,
        "noise_px": cell.noise_px,
        "latency_s": cell.latency,
        "particles": main.particles,
        **results["remedied"],
        **{f"plain_{key}": value for key, value in results["sampling"].items()},
        "default": DEFAULT_ESTIMATOR,
        "ranking": sorted(ESTIMATORS, key=lambda name: _merit(results[name])),
        "controllers": results,
        "by_particles": by_particles,
        "by_noise": by_noise,
        "knocked": knocked,
        "fixed_camera": fixed,
    }
    return write_report(out, summary, _sections(summary, len(few.starts)))


def _knock_halfway(simulator: Simulator, goal_px: Array, seed: int) -> Callable[[float], None]:
    """Turns the camera about a random axis, once, when a third of the error is left."""
    axis = np.random.default_rng([seed, 1]).normal(size=3)
    thresholds = [np.linalg.norm(simulator.true_features - goal_px, axis=1).mean() / 3]

    def disturb(error_px: float) -> None:
        if thresholds and error_px < thresholds[0]:
            thresholds.clear()
            simulator.knock(KNOCK * axis / np.linalg.norm(axis))

    return disturb


def _held_target(cell: Cell) -> Array:
    """A `tool_from_target` that at the goal puts the target on the fixed camera's axis, tilted by 30 degrees."""
    base_from_tool = cell.arm.tool_pose(goal_joints(cell))
    depth = (cell.fixed_camera.pose @ base_from_tool)[2, 3]
    return invert(cell.fixed_camera.pose @ base_from_tool) @ transform((np.radians(150), 0, 0), (0, 0, depth))


def _tally(runs: list[ServoRun]) -> dict[str, Any]:
    """Also the share of servoing steps, above 5 px, on which the measured Lyapunov function fell."""
    falls = [
        after.lyapunov_px2 < before.lyapunov_px2
        for run in runs
        for earlier, before, after in zip(run.commands, run.commands[1:], run.commands[2:], strict=False)
        if earlier.mode == before.mode == after.mode == "servoing" and before.error_px > 5
    ]
    probing = [sum(command.mode == "probing" for command in run.commands) for run in runs]
    return trials.tally([run.steps for run in runs]) | {
        "median_probing_steps": float(np.median(probing)),
        "lyapunov_falling_pct": 100 * sum(falls) / max(len(falls), 1),
    }


def _merit(result: dict[str, Any]) -> tuple[float, ...]:
    return -result["converged_pct"], result["median_steps"] or np.inf, result["p90_steps"] or np.inf


def _report_lyapunov(out: Path, runs: dict[str, list[ServoRun]], period: float) -> None:
    values = {name: [np.array([c.lyapunov_px2 for c in run.commands]) for run in each] for name, each in runs.items()}
    servo_plots.bundles(out / "lyapunov.png", values, period, "V = e'e / 2 (px²)")
    rows = [
        f"{name},{start},{step},{value:.4g}\n"
        for name, courses in values.items()
        for start, course in enumerate(courses)
        for step, value in enumerate(course)
    ]
    write_atomically(out / "lyapunov.csv", "controller,start,step,lyapunov_px2\n" + "".join(rows))


def _plot_sweep(path: Path, sweep: dict[Any, dict[str, Any]], xlabel: str) -> None:
    names = next(iter(sweep.values()))
    quantities = {
        key: {name: (np.array([*sweep]), np.array([row[name][key] for row in sweep.values()])) for name in names}
        for key in ("median_steps", "p90_steps", "converged_pct")
    }
    servo_plots.curves(path, quantities, xlabel)


def _sections(summary: dict[str, Any], few: int) -> list[str]:
    def brief(sweep: dict[Any, dict[str, Any]]) -> dict[Any, Any]:
        keys = ("converged_pct", "median_steps", "p90_steps")
        return {at: {name: [each[key] for key in keys] for name, each in row.items()} for at, row in sweep.items()}

    return [
        "# Uncalibrated servoing",
        f"Simulated, with seed {summary['seed']}: {summary['starts']} starts up to 10 degrees off on each joint, "
        f"{summary['noise_px']:g} px of noise, {1000 * summary['latency_s']:g} ms of latency and "
        f"{summary['particles']} particles.",
        f"Steps count until the true mean error stays under {TOLERANCE_PX:g} px, probing included. `ibvs` "
        "is calibrated, `frozen` keeps the probed map, and `remedied` is our reading of the paper's method. Our copy "
        "of the paper has no figures to set beside these.",
        table("controller", summary["controllers"]),
        f"By convergence and then by steps: {', '.join(summary['ranking'])}. The Kalman filter "
        f"{_verdict(summary['controllers'])} the paper's method here, and at {NOISES_PX[-1]:g} px of noise it "
        f"{_verdict(summary['by_noise'][NOISES_PX[-1]])} it. The default is `{summary['default']}`.",
        f"## Converged % / median steps / 90th percentile, on {few} starts",
        table("particles", brief(summary["by_particles"])),
        table("noise (px)", brief(summary["by_noise"])),
        "## The camera knocked by 10 degrees, when a third of the error is left",
        table("controller", summary["knocked"]),
        "## A fixed camera, with the target in the hand",
        table("controller", summary["fixed_camera"]),
    ]


def _verdict(results: dict[str, dict[str, Any]]) -> str:
    """Two steps or two points of convergence are within what another seed changes."""
    kalman, remedied = _merit(results["kalman"]), _merit(results["remedied"])
    for ours, theirs in zip(kalman[:2], remedied[:2], strict=True):
        if abs(ours - theirs) > 2:
            return "beats" if ours < theirs else "falls behind"
    return "ties with"
