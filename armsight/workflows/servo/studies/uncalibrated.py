"""The uncalibrated paper: does a learning estimator let importance sampling do with few particles?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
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
from armsight.workflows.servo.studies.report import table, with_progress, write_report

CONTROLLERS = ("ibvs", *ESTIMATORS)
TOLERANCE_PX = 2.0
PARTICLES = (2, 5, 10, 20, 50)
NOISES_PX = (0.0, 1.0, 2.0)
KNOCK = np.radians(10)
LIMIT_S = 25
ABOVE_NOISE_PX = 5
"""Whether the Lyapunov function falls is counted only at larger errors, where the noise does not decide it."""
SEED_SPREAD = 2
"""Another seed changes the median steps, or the percentage that converges, by about this much."""


@dataclass(frozen=True)
class Setting:
    """The conditions under which the controllers are compared."""

    cell: Cell
    starts: Sequence[trials.Start]
    particles: int = DEFAULT_PARTICLES
    knocked: bool = False
    tool_from_target: Array | None = None
    """Given, the hand holds the target, and the fixed camera watches it."""

    def runs(self, name: str) -> list[ServoRun]:
        """Servo with one controller from each start."""
        cell = self.cell
        runs = []
        goal_px = Simulator(cell, goal_joints(cell), tool_from_target=self.tool_from_target).true_features
        camera = cell.hand_camera if self.tool_from_target is None else cell.fixed_camera
        blind = Task(goal_px, cell.max_speeds, picture_px=(camera.width, camera.height))
        task = Task.in_cell(cell) if name == "ibvs" else blind
        for start in self.starts:
            controller = make_controller(name, task, particles=self.particles, seed=start.seed + 1)
            simulator = start.simulator(cell, self.tool_from_target)
            knock = _knock_halfway(simulator, goal_px, start.seed) if self.knocked else None
            runs.append(close_loop(controller, simulator, tolerance_px=TOLERANCE_PX, limit_s=LIMIT_S, disturb=knock))
        return runs

    def results(self, names: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Tally each of these controllers' runs."""
        return {name: _tally(self.runs(name)) for name in names}


def run(out: Path, seed: int = 0, progress: Progress = no_progress, count: int = 200) -> dict[str, Any]:
    """Run the study from `count` random starts, write its report into the folder `out`, and return its summary."""
    cell = square_cell()
    main = Setting(cell, trials.near_starts(cell, count, seed))
    runs = {name: main.runs(name) for name in with_progress(CONTROLLERS, "controllers", progress)}
    results = {name: _tally(each) for name, each in runs.items()}
    few = replace(main, starts=main.starts[: max(count // 4, 1)])
    by_particles = {
        particles: replace(few, particles=particles).results(("sampling", "remedied"))
        for particles in with_progress(PARTICLES, "particle counts", progress)
    }
    by_noise = {
        noise: replace(few, cell=replace(cell, noise_px=noise)).results(CONTROLLERS)
        for noise in with_progress(NOISES_PX, "noise levels", progress)
    }
    held = _held_target(cell)
    watched = Setting(cell, trials.near_starts(cell, len(few.starts), seed, held), tool_from_target=held)
    progress("knocked and fixed cameras", 0.0)
    knocked = replace(few, knocked=True).results(CONTROLLERS)
    progress("knocked and fixed cameras", 0.5)
    fixed = watched.results(CONTROLLERS[1:])
    progress("knocked and fixed cameras", 1.0)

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
    """Make a disturbance that turns the camera about a random axis, once, when a third of the error is left."""
    axis = np.random.default_rng([seed, 1]).normal(size=3)
    threshold_px = np.linalg.norm(simulator.true_features - goal_px, axis=1).mean() / 3
    is_knocked = False

    def disturb(error_px: float) -> None:
        nonlocal is_knocked
        if not is_knocked and error_px < threshold_px:
            is_knocked = True
            simulator.knock(KNOCK * axis / np.linalg.norm(axis))

    return disturb


def _held_target(cell: Cell) -> Array:
    """Find a `tool_from_target` that at the goal puts the target on the fixed camera's axis, tilted by 30 degrees."""
    base_from_tool = cell.arm.tool_pose(goal_joints(cell))
    depth = (cell.fixed_camera.pose @ base_from_tool)[2, 3]
    return invert(cell.fixed_camera.pose @ base_from_tool) @ transform((np.radians(150), 0, 0), (0, 0, depth))


def _tally(runs: list[ServoRun]) -> dict[str, Any]:
    """Sum up convergence, probing, and the share of servoing steps on which the Lyapunov function fell."""
    falls = []
    for run in runs:
        for earlier, before, after in zip(run.commands, run.commands[1:], run.commands[2:], strict=False):
            is_servoing = earlier.mode == before.mode == after.mode == "servoing"
            if is_servoing and before.error_px > ABOVE_NOISE_PX:
                falls.append(after.lyapunov_px2 < before.lyapunov_px2)
    probing = [sum(command.mode == "probing" for command in run.commands) for run in runs]
    return trials.tally([run.steps for run in runs]) | {
        "median_probing_steps": float(np.median(probing)),
        "lyapunov_falling_pct": 100 * sum(falls) / max(len(falls), 1),
    }


def _merit(result: dict[str, Any]) -> tuple[float, ...]:
    return -result["converged_pct"], result["median_steps"] or np.inf, result["p90_steps"] or np.inf


def _report_lyapunov(out: Path, runs: dict[str, list[ServoRun]], period: float) -> None:
    values: dict[str, list[Array]] = {name: [] for name in runs}
    rows = []
    for name, its_runs in runs.items():
        for start, run in enumerate(its_runs):
            course = np.array([command.lyapunov_px2 for command in run.commands])
            values[name].append(course)
            rows += [f"{name},{start},{step},{value:.4g}\n" for step, value in enumerate(course)]
    servo_plots.bundles(out / "lyapunov.png", values, period, "V = e'e / 2 (px²)")
    write_atomically(out / "lyapunov.csv", "controller,start,step,lyapunov_px2\n" + "".join(rows))


def _plot_sweep(path: Path, sweep: dict[Any, dict[str, Any]], xlabel: str) -> None:
    names = next(iter(sweep.values()))
    settings = np.array([*sweep])
    quantities: dict[str, Any] = {key: {} for key in ("median_steps", "p90_steps", "converged_pct")}
    for key, lines in quantities.items():
        for name in names:
            lines[name] = settings, np.array([row[name][key] for row in sweep.values()])
    servo_plots.curves(path, quantities, xlabel)


def _brief(sweep: dict[Any, dict[str, Any]]) -> dict[Any, Any]:
    """Keep three figures for each controller at each setting."""
    figures = itemgetter("converged_pct", "median_steps", "p90_steps")
    rows = {}
    for setting, results in sweep.items():
        rows[setting] = {name: figures(result) for name, result in results.items()}
    return rows


def _sections(summary: dict[str, Any], few: int) -> list[str]:
    return [
        "# Uncalibrated servoing",
        f"Simulated, with seed {summary['seed']}: {summary['starts']} starts up to 10 degrees off on each joint, "
        f"{summary['noise_px']:g} px of noise, {1000 * summary['latency_s']:g} ms of latency and "
        f"{summary['particles']} particles.",
        f"Steps count until the true mean error stays under {TOLERANCE_PX:g} px, probing included. `ibvs` "
        "is calibrated, `frozen` keeps the probed map, and `remedied` is our reading of the paper's method.",
        table("controller", summary["controllers"]),
        f"By convergence and then by steps: {', '.join(summary['ranking'])}. The Kalman filter "
        f"{_verdict(summary['controllers'])} the paper's method here, and at {NOISES_PX[-1]:g} px of noise it "
        f"{_verdict(summary['by_noise'][NOISES_PX[-1]])} it. The default is `{summary['default']}`.",
        f"## Converged % / median steps / 90th percentile, on {few} starts",
        table("particles", _brief(summary["by_particles"])),
        table("noise (px)", _brief(summary["by_noise"])),
        "## The camera knocked by 10 degrees, when a third of the error is left",
        table("controller", summary["knocked"]),
        "## A fixed camera, with the target in the hand",
        table("controller", summary["fixed_camera"]),
    ]


def _verdict(results: dict[str, dict[str, Any]]) -> str:
    """Say how the Kalman filter compares with the paper's method: by convergence, and then by steps."""
    kalman = _merit(results["kalman"])
    remedied = _merit(results["remedied"])
    for ours, theirs in zip(kalman[:2], remedied[:2], strict=True):
        if abs(ours - theirs) > SEED_SPREAD:
            return "beats" if ours < theirs else "falls behind"
    return "ties with"
